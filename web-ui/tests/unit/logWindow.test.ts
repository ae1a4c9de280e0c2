import { expect, test } from "vitest";
import { asTerminalShows, blocksOf, lastStart, STEP, WINDOW } from "../../src/logic/logWindow";

test.each([
  [
    "short lines",
    Array.from({ length: 30_000 }, (_, line) => `${line} é${"x".repeat(line % 9)}\n`).join(""),
  ],
  ["one line of wide characters", "a😀é€".repeat(30_000)],
  ["less than a cell", "no line end"],
])("sliding over %s gives all of the text, once", (_, text) => {
  const log = new TextEncoder().encode(text);
  const seen = new Map<number, string>();
  for (let wanted = 0; wanted < log.length; wanted += STEP) {
    const start = Math.min(wanted, lastStart(log.length));
    for (const block of blocksOf(log.subarray(start, start + WINDOW), start, log.length)) {
      expect(block.text).toBe(seen.get(block.offset) ?? block.text);
      seen.set(block.offset, block.text);
    }
  }
  expect([...seen.values()].join("")).toBe(text);
});

test("a log that ends inside a line is not cut there", () => {
  const log = new TextEncoder().encode(`${"x\n".repeat(2040)}${"y".repeat(40)}`);
  expect(blocksOf(log, 0, log.length)).toHaveLength(1);
  expect(blocksOf(new Uint8Array(), 0, 0)).toEqual([]);
});

test("colour codes go, and a progress bar shows its last state", () => {
  expect(asTerminalShows("\x1b[1;31mred\x1b[0m\r\n10%\r20%\r\n")).toBe("red\n20%\n");
});
