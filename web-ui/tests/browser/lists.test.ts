/** What is done to many jobs touches just those that were counted; and addresses lead somewhere. */

import { expect, test } from "vitest";
import type { Job } from "../../src/api/types";
import { Scene } from "../support/scene";

/** Without hosts, jobs stay as they were submitted. */
const scene = new Scene({});
const { grid } = scene;

const dialog = () => scene.page.getByRole("dialog");
const membersOf = (array: string): Promise<Job[]> => grid.api(`/jobs?array=${array}`);
const statesOf = async (array: string) => (await membersOf(array)).map((job) => job.state);
const cancel = (jobs: string[]) => grid.api("/jobs/batch", "POST", { request: "cancel", jobs });

async function submitArray(size: number, name = "sweep"): Promise<[string, string[]]> {
  const { array } = await grid.submit(scene.actor, { name, array: `0-${size - 1}` });
  return [array.id, (await membersOf(array.id)).map((job) => job.id)];
}

test("Remove all takes what the filter shows on all pages, as it was counted", async () => {
  const [array, ids] = await submitArray(70);
  await cancel(ids.slice(0, 60));
  await scene.open(`/jobs?array=${array}&state=cancelled`);
  await scene.see("1–50 of 60");
  expect(await scene.button("Cancel all").isDisabled()).toBe(true);
  await scene.button("Remove all").click();
  await scene.see("60 cancelled", dialog());

  await cancel(ids.slice(60, 63));
  await grid.rove("resume", ids[0]);
  await scene.see("1–50 of 62");
  await scene.button("Remove 60 jobs", dialog()).click();
  await scene.see(`Removed 59 of 60 jobs. Job ${ids[0]} has changed meanwhile`);
  expect((await membersOf(array)).map((job) => job.id)).toEqual([ids[0], ...ids.slice(60)]);
});

test("rows are selected by keyboard, and cancelled, resumed and removed", async () => {
  const { page } = scene;
  const [array, ids] = await submitArray(4);
  await scene.open(`/jobs?array=${array}&sort=id`);
  await scene.field(`Select job ${ids[0]}`).focus();
  for (const key of ["Space", "ArrowDown", "ArrowDown", "Space"]) await page.keyboard.press(key);
  await scene.see("2 selected");
  for (const key of ["Enter", "Enter"]) await page.keyboard.press(key);
  await scene.button("Cancel 2 jobs", dialog()).press("Enter");
  await scene.see("Cancelled 2 jobs.", page.getByRole("status"));
  expect(await statesOf(array)).toEqual(["cancelled", "pending", "cancelled", "pending"]);

  await scene.link("Cancelled 2").waitFor();
  await scene.field(`Select job ${ids[2]}`).check();
  await scene.button("Resume 1").click();
  await scene.button("Resume", dialog()).click();
  await scene.link("Cancelled 1").waitFor();

  await scene.field("Select all on this page").check();
  await scene.button("Remove 1").click();
  await scene.see("3 other jobs cannot be removed now", dialog());
  await scene.button("Remove 1 job", dialog()).click();
  await scene.link("All 3").waitFor();
  expect(await statesOf(array)).toEqual(["pending", "pending", "pending"]);

  await scene.field(`Select job ${ids[1]}`).check();
  await scene.link("Pending 3").click();
  await page.getByRole("region", { name: "Selected jobs" }).waitFor({ state: "detached" });
});

test("a batch reaches only its sender's jobs, and bad ones change nothing", async () => {
  const [array, jobs] = await submitArray(1);
  const { token } = await grid.api("/tokens", "POST", { name: "ursula" });
  const post = async (bearer: string, batch: object) => {
    const headers = { Authorization: `Bearer ${bearer}`, Connection: "close" };
    const init = { method: "POST", headers, body: JSON.stringify(batch) };
    return (await fetch(`${grid.url}/api/v1/jobs/batch`, init)).json();
  };
  expect(await post(token, { request: "cancel", jobs: [...jobs, "999999"] })).toMatchObject({
    done: 0,
    refused: [{ detail: `job ${jobs[0]} is not ursula's` }, { job: "999999" }],
  });
  const tooMany = Array.from({ length: 10_001 }, (_, index) => String(index + 1));
  for (const [batch, code] of [
    [{ request: "cancel" }, "bad_request"],
    [{ request: "cancel", jobs, state: ["failed"] }, "bad_request"],
    [{ request: "cancel", jobs, resume: {} }, "bad_request"],
    [{ request: "cancel", jobs: tooMany }, "too_large"],
  ] as const) {
    expect(await post(grid.token, batch)).toMatchObject({ code });
  }
  expect(await statesOf(array)).toEqual(["pending"]);
});

test("an array's id shows the array, whose long names sort naturally and keep their index in sight", async () => {
  const { page } = scene;
  const name = "long".repeat(30);
  const [array] = await submitArray(12, name);
  await scene.open(`/jobs/${array}`);
  await page.waitForURL(`${grid.url}/jobs?array=${array}&sort=id`);
  await scene.link("Name").click();
  await scene.link("Name").click();
  await expect
    .poll(() => page.locator(".row-link").allInnerTexts())
    .toEqual(Array.from({ length: 12 }, (_, index) => `${name}_${11 - index}`));
  for (const width of [1280, 360]) {
    await page.setViewportSize({ width, height: 800 });
    const isWhole = (tag: Element): boolean =>
      tag.scrollWidth <= tag.clientWidth &&
      tag.getBoundingClientRect().right <= tag.closest("td").getBoundingClientRect().right;
    expect(await scene.link("[11]").evaluate(isWhole)).toBe(true);
  }
});

test("a link with a wrong token, or an agent's, leaves the good one", async () => {
  const agent = await grid.api("/tokens", "POST", { name: "node", role: "agent" });
  await scene.open("/hosts");
  await scene.see("No hosts yet");
  for (const [path, token, cause] of [
    ["/", "wrong", "not valid"],
    ["/", agent.token, "for agents"],
  ]) {
    await scene.open(path, token);
    await scene.see(new RegExp(`you stay signed in.*${cause}`));
  }
  await scene.page.reload();
  await scene.button("Sign out").waitFor();
  expect(await scene.page.evaluate(() => localStorage.getItem("rove-token"))).toBe(grid.token);

  await scene.button("Sign out").click();
  await scene.open("/", agent.token);
  await scene.see(/does not accept that token.*for agents/);
});

test("a trailing slash is ignored, and an unknown page leads on", async () => {
  await scene.open("/");
  for (const [path, status, heading] of [
    ["/jobs/", 200, "Jobs"],
    ["/submit/", 200, "Submit a job"],
    ["/hosts/", 200, "Hosts"],
    ["/storage/", 200, "Storage"],
    ["/jobs/nonsense/", 200, "There is no job nonsense"],
    ["/hosts/a", 404, "There is no such page"],
    ["/no/such/page", 404, "There is no such page"],
  ] as const) {
    expect((await scene.page.goto(grid.url + path)).status()).toBe(status);
    await scene.page.getByRole("heading", { name: heading, exact: true }).waitFor();
  }
  await scene.link("See all jobs").click();
  await scene.page.waitForURL(`${grid.url}/jobs`);
});
