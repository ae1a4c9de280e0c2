/** Work outlives limits, cancels and damage, and can be taken elsewhere. */

import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Job, JobSpec, Storage } from "../../src/api/types";
import { bytes } from "../../src/logic/format";
import { downloadBy } from "../support/browser";
import { until } from "../support/grid";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 2 });
const { grid } = scene;

const dialog = () => scene.page.getByRole("dialog");
const stat = (label: string) => scene.page.locator(".stat", { hasText: label });
const jobNow = (id: string): Promise<Job> => grid.api(`/jobs/${id}`);

/** It ticks until it has two cores. */
async function startTicking(spec: Partial<JobSpec> = {}): Promise<string> {
  const usual = { args: ["draft", "2"], cores: 1, threads: 2 };
  const { id } = await grid.submit(scene.actor, { ...usual, ...spec });
  await until("a tick", () => grid.rove("logs", id));
  return id;
}

async function finishWithEachTickOnce(id: string): Promise<void> {
  await grid.rove("resize", id, "--cores", "2");
  await scene.seeState("Succeeded");
  const lines = (await grid.rove("logs", id)).trimEnd().split("\n");
  expect(lines.pop()).toBe("finished");
  expect(lines).toEqual(lines.map((_, index) => `tick ${index + 1}`));
}

test("a job outlives its time limit and a cancel, and logs each line once", async () => {
  const id = await startTicking({ time: "1s" });
  await scene.open(`/jobs/${id}`);
  await scene.seeState("Failed");
  await scene.see("Checkpoint 1", stat("Resumes from"));

  await scene.button("Resume").click();
  await scene.see(/goes on from checkpoint 1.*time limit of 1s/, dialog());
  expect(await scene.button("Resume", dialog()).isDisabled()).toBe(true);
  await scene.field("New time limit").fill("500ms");
  await scene.button("Resume", dialog()).click();
  await scene.see(/has run for .*, and its time limit is/, dialog().getByRole("alert"));
  await scene.field("New time limit").fill("1h");
  await scene.button("Resume", dialog()).click();
  await scene.seeState("Running");

  await scene.button("Checkpoint").click();
  await scene.see(/^Done\..*checkpoint 2/i);
  await scene.button("Cancel").click();
  await scene.see("can be resumed from checkpoint 2", dialog());
  await scene.button("Cancel the job").click();
  await scene.seeState("Cancelled");
  await scene.button("Resume").click();
  await scene.button("Resume", dialog()).click();
  await scene.seeState("Running");

  await finishWithEachTickOnce(id);
  expect(await scene.button("Resume").count()).toBe(0);
  const waits = await scene.page.locator(".wait title").allTextContents();
  expect(waits.join()).toMatch(/Failed for .*Cancelled for /);
});

test("a job whose checkpoint is damaged waits, and can start again", async () => {
  const id = await startTicking();
  await grid.rove("suspend", id);
  const chunks = join(grid.folder, `server/store/jobs/${id}/live/chunks`);
  for (const name of readdirSync(chunks)) writeFileSync(join(chunks, name), "damaged");

  await scene.open(`/jobs/${id}`);
  await scene.button("Resume").click();
  await scene.see(/^Why it waits:.*checkpoint 1 cannot be used/is);
  await scene.seeState("Suspended");
  expect(await scene.page.getByText("Done.").count()).toBe(0);
  await scene.button("Start again").click();
  await scene.button("Start from the beginning").click();
  await scene.seeState("Running");
  await finishWithEachTickOnce(id);
});

test("an array's cancelled jobs are resumed together", async () => {
  const { array } = await grid.submit(scene.actor, {
    args: ["lines", "1"],
    array: "0-2",
    host: ["late"],
  });
  await scene.open(`/jobs?array=${array.id}`);
  await scene.link("Pending 3").waitFor();
  expect(await scene.button("Resume all").isDisabled()).toBe(true);

  await scene.button("Cancel all").click();
  await scene.button("Cancel 3 jobs").click();
  await scene.link("Cancelled 3").waitFor();
  await scene.button("Resume all").click();
  await scene.field("New time limit").fill("2h");
  await scene.button("Resume", dialog()).click();
  await scene.link("Pending 3").waitFor();
  const jobs = await grid.api<Job[]>(`/jobs?array=${array.id}`);
  expect(jobs.map((job) => job.spec.time)).toEqual(["2h", "2h", "2h"]);
});

test("a job's files are downloaded while it runs and after a cancel, whatever their names", async () => {
  const id = await startTicking();
  await scene.open(`/jobs/${id}/files`);
  await scene.see("No files yet");
  await scene.button("Checkpoint").click();
  await scene.see("This is what the job had at checkpoint 1");
  const downloadBoth = async (): Promise<string[]> => [
    (await downloadBy(scene.button(String.raw`Download draft-\xFE`))).text,
    (await downloadBy(scene.button(String.raw`Download draft-\xFF`))).text,
  ];
  expect(await downloadBoth()).toEqual(["one", "another"]);
  const archive = await downloadBy(scene.button("Download all"));
  expect(execFileSync("tar", ["-xOf", archive.path]).toString()).toBe("oneanother");
  expect((await jobNow(id)).checkpoints).toBe(1);

  await grid.rove("cancel", id);
  await scene.page.reload();
  expect(await downloadBoth()).toEqual(["one", "another"]);
});

test("a cancelled job's checkpoint is submitted as a new job, as an archive or a folder", async () => {
  const id = await startTicking();
  await grid.rove("checkpoint", id);
  await grid.rove("cancel", id);
  await scene.open(`/jobs/${id}/checkpoints`);
  const archive = await downloadBy(scene.button(`Download job-${id}-checkpoint-1.tar`));
  execFileSync("tar", ["-xf", archive.path, "-C", grid.folder]);
  const folder = join(grid.folder, `job-${id}-checkpoint-1`);

  async function submit(label: string, path: string): Promise<void> {
    await scene.link("Submit").click();
    await scene.field("Arguments").fill("not for a saved job");
    await scene.button("Checkpoint").click();
    await scene.field(label).setInputFiles(path);
    await scene.field("Cores").fill("2");
    await scene.button("Submit").click();
  }
  for (const [label, path] of [
    ["Saved job", archive.path],
    ["Checkpoint folder", folder],
  ]) {
    await submit(label, path);
    await scene.seeState("Succeeded");
    await scene.see("finished", scene.page.getByRole("log"));
    await scene.link("Files").click();
    await scene.see("result.txt");
  }

  rmSync(join(folder, "chunks", readdirSync(join(folder, "chunks"))[0]));
  await submit("Checkpoint folder", folder);
  const zone = scene.page.locator(".field", { has: scene.field("Checkpoint folder") });
  await scene.see(/chunk .* missing/i, zone.locator(".field-error"));
});

test("an uploaded input keeps its time", async () => {
  const [input, time] = [join(grid.folder, "old.txt"), 1_000_000_000];
  writeFileSync(input, "old");
  utimesSync(input, time, time);
  await scene.open("/submit");
  await scene.field("Module").setInputFiles(scene.actor);
  await scene.field("Inputs").setInputFiles(input);
  await scene.field("Arguments").fill("time old.txt");
  await scene.button("Submit").click();
  await scene.see(`modified at ${time}`, scene.page.getByRole("log"));
});

test("what a job and its user store is shown, until the job is removed", async () => {
  const { token } = await grid.api("/tokens", "POST", { name: "ursula" });
  await scene.open("/submit", token);
  await scene.field("Module").setInputFiles(scene.actor);
  await scene.field("Arguments").fill("crash");
  await scene.button("Submit").click();
  await scene.seeState("Failed");
  const id = scene.page.url().split("/").at(-1);
  const showsStored = (text: () => Promise<string>) =>
    until("the stored size", async () => {
      const { stored_bytes } = await jobNow(id);
      return stored_bytes >= statSync(scene.actor).size && (await text()) === bytes(stored_bytes);
    });
  await showsStored(() => stat("Stored").locator("dd").innerText());

  await scene.link("Storage").click();
  await scene.page.reload();
  await scene.see("Until they are removed");
  await showsStored(() => scene.page.locator("tbody td:last-child").innerText());
  await scene.link("ursula").click();
  await showsStored(() => scene.page.locator("td.stored").innerText());

  await scene.link("actor").click();
  await scene.button("Remove").click();
  await scene.see("can then no longer be resumed", dialog());
  await scene.button("Remove", dialog()).click();
  await scene.see("No jobs yet");
  const { users } = await grid.api<Storage>("/storage");
  expect(users.map((user) => user.name)).not.toContain("ursula");
});
