import { expect, test } from "vitest";
import { bytes, duration, ranks, speedChange } from "../../src/logic/format";
import { addressOf, readQuery } from "../../src/logic/listQuery";
import { EMPTY_FORM, joinWords, specOf, splitWords } from "../../src/logic/spec";

test("amounts round into the next unit", () => {
  expect([0.00025, 0.9999, 9.96, 59.7, 3725, 90_000].map(duration)).toEqual([
    "250 µs",
    "1 s",
    "10 s",
    "1 min",
    "1 h 2 min",
    "1 d 1 h",
  ]);
  expect([0, 1023, 1536, 2 ** 20 - 1].map(bytes)).toEqual(["0 B", "1023 B", "1.5 KiB", "1 MiB"]);
  expect([1.01, 1.5, 0.25].map(speedChange)).toEqual([
    "About as fast (1.0×)",
    "1.50× faster",
    "4.0× slower",
  ]);
  expect(ranks([0, 1, 2, 5])).toBe("ranks 0–2, 5");
});

test("arguments are split as a shell does, and joined back", () => {
  const words = splitWords(String.raw` a  "b \"c\"" '' d\ e 'f\'g $HOME 😀`);
  expect(words).toEqual(["a", 'b "c"', "", "d e", "f\\g", "$HOME", "😀"]);
  expect(splitWords(joinWords([...words, "it's"]))).toEqual([...words, "it's"]);
});

test("a form gives only the fields that were filled, and names each that is wrong", () => {
  const filled = specOf({ ...EMPTY_FORM, cores: " 2..8 ", priority: "-1", env: "A=b=c\n\nD=" });
  expect(JSON.parse(JSON.stringify(filled))).toEqual({
    spec: { cores: "2..8", priority: -1, env: { A: "b=c", D: "" }, elastic: false, host: [] },
    errors: {},
  });
  const { errors } = specOf({ ...EMPTY_FORM, ranks: "1.5", env: "A", args: '"' });
  expect(Object.keys(errors).sort()).toEqual(["args", "env", "ranks"]);
});

test("a list's address survives a round trip, and nonsense in it is dropped", () => {
  const again = (search: string): string => addressOf(readQuery(new URLSearchParams(search)));
  const search = "q=a%26b&state=running%2Cfailed&owner=o&array=3&sort=-cores&page=2";
  expect(again(search)).toBe(`/jobs?${search}`);
  expect(again("state=odd&sort=odd&page=-1.5")).toBe("/jobs");
});
