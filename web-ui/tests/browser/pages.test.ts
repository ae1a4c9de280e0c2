import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import type { Job } from "../../src/api/types";
import { downloadBy } from "../support/browser";
import { Scene } from "../support/scene";

/** Without hosts, jobs stay as they were submitted. */
const scene = new Scene({});
const { grid } = scene;

const names = (): Promise<string[]> => scene.page.locator(".row-link").allInnerTexts();
const isFocused = (element: Locator): Promise<boolean> =>
  element.evaluate((it) => it === document.activeElement);

test("the list is live, and its search, filters, order and page are in its address", async () => {
  const { page } = scene;
  await scene.open("/hosts");
  await scene.see("No hosts yet");
  await scene.link("Jobs").click();
  await scene.see("No jobs yet");
  const { array } = await grid.submit(scene.actor, { name: "sweep", array: "0-119" });
  const zebra = await grid.submit(scene.actor, { name: "Zebra crossing" });
  await scene.see("1–50 of 121");
  expect((await names()).slice(0, 2)).toEqual(["Zebra crossing", "sweep_119"]);

  await scene.link("Id").click();
  await scene.button("Next").click();
  await page.waitForURL(`${grid.url}/jobs?sort=id&page=2`);
  await page.reload();
  await scene.see("51–100 of 121");
  expect((await names())[0]).toBe("sweep_50");

  await scene.field("Search jobs").fill("zebra");
  await expect.poll(names).toEqual(["Zebra crossing"]);
  await scene.link(/^Cancelled/).click();
  await page.waitForURL(`${grid.url}/jobs?q=zebra&state=cancelled&sort=id`);
  await scene.see("No job matches");
  await grid.api(`/jobs/${zebra.id}/cancel`, "POST");
  await scene.link("Cancelled 1").waitFor();
  await expect.poll(names).toEqual(["Zebra crossing"]);

  await scene.open(`/jobs?array=${array.id}&page=99`);
  await scene.see("101–120 of 120");
  await scene.button("Cancel all").click();
  await scene.button("Cancel 120 jobs").click();
  await scene.link("Cancelled 120").waitFor();
  await scene.button("Remove all").click();
  await scene.button("Remove 120 jobs").click();
  await scene.link("Clear the filters").click();
  await expect.poll(names).toEqual(["Zebra crossing"]);
});

test("each refusal of a submission appears at its field, and the rest is kept", async () => {
  const expectError = async (label: string, text: RegExp): Promise<void> => {
    await scene.button("Submit").click();
    const field = scene.page.locator(".field", { has: scene.field(label) });
    await scene.see(text, field.locator(".field-error"));
    await expect.poll(() => isFocused(scene.field(label))).toBe(true);
  };
  await scene.open("/submit");
  await scene.field("Name").fill("kept");
  await expectError("Module", /Choose a module/);
  const text = { name: "notes.wasm", mimeType: "text/plain", buffer: Buffer.from("no module") };
  await scene.field("Module").setInputFiles(text);
  await scene.see(/"notes.wasm" was not taken: only a WebAssembly module/);
  // Both the page and the server must look past the launcher to find this out.
  const program = Buffer.from("#!/bin/rove exec\n\0asm\x01");
  await scene.field("Module").setInputFiles({ ...text, buffer: program });
  await expectError("Module", /cut short/);
  await scene.field("Module").setInputFiles(scene.actor);

  for (const [label, typed, error] of [
    ["Arguments", "'open", /never closed/],
    ["Ranks", "two", /whole number/],
    ["Ranks", "5000", /1 to 4096/],
    ["Cores", "8..2", /2\.\.8/],
    ["Memory", "1024", /512M/],
    ["Time limit", "60", /90s/],
    ["Array", "9-0", /9-0/],
  ] as const) {
    await scene.field(label).fill(typed);
    await expectError(label, error);
    await scene.field(label).fill("");
  }
  await scene.button("Submit").click();
  await scene.page.getByRole("heading", { name: "kept" }).waitFor();
});

test("the keyboard alone finds a job and cancels it", async () => {
  const { page } = scene;
  const tabTo = async (element: Locator): Promise<void> => {
    await element.waitFor();
    for (let presses = 0; !(await isFocused(element)); presses++) {
      expect(presses).toBeLessThan(40);
      await page.keyboard.press("Tab");
    }
  };
  const { id } = await grid.submit(scene.actor, { name: "by keys" });
  await page.goto(grid.url);
  await tabTo(scene.field("Token"));
  await page.keyboard.insertText(grid.token);
  await page.keyboard.press("Enter");
  await scene.link("by keys").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("by keys");
  await expect.poll(names).toEqual(["by keys"]);
  await tabTo(scene.link("by keys"));
  await page.keyboard.press("Enter");

  await tabTo(scene.button("Cancel"));
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  expect(await isFocused(scene.button("Cancel"))).toBe(true);
  expect((await grid.api<Job>(`/jobs/${id}`)).state).toBe("pending");

  await page.keyboard.press("Enter");
  await tabTo(scene.button("Cancel the job"));
  await page.keyboard.press("Enter");
  await scene.seeState("Cancelled");
});

test("every page fits a phone, and the theme follows the system until it is chosen", async () => {
  const { page } = scene;
  const { id } = await grid.submit(scene.actor, { name: "long".repeat(50) });
  await page.setViewportSize({ width: 360, height: 740 });
  for (const [path, text] of [
    ["/jobs", "longlong"],
    [`/jobs/${id}`, "Nothing on stdout"],
    [`/jobs/${id}/details`, "Settings"],
    ["/hosts", "No hosts yet"],
    ["/storage", "By user"],
    ["/submit", "No host has joined"],
  ]) {
    await scene.open(path);
    await scene.see(text);
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth))
      .toBeLessThanOrEqual(360);
  }

  const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  expect(await scheme()).toBe("light");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect.poll(scheme).toBe("dark");
  await scene.button("Use the light theme").click();
  await page.reload();
  await scene.button("Use the dark theme").waitFor();
  expect(await scheme()).toBe("light");
});

test("a module dropped with its input is uploaded in sight, and waits for a host", async () => {
  const { page } = scene;
  await scene.open("/submit");
  const dataTransfer = await page.evaluateHandle(
    (module) => {
      const dropped = new DataTransfer();
      dropped.items.add(new File(["dropped text"], "données.txt"));
      dropped.items.add(
        new File([Uint8Array.from(atob(module), (it) => it.charCodeAt(0))], "dropped.wasm"),
      );
      return dropped;
    },
    readFileSync(scene.actor, "base64"),
  );
  await page.getByRole("heading", { name: "Submit a job" }).dispatchEvent("drop", { dataTransfer });
  await scene.see("données.txt");
  await scene.field("Arguments").fill(`copy données.txt "the copy.txt"`);
  await scene.field("Priority").fill("9");

  // At this rate the upload would take hours.
  const devtools = await page.context().newCDPSession(page);
  const limitUploads = (uploadThroughput: number) =>
    devtools.send("Network.emulateNetworkConditions", {
      offline: false,
      latency: 0,
      downloadThroughput: -1,
      uploadThroughput,
    });
  await devtools.send("Network.enable");
  const large = join(grid.folder, "large");
  writeFileSync(large, Buffer.alloc(20 << 20));
  await scene.field("Inputs").setInputFiles(large);
  await limitUploads(4000);
  await scene.button("Submit").click();
  await scene.see(/Uploading .* of 20 MiB/);
  await scene.button("Stop").click();
  await limitUploads(-1);
  await scene.button("Remove large").click();

  await scene.button("Submit").click();
  await scene.seeState("Pending");
  await grid.startAgent("late", 1);
  await scene.seeState("Succeeded");
  await grid.kill("late");
  await scene.link("Files").click();
  expect((await downloadBy(scene.button("Download the copy.txt"))).text).toBe("dropped text");
});
