import { expect, test } from "vitest";
import {
  endOf,
  type LogWindow,
  move,
  type Need,
  PIECE,
  STEP,
  startOf,
} from "../../src/logic/logWindow";
import { interpret } from "../../src/logic/terminal";

function over(text: string, held: LogWindow | undefined, need: Need): Promise<LogWindow> {
  const log = new TextEncoder().encode(text);
  const read = async (offset: number, limit: number) => log.subarray(offset, offset + limit);
  return move(read, log.length, held, need);
}

async function textOf({ pieces }: LogWindow): Promise<string> {
  const passages = await interpret(pieces);
  return passages.flatMap(({ runs }) => runs.map((run) => run.text)).join("");
}

const shownOf = async (text: string) => textOf(await over(text, undefined, { place: 0 }));
const numbered = (count: number, word = "line"): string =>
  Array.from({ length: count }, (_, line) => `${word} ${line} é${"x".repeat(line % 9)}\n`).join("");

test.each([
  ["short lines", numbered(10_000)],
  ["one line of wide characters", `${"a😀é€漢".repeat(12_000)}\n`],
  ["one line with tabs", `${"1234567\t".repeat(20_000)}\n`],
])("a window that grows over %s has all of the text, once", async (_, text) => {
  let window = await over(text, undefined, { place: 70_000 });
  while (startOf(window) > 0) window = await over(text, window, { place: 70_000, more: "before" });
  while (endOf(window) < window.length) {
    window = await over(text, window, { place: 70_000, more: "after" });
  }
  expect(await textOf(window)).toBe(text);
});

test("a followed progress bar takes no more room as it grows, and keeps the line above it", async () => {
  let text = "above\n\r0";
  let window = await over(text, undefined, { place: "end" });
  for (let round = 1; round <= 5; round++) {
    text += `\rround ${round}`.repeat(STEP);
    window = await over(text, window, { place: "end" });
    expect(await textOf(window)).toBe(`above\nround ${round}\n`);
    expect(window.pieces.reduce((sum, it) => sum + it.bytes.length, 0)).toBeLessThan(4 * PIECE);
  }
});

test("a log that was cut back is read anew, also if it has grown again", async () => {
  const held = await over(numbered(50), undefined, { place: "end" });
  for (const text of [numbered(20), numbered(60, "anew")]) {
    expect(await textOf(await over(text, held, { place: "end" }))).toBe(text);
  }
});

test("half a character or half a sequence at a log's end is not shown", async () => {
  expect(await shownOf("a\x1b[3")).toBe("a\n");
  const bytes = new TextEncoder().encode("a€").subarray(0, -1);
  expect(await textOf({ pieces: [{ offset: 0, bytes }], length: bytes.length })).toBe("a\n");
});

test.each([
  ["clear", "\x1b[H\x1b[2J\x1b[3J"],
  ["reset", "\x1bc"],
  ["the alternate screen", "\x1b[?1049h\x1b[?1049l"],
  ["endless repeats", "\x1b[2000000000b\x1b[2000000000L\x1b[2000000000S\x1b[2000000000I"],
])("%s erases nothing that was printed", async (_, sequence) => {
  const shown = await shownOf(`${numbered(100)}${sequence}after\n`);
  expect(shown.replace(/\n+/g, "\n")).toBe(`${numbered(100)}after\n`);
});
