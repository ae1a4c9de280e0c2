/** Migrating, resizing and suspending: what is offered works, and is told as it went. */

import { afterEach, expect, test } from "vitest";
import type { Job, JobSpec } from "../../src/api/types";
import { Scene } from "../support/scene";

const BIG = "node-with-a-very-long-name.rack-17.cluster.example-university.org";

const scene = new Scene({ a: 2, [BIG]: 4 });
const { grid } = scene;

const dialog = () => scene.page.getByRole("dialog");
const effect = () => dialog().getByRole("region", { name: "Predicted effect" });

async function confirm(action: string): Promise<void> {
  await scene.button(action, dialog()).click();
  await dialog().waitFor({ state: "detached" });
}

async function start(spec: Partial<JobSpec>, module = scene.actor): Promise<string> {
  const { id } = await grid.submit(module, { args: ["until", "4"], host: ["a"], ...spec });
  await grid.reach(id, "running");
  return id;
}

afterEach(async () => {
  const jobs = await grid.api<Job[]>("/jobs");
  for (const { id } of jobs.filter((job) => !job.ended)) await grid.rove("cancel", id);
});

test("a suspended job that is resized past its host is told to wait, and can be migrated", async () => {
  const id = await start({ cores: 1, threads: 4 });
  await grid.rove("suspend", id);
  await scene.open(`/jobs/${id}/details`);

  await scene.button("Resize").click();
  await scene.field("Cores").fill("4");
  await scene.see("Once it is resumed, it would wait for 4 cores on host a.", effect());
  await scene.see(/^Host a has only 2 of the 4 cores needed.*migrate or resize it/, effect());
  await confirm("Resize");
  await scene.button("Resume").click();
  await scene.see(/^Why it waits:.*only 2 of the 4 cores.*migrate or resize it/);
  expect(await grid.rove("status", id)).toMatch(/named hosts +a\nresized to +4 cores\n/);

  await scene.button("Migrate").click();
  await dialog().getByRole("checkbox", { name: /^a / }).check();
  await scene.see(/^Not possible.*only 2 of the 4 cores/, dialog());
  await dialog().getByRole("checkbox", { name: BIG }).check();
  await scene.see(`It would have 4 cores on host ${BIG}.`, effect());
  await confirm("Migrate");
  await scene.seeState("Succeeded");
  await scene.page.getByRole("button", { name: /^Migration at/ }).focus();
  await scene.see(`Will run on host ${BIG}`, scene.page.getByRole("tooltip"));
});

test("a job that has never started is resized, and runs", async () => {
  const { id } = await grid.submit(scene.actor, { args: ["until", "3"], cores: 64 });
  await scene.open(`/jobs/${id}`);
  await scene.button("Resize").click();
  expect(await scene.field("Ranks").count()).toBe(0);
  await scene.field("Cores").fill("8");
  await scene.see("It would wait for 8 cores.", effect());
  await scene.field("Cores").fill("3");
  await scene.see(`It would have 3 cores on host ${BIG}.`, effect());
  await confirm("Resize");
  await scene.seeState("Succeeded");
  await scene.see("1 rank × 3 threads");
});

test("a job that the planner has suspended stays so once its user suspends it", async () => {
  const id = await start({ cores: 2 });
  const urgent = await start({ cores: 2, priority: 5 });
  await scene.open(`/jobs/${id}`);
  await scene.see(/^Why it waits: It resumes by itself/);
  await scene.button("Suspend").click();
  await confirm("Suspend");
  await scene.see("Why it waits: Suspended by request");
  await grid.rove("cancel", urgent);
  expect(await grid.api(`/jobs/${id}`)).toMatchObject({ state: "suspended", attempt: 1 });
});

test("a dialog follows its job, which ends meanwhile", async () => {
  const id = await start({ cores: 1, threads: 2 });
  await scene.open(`/jobs/${id}`);
  await scene.button("Resize").click();
  await scene.field("Cores").fill("2");
  await scene.see("a · 2 cores", effect());
  await grid.rove("cancel", id);
  await scene.see(/state is now cancelled/, dialog());
  expect(await scene.button("Resize", dialog()).isDisabled()).toBe(true);
  expect(await effect().count()).toBe(0);
});

test("a resize that moves ranks shows its pause, and a change of ranks is told as ranks", async () => {
  const { page } = scene;
  const module = await grid.compile("tests/grid/guests/malleable.c", "malleable");
  const id = await start({ args: [], ranks: 4, threads: 1, cores: 2 }, module);
  await page.setViewportSize({ width: 375, height: 700 });
  await scene.open(`/jobs/${id}/events`);
  const event = (text: RegExp) => page.locator(".events li", { hasText: text });

  await scene.button("Resize").click();
  await scene.field("Cores").fill("4");
  const share = effect().locator(".tag", { hasText: BIG });
  const numbers = await share.getByText(/cores? · \d ranks?/).boundingBox();
  const [tag, box] = [await share.boundingBox(), await dialog().boundingBox()];
  expect(numbers.x + numbers.width).toBeLessThanOrEqual(tag.x + tag.width);
  expect(tag.x + tag.width).toBeLessThanOrEqual(box.x + box.width);
  await confirm("Resize");
  await scene.see(/^Done\. Has 4 cores · paused for/);
  await scene.see(/paused for/, event(/Has 4 cores/));
  await page.getByRole("button", { name: /^Migration at/ }).focus();
  expect(await page.getByRole("tooltip").innerText()).toMatch(/moved from host a.*paused for/s);
  expect(await page.locator("body").textContent()).not.toContain("no pause");

  await page.setViewportSize({ width: 1280, height: 800 });
  await scene.button("Resize").click();
  await scene.field("Ranks").fill("1");
  await scene.see("It would have 1 rank instead of 4.", effect());
  await scene.see("1 core · 1 rank", effect());
  await confirm("Resize");
  await scene.see(/^Done\. Has 1 rank on 1 core · paused for/);

  const timeline = await page.getByRole("region", { name: "Timeline" }).boundingBox();
  expect(timeline.height).toBeLessThanOrEqual(170);
});
