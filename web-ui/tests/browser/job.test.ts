import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import type { Job } from "../../src/api/types";
import { downloadBy } from "../support/browser";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 1, b: 4 });
const { grid } = scene;

const log = () => scene.page.getByRole("log");
const dialog = () => scene.page.getByRole("dialog");
const numbersOf = async (word: string): Promise<number[]> =>
  [...(await log().innerText()).matchAll(new RegExp(`^${word} (\\d+)`, "gm"))].map((it) => +it[1]);
const countingFrom = (first: number, length: number): number[] =>
  Array.from({ length }, (_, index) => first + index);

async function seeMoreTicks(): Promise<void> {
  const seen = (await numbersOf("tick")).length;
  await expect.poll(async () => (await numbersOf("tick")).length).toBeGreaterThan(seen);
}

async function resize(cores: number): Promise<void> {
  await scene.button("Resize").click();
  await scene.field("Cores").fill(String(cores));
  await scene.see(`b · ${cores} cores`, dialog());
  await scene.button("Resize", dialog()).click();
  await dialog().waitFor({ state: "detached" });
}

test("a job is uploaded, followed, moved and grown, outlives the server, and gives its result", async () => {
  const { page } = scene;
  await page.goto(grid.url);
  await scene.field("Token").fill(grid.token);
  await scene.button("Sign in").click();
  await scene.see("No jobs yet");

  await scene.link("Submit a job").click();
  await scene.field("Module").setInputFiles(scene.actor);
  await scene.field("Arguments").fill("until 3");
  await scene.field("Cores").fill("1");
  await scene.field("Threads").fill("4");
  await page.getByRole("checkbox", { name: /^a / }).check();
  await scene.button("Submit").click();
  await scene.seeState("Running");
  await scene.see("25%");
  await seeMoreTicks();

  await scene.button("Resize").click();
  await scene.field("Cores").fill("2");
  await scene.see(/Not possible.*host a/i, dialog());
  expect(await scene.button("Resize", dialog()).isDisabled()).toBe(true);
  await scene.button("Close", dialog()).click();

  await scene.button("Migrate").click();
  await dialog().getByRole("checkbox", { name: /^b / }).check();
  await scene.see("b · 1 core", dialog().getByRole("region", { name: "Predicted effect" }));
  await scene.see(/as fast|faster|slower/, dialog().locator(".effect > strong"));
  await scene.button("Migrate", dialog()).click();
  await scene.see(/^Done\..*host b/);
  await resize(2);
  await scene.see(/^Done\..*2 cores/);

  const bars = page.locator(".stay");
  const stays = await bars.locator("title").allTextContents();
  expect(stays.map((it) => it.split(" ·")[0])).toEqual(["a: 1 core", "b: 1 core", "b: 2 cores"]);
  const height = async (index: number) =>
    +(await bars.nth(index).locator("rect").getAttribute("height"));
  expect(await height(2)).toBe(2 * (await height(1)));
  await page.getByRole("button", { name: /^Migration at/ }).focus();
  await scene.see(/host a.*host b.*Asked to move.*paused for/, page.getByRole("tooltip"));

  await grid.kill("server");
  await scene.see("Disconnected.");
  expect(await log().innerText()).toContain("tick 1\n");
  await grid.startServer();
  await page.getByText("Disconnected.").waitFor({ state: "detached" });
  await seeMoreTicks();
  await expect.poll(() => grid.api("/hosts")).toMatchObject([{ state: "up" }, { state: "up" }]);

  await resize(3);
  await scene.seeState("Succeeded");
  await scene.see("finished", log());
  const ticks = await numbersOf("tick");
  expect(ticks).toEqual(countingFrom(1, ticks.length));
  await scene.button("stderr").click();
  await scene.see("a word on stderr", log());

  await scene.link("Files").click();
  await page.reload();
  const result = await downloadBy(scene.button("Download result.txt"));
  expect(result).toMatchObject({ name: "result.txt", text: "the answer is 42\n" });
  const pixels = await page
    .getByAltText("picture.ppm")
    .evaluate(async (image: HTMLImageElement) => {
      await image.decode();
      const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
      canvas.drawImage(image, 0, 0);
      return [...canvas.getImageData(0, 0, 2, 1).data];
    });
  expect(pixels).toEqual([255, 0, 0, 255, 0, 0, 255, 255]);
});

test("a job is checkpointed, suspended, resumed, drained away, cancelled and removed", async () => {
  const { page } = scene;
  const spec = { args: ["until", "2"], cores: 1, threads: 2, host: ["a"] };
  const { id } = await grid.submit(scene.actor, spec);
  await scene.open(`/jobs/${id}/checkpoints`);
  await scene.seeState("Running");
  await scene.see("No checkpoints");

  await scene.button("Checkpoint").click();
  const archive = await downloadBy(scene.button(`Download job-${id}-checkpoint-1.tar`));
  execFileSync("tar", ["-xf", archive.path, "-C", grid.folder]);
  expect(await grid.rove("restore", `job-${id}-checkpoint-1`, "--cores", "2")).toContain(
    "finished",
  );

  await scene.button("Suspend").click();
  await scene.button("Suspend", dialog()).click();
  await scene.seeState("Suspended");
  await scene.button("Resume").click();
  await scene.seeState("Running");

  const [host] = (await grid.api<Job>(`/jobs/${id}`)).hosts;
  const card = (name: string) => page.getByRole("article", { name: `Host ${name}` });
  await scene.link("Hosts").click();
  await scene.see(/1 of \d cores? in use/, card(host));
  await scene.button("Drain", card(host)).click();
  await scene.button("Drain", dialog()).click();
  await scene.see("Drained", card(host).locator(".badge"));
  await scene.see(`${id} actor`, card(host === "a" ? "b" : "a"));
  await scene.button("Undrain", card(host)).click();
  await scene.see("Up", card(host).locator(".badge"));
  await scene.link(`${id} actor`).first().click();

  await scene.button("Cancel").click();
  await scene.button("Cancel the job").click();
  await scene.seeState("Cancelled");
  await scene.button("Remove").click();
  await scene.button("Remove", dialog()).click();
  await page.waitForURL(`${grid.url}/jobs`);
  await page.goBack();
  await scene.see(`There is no job ${id}`);
});

test("a job says why it waits, and why it failed", async () => {
  const waiting = await grid.submit(scene.actor, { args: ["crash"], cores: 64 });
  await scene.open(`/jobs/${waiting.id}`);
  await scene.see(/^Why it waits:.*64 cores/);
  await grid.api(`/jobs/${waiting.id}/cancel`, "POST");

  const failing = await grid.submit(scene.actor, { args: ["crash"], cores: 1 });
  await scene.open(`/jobs/${failing.id}`);
  await scene.see(/^Failed with exit code 134\..*unreachable/s);
  await scene.page.getByRole("button", { name: /^Failure at/ }).waitFor();
});

test("a long log is read through a window, which slides without a gap or a jump", async () => {
  const { id } = await grid.submit(scene.actor, { args: ["lines", "30000"], cores: 1 });
  await grid.reach(id, "succeeded");
  await scene.open(`/jobs/${id}`);
  await scene.see("line 0030000", log());
  expect((await numbersOf("line")).length).toBeLessThan(1000);

  const firstLine = async (): Promise<number> => (await numbersOf("line"))[0];
  const topInView = (): Promise<number> =>
    log().evaluate((it) => Number(it.textContent.slice(5, 12)) + Math.round(it.scrollTop / 20));
  const before = await firstLine();
  await log().evaluate((it) => it.scrollTo(0, 200));
  await expect.poll(firstLine).toBeLessThan(before);
  expect(await topInView()).toBe(before + 10);

  await log().press("Home");
  await expect.poll(firstLine).toBe(1);
  await log().evaluate((it) => it.scrollTo(0, it.scrollHeight));
  await expect.poll(firstLine).toBeGreaterThan(1);

  await scene.field("Place in the log").fill("1500000");
  await scene.see("line 0015000", log());
  const lines = await numbersOf("line");
  expect(lines).toEqual(countingFrom(lines[0], lines.length));
  expect(await log().innerText()).not.toContain("\ufffd");

  const whole = await downloadBy(scene.button(`Download job-${id}-stdout.txt`));
  expect(Buffer.byteLength(whole.text)).toBe(3_000_000);
});

test("an MPI job's profile is shown, and answers what-if questions", async () => {
  const { page } = scene;
  const ising = await grid.compile("samples/ising.c", "ising");
  const { id } = await grid.submit(ising, { args: ["96", "200"], ranks: 4, threads: 2, cores: 1 });
  await grid.reach(id, "succeeded");
  await scene.open(`/jobs/${id}/performance`);
  const card = (name: string) => page.getByRole("region", { name, exact: true });

  const report = await grid.api<{ load_balance: number }>(`/jobs/${id}/profile`);
  const balance = await page.locator(".stat", { hasText: "Load balance" }).innerText();
  expect(Number(/([\d.]+)%/.exec(balance)[1]) / 100).toBeCloseTo(report.load_balance, 1);
  await scene.see("rank 3", card("Ranks"));
  expect(await card("Communication").locator("rect").count()).toBe(16);
  expect(await card("Speedup").locator("circle").count()).toBeGreaterThan(1);
  await card("Parallel regions").getByRole("button").first().click();
  await scene.see("thread 1", card("Parallel regions"));

  await scene.field("Cores").fill("4");
  await scene.field("Hosts").fill("2");
  await scene.see("on 4 cores of 2 hosts", card("Prediction"));
});
