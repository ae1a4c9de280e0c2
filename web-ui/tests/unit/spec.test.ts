/** What people paste into the submit form is read as they see it, or refused by name. */

import { expect, test } from "vitest";
import { EMPTY_FORM, specOf } from "../../src/logic/spec";

test("pasted line ends, byte order marks and no-break spaces do not reach the job", () => {
  const { spec, errors } = specOf({
    ...EMPTY_FORM,
    args: "\ufeff-n\u00a04\t'1\u00a0000' \"“quoted” – so\" 1–2\r\n",
    env: '\ufeffA=1\r\n# a comment\r\nexport B="x y" \r\nC = 2\u00a03\u00a0\rD=\' “kept” \'\nE=a"b"',
    ranks: "\u00a04\u00a0",
  });
  expect(errors).toEqual({});
  expect(spec.args).toEqual(["-n", "4", "1\u00a0000", "“quoted” – so", "1–2"]);
  expect(spec.env).toEqual({ A: "1", B: "x y", C: "2 3", D: " “kept” ", E: 'a"b"' });
  expect(spec.ranks).toBe(4);
});

test.each([
  ["args", "--title “a b”", "“ is a typographic quote"],
  ["args", "–n 4", "– is a typographic dash"],
  ["args", "−1.5", "− is a typographic dash"],
  ["args", "in\u200bput", "U+200B"],
  ["args", "-n 4 \\ -m 5", "stands alone"],
  ["env", "A=‘x y’", "‘ is a typographic quote"],
  ["env", "A\u200b=1", "U+200B"],
  ["env", "set A=1", '"set A" has a space'],
  ["env", "A=1\nA=2", '"A" is set twice'],
  ["ranks", "-1", "positive"],
  ["threads", "4294967296", "whole number"],
])("%s refuses %j", (field, typed, cause) => {
  expect(specOf({ ...EMPTY_FORM, [field]: typed }).errors).toEqual({
    [field]: expect.stringContaining(cause),
  });
});
