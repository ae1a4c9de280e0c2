/** A request is sent once, and its outcome is in view, true, and goes when it no longer holds. */

import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { Download, Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import type { Job, JobEvent, JobSpec } from "../../src/api/types";
import { visit } from "../support/browser";
import { Network } from "../support/network";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 1, b: 1 });
const { grid } = scene;

const jobNow = (id: string): Promise<Job> => grid.api(`/jobs/${id}`);
const requestsOf = async (id: string): Promise<string[]> =>
  (await grid.api<JobEvent[]>(`/jobs/${id}/events`))
    .filter((event) => event.kind === "requested")
    .map((event) => event.message);
const failure = (page: Page) => page.locator(".notice[role=alert]");

/** It ticks until the test ends. */
async function startTicking(spec: Partial<JobSpec> = {}): Promise<string> {
  const { id } = await grid.submit(scene.actor, { args: ["until", "9"], cores: 1, ...spec });
  onTestFinished(async () => {
    if (!(await jobNow(id)).ended) await grid.rove("cancel", id);
  });
  await grid.reach(id, "running");
  return id;
}

async function finishWithFiles(names: string[]): Promise<string> {
  const args = ["copy", ...names.flatMap((name) => [`in-${name}`, name])];
  const inputs = Object.fromEntries(names.map((name) => [`in-${name}`, `this is ${name}`]));
  const { id } = await grid.submit(scene.actor, { args, cores: 1 }, inputs);
  await grid.reach(id, "succeeded");
  return id;
}

async function openFromAfar(path: string): Promise<{ page: Page; network: Network }> {
  const network = await Network.before(grid);
  const { page, misdeeds } = await visit(scene.browser, network);
  onTestFinished(async () => {
    await page.context().close();
    await network.close();
    expect(misdeeds).toEqual([]);
  });
  await page.goto(`${network.url}${path}#token=${network.token}`);
  return { page, network };
}

test("a double click sends one request", async () => {
  const id = await startTicking();
  const { page, network } = await openFromAfar(`/jobs/${id}`);
  const dialog = page.getByRole("dialog");
  await scene.button("Checkpoint", page).waitFor();
  network.latency(600);
  await scene.button("Checkpoint", page).evaluate((button: HTMLElement) => {
    button.click();
    button.click();
  });
  await scene.see(/^Done\..*checkpoint 1/i, page.getByRole("status"));
  await scene.button("Suspend", page).click();
  await scene.button("Suspend", dialog).dblclick();
  await scene.see("Suspended", page.locator(".job-title"));

  // The second click comes when Suspend stands where Resume stood.
  network.mend();
  await scene.button("Resume", page).hover();
  await page.mouse.down();
  await page.mouse.up();
  await scene.see("Running", page.locator(".job-title"));
  await scene.button("Suspend", page).hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await scene.button("Checkpoint", page).dblclick();
  await scene.see(/^Done\..*checkpoint 3/i, page);

  const [checkpoint, suspend, resume] = ["for a checkpoint", "to suspend", "to resume"];
  const expected = [checkpoint, suspend, resume, checkpoint].map((it) => `asked ${it}`);
  expect(await requestsOf(id)).toEqual(expected);
  expect(await failure(page).count()).toBe(0);
});

test("an outcome can be dismissed, and goes with a change from the command line", async () => {
  const id = await startTicking();
  await scene.open(`/jobs/${id}`);
  const done = scene.page.getByText("Done.");
  await scene.button("Checkpoint").click();
  await done.waitFor();
  await scene.button("Dismiss").click();
  await done.waitFor({ state: "detached" });

  await scene.button("Checkpoint").click();
  await done.waitFor();
  await scene.button("Suspend").click();
  await grid.rove("suspend", id);
  await scene.see("its state is now suspended", scene.page.getByRole("dialog"));
  expect(await scene.button("Suspend", scene.page.getByRole("dialog")).isDisabled()).toBe(true);
  expect(await done.count()).toBe(0);

  // A browser sends a request again when a kept connection breaks before the answer.
  await scene.button("Close").click();
  await scene.page.route("**/resume", (route) => route.fetch().then(() => route.continue()));
  await scene.button("Resume").click();
  await scene.see(/^Done\. Resumed/);
  expect(await failure(scene.page).count()).toBe(0);
});

test("a lost answer is not taken for a refusal, nor an absent server for a lost answer", async () => {
  const id = await startTicking();
  const { page, network } = await openFromAfar(`/jobs/${id}`);
  await page.setViewportSize({ width: 800, height: 400 });
  network.cutAtAnswer(/^HTTP\/1.1 202/);
  await scene.button("Checkpoint", page).click();
  await scene.see("may or may not have taken effect", failure(page));
  const isFocusedInView = (it: Element): boolean =>
    it === document.activeElement && it.getBoundingClientRect().bottom <= innerHeight;
  expect(await failure(page).evaluate(isFocusedInView)).toBe(true);
  network.mend();
  await scene.see(/^Done\..*checkpoint 1/i, page);

  network.cut();
  await scene.see("Disconnected.", page);
  await scene.button("Checkpoint", page).click();
  await scene.see("cannot be reached", failure(page));
  network.mend();
  await failure(page).waitFor({ state: "detached" });

  network.stall();
  await scene.button("Checkpoint", page).click();
  await scene.see("Taking a checkpoint…", page);
  network.cut();
  await scene.see("No answer came", failure(page));
  network.mend();
  await failure(page).waitFor({ state: "detached" });
  expect(await requestsOf(id)).toHaveLength(1);
});

test("a request that fails after its dialog was closed still says so", async () => {
  const id = await startTicking();
  const { page, network } = await openFromAfar(`/jobs/${id}`);
  await scene.button("Cancel", page).click();
  network.stall();
  await scene.button("Cancel the job", page).click();
  await scene.button("Close", page).click();
  network.cut();
  await scene.see(/^Cancel this job: No answer came/, page.locator(".toasts"));
  network.mend();
  await page.getByRole("link", { name: "Hosts", exact: true }).click();
  await failure(page).waitFor({ state: "detached" });
});

test("four downloads on a slow link give four files, and one that fails gives its cause", async () => {
  const names = ["a.txt", "b.txt", "c.txt", "d.txt"];
  const { page, network } = await openFromAfar(`/jobs/${await finishWithFiles(names)}/files`);
  const downloads: Download[] = [];
  page.on("download", (download) => downloads.push(download));
  await scene.button("Download a.txt", page).waitFor();
  network.latency(600);
  for (const name of names) await scene.button(`Download ${name}`, page).click();
  await expect.poll(() => downloads.length).toBe(4);
  const texts = await Promise.all(
    downloads.map(async (it) => readFileSync(await it.path(), "utf8")),
  );
  expect(texts.toSorted()).toEqual(names.map((name) => `this is ${name}`));

  network.cut();
  await scene.button("Download a.txt", page).click();
  await scene.see(/"a.txt" was not downloaded.*cannot be reached/, page.locator(".toasts"));
  network.mend();
  await failure(page).waitFor({ state: "detached" });
});

test("a checkpoint that is cleaned up as it is downloaded gives a message", async () => {
  const { page } = scene;
  const id = await startTicking();
  await grid.rove("checkpoint", id);
  await scene.open(`/jobs/${id}/checkpoints`);
  await page.route("**/download", async (route) => {
    for (let more = 0; more < 2; more++) await grid.rove("checkpoint", id);
    await route.continue();
  });
  await scene.button(`Download job-${id}-checkpoint-1.tar`).click();
  await scene.see(/was not downloaded.*checkpoint 1/i, failure(page));
  expect(await failure(page).innerText()).not.toContain("{");
  expect(page.url()).toBe(`${grid.url}/jobs/${id}/checkpoints`);
  await scene.button("Dismiss").click();
  await failure(page).waitFor({ state: "detached" });
});

test("a job that the planner has suspended can be suspended, resized and moved", async () => {
  const dialog = scene.page.getByRole("dialog");
  const id = await startTicking({ host: ["a"], threads: 2 });
  await startTicking({ host: ["b"], priority: 5 });
  await startTicking({ host: ["a"], priority: 5 });
  await scene.open(`/jobs/${id}`);
  await scene.see("it resumes by itself");
  await scene.button("Suspend").click();
  await scene.button("Suspend", dialog).click();
  await scene.see("Suspended by request");
  expect(await scene.button("Suspend").count()).toBe(0);

  await scene.button("Resize").click();
  await scene.field("Cores").fill("1");
  await scene.button("Resize", dialog).click();
  await scene.see(/^Done\..*1 core/);
  await scene.button("Migrate").click();
  await dialog.getByRole("checkbox", { name: /^b / }).check();
  await scene.button("Migrate", dialog).click();
  await scene.see(/^Done\..*host b/);
});

test("suspending an array holds the jobs that the planner has suspended too", async () => {
  const id = await startTicking({ host: ["a"], array: "0" });
  await startTicking({ host: ["b"], priority: 5 });
  await startTicking({ host: ["a"], priority: 5 });
  const { array } = await grid.reach(id, "suspended");
  expect(await grid.api(`/arrays/${array.id}/suspend`, "POST")).toMatchObject({ done: 1 });
  expect((await jobNow(id)).reason).toBe("suspended by request");
});

test("the newest lines of a log are above the fold, also under a notice", async () => {
  const { page } = scene;
  await page.setViewportSize({ width: 1280, height: 800 });
  const id = await startTicking();
  await scene.open(`/jobs/${id}`);
  await scene.see("tick 1", page.getByRole("log"));
  const bottom = () =>
    page.getByRole("log").evaluate((it) => it.getBoundingClientRect().bottom + scrollY);
  expect(await bottom()).toBeLessThanOrEqual(800);
  await scene.button("Checkpoint").click();
  await scene.see("Done.");
  await expect.poll(bottom).toBeLessThanOrEqual(800);
});

test("a failed job opens on what it has to say", async () => {
  const silent = await grid.submit(scene.actor, { args: ["crash"], cores: 1 });
  await grid.reach(silent.id, "failed");
  await scene.open(`/jobs/${silent.id}`);
  await scene.see("Events", scene.page.locator(".tabs [aria-current]"));

  const talkative = await grid.submit(scene.actor, { args: ["until", "9"], cores: 1, time: "1s" });
  await grid.reach(talkative.id, "failed");
  await scene.open(`/jobs/${talkative.id}`);
  await scene.see("tick 1", scene.page.getByRole("log"));
});

test("a running job says that its host is unreachable", async () => {
  await grid.startAgent("frail", 1);
  const { id } = await grid.submit(scene.actor, { args: ["until", "9"], host: ["frail"] });
  await grid.reach(id, "running");
  await scene.open(`/jobs/${id}`);
  await grid.kill("frail");
  await scene.see(/host frail/i, scene.page.locator(".notice.warn"));
  await scene.link("Jobs").click();
  await scene.see(/host frail/i, scene.page.locator("td.status"));
});

test("a server whose store is away says that, and is not taken for unreachable", async () => {
  const id = await finishWithFiles(["a.txt"]);
  await scene.open(`/jobs/${id}/files`);
  await scene.button("Download a.txt").waitFor();
  const [store, away] = ["server/store", "away"].map((it) => join(grid.folder, it));
  renameSync(store, away);
  onTestFinished(() => renameSync(away, store));
  const [answer] = await Promise.all([
    scene.page.waitForResponse(/files\/a\.txt/),
    scene.button("Download a.txt").click(),
  ]);
  expect(answer.status()).toBe(503);
  await scene.see(/was not downloaded.*store/, scene.page.locator(".toasts"));
  expect(await scene.page.getByText(/Disconnected|cannot be reached/).count()).toBe(0);
});
