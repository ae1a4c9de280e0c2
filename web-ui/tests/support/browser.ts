/** Chromium, with a watch on all that its pages do. `CHROMIUM` names it, if it is not on the PATH. */

import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from "playwright-core";
import { type Grid, PATIENCE } from "./grid";

export function launch(): Promise<Browser> {
  const onPath = (name: string): string[] =>
    (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
  const candidates = ["chromium", "chromium-browser"].flatMap(onPath);
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or name it in CHROMIUM");
  return chromium.launch({
    executablePath,
    timeout: PATIENCE,
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-gpu",
      "--disable-quic",
      "--disable-sync",
      "--no-first-run",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

export interface Visit {
  page: Page;
  /** Requests to other origins, breaches of the security policy, uncaught errors, and alerts. */
  misdeeds: string[];
}

export async function visit(
  browser: Browser,
  grid: Grid,
  options?: BrowserContextOptions,
): Promise<Visit> {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(PATIENCE);
  const misdeeds: string[] = [];
  context.on("request", (request) => {
    const isOurs = [`${grid.url}/`, "data:"].some((start) => request.url().startsWith(start));
    if (!isOurs) misdeeds.push(`requested ${request.url()}`);
    if (request.url().includes(grid.token)) misdeeds.push("sent the token in an address");
  });
  context.on("weberror", (error) => misdeeds.push(`threw ${error.error().stack}`));
  context.on("console", (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) misdeeds.push(message.text());
  });
  context.on("dialog", (dialog) => {
    misdeeds.push(`ran alert(${dialog.message()})`);
    void dialog.dismiss();
  });
  return { page: await context.newPage(), misdeeds };
}

/** Presses a button, and gives the file that the browser saves. */
export async function downloadBy(
  button: Locator,
): Promise<{ name: string; path: string; text: string }> {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  const path = await download.path();
  return { name: download.suggestedFilename(), path, text: readFileSync(path, "utf8") };
}
