/** The badge, the timeline, the events, the hosts page and the command line tell the same. */

import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, expect, test } from "vitest";
import type { Job, JobSpec, JobState } from "../../src/api/types";
import { capitalized } from "../../src/logic/format";
import { until } from "../support/grid";
import { Scene } from "../support/scene";

const scene = new Scene({});
const { grid } = scene;

/** While a file names its fault, the host can start nothing, or only its runners die. */
const LAUNCHER = `
test -e broken && echo 'no such library' >&2 && exit 1
test -e crashing && test "$2" = runner && exit 1
exec "$@"
`;
const inGrid = (path: string): string => join(grid.folder, path);
const startAgent = () => grid.startAgent("a", 4, ["--launcher", "/bin/sh launch"]);
const card = () => scene.page.getByRole("article", { name: "Host a" });
const dialog = () => scene.page.getByRole("dialog");

async function start(spec: Partial<JobSpec> = {}): Promise<string> {
  const { id } = await grid.submit(scene.actor, { args: ["until", "9"], cores: 1, ...spec });
  await grid.reach(id, "running");
  return id;
}

/** For a job that stays off its hosts. */
async function seeEverywhere(id: string, state: JobState, reason: RegExp): Promise<void> {
  await scene.open(`/jobs/${id}/events`);
  await scene.seeState(capitalized(state));
  await scene.see(reason, scene.page.locator(".notice"));
  const waits = scene.page.locator(".wait");
  await expect.poll(() => waits.last().getAttribute("class")).toBe(`wait state-${state}`);
  await expect
    .poll(() => grid.rove("status", id))
    .toMatch(new RegExp(`^state +${state}\\nreason .*${reason.source}`, "im"));
}

async function seeHost(state: string, reason: RegExp): Promise<void> {
  await scene.open("/hosts");
  await scene.see(capitalized(state), card().locator(".badge"));
  await scene.see(reason, card());
  expect(await grid.rove("hosts")).toMatch(new RegExp(`^a +${state} .*${reason.source}`, "im"));
}

beforeAll(async () => {
  writeFileSync(inGrid("launch"), LAUNCHER);
  await startAgent();
});

afterEach(async () => {
  const jobs = await grid.api<Job[]>("/jobs");
  for (const { id } of jobs.filter((job) => !job.ended)) await grid.rove("cancel", id);
});

test("a drain counts its jobs, which are pending everywhere while there is no room", async () => {
  const [id] = [await start(), await start()];
  await scene.open("/hosts");
  await scene.button("Drain", card()).click();
  await scene.see(/^Its 2 jobs will move/, dialog());
  await scene.button("Drain", dialog()).click();
  await seeHost("drained", /it is drained/i);

  await seeEverywhere(id, "pending", /host a is drained/i);
  await scene.see("Pending until there is room: host a is drained");
  expect(await scene.page.locator("main").textContent()).not.toMatch(/suspen(ded|sion)/i);
  expect(await grid.rove("status", id)).not.toContain("suspended");

  await scene.link("Hosts").click();
  await scene.button("Undrain", card()).dblclick();
  await scene.see("Host a is undrained.");
  await scene.see("2 of 4 cores in use", card());
  expect(await dialog().count()).toBe(0);
});

test("the hosts page links a user only to their own jobs", async () => {
  const admins = await start();
  const { token } = await grid.api("/tokens", "POST", { name: "ursula" });
  const adminToken = grid.token;
  grid.token = token;
  const own = await start().finally(() => {
    grid.token = adminToken;
  });
  await scene.open("/hosts", token);
  await scene.see("1 other job", card());
  expect(await card().getByRole("link").allInnerTexts()).toEqual([`${own} actor`]);
  await scene.page.goto("about:blank");
  await scene.open("/hosts");
  await scene.link(`${admins} actor`).waitFor();
});

test("a job that is saved at its limit has failed, until it is resumed", async () => {
  const { id } = await grid.submit(scene.actor, { args: ["until", "9"], cores: 1, time: "1s" });
  await scene.open(`/jobs/${id}/events`);
  await scene.seeState("Failed");
  await scene.page.getByRole("button", { name: /^Failure at/ }).focus();
  await scene.see(/time limit of 1s/, scene.page.getByRole("tooltip"));
  expect(await grid.rove("status", id)).toMatch(/^state +failed\nreason .*time limit of 1s/m);

  await grid.rove("resume", id, "--time", "1h");
  await scene.seeState("Running");
  await expect.poll(() => scene.page.locator(".stay").count()).toBe(2);
  expect(await scene.page.locator(".wait.state-failed").count()).toBe(1);
  expect(await scene.page.locator(".notice").count()).toBe(0);
});

test("a job that is suspended with evidence shows it, and not the request before", async () => {
  const id = await start();
  await grid.rove("suspend", id);
  const chunks = inGrid(`server/store/jobs/${id}/live/chunks`);
  for (const name of readdirSync(chunks)) writeFileSync(join(chunks, name), "damaged");
  await grid.rove("resume", id);
  await grid.reach(id, "suspended");
  await seeEverywhere(id, "suspended", /is damaged/);
  const tips = scene.page.getByRole("tooltip", { includeHidden: true });
  expect(await tips.last().textContent()).toMatch(/Suspended.*waits to be resumed.*is damaged/);
  expect(await scene.page.locator("main").textContent()).not.toMatch(/rove resume|--from-start/);
});

test("a job backs off as pending, and waits so for a host that is closed", async () => {
  const staying = await start();
  writeFileSync(inGrid("crashing"), "");
  const { id } = await grid.submit(scene.actor, { args: ["until", "1"], cores: 1 });
  await seeEverywhere(id, "pending", /tried again after a pause/);

  writeFileSync(inGrid("broken"), "");
  await grid.submit(scene.actor, { args: ["until", "1"], cores: 1 });
  await seeHost("closed", /no such library/);
  await scene.link(`${staying} actor`).waitFor();
  const later = await grid.submit(scene.actor, { args: ["until", "1"], cores: 1 });
  await seeEverywhere(later.id, "pending", /host a is closed/i);

  for (const fault of ["crashing", "broken"]) rmSync(inGrid(fault));
  await scene.seeState("Succeeded");
});

test("an agent that is stopped has left, with no reservation", async () => {
  const id = await start();
  await grid.kill("a", "SIGTERM");
  await seeHost("left", /its agent was stopped/i);
  expect(await card().innerText()).not.toMatch(/leaving|Reservation|in use/);
  expect(await grid.rove("hosts")).not.toContain("RESERVATION");
  await seeEverywhere(id, "pending", /no host is up/i);
  await startAgent();
});

test("a job says at once that its only host is unreachable, and a lost host has nothing", async () => {
  const id = await start({ cores: 4 });
  await scene.open(`/jobs/${id}`);
  await grid.kill("a");
  const notice = /host a is unreachable: unless it returns within \d+m.*placed anew from/i;
  await scene.see(notice, scene.page.locator(".notice.warn"));
  expect(await grid.rove("status", id)).toMatch(notice);
  await seeHost("unreachable", /lost unless its agent returns within/);

  await grid.kill("server");
  grid.lease = "5s";
  await grid.startServer();
  await startAgent();
  await until("the job to run again", async () => {
    const job = await grid.api<Job>(`/jobs/${id}`);
    return job.attempt > 1 && job.state === "running";
  });
  await grid.kill("a");
  await seeHost("lost", /no longer heard from/);
  expect(await card().innerText()).not.toContain("in use");
  await scene.see("No jobs", card());
  await seeEverywhere(id, "pending", /host a was lost/i);
});
