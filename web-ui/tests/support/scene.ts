/** What a file of browser tests shares: a grid, a browser and a guest. Each test gets a new profile. */

import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { launchChromium, type Visit, visit } from "./browser";
import { Grid } from "./grid";

export class Scene {
  readonly grid = new Grid();
  /** The path of tests/guests/actor.c, built. */
  actor: string;
  browser: Browser;
  #visit: Visit;

  /** `hosts` gives each agent's cores. With `tls`, the server has a certificate of its own. */
  constructor(hosts: Record<string, number>, { launch = launchChromium, tls = false } = {}) {
    beforeAll(async () => {
      await (tls ? this.grid.startServerWithOwnCertificate() : this.grid.startServer());
      [this.browser, this.actor] = await Promise.all([
        launch(),
        this.grid.compile("web-ui/tests/guests/actor.c", "actor"),
        ...Object.entries(hosts).map(([name, cores]) => this.grid.startAgent(name, cores)),
      ]);
    });
    beforeEach(async () => {
      this.#visit = await visit(this.browser, this.grid, { ignoreHTTPSErrors: tls });
    });
    afterEach(async ({ task }) => {
      if (task.result?.state === "fail") console.error(await this.page.locator("body").innerText());
      await this.page.context().close();
      expect(this.#visit.misdeeds).toEqual([]);
    });
    afterAll(async () => {
      await this.browser?.close();
      await this.grid.stop();
    });
  }

  get page(): Page {
    return this.#visit.page;
  }

  /** Signs in by a link, as the server prints it. */
  async open(path: string, token = this.grid.token): Promise<void> {
    await this.page.goto(`${this.grid.url}${path}#token=${encodeURIComponent(token)}`);
  }

  button(name: string, within: Page | Locator = this.page): Locator {
    return within.getByRole("button", { name, exact: true });
  }

  link(name: string | RegExp): Locator {
    return this.page.getByRole("link", { name, exact: true });
  }

  field(label: string): Locator {
    return this.page.getByLabel(label, { exact: true });
  }

  async see(text: string | RegExp, within: Page | Locator = this.page): Promise<void> {
    await within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  async seeState(state: string): Promise<void> {
    await this.see(state, this.page.locator(".job-title .badge"));
  }
}
