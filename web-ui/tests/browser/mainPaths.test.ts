/** What every user does, by the page alone, in each browser and over TLS. */

import { describe, expect, test } from "vitest";
import { downloadBy, launchChromium, launchFirefox } from "../support/browser";
import { Scene } from "../support/scene";

describe.each([
  { name: "Firefox", launch: launchFirefox, tls: false },
  { name: "Chromium, under the server's own certificate", launch: launchChromium, tls: true },
])("in $name", ({ launch, tls }) => {
  const scene = new Scene({ a: 1, b: 3 }, { launch, tls });
  const dialog = () => scene.page.getByRole("dialog");
  const log = () => scene.page.getByRole("log");

  /** Opens an action's dialog, fills it in, and confirms it. */
  async function ask(action: string, fillIn: () => Promise<void>, confirm = action): Promise<void> {
    await scene.button(action).click();
    await fillIn();
    await scene.button(confirm, dialog()).click();
    await dialog().waitFor({ state: "detached" });
  }

  test("a job is uploaded, moved, cancelled, resumed and grown, and gives its results", async () => {
    const { page, grid } = scene;
    expect(grid.url).toMatch(tls ? /^https:/ : /^http:/);
    await page.goto(grid.url);
    await scene.field("Token").fill(grid.token);
    await scene.button("Sign in").click();

    await scene.link("Submit a job").click();
    await scene.field("Module").setInputFiles(scene.actor);
    await scene.field("Arguments").fill("until 3");
    await scene.field("Cores").fill("1");
    await scene.field("Threads").fill("3");
    await page.getByRole("checkbox", { name: /^a / }).check();
    await scene.button("Submit").click();
    await scene.seeState("Running");

    await scene.link("Jobs").click();
    await scene.see("Running", page.locator("tbody"));
    await scene.link("actor").click();
    await scene.see(/tick \d/, log());

    await ask("Migrate", async () => {
      await dialog().getByRole("checkbox", { name: /^b / }).check();
      await scene.see("b · 1 core", dialog());
    });
    await scene.see(/^Done\..*host b/);

    await scene.button("Checkpoint").click();
    await scene.see(/^Done\..*checkpoint \d/i);
    await ask("Cancel", () => scene.see(/from checkpoint \d/, dialog()), "Cancel the job");
    await scene.seeState("Cancelled");
    await ask("Resume", () => scene.see(/from checkpoint \d/, dialog()));
    await scene.seeState("Running");

    await ask("Resize", async () => {
      await scene.field("Cores").fill("3");
      await scene.see("b · 3 cores", dialog());
    });
    await scene.seeState("Succeeded");
    await scene.see("finished", log());
    const printed = await downloadBy(scene.button("Download job-1-stdout.txt"));
    expect(printed.text).toBe(await grid.rove("logs", "1"));
    expect((await log().textContent()).trim()).toBe(printed.text.trim());

    await scene.link("Files").click();
    const picture = page.getByAltText("picture.ppm");
    await expect.poll(() => picture.evaluate((it: HTMLImageElement) => it.naturalWidth)).toBe(2);
    const result = await downloadBy(scene.button("Download result.txt"));
    expect(result).toMatchObject({ name: "result.txt", text: "the answer is 42\n" });
  });
});
