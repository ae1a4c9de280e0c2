/** Whatever happens to an upload, the page tells the cause, and whether there is a job. */

import { statfsSync, truncateSync } from "node:fs";
import type { Page } from "playwright-core";
import { afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import type { Job } from "../../src/api/types";
import { visit } from "../support/browser";
import { Network } from "../support/network";
import { Scene } from "../support/scene";
import {
  drop,
  expectFocusedInView,
  fieldOf,
  openedJob,
  savedJob,
  write,
} from "../support/submitting";

const scene = new Scene({ a: 1 });
const { grid } = scene;
const CREATED = /^HTTP\/1.1 201/;

let network: Network;
let page: Page;
let misdeeds: string[];
let archive: string;
let name: string;

beforeAll(async () => {
  [, archive] = await savedJob(grid, scene.actor);
  await grid.kill("a");
});
beforeEach(async ({ task }) => {
  name = task.id;
  network = await Network.before(grid);
  const viewport = { width: 1280, height: 600 };
  ({ page, misdeeds } = await visit(scene.browser, network, { viewport }));
});
afterEach(async ({ task }) => {
  if (task.result?.state === "fail") console.error(await page.locator("body").innerText());
  await page.context().close();
  await network.close();
  expect(misdeeds).toEqual([]);
});

const field = (label: string) => page.getByLabel(label, { exact: true });
const button = (label: string) => scene.button(label, page);
const see = (text: string | RegExp) => scene.see(text, page);
const failure = (text: string | RegExp) => page.locator("footer .notice", { hasText: text });

async function fillIn(source = "Module"): Promise<void> {
  await page.goto(`${network.url}/jobs#token=${grid.token}`);
  await page.getByRole("link", { name: "Submit", exact: true }).click();
  await scene.button(source, page.getByRole("group", { name: "Start from" })).click();
  if (source === "Module") await field("Module").setInputFiles(scene.actor);
  else await field("Saved job").setInputFiles(archive);
  await field("Name").fill(name);
}

/** Far more than the sockets on the way can hold. */
async function addLargeFile(): Promise<string> {
  const path = write(grid, "large", "");
  truncateSync(path, 40 << 20);
  await field("Standard input").setInputFiles(path);
  return path;
}

async function beginSlowUpload(): Promise<void> {
  network.throttle(100_000);
  await button("Submit").click();
  await see(/Uploading [1-9].* of 4\d/);
}

async function jobIds(): Promise<string[]> {
  const jobs = await grid.api<Job[]>("/jobs");
  return jobs.filter((job) => job.spec.name === name).map((job) => job.id);
}

async function expectOneJobAndItsPage(): Promise<void> {
  const id = await openedJob(page);
  expect(await jobIds()).toEqual([id]);
}

describe.each(["Module", "Checkpoint"])("from a %s", (source) => {
  test("a cut connection is told in view, and then that there is no job", async () => {
    await fillIn(source);
    await addLargeFile();
    await beginSlowUpload();
    network.cut();
    await expectFocusedInView(failure(/connection to the server broke after .* of 4\d/));
    await see("Not yet known whether a job was made");
    network.mend();
    await see("The server has no job from this upload");
    await button("Remove large").click();
    await button("Submit").click();
    await expectOneJobAndItsPage();
  });

  test("a double click makes one job", async () => {
    await fillIn(source);
    network.latency(300);
    await button("Submit").dblclick({ delay: 60 });
    await expectOneJobAndItsPage();
  });

  test("a lost answer leads to the job's page once the server can be reached", async () => {
    await fillIn(source);
    network.cutAtAnswer(CREATED);
    await button("Submit").click();
    await expectFocusedInView(failure("connection to the server broke"));
    await see("Not yet known whether a job was made");
    network.mend();
    await expectOneJobAndItsPage();
  });

  test("Stop cannot lose the job once all is sent", async () => {
    await fillIn(source);
    await page.route(
      "**/api/v1/jobs",
      (route) => {
        network.stall();
        return route.continue();
      },
      { times: 1 },
    );
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 3_600_000);
    await button("Submit").click();
    await see(`Checking the ${source.toLowerCase()}`);
    expect(await button("Stop").isDisabled()).toBe(true);

    // After a long silence, it only ends the wait.
    await page.clock.resume();
    await expect
      .poll(() => page.clock.runFor(5000).then(() => button("Stop").isEnabled()))
      .toBe(true);
    await see("All is sent, and the server has not answered");
    await button("Stop").click();
    await see("Not yet known whether a job was made");
    // The upload is still on its way, and may or may not become a job before the next one.
    await button("Submit").click();
    network.mend();
    await expectOneJobAndItsPage();
  });
});

test("a form that was changed after a lost answer links to the job, and makes no second unasked", async () => {
  await fillIn();
  network.cutAtAnswer(CREATED);
  await button("Submit").click();
  await see("Not yet known");
  await field("Arguments").fill("changed");
  network.mend();
  const [id] = await jobIds();
  await expectFocusedInView(failure(`has made job ${id}, which may lack your later changes`));
  await button("Submit").click();
  const second = await openedJob(page);
  expect((await jobIds()).sort()).toEqual([id, second].sort());
});

test("an upload that stalls says so, takes no more files, and goes on", async () => {
  await fillIn();
  await addLargeFile();
  await beginSlowUpload();
  network.stall();
  await drop(page.locator(".zone").nth(1), write(grid, "late", "late"));
  await see('"late" was not taken: an upload is under way');
  await see("The upload has stalled");
  network.mend();
  await expectOneJobAndItsPage();
});

test("Stop ends an upload, and the page says that there is no job", async () => {
  await fillIn();
  await addLargeFile();
  await beginSlowUpload();
  await button("Stop").click();
  network.mend();
  await see("The server has no job from this upload");
  expect(await jobIds()).toEqual([]);
});

test("a file that is emptied during the upload is named", async () => {
  await fillIn();
  const large = await addLargeFile();
  await beginSlowUpload();
  truncateSync(large);
  network.mend();
  await scene.see('"large" has changed', fieldOf(page, "Standard input"));
  expect(await jobIds()).toEqual([]);
});

test("every way to leave during an upload asks first", async () => {
  await fillIn();
  await addLargeFile();
  await beginSlowUpload();
  page.context().removeAllListeners("dialog");
  async function answer(leave: () => Promise<unknown>, isSure: boolean): Promise<string> {
    const asked = page.waitForEvent("dialog").then(async (dialog) => {
      await (isSure ? dialog.accept() : dialog.dismiss());
      return dialog.message() || dialog.type();
    });
    return (await Promise.all([asked, leave()]))[0];
  }
  const byLink = () => page.getByRole("link", { name: "Hosts", exact: true }).click();
  const byBack = () => page.evaluate(() => history.back());
  for (const leave of [byLink, byBack, () => button("Sign out").click()]) {
    expect(await answer(leave, false)).toContain("leaving stops it");
    await expect.poll(() => page.url()).toBe(`${network.url}/submit`);
  }
  expect(await answer(() => page.close({ runBeforeUnload: true }), false)).toBe("beforeunload");
  await see(/Uploading/);

  await answer(byBack, true);
  network.mend();
  await page.getByRole("heading", { name: "Jobs" }).waitFor();
  await byLink();
  await page.getByRole("heading", { name: "Hosts", exact: true }).waitFor();
  expect(await jobIds()).toEqual([]);
});

test("a disk that fills during an upload, or is full before it, is told as that", async () => {
  await fillIn();
  await addLargeFile();
  // The page has been told that there is room, and then there is none.
  const { bsize, blocks } = statfsSync(grid.folder);
  await page.route("**/api/v1/jobs", async (route) => {
    await grid.kill("server");
    await grid.startServer(["--min-free", `${bsize * blocks}B`]);
    network.throttle(2_000_000);
    await route.continue();
  });
  await button("Submit").click();
  await expectFocusedInView(failure("disk is too full"));
  await see("The server has no job from this upload");

  network.mend();
  await fillIn("Checkpoint");
  await button("Submit").click();
  await expectFocusedInView(failure(/No job was made.*disk is too full/));
  expect(await failure("disk").innerText()).not.toMatch(/--|rove /);
  await grid.kill("server");
  await grid.startServer();
});
