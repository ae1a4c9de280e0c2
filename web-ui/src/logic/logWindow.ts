/**
 * The part of a log that is on the page.
 *
 * A window starts at a multiple of CELL, and is cut into blocks at the first line end of each cell.
 * So a block is the same in every window that holds it, and the view can keep its place by it.
 */

export const CELL = 4096;
export const WINDOW = 16 * CELL;
/** How far a window slides when the reader comes near its edge. */
export const STEP = WINDOW / 4;

export interface Block {
  offset: number;
  text: string;
}

/** The start of the window that holds the log's end. */
export function lastStart(length: number): number {
  return Math.max(0, Math.ceil((length - WINDOW) / CELL) * CELL);
}

/** The start of a window that begins at about `offset`. */
export function startNear(offset: number, length: number): number {
  return Math.min(Math.max(0, Math.floor(offset / CELL) * CELL), lastStart(length));
}

/** After the cell's first line end; in a longer line, between two characters. */
function cutIn(bytes: Uint8Array, cell: number): number {
  const lineEnd = bytes.subarray(cell, cell + CELL).indexOf(10);
  if (lineEnd >= 0) return cell + lineEnd + 1;
  const isContinuation = (at: number): boolean => ((bytes[at] ?? 0) & 0xc0) === 0x80;
  let cut = cell;
  while (cut < cell + 3 && isContinuation(cut)) cut++;
  return cut;
}

/** `bytes` begin at `start`, in a log of `length` bytes. Part lines at inner edges are left out. */
export function blocksOf(bytes: Uint8Array, start: number, length: number): Block[] {
  const cuts: number[] = [];
  for (let cell = 0; cell < bytes.length; cell += CELL) {
    // The last cell may still be growing, and would then be cut inside a line.
    if (cell > 0 && cell + CELL > bytes.length) break;
    cuts.push(start + cell === 0 ? 0 : cutIn(bytes, cell));
  }
  if (start + bytes.length >= length) cuts.push(bytes.length);
  const decoder = new TextDecoder();
  return cuts.slice(0, -1).map((cut, index) => ({
    offset: start + cut,
    text: asTerminalShows(decoder.decode(bytes.subarray(cut, cuts[index + 1]))),
  }));
}

const ESCAPE_SEQUENCE = new RegExp(`${String.fromCharCode(27)}\\[[0-?]*[ -/]*[@-~]`, "g");

/** Without colour codes, and with only the last of what a progress bar drew on a line. */
export function asTerminalShows(text: string): string {
  const lastDrawn = (line: string): string => line.split("\r").findLast(Boolean) ?? "";
  return text.replace(ESCAPE_SEQUENCE, "").split("\n").map(lastDrawn).join("\n");
}
