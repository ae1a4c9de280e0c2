import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { downloadBy } from "../support/browser";
import { REPOSITORY } from "../support/grid";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 1 });
const { grid } = scene;

const MARKUP = `<img id=planted src=x onerror="alert(1)">`;
const ODD_NAME = 'a b#?%2e&é".txt';
const SCRIPT = "<script>alert(2)</script>";
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7" onload="alert(3)">${SCRIPT}</svg>`;

test("a job's name, arguments, log, file names, HTML and SVG stay inert", async () => {
  const { page } = scene;
  const copies = {
    [MARKUP]: "html",
    [ODD_NAME]: "html",
    "page.html": "html",
    "plot.svg": "svg",
    "fake.png": "html",
  };
  const args = ["copy", ...Object.entries(copies).flatMap(([to, from]) => [from, to])];
  const files = { stdin: `${MARKUP}${SCRIPT}\n`, html: SCRIPT, svg: SVG };
  const { id } = await grid.submit(scene.actor, { name: MARKUP, args, env: { X: MARKUP } }, files);
  await grid.reach(id, "succeeded");
  const expectOnlyText = async (text: string, where: string): Promise<void> => {
    await scene.see(text, page.locator(where));
    expect(await page.locator("#planted, body script, iframe, object, embed").count()).toBe(0);
  };

  await scene.open(`/jobs?q=${encodeURIComponent(MARKUP)}`);
  await expectOnlyText(MARKUP, "tbody");
  await scene.link(MARKUP).click();
  await expectOnlyText(MARKUP, "h1");
  await expectOnlyText(MARKUP + SCRIPT, "[role=log]");
  await scene.link("Details").click();
  await expectOnlyText(`X=${MARKUP}`, ".tab-panel");
  await scene.link("Files").click();
  await expectOnlyText(MARKUP, ".files");
  await scene.see("The picture is damaged");

  const picture = page.getByAltText("plot.svg");
  await expect.poll(() => picture.evaluate((it: HTMLImageElement) => it.naturalWidth)).toBe(7);
  expect(await picture.getAttribute("src")).toMatch(/^data:/);
  for (const name of ["page.html", ODD_NAME, MARKUP]) {
    expect((await downloadBy(scene.button(`Download ${name}`))).text).toBe(SCRIPT);
  }
  expect(await downloadBy(scene.button("Download plot.svg"))).toMatchObject({
    name: "plot.svg",
    text: SVG,
  });
  expect(page.url()).toBe(`${grid.url}/jobs/${id}/files`);
});

const get = (path: string, init?: RequestInit) =>
  fetch(grid.url + path, { ...init, headers: { Connection: "close" } });

test("the download form needs a token, reaches only jobs, and gives only attachments", async () => {
  const { id } = await grid.submit(
    scene.actor,
    { args: ["copy", "in", "page.html"] },
    { in: SCRIPT },
  );
  await grid.reach(id, "succeeded");
  const good = { token: grid.token, path: `/api/v1/jobs/${id}/files/page.html`, name: 'a"\r\nb' };
  const post = (change: object) =>
    get("/download", { method: "POST", body: new URLSearchParams({ ...good, ...change }) });

  expect(Object.fromEntries((await post({})).headers)).toMatchObject({
    "content-disposition": "attachment; filename*=UTF-8''a%22%0D%0Ab",
    "content-type": "application/octet-stream",
    "x-content-type-options": "nosniff",
  });
  expect((await post({ token: "wrong" })).status).toBe(401);
  expect((await post({ token: "a\nb" })).status).toBe(401);
  expect((await post({ path: "/api/v1/tokens" })).status).toBe(400);
  expect((await post({ path: `/api/v1/jobs/${id}/cancel` })).status).toBe(405);
  expect((await get("/download", { method: "POST", body: "" })).status).toBe(400);
});

test("every page is the committed bundle, under a strict policy, and only assets are cached", async () => {
  const index = readFileSync(join(REPOSITORY, "web-ui/dist/index.html"), "utf8");
  for (const path of ["/", "/jobs?q=x", "/jobs/7/files", "/hosts", "/storage", "/submit"]) {
    const response = await get(path);
    expect(await response.text()).toBe(index);
    expect(response.headers.get("cache-control")).toBe("no-cache");
    const policy = response.headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|http|\*/);
  }
  const script = await get(/\/assets\/[^"]+\.js/.exec(index)[0]);
  expect(script.headers.get("cache-control")).toContain("immutable");
  for (const path of ["/assets/gone.js", "/api/v1/nothing", "/nothing"]) {
    expect(await (await get(path)).json()).toMatchObject({ code: "no_such_route" });
  }
  expect(await (await get("/licenses.txt")).text()).toMatch(/SIL Open Font License.*preact/s);
});

test("a link signs in and leaves no token in the address; signing out forgets it", async () => {
  const { page } = scene;
  await scene.open("/hosts");
  await scene.see("Site default");
  expect(page.url()).toBe(`${grid.url}/hosts`);

  await scene.button("Sign out").click();
  await page.reload();
  await scene.field("Token").fill("wrong");
  await scene.field("Token").press("Enter");
  await scene.see(/token is not valid/i, page.locator(".field-error"));
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(grid.token);
});

test("a viewer is offered no changes, and is signed out when its token is revoked", async () => {
  const { id } = await grid.submit(scene.actor, { args: ["crash"], cores: 64 });
  const viewer = await grid.api("/tokens", "POST", { name: "vera", role: "viewer" });
  await scene.open(`/jobs/${id}`, viewer.token);
  await scene.seeState("Pending");
  expect(await scene.button("Cancel").count()).toBe(0);
  await scene.link("Submit").click();
  await scene.see("This token can only watch");
  await scene.link("Hosts").click();
  await scene.see("Site default");
  expect(await scene.button("Drain").count()).toBe(0);

  await grid.api(`/tokens/${viewer.id}`, "DELETE");
  await scene.see("The server does not accept that token");
});

test("a viewer gets neither a job's variables nor the checkpoints that hold them", async () => {
  const spec = { args: ["until", "2"], env: { KEY: "a secret" } };
  const { id } = await grid.submit(scene.actor, spec);
  await grid.reach(id, "running");
  await grid.rove("suspend", id);
  const viewer = await grid.api("/tokens", "POST", { name: "victor", role: "viewer" });
  await scene.open(`/jobs/${id}/details`, viewer.token);
  await scene.see("Hidden from viewers");
  expect(await scene.page.content()).not.toContain("a secret");
  await scene.link("Checkpoints").click();
  await scene.see("viewers cannot download them");
  expect(await scene.page.getByRole("button", { name: /^Download|^Resume/ }).count()).toBe(0);
});

test("a token shows when it expires, and one that has expired is turned away with that cause", async () => {
  const create = (expires: string) => grid.api("/tokens", "POST", { name: "eve", expires });
  await scene.open("/hosts", (await create("2999-06-15")).token);
  await scene.see(/until Jun 1\d, 2999/);

  await scene.open("/hosts", (await create("1s")).token);
  await scene.see(/(does not accept that token|did not sign you in).*has expired/s);
});
