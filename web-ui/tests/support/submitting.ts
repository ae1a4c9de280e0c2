/** What the tests of the submit page share. */

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { type Grid, until } from "./grid";

/** Writes a file in the grid's folder, and gives its path. */
export function write(grid: Grid, name: string, content: string | Buffer): string {
  const path = join(grid.folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** Drags real files and folders onto an element, as from a file manager. */
export async function drop(target: Locator, ...files: string[]): Promise<void> {
  await target.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const { x, y, width, height } = await target.boundingBox();
  const devtools = await target.page().context().newCDPSession(target.page());
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    const point = { x: x + width / 2, y: y + height / 2 };
    await devtools.send("Input.dispatchDragEvent", { type, data, ...point });
  }
  await devtools.detach();
}

/** The field with that label, with its message and its list of files. */
export function fieldOf(page: Page, label: string): Locator {
  return page.locator(".field", { has: page.getByLabel(label, { exact: true }) });
}

export async function expectFocusedInView(element: Locator): Promise<void> {
  const isShown = (it: Element): boolean => {
    const { x, y, width, height } = it.getBoundingClientRect();
    const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
    return it === document.activeElement && it.contains(onTop) && y + height <= innerHeight;
  };
  await expect.poll(() => element.evaluate(isShown)).toBe(true);
}

/** Waits for a job's page, and gives its id. */
export async function openedJob(page: Page): Promise<string> {
  await page.locator(".job-title").waitFor();
  return page.url().split("/").at(-1);
}

/** Saves a job that needs a second core to finish, and gives its checkpoint's folder and archive. */
export async function savedJob(grid: Grid, actor: string): Promise<[string, string]> {
  const { id } = await grid.submit(actor, { args: ["until", "2"], cores: 1, threads: 2 });
  await until("a tick", () => grid.rove("logs", id));
  await grid.rove("checkpoint", id);
  await grid.rove("cancel", id);
  const response = await fetch(`${grid.url}/api/v1/jobs/${id}/checkpoints/1`, {
    headers: { Authorization: `Bearer ${grid.token}` },
  });
  const archive = write(grid, "saved.tar", Buffer.from(await response.arrayBuffer()));
  execFileSync("tar", ["-xf", archive, "-C", grid.folder]);
  return [join(grid.folder, `job-${id}-checkpoint-1`), archive];
}
