import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compareNames } from "../../src/logic/order";
import { inPageWords } from "../../src/logic/wording";
import { REPOSITORY } from "../support/grid";

/** The code whose messages can reach a page. */
const SOURCES = [
  "control-api/planner/src",
  "control-api/protocol/src",
  "control-api/server/src/checker.rs",
  "control-api/server/src/core",
  "control-api/server/src/http",
  "control-api/server/src/store/set_aside.rs",
  "runner/engine/src",
  "runner/profile/src",
];
/** Tests, and what is about tokens, agents' links and a profile's file, for which there is no page. */
const ELSEWHERE = /tests|protocol\/src\/access|http\/(tokens|link)\.rs|summary\/file/;
/** An operator's cures, and what only a terminal can do. */
const STAYS = /(agent's|agent has|its agent with) --[a-z-]+|`rove (cc|agent|submit)[^`]*`/g;

function stringsIn(file: string): string[] {
  const [code] = readFileSync(file, "utf8").split("#[cfg(test)]\nmod tests {");
  const withoutDocs = code.replace(/^\s*\/\/.*|description = ".*?"|'\\?"'/gm, "");
  return [...withoutDocs.matchAll(/"((?:[^"\\]|\\.)*)"/gs)].map(([, text]) =>
    text.replace(/\\\n\s*/g, "").replace(/\{[\w:?.]*\}/g, "4"),
  );
}

test("no message of the server's keeps a flag or a command for which the page has something", () => {
  const files = SOURCES.map((it) => join(REPOSITORY, it)).flatMap((path) =>
    path.endsWith(".rs")
      ? path
      : readdirSync(path, { recursive: true }).map((it) => join(path, it)),
  );
  const isForTerminal = (text: string): boolean => /(?<![\w-])--[a-z]|`rove /.test(text);
  const messages = files
    .filter((file) => file.endsWith(".rs") && !ELSEWHERE.test(file.slice(REPOSITORY.length)))
    .flatMap(stringsIn)
    .filter(isForTerminal);
  expect(messages.length).toBeGreaterThan(30);
  expect(messages.map(inPageWords).filter((it) => isForTerminal(it.replace(STAYS, "")))).toEqual(
    [],
  );
});

test.each([
  ["--ranks must be a number from 1 to 4096", "“Ranks” must be a number from 1 to 4096"],
  ["start it with --threads 4, or with --elastic", "start it with 4 threads, or with “Elastic”"],
  ["give a --time above 2s", "give a time limit above 2s"],
  ["it waits for `rove resume 7`: bad chunk", "it waits to be resumed: bad chunk"],
  [
    "it keeps 1 GiB (--min-free); see `rove storage`, and remove old jobs with `rove rm`",
    "it keeps 1 GiB; see the Storage page, and remove old jobs",
  ],
  ['bad body: "x" is no duration at line 1 column 11; send {"time": "2h"}', '"x" is no duration'],
  ["the disk is full: No space left (os error 28)", "the disk is full: No space left"],
  [
    "invalid value: integer `-1`, expected u32",
    "invalid value: integer `-1`, expected a whole number of a usual size",
  ],
])("%s is reworded", (message, worded) => {
  expect(inPageWords(message)).toBe(worded);
});

test.each([
  'job 3 made no file "a --cores 4 `rove rm`"',
  "write less, or raise the agent's --job-disk",
  "build it with `rove cc -fopenmp`, which links the OpenMP runtime",
  "host a--time is lost",
])("%s stays as it is", (message) => {
  expect(inPageWords(message)).toBe(message);
});

test("names sort as people count", () => {
  expect(["f10", "F2", "f1"].toSorted(compareNames)).toEqual(["f1", "F2", "f10"]);
});
