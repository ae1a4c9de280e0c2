/** What operators meet: hosts that take no jobs, a database from a backup, and https. */

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { downloadBy, visit } from "../support/browser";
import { Grid, REPOSITORY } from "../support/grid";
import { Scene } from "../support/scene";

const scene = new Scene({});
const { grid } = scene;

const card = (name: string) => scene.page.getByRole("article", { name: `Host ${name}` });

test("a host that cannot start jobs is closed with its reason, until it is well", async () => {
  const launcher = join(grid.folder, "launcher");
  symlinkSync("/usr/bin/nice", launcher);
  await grid.startAgent("a", 1, ["--launcher", launcher]);
  rmSync(launcher);
  const { id } = await grid.submit(scene.actor, { args: ["lines", "1"] });
  await scene.open("/hosts");
  await scene.see("Closed", card("a").locator(".badge"));
  await scene.see("Cannot start a runner", card("a"));

  symlinkSync("/usr/bin/nice", launcher);
  await scene.see("Up", card("a").locator(".badge"));
  await grid.reach(id, "succeeded");
  await grid.kill("a");
});

test("a host that cannot confine jobs says whose it takes", async () => {
  const oldKernel = join(grid.folder, "old-kernel");
  execFileSync("cc", [join(REPOSITORY, "tests/grid/hosts/old_kernel.c"), "-o", oldKernel]);
  await grid.startAgent("open", 1, ["--launcher", oldKernel]);
  await scene.open("/hosts");
  await scene.see("takes only those of admins", card("open"));
  await scene.link("Submit").click();
  await scene.page.getByRole("checkbox", { name: /^open .*only admins' jobs/ }).waitFor();
  await grid.kill("open");
});

test("jobs that the database has lost are recovered or removed", async () => {
  const [data, backup] = ["server", "backup"].map((name) => join(grid.folder, name));
  const databaseIn = (folder: string) =>
    readdirSync(folder).filter((it) => it.startsWith("rove.db"));
  await grid.kill("server");
  cpSync(data, backup, { recursive: true });
  await grid.startServer();
  await grid.startAgent("b", 1);
  for (const name of ["wanted", "unwanted"]) {
    const { id } = await grid.submit(scene.actor, { name, args: ["lines", "1"], host: ["b"] });
    await grid.reach(id, "succeeded");
  }
  await grid.kill("b");
  await grid.kill("server");
  for (const name of databaseIn(data)) rmSync(join(data, name));
  for (const name of databaseIn(backup)) cpSync(join(backup, name), join(data, name));
  await grid.startServer();

  await scene.open("/storage");
  const list = scene.page.getByRole("region", { name: "Set aside" });
  const row = (name: RegExp) => list.getByRole("row", { name });
  await scene.button("Recover", row(/ wanted/)).click();
  await scene.button("Remove", row(/ unwanted/)).click();
  await scene.button("Remove", scene.page.getByRole("dialog")).click();
  await list.waitFor({ state: "detached" });
  await scene.link("Jobs").click();
  await scene.link("wanted").waitFor();
  expect(await scene.link("unwanted").count()).toBe(0);
  await scene.link("wanted").click();
  await scene.see("line 0000001", scene.page.getByRole("log"));
});

test("under a server's own certificate, a link signs in, and uploads and downloads work", async () => {
  const secure = new Grid();
  onTestFinished(() => secure.stop());
  await secure.startServerWithOwnCertificate();
  expect(secure.url).toMatch(/^https:/);

  const { page, misdeeds } = await visit(scene.browser, secure, { ignoreHTTPSErrors: true });
  await page.goto(`${secure.url}/submit#token=${secure.token}`);
  await page.getByLabel("Module", { exact: true }).setInputFiles(scene.actor);
  await scene.button("Submit", page).click();
  const log = await downloadBy(scene.button("Download job-1-stdout.txt", page));
  expect(log.name).toBe("job-1-stdout.txt");
  expect(misdeeds).toEqual([]);
});
