/**
 * What a terminal would show of a log. xterm.js interprets it, and the page draws the result as text.
 * It is large, so only the log's page imports this module, when it needs it.
 */

import { type IBufferCell, type IBufferLine, Terminal } from "@xterm/headless";
import type { Piece } from "./logWindow";

/** Longer lines wrap in the terminal, and are joined again. */
const COLUMNS = 1000;
/** How far up a program can move the cursor. */
const ROWS = 60;
/** Stands for a tab, which a copy should keep, and which the terminal would lose where it wraps. */
const TAB = "\ufdd0";

/** A number of xterm's palette of 256, or `#rrggbb`. */
export type Colour = number | string;

export interface Look {
  colour?: Colour;
  background?: Colour;
  effects: string[];
}

export interface Run {
  text: string;
  look?: Look;
}

/** What was drawn from `offset` on, until the next passage. It holds its line ends. */
export interface Passage {
  offset: number;
  runs: Run[];
  /** Whether it belongs to a line of a thousand characters or more. */
  isLong: boolean;
}

const EFFECTS = {
  bold: "isBold",
  dim: "isDim",
  italic: "isItalic",
  underline: "isUnderline",
  struck: "isStrikethrough",
} as const;

function colourOf(value: number, isDefault: boolean, isRgb: boolean): Colour | undefined {
  if (isDefault) return undefined;
  return isRgb ? `#${value.toString(16).padStart(6, "0")}` : value;
}

const WHITE = 7;

function lookOf(cell: IBufferCell): Look | undefined {
  if (cell.isAttributeDefault()) return undefined;
  const front = colourOf(cell.getFgColor(), cell.isFgDefault(), cell.isFgRGB());
  const back = colourOf(cell.getBgColor(), cell.isBgDefault(), cell.isBgRGB());
  const [colour, background] = cell.isInverse() ? [back, front ?? WHITE] : [front, back];
  const effects = Object.entries(EFFECTS).flatMap(([name, has]) => (cell[has]() ? [name] : []));
  return { colour, background, effects };
}

/** Takes rows as they leave the screen, so that nothing that a program prints can erase them. */
class Transcript {
  readonly passages: Passage[] = [];
  readonly #terminal: Terminal;
  readonly #cell: IBufferCell;
  /** By row, where the first piece that began in it did so. */
  readonly #marks = new Map<number, { offset: number; column: number }>();
  #lastMarked = -1;
  #taken = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    this.#cell = terminal.buffer.active.getNullCell();
    terminal.onScroll(() => this.#take(-1));
  }

  /** Notes that what follows is from `offset` on. */
  mark(offset: number): void {
    const { cursorX, cursorY } = this.#terminal.buffer.active;
    const row = this.#taken + cursorY;
    if (row <= this.#lastMarked) return;
    this.#lastMarked = row;
    this.#marks.set(row, { offset, column: cursorX });
  }

  /** Takes what is still on the screen. */
  finish(): void {
    const { cursorX, cursorY } = this.#terminal.buffer.active;
    let rows = ROWS;
    const above = cursorX > 0 ? cursorY + 1 : cursorY;
    while (rows > above && !this.#row(rows - 1)?.translateToString(true)) rows--;
    for (let row = 0; row < rows; row++) this.#take(row);
  }

  #row(onScreen: number): IBufferLine | undefined {
    const buffer = this.#terminal.buffer.active;
    return buffer.getLine(buffer.baseY + onScreen);
  }

  #take(onScreen: number): void {
    const row = this.#row(onScreen);
    if (!row) return;
    const mark = this.#marks.get(this.#taken++);
    const length = row.translateToString(true).length;
    const goesOn = this.#row(onScreen + 1)?.isWrapped ?? false;
    let [column, read] = [0, 0];
    const copyUntil = (end: number): void => {
      for (; column < end && read < length; column++) {
        row.getCell(column, this.#cell);
        if (this.#cell.getWidth() === 0) continue;
        const text = this.#cell.getChars() || " ";
        read += text.length;
        this.#add(text === TAB ? "\t" : text, lookOf(this.#cell));
      }
    };
    if (mark) {
      copyUntil(mark.column);
      this.passages.push({ offset: mark.offset, runs: [], isLong: false });
    }
    copyUntil(COLUMNS);
    const passage = this.passages.at(-1);
    if (passage && (goesOn || row.isWrapped)) passage.isLong = true;
    if (!goesOn) this.#add("\n");
  }

  #add(text: string, look?: Look): void {
    const runs = this.passages.at(-1)?.runs ?? [];
    const last = runs.at(-1);
    const isSame = last?.look === look || JSON.stringify(last?.look) === JSON.stringify(look);
    if (last && isSame) last.text += text;
    else runs.push({ text, look });
  }
}

/** Turns off what would erase text that has been printed, or keep the browser busy for hours. */
function restrain({ parser }: Terminal): void {
  // Private modes, such as the alternate screen; scrolling regions; scrolling by command.
  for (const final of "hl") parser.registerCsiHandler({ prefix: "?", final }, () => true);
  for (const final of "rST") parser.registerCsiHandler({ final }, () => true);
  // Erasing the scrollback, and the full reset.
  parser.registerCsiHandler({ final: "J" }, ([what]) => what === 3);
  parser.registerEscHandler({ final: "c" }, () => true);
  // These repeat their work as often as they are told to.
  for (const final of "LM") parser.registerCsiHandler({ final }, ([it]) => Number(it) > ROWS);
  for (const final of "bIZ") parser.registerCsiHandler({ final }, ([it]) => Number(it) > COLUMNS);
}

export async function interpret(pieces: Piece[]): Promise<Passage[]> {
  const terminal = new Terminal({
    cols: COLUMNS,
    rows: ROWS,
    scrollback: 1,
    convertEol: true,
    scrollOnEraseInDisplay: true,
    allowProposedApi: true,
    logLevel: "off",
  });
  restrain(terminal);
  const transcript = new Transcript(terminal);
  const decoder = new TextDecoder();
  for (const { offset, bytes } of pieces) {
    const text = decoder.decode(bytes, { stream: true });
    // Writes are queued, and each calls back when its turn has come.
    terminal.write("", () => transcript.mark(offset));
    // In a line that is drawn over, a tab must move the cursor.
    terminal.write(/\r(?!\n)/.test(text) ? text : text.replaceAll("\t", TAB));
  }
  await new Promise<void>((resolve) => terminal.write("", resolve));
  transcript.finish();
  terminal.dispose();
  return transcript.passages;
}
