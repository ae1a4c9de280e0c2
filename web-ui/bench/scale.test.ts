/** How the UI's speed depends on size: large beside small, in turn, as medians of rounds. */

import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { Grid } from "../tests/support/grid";
import { Scene } from "../tests/support/scene";

const ROUNDS = 7;

const scene = new Scene({ a: 1 });

/** Runs in the page: from now until a frame with `text` under `selector` has been drawn. */
function untilDrawn([selector, text, input, value]: string[]): Promise<number> {
  const start = input ? performance.now() : 0;
  if (input) {
    Object.assign(document.querySelector(input), { value }).dispatchEvent(new Event("input"));
  }
  return new Promise((resolve) => {
    const look = (): void => {
      if (!document.querySelector(selector)?.textContent.includes(text))
        requestAnimationFrame(look);
      else setTimeout(() => resolve(performance.now() - start));
    };
    requestAnimationFrame(look);
  });
}

async function load(
  page: Page,
  grid: Grid,
  path: string,
  selector: string,
  text: string,
): Promise<number> {
  await page.goto("about:blank");
  await page.goto(`${grid.url}${path}#token=${grid.token}`, { waitUntil: "commit" });
  return page.evaluate(untilDrawn, [selector, text]);
}

type Times = Record<string, number>;

async function compare(title: string, small: () => Promise<Times>, large: () => Promise<Times>) {
  const rounds: Times[][] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await small(), await large()]);
  const median = (of: (round: Times[]) => number): number =>
    rounds.map(of).sort((a, b) => a - b)[ROUNDS >> 1];
  const row = (step: string): string =>
    `  ${step}: ${median((it) => it[0][step]).toFixed(0)} ms, ${median((it) => it[1][step]).toFixed(0)} ms, ` +
    `ratio ${median((it) => it[1][step] / it[0][step]).toFixed(2)}`;
  console.log([title, ...Object.keys(rounds[0][0]).map(row)].join("\n"));
}

test("logs", async () => {
  const { grid, page } = scene;
  const reader = async (lines: number): Promise<() => Promise<Times>> => {
    const { id } = await grid.submit(scene.actor, { args: ["lines", String(lines)] });
    await grid.reach(id, "succeeded");
    const line = (number: number): string => `line ${String(number).padStart(7, "0")}`;
    const middle = ["[role=log]", line(lines / 2 + 50), "[type=range]", String(lines * 50)];
    return async () => ({
      "open the page at the log's end": await load(
        page,
        grid,
        `/jobs/${id}`,
        "[role=log]",
        line(lines),
      ),
      "jump to the middle": await page.evaluate(untilDrawn, middle),
    });
  };
  await compare("A log of 1 MB, and of 100 MB", await reader(10_000), await reader(1_000_000));
});

test("jobs", async ({ onTestFinished }) => {
  const lister = async (jobs: number): Promise<() => Promise<Times>> => {
    const grid = new Grid();
    onTestFinished(() => grid.stop());
    await grid.startServer();
    const page = await scene.browser.newPage();
    await grid.submit(scene.actor, { name: "sweep", array: `0-${jobs - 1}` });
    expect(await grid.api("/job-counts")).toMatchObject({ pending: jobs });
    const search = ["tbody", "sweep_77", "[type=search]", "sweep_77"];
    return async () => ({
      "open the list": await load(page, grid, "/jobs", "tbody", `sweep_${jobs - 1}`),
      "open it sorted by name": await load(page, grid, "/jobs?sort=name", "tbody", "sweep_0"),
      "search, with its delay for typing": await page.evaluate(untilDrawn, search),
    });
  };
  await compare("A list of 100 jobs, and of 10,000", await lister(100), await lister(10_000));
});
