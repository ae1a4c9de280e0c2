/** Logs read as they would in a terminal, and keep the reader's place. */

import { beforeAll, expect, onTestFinished, test } from "vitest";
import type { JobSpec } from "../../src/api/types";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 2 });
const { grid } = scene;

let printer: string;
beforeAll(async () => {
  printer = await grid.compile("web-ui/tests/guests/printer.c", "printer");
});

const log = () => scene.page.getByRole("log");
const lines = async (): Promise<string[]> => (await log().textContent()).trimEnd().split("\n");

async function open(args: string, spec: Partial<JobSpec> = {}, stdin?: string): Promise<string> {
  const files = stdin ? { stdin } : {};
  const { id } = await grid.submit(printer, { args: args.split(" "), cores: 1, ...spec }, files);
  if (["live", "clock"].includes(args))
    onTestFinished(() => grid.api(`/jobs/${id}/cancel`, "POST"));
  else await grid.reach(id, args.startsWith("fail") ? "failed" : "succeeded");
  await scene.open(`/jobs/${id}`);
  return id;
}

/** The first two words of the line at the top of the view, and how far above it that line begins. */
function top(): Promise<[string, number]> {
  return log().evaluate((pane) => {
    const all = [...pane.children] as HTMLElement[];
    const line = all.findLast((it) => it.offsetTop <= pane.scrollTop) ?? all[0];
    return [line.textContent.trim().split(" ", 2).join(" "), pane.scrollTop - line.offsetTop];
  });
}

/** Scrolls to an edge of what is drawn, again and again, until `text` is there. */
async function scrollUntil(text: string, to: number): Promise<void> {
  const scroll = (pane: HTMLElement, to: number): string => {
    pane.scrollTo(0, to);
    return pane.textContent;
  };
  await expect.poll(async () => (await log().evaluate(scroll, to)).includes(text)).toBe(true);
}

test("escape sequences take effect, and none stays", async () => {
  const printed = [
    "\x1b]0;a title\x07\x1b[?25l\x1b(B\x1b[1;31mred\x1b[0m plain\x07",
    "a long state\r\x1b[Kshort",
    "overwritten\rOVER",
    "typo\b\b\bext\x1b7 \x1b]8;;file:///a\x1b\\<b>link</b>\x1b]8;;\x1b\\",
    "old\n\x1b[A\x1b[2Knew\r",
    "\x1b[38;2;0;0;0mblack\x1b[m\tü 漢字 😀",
  ];
  await open("echo", {}, `${printed.join("\n")}\n`);
  await expect
    .poll(lines)
    .toEqual(["red plain", "short", "OVERwritten", "text <b>link</b>", "new", "black\tü 漢字 😀"]);
  const red = await log()
    .getByText("red", { exact: true })
    .evaluate((it) => [getComputedStyle(it).color, getComputedStyle(it).fontWeight]);
  expect(red).toEqual(["rgb(196, 43, 50)", "700"]);
  expect(await log().locator("a, b").count()).toBe(0);
});

test("only a log's page loads the terminal", async () => {
  const scripts: string[] = [];
  scene.page.on("request", (it) => it.resourceType() === "script" && scripts.push(it.url()));
  await scene.open("/hosts");
  await scene.see("Site default");
  expect(scripts.join()).not.toContain("terminal");
  await open("fail");
  await scene.see("last words", log());
  expect(scripts.join()).toContain("terminal");
});

test("a progress bar of megabytes shows its last state, between the lines around it", async () => {
  await open("bar 70000");
  const bar = `step 70000 of 70000 [${" ".repeat(60)}] 70000`;
  const last = async () => (await lines()).slice(-4);
  await expect.poll(last).toEqual(["before 100", bar, "", "after"]);
  await scrollUntil("before 1\n", 0);

  await scene.field("Place in the log").fill("3000000");
  await log().press("Home");
  await expect.poll(async () => (await top())[0]).toBe("before 1");
  await scrollUntil("after", 1e6);
  expect(await last()).toEqual(["before 100", bar, "", "after"]);
});

test("bars that fill the window still lead to what came before them", async () => {
  await open("nested 50000");
  await scene.button("Earlier").waitFor();
  const last = async () => (await lines()).slice(-3).map((it) => it.split(" [")[0]);
  const bars = ["step 50000 of 50000", "inner 50000", "after"];
  await expect.poll(last).toEqual(bars);
  await scene.button("Earlier").click();
  await scene.see("before 100", log());
});

test("a long line is one line, and wraps only between its numbers", async () => {
  const id = await open("row 2400");
  await scene.see("above", log());
  expect(await log().textContent()).toBe(await grid.rove("logs", id));
  const torn = await log().evaluate((pane) => {
    const walker = document.createTreeWalker(pane, NodeFilter.SHOW_TEXT);
    const rowsOfNumbers: number[] = [];
    while (walker.nextNode()) {
      for (const { index, 0: number } of walker.currentNode.nodeValue.matchAll(/\d+\.5e-03/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, index);
        range.setEnd(walker.currentNode, index + number.length);
        rowsOfNumbers.push(range.getClientRects().length);
      }
    }
    return [rowsOfNumbers.length, Math.max(...rowsOfNumbers)];
  });
  expect(torn).toEqual([2400, 1]);
});

test("a line that is longer than the window is read from end to end", async () => {
  await open("row 30000");
  await scene.see("below", log());
  expect(await log().textContent()).toMatch(/^\d+\.5e-03\t/);
  await scrollUntil("above", 0);
  const numbers = (await lines())[1].trim().split(" ");
  expect(numbers).toEqual(numbers.map((_, index) => `${index + 1}.5e-03`));
});

test("a paused live log stays put while it grows, and through Wrap", async () => {
  await open("live");
  const newest = async () => Number((await lines()).at(-1).split(" ")[1]);
  await expect.poll(newest).toBeGreaterThan(300);
  await expect.poll(() => log().evaluate((it) => it.scrollTop)).toBeGreaterThan(2000);
  await log().evaluate((it) => it.scrollBy(0, -2000));
  await scene.button("Follow").waitFor();
  const place = await top();

  const size = () => scene.page.locator(".logs footer .muted").innerText();
  for (let polls = 0; polls < 3; polls++) {
    await expect.poll(size).not.toBe(await size());
    expect(await top()).toEqual(place);
  }
  await scene.field("Wrap").uncheck();
  await expect.poll(async () => (await top())[0]).toBe(place[0]);
  await scene.field("Wrap").check();
  await expect.poll(top).toEqual(place);

  await scene.button("Follow").click();
  await scene.see("Following");
  await expect.poll(newest).toBeGreaterThan((await newest()) + 200);
  const below = await log().evaluate((it) => it.scrollHeight - it.clientHeight - it.scrollTop);
  expect(below).toBeLessThan(2);
});

test("a log that is cut back by a resume shows what the server has now", async () => {
  const id = await open("clock");
  await scene.see("line 3 ", log());
  await grid.rove("checkpoint", id);
  const saved = (await grid.rove("logs", id)).split("\n").length;
  await scene.see(`line ${saved + 5} `, log());
  await grid.rove("cancel", id);
  await scene.seeState("Cancelled");
  const givenUp = (await lines())[saved + 4];

  await grid.rove("resume", id);
  await expect.poll(async () => (await lines())[saved + 4] ?? givenUp).not.toBe(givenUp);
  await grid.rove("suspend", id);
  await expect.poll(() => log().textContent()).toBe(await grid.rove("logs", id));
});

test("a paused log that is started again from its beginning leaves nothing of the old one", async () => {
  const id = await open("clock");
  await scene.see("line 30 ", log());
  await log().press("Home");
  await scene.button("Follow").waitFor();
  await grid.rove("suspend", id);
  const [old] = await lines();
  await grid.api(`/jobs/${id}/resume`, "POST", { from_start: true });
  await expect.poll(async () => (await lines())[0]).not.toBe(old);
  await grid.rove("suspend", id);
  await expect.poll(() => log().textContent()).toBe(await grid.rove("logs", id));
});

test("the stream and the rank are in the address", async () => {
  const { page } = scene;
  const id = await open("ranks", { ranks: 2, cores: 2 });
  await scene.button("stderr").click();
  await scene.field("Rank").selectOption("1");
  await page.waitForURL(`${grid.url}/jobs/${id}/logs?stream=stderr&rank=1`);
  await page.reload();
  await expect.poll(lines).toEqual(["error of rank 1"]);
  expect(await scene.field("Rank").inputValue()).toBe("1");

  await scene.open(`/jobs/${id}/logs?stream=other&rank=7`);
  await expect.poll(async () => (await lines()).sort()).toEqual(["out of rank 0", "out of rank 1"]);
});

test("a failed job opens on stderr, unless that is empty", async () => {
  await open("fail");
  await expect.poll(lines).toEqual(["last words"]);
  await open("fail why");
  await expect.poll(lines).toEqual(["why"]);
});

test("the newest lines are in view at 1280×800, also when the log is made tall", async () => {
  await scene.page.setViewportSize({ width: 1280, height: 800 });
  await open("bar 1");
  async function expectInView(leastHeight: number): Promise<void> {
    const isInView = async (): Promise<boolean> => {
      const newest = await log().getByText("after").boundingBox();
      const pane = await log().boundingBox();
      const bottom = pane.y + pane.height;
      return newest.y + newest.height <= bottom && bottom <= 800 && pane.height >= leastHeight;
    };
    await expect.poll(isInView).toBe(true);
  }
  await expectInView(150);
  await scene.field("Tall").check();
  await expectInView(500);
});
