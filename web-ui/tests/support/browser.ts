/** Chromium and Firefox, with a watch on all that their pages do. */

import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  firefox,
  type Locator,
  type Page,
} from "playwright-core";
import { type Grid, PATIENCE } from "./grid";

/** The program that `variable` names, or else the first of `names` on the PATH. */
function find(variable: string, names: string[]): string {
  const onPath = (name: string): string[] =>
    (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
  const path = process.env[variable] ?? names.flatMap(onPath).find(existsSync);
  if (!path) throw new Error(`install ${names[0]}, or name it in ${variable}`);
  return path;
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: find("CHROMIUM", ["chromium", "chromium-browser"]),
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

/**
 * The system's own Firefox, over WebDriver BiDi. Playwright turns off its updates and telemetry.
 * From 1.65 on, Playwright needs `emulation.setMediaFeaturesOverride`, which Firefox 153 ESR lacks.
 */
export function launchFirefox(): Promise<Browser> {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: find("FIREFOX", ["firefox-esr", "firefox"]),
    timeout: PATIENCE,
    // Without this variable, a release ignores `services.settings.server`.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    firefoxUserPrefs: {
      "app.normandy.enabled": false,
      "browser.region.network.url": "",
      "browser.region.update.enabled": false,
      "browser.topsites.contile.enabled": false,
      "dom.push.connection.enabled": false,
      "extensions.systemAddon.update.enabled": false,
      "network.captive-portal-service.enabled": false,
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "network.trr.mode": 5,
      "security.OCSP.enabled": 0,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
    },
  });
}

export interface Visit {
  page: Page;
  /** Requests to other origins, breaches of the security policy, uncaught errors, and alerts. */
  misdeeds: string[];
}

export async function visit(
  browser: Browser,
  grid: Pick<Grid, "url" | "token">,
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
    if (/Content.Security.Policy|Trusted/.test(message.text())) misdeeds.push(message.text());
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
