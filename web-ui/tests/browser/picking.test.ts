/** The submit form takes what `rove submit` would, or says what it cannot. */

import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import type { Job } from "../../src/api/types";
import { launchFirefox, visit } from "../support/browser";
import { Scene } from "../support/scene";
import {
  drop,
  expectFocusedInView,
  fieldOf,
  openedJob,
  savedJob,
  write,
} from "../support/submitting";

const scene = new Scene({ a: 2 });
const { grid } = scene;

let survey: string;
beforeAll(async () => {
  survey = await grid.compile("tests/grid/guests/survey.c", "survey");
});

const heading = () => scene.page.getByRole("heading", { name: "Submit a job" });
const listed = (label: string) => fieldOf(scene.page, label).locator("li .mono").allInnerTexts();
const expectListed = (label: string, names: string[]) =>
  expect.poll(() => listed(label)).toEqual(names);
const seeUnder = (label: string, text: string | RegExp) =>
  scene.see(text, fieldOf(scene.page, label));

async function logOf(id: string): Promise<string> {
  await grid.reach(id, "succeeded");
  return grid.rove("logs", id);
}

async function submitAndReadLog(): Promise<string> {
  await scene.button("Submit").click();
  return logOf(await openedJob(scene.page));
}

/** One text for each file and folder that the job saw. A browser tells times in milliseconds. */
function entries(log: string): string[] {
  const all = log.trimEnd().split("\n./").slice(1);
  return all.map((entry) => entry.replace(/( at -?\d+\.\d{3})\d{6}/, "$1")).sort();
}

async function entriesByCommandLine(...inputs: string[]): Promise<string[]> {
  const id = await grid.rove("submit", survey, ...inputs.flatMap((path) => ["--input", path]));
  return entries(await logOf(id.trim()));
}

function oddTree(name: string): string {
  const odd = ['say "hi".txt', "%22", "new\nline", "données 日本.txt", ".hidden", "back\\", " a "];
  const many = Array.from({ length: 250 }, (_, number) => `many/${number}`);
  const paths = [...odd, ...many, `${"é".repeat(120)}/${"long".repeat(40)}`, ".git/HEAD"];
  for (const [at, path] of paths.entries()) {
    const time = 1_000_000_000.25 + at;
    utimesSync(write(grid, `${name}/${path}`, path.repeat(at)), time, time);
  }
  const tree = join(grid.folder, name);
  mkdirSync(join(tree, "empty/inner"), { recursive: true });
  const folders = ["empty/inner", "empty", "many", ".git", "é".repeat(120), ""];
  for (const folder of folders) utimesSync(join(tree, folder), 5e8, 5e8);
  return tree;
}

test("a dropped tree reaches the job as it does by the command line", async () => {
  const inputs = [
    oddTree("dropped"),
    write(grid, 'a "loose" one', "loose"),
    join(grid.folder, "void"),
  ];
  mkdirSync(inputs[2]);
  for (const path of inputs.slice(1)) utimesSync(path, 1e9, 1e9);
  await scene.open("/submit");
  await drop(heading(), ...inputs);
  await expectListed("Inputs", ["dropped/", 'a "loose" one', "void/"]);
  expect(await listed("Module")).toEqual([]);
  await drop(heading(), survey);
  const seen = entries(await submitAndReadLog());
  expect(seen.length).toBeGreaterThan(260);
  expect(seen).toEqual(await entriesByCommandLine(...inputs));
});

test("a folder is chosen by keyboard, lacks only what the page names, and is removed whole", async () => {
  const tree = oddTree("chosen");
  symlinkSync(".hidden", join(tree, "link"));
  await scene.open("/submit");
  await scene.field("Module").setInputFiles(survey);
  async function choose(): Promise<void> {
    const chooser = scene.page.waitForEvent("filechooser");
    await scene.field("Inputs").focus();
    await scene.page.keyboard.press("Tab");
    await scene.page.keyboard.press("Space");
    await (await chooser).setFiles(tree);
    await seeUnder("Inputs", "259 files");
  }
  await choose();
  await scene.button("Remove chosen/").press("Enter");
  await expectListed("Inputs", []);
  await choose();
  await scene.see(/cannot upload the symbolic links.*misses empty folders/);

  const files = (all: string[]) => all.filter((it) => !/: (folder|link to .*)$/.test(it));
  const seen = entries(await submitAndReadLog());
  expect(files(seen)).toEqual(files(await entriesByCommandLine(tree)));
});

test("a name that the browser cannot read is not left out silently", async () => {
  write(grid, "latin/plain", "plain");
  writeFileSync(Buffer.from(join(grid.folder, "latin/caf\xe9"), "latin1"), "odd");
  await scene.open("/submit");
  await drop(scene.field("Inputs"), join(grid.folder, "latin"));
  await scene.see('lack a name in "latin/" that is not UTF-8', scene.page.getByRole("alert"));
});

test("only a module is taken for the module, and what is not taken is named", async () => {
  const code = readFileSync(scene.actor);
  const [fake, bare] = [write(grid, "fake.wasm", "text"), write(grid, 'my "app"', code)];
  const folder = join(write(grid, "build/inner.wasm", code), "..");
  await scene.open("/submit");
  await drop(scene.field("Module"), fake, folder);
  await seeUnder("Module", '"fake.wasm" and "build" were not taken: only a WebAssembly module');
  await drop(heading(), bare, survey);
  await seeUnder("Module", "were not taken: a job has one module");
  await drop(scene.field("Standard input"), fake, bare);
  await seeUnder("Standard input", "were not taken: standard input is one file");
  await drop(scene.field("Standard input"), folder);
  await seeUnder("Standard input", '"build" was not taken');

  await drop(scene.field("Module"), fake, survey, folder);
  await expectListed("Module", ["survey.wasm"]);
  await drop(heading(), bare);
  await seeUnder("Module", 'has replaced "survey.wasm"');
  expect(await listed("Inputs")).toEqual(["fake.wasm", "build/"]);

  await scene.button("Checkpoint").click();
  await drop(heading(), bare);
  await seeUnder("Saved job", "it is a module");
  await drop(heading(), fake);
  await seeUnder("Saved job", '"fake.wasm" was not taken: a checkpoint is one folder');

  await scene.button("Module").click();
  await scene.field("Arguments").fill("lines 1");
  await scene.button("Submit").click();
  const job = await grid.api<Job>(`/jobs/${await openedJob(scene.page)}`);
  expect(job.spec.name).toBe('my "app"');
});

test("a second input of one name waits beside the first until one is removed", async () => {
  await scene.open("/submit");
  await drop(heading(), survey, write(grid, "one/data", "the first"));
  await drop(heading(), write(grid, "two/data", "the second"));
  await expectListed("Inputs", ["data", "data (2)"]);
  await seeUnder("Inputs", 'More than one input is named "data"');
  await scene.button("Submit").click();
  await expectFocusedInView(scene.field("Inputs"));
  await scene.button("Remove data (2)").click();
  expect(await submitAndReadLog()).toContain("the first");
});

test("files that have changed since they were picked are named, and can be picked again", async () => {
  const module = write(grid, "app.wasm", readFileSync(scene.actor));
  const [edited, filled] = [write(grid, "edited", "old"), write(grid, "filled", "")];
  const [removed, stdin] = [write(grid, "set/removed", "old"), write(grid, "stdin", "old")];
  const set = join(grid.folder, "set");
  await scene.open("/submit");
  await drop(heading(), module, set);
  await scene.field("Inputs").setInputFiles([edited, filled]);
  await scene.field("Standard input").setInputFiles(stdin);
  await expectListed("Inputs", ["set/", "edited", "filled"]);
  await expectListed("Standard input", ["stdin"]);

  writeFileSync(module, readFileSync(survey));
  for (const path of [edited, filled, join(set, "added")]) writeFileSync(path, "new text");
  for (const path of [removed, stdin]) rmSync(path);
  await scene.button("Submit").click();
  await seeUnder("Module", /"app.wasm" has changed on disk.*choose "app.wasm" again/);
  await seeUnder("Inputs", '"set/removed", "set/added", "edited" and "filled" have changed');
  await seeUnder("Standard input", '"stdin" has changed on disk, or can no longer be read');
  await expectFocusedInView(scene.field("Module"));

  await drop(heading(), module, set, edited, filled);
  await seeUnder("Inputs", "had changed");
  await scene.button("Remove stdin").click();
  const seen = entries(await submitAndReadLog());
  expect(seen.filter((it) => it.includes("new text"))).toHaveLength(3);
});

test("a file in a chosen folder that has changed is named once the browser refuses it", async () => {
  const path = write(grid, "mesh/cells", "old");
  await scene.open("/submit");
  await scene.field("Module").setInputFiles(survey);
  const choose = () => scene.field("Input folder").setInputFiles(join(grid.folder, "mesh"));
  await choose();
  await expectListed("Inputs", ["mesh/"]);
  writeFileSync(path, "new");
  utimesSync(path, 1e9, 1e9);
  await scene.button("Submit").click();
  await seeUnder("Inputs", /"mesh\/cells" has changed.*choose "mesh" again/);
  await choose();
  expect(await submitAndReadLog()).toContain("new (3 bytes");
});

test("Firefox, which would send a file that has grown, names it too", async () => {
  const firefox = await launchFirefox();
  onTestFinished(() => firefox.close());
  const { page, misdeeds } = await visit(firefox, grid);
  const inputs = [
    write(grid, "grown", "old"),
    write(grid, "empty", ""),
    write(grid, 'say "hi"', "hi"),
  ];
  await page.goto(`${grid.url}/submit#token=${grid.token}`);
  await page.getByLabel("Module", { exact: true }).setInputFiles(survey);
  const choose = (paths: string[]) =>
    page.getByLabel("Inputs", { exact: true }).setInputFiles(paths);
  await choose(inputs);
  await scene.see("grown", page);
  const changed = inputs.slice(0, 2);
  for (const path of changed) appendFileSync(path, "more");
  await scene.button("Submit", page).click();
  await scene.see('"grown" and "empty" have changed', page);
  await choose(changed);
  await scene.button("Submit", page).click();
  expect(entries(await logOf(await openedJob(page)))).toEqual(
    await entriesByCommandLine(...inputs),
  );
  expect(misdeeds).toEqual([]);
});

test("a checkpoint that has changed is named too, and goes on once it is dropped again", async () => {
  const [folder] = await savedJob(grid, scene.actor);
  const note = write(grid, `${folder.split("/").at(-1)}/note`, "");
  await scene.open("/submit");
  await scene.button("Checkpoint").click();
  await drop(heading(), folder);
  await seeUnder("Saved job", /\d+ files/);
  appendFileSync(note, "more");
  await scene.field("Cores").fill("2");
  await scene.button("Submit").click();
  await seeUnder("Saved job", '/note" has changed');
  await drop(heading(), folder);
  expect(await submitAndReadLog()).toContain("finished");
});

test("every wrong value has its own message at once, in the form's words", async () => {
  await scene.open("/submit");
  await scene.field("Module").setInputFiles(scene.actor);
  const wrong = [
    ["Arguments", "“a b”", /typographic quote/],
    ["Environment", "OMP_SCHEDULE=odd", /OMP_SCHEDULE/],
    ["Cores", "4", /more than the job's threads/],
    ["Ranks", "-1", /positive number/],
    ["Name", "n".repeat(300), /not a name/],
    ["Array", "9-0", /cannot use "9-0"/],
    ["Memory", "3T", /to 2TiB/],
    ["Time limit", "60", /not a duration/],
    ["Checkpoint every", "0s", /longer than zero/],
  ] as const;
  for (const [label, typed] of wrong) await scene.field(label).fill(typed);
  await scene.field("Threads").fill("2");
  await scene.button("Submit").click();
  for (const [label, , message] of wrong) await seeUnder(label, message);
  const messages = await scene.page.locator(".field-error").allInnerTexts();
  expect(messages).toHaveLength(wrong.length);
  expect(messages.join("\n")).not.toMatch(/--\w|u32|column|bad spec/i);
  await expectFocusedInView(scene.field("Arguments"));
  await scene.field("Threads").fill("4");
  await fieldOf(scene.page, "Cores").locator(".field-error").waitFor({ state: "detached" });
});
