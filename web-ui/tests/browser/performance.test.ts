/** The Performance page: that it follows the job, and that its predictions say what is so. */

import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import type { Job, Prediction, Preview, Report } from "../../src/api/types";
import { bytes, duration, number } from "../../src/logic/format";
import { visit } from "../support/browser";
import { until } from "../support/grid";
import { Network } from "../support/network";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 2, b: 2 });
const { grid } = scene;

const card = (name: string): Locator => scene.page.getByRole("region", { name, exact: true });
const field = (name: string): Locator => scene.page.getByRole("textbox", { name, exact: true });
const grey = (label: string) => field(label).getAttribute("placeholder");
const onAllHosts = (verb: string) => Promise.all(["a", "b"].map((it) => grid.rove(verb, it)));
const profile = (id: string) => grid.api<Report>(`/jobs/${id}/profile`);
const predict = (id: string, query: Record<string, string> = {}) =>
  grid.api<Prediction>(`/jobs/${id}/prediction?${new URLSearchParams(query)}`);

/** It goes on until it gets a second core. */
async function startTicking(): Promise<string> {
  const spec = { args: ["until", "2"], cores: 1, threads: 2, host: ["a"] };
  const { id } = await grid.submit(scene.actor, spec);
  await until("a profile", () => profile(id).catch(() => undefined));
  return id;
}

let endedMpiJob: Promise<Job>;

async function mpiJob(): Promise<string> {
  endedMpiJob ??= grid
    .compile("tests/prediction/guests/ranks.c", "ranks")
    .then((module) => grid.submit(module, { args: ["shifts", "20"], ranks: 4, cores: 1 }))
    .then(({ id }) => grid.reach(id, "succeeded"));
  return (await endedMpiJob).id;
}

async function seeEverywhere(part: string): Promise<void> {
  await scene.see(`This page describes ${part}.`);
  await scene.see(`from ${part}.`, card("Speedup"));
  await scene.see(`From ${part}.`, card("Prediction"));
}

test("the page follows a job through a cancel, a resume and its end", async () => {
  const id = await startTicking();
  await scene.open(`/jobs/${id}/performance`);
  await scene.see(/describes the first .* It follows the job/);
  await field("CPU speed").fill("2");
  await scene.see(/From the first/, card("Prediction"));

  await grid.rove("checkpoint", id);
  await grid.rove("cancel", id);
  await scene.see("The job was cut short, and this is its last profile");
  await seeEverywhere(`the first ${duration((await profile(id)).seconds)} of the run`);

  await grid.rove("resume", id);
  await grid.reach(id, "running");
  await scene.see("It follows the job");
  await grid.rove("resize", id, "--cores", "2");
  await grid.reach(id, "succeeded");
  await seeEverywhere(`the whole run of ${duration((await profile(id)).seconds)}`);
  const { seconds } = await predict(id, { speed: "2" });
  await scene.see(`${duration(seconds)} on 2 cores of 1 host`, card("Prediction"));
  expect([await field("CPU speed").inputValue(), await grey("Cores")]).toEqual(["2", "2"]);
});

test("a job that is started again has no profile of the run that it gave up", async () => {
  const id = await startTicking();
  await scene.open(`/jobs/${id}/performance`);
  await grid.rove("suspend", id);
  await scene.see("It is brought up to date when the job runs again");
  await onAllHosts("drain");
  await grid.rove("resume", id, "--from-start");
  await scene.see("No profile yet");
  await onAllHosts("undrain");
  await scene.see(/describes the first .* It follows the job/);
  await grid.rove("cancel", id);
});

test("after a run on a busy host, the same hardware is as fast, and all say why", async () => {
  const id = await startTicking();
  const { attempt } = await grid.api<Job>(`/jobs/${id}`);
  const summary = await grid.api<object>(`/jobs/${id}/summary`);
  const serial = { useful: 2, waiting_for_core: 29 };
  const stays = [{ cores: 1, sharers: 1, hosts: 1, world_size: 1, seconds: 31 }];
  const tokenOfA = await grid.rove("token", "create", "rack", "--role", "agent", "--host", "a");
  // While its agent stands still, the job keeps the figures that it is given here.
  grid.signal("a", "SIGSTOP");
  try {
    const sent = await fetch(`${grid.url}/agent/v1/jobs/${id}/attempts/${attempt}/summary/0`, {
      method: "PUT",
      headers: { Authorization: `Bearer ${tokenOfA.trim()}`, Connection: "close" },
      body: JSON.stringify({ ...summary, seconds: 31, ranks: [{ rank: 0, serial, stays }] }),
    });
    expect(sent.ok, await sent.text()).toBe(true);
    const why = /beside other programs.*2.00 s and not 31.0 s/s;

    await scene.open(`/jobs/${id}/performance`);
    await scene.see("About as fast (1.0×)", card("Prediction"));
    await scene.see(why, card("Prediction"));
    await field("CPU speed").fill("2");
    await scene.see("2.0× faster", card("Prediction"));

    const printed = await grid.rove("predict", id);
    expect(printed).toMatch(/speedup +1.00 over the 2.00 s/);
    expect(printed.replaceAll("\n  ", " ")).toMatch(why);
    expect((await predict(id)).speedup).toBeCloseTo(15.5);
    for (const [verb, ...flags] of [
      ["migrate", "--to", "b"],
      ["resize", "--cores", "2"],
    ]) {
      const { effect }: Preview = JSON.parse(
        await grid.rove(verb, id, ...flags, "--dry-run", "--json"),
      );
      expect(effect.speedup).toBe(1);
      expect(effect.assumptions.join()).toMatch(why);
    }
  } finally {
    grid.signal("a", "SIGCONT");
  }
  await grid.rove("cancel", id);
});

test("the grey defaults are the values used, and each can be typed in", async () => {
  const id = await mpiJob();
  await scene.open(`/jobs/${id}/performance`);
  await field("Ranks").fill("1,024");
  await field("Hosts").fill("2");
  await scene.see("on 1,024 cores of 2 hosts", card("Prediction"));
  expect([await grey("Cores"), await grey("Threads a rank")]).toEqual(["1,024", "1"]);
  // The agents measure their links in their own time.
  await until("the links that were used", async () => {
    const { target } = await predict(id, { ranks: "1024", hosts: "2" });
    const used = [duration(target.latency_seconds), `${bytes(target.bytes_per_second)}/s`];
    return String([await grey("Latency"), await grey("Bandwidth")]) === String(used);
  });

  await field("Ranks").clear();
  await field("Hosts").clear();
  await scene.see("on 1 core of 1 host", card("Prediction"));
  const fields = await card("What if").getByRole("textbox").all();
  const defaults = await Promise.all(fields.map((it) => it.getAttribute("placeholder")));
  expect(defaults.slice(0, 6)).toEqual(["1", "4", "1", "1", "1×", ""]);
  for (const [index, it] of fields.entries()) await it.fill(defaults[index]);
  await scene.see("About as fast (1.0×)", card("Prediction"));
});

test("the server reads every form in which the page prints a figure", async () => {
  const id = await mpiJob();
  for (const seconds of [0, 3e-7, 5e-5, 0.0012, 1.5, 90, 3600]) {
    const printed = duration(seconds);
    for (const latency of [printed, printed.replace("\u00b5", "\u03bc").replaceAll(" ", "")]) {
      expect((await predict(id, { latency })).target.latency_seconds).toBeCloseTo(seconds, 9);
    }
  }
  for (const rate of [1023, 1536, 100 * 2 ** 20, 1.2 * 2 ** 30, 2 ** 41]) {
    const { target } = await predict(id, { bandwidth: `${bytes(rate)}/s` });
    expect(target.bytes_per_second).toBe(Math.floor(rate));
  }
  expect((await predict(id, { cores: number(1_000_000) })).target.cores).toBe(1_000_000);
});

test("an error stands under its own field, in the page's words, until it is mended", async () => {
  await scene.open(`/jobs/${await mpiJob()}/performance`);
  for (const [label, text, words] of [
    ["Cores", "99999999999", "from 1 to 1048576"],
    ["Cores", "1.5", "write a whole number"],
    ["Ranks", "0", "from 1 to 16384"],
    ["Threads a rank", "-1", "write a whole number"],
    ["Hosts", "5", "a rank cannot span hosts"],
    ["CPU speed", "fast", "such as 1.5"],
    ["CPU speed", "0", "twice as fast"],
    ["Site", "moon", "choose one of default"],
    ["Latency", "soon", "such as 50us"],
    ["Bandwidth", "5", "such as 100MiB/s"],
    ["Local latency", "2h", "at most"],
    ["Local bandwidth", "0 B/s", "at least a byte"],
  ]) {
    await field(label).fill(text);
    const box = card("What if").locator(".field", { has: field(label) });
    await scene.see(words, box);
    expect(await box.innerText()).not.toMatch(/--|_|u32|deserialize/);
    expect(await card("What if").locator(".field-error").count()).toBe(1);
    expect(await card("Prediction").count()).toBe(0);
    await field(label).clear();
    expect(await card("What if").locator(".field-error").count()).toBe(0);
  }
  await scene.see("About as fast (1.0×)", card("Prediction"));
});

test("the answer to an earlier question is not shown for a later one", async () => {
  const id = await mpiJob();
  const network = await Network.before(grid);
  const { page } = await visit(scene.browser, network);
  try {
    await page.goto(
      `${network.url}/jobs/${id}/performance#token=${encodeURIComponent(grid.token)}`,
    );
    const whatIf = page.getByRole("region", { name: "What if" });
    await scene.see("on 1 core of 1 host", whatIf);
    network.stall();
    await page.getByLabel("Cores", { exact: true }).fill("4");
    await scene.see("Loading", whatIf);
    expect(await whatIf.innerText()).not.toContain("1 core");
    network.cut();
    await scene.see("cannot be reached", whatIf);
    expect(await whatIf.innerText()).not.toContain("1 core");
    network.mend();
    await scene.see("on 4 cores of 1 host", whatIf);
  } finally {
    await page.context().close();
    await network.close();
  }
});
