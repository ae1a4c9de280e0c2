import { readFileSync } from "node:fs";
import type { Download } from "playwright-core";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { visit } from "../support/browser";
import { until } from "../support/grid";
import { Network } from "../support/network";
import { Scene } from "../support/scene";

const scene = new Scene({ a: 1 });
const { grid } = scene;

/** The files of a job that has made step-1.txt to step-120.txt, and huge.png. */
let manyFiles: string;
beforeAll(async () => {
  const printer = await grid.compile("web-ui/tests/guests/printer.c", "printer");
  const { id } = await grid.submit(printer, { args: ["files", "120"] });
  await grid.reach(id, "succeeded");
  manyFiles = `/jobs/${id}/files`;
});

const names = (): Promise<string[]> => scene.page.locator(".files .mono").allInnerTexts();

test("files are in natural order, and a search begins on its first page", async () => {
  await scene.open(manyFiles);
  await scene.see("1–24 of 121");
  const steps = Array.from({ length: 23 }, (_, index) => `step-${index + 1}.txt`);
  expect(await names()).toEqual(["huge.png", ...steps]);

  await scene.button("Next").click();
  await scene.see("25–48 of 121");
  await scene.field("Search files").fill("step-1");
  await scene.see("1–24 of 32");
  expect((await names()).slice(0, 2)).toEqual(["step-1.txt", "step-10.txt"]);
  await scene.field("Search files").fill("nothing");
  await scene.see("No file matches");
});

test("a picture that is too large says so", async () => {
  await scene.open(manyFiles);
  await scene.see("Pictures over 32 MiB are not shown", scene.page.getByRole("figure"));
});

test("downloads overlap on a slow network, and one that fails says which it was", async () => {
  const network = await Network.before(grid);
  onTestFinished(() => network.close());
  const { page, misdeeds } = await visit(scene.browser, network);
  onTestFinished(() => page.context().close());
  const downloads: Download[] = [];
  page.on("download", (download) => downloads.push(download));
  await page.goto(`${network.url}${manyFiles}#token=${grid.token}`);
  const button = (step: number) => scene.button(`Download step-${step}.txt`, page);
  await button(1).waitFor();

  network.latency(600);
  for (const step of [1, 2, 3, 4]) await button(step).click();
  await expect.poll(() => downloads.length).toBe(4);
  const texts = downloads.map(async (it) => readFileSync(await it.path(), "utf8"));
  expect((await Promise.all(texts)).sort()).toEqual(["1", "2", "3", "4"]);

  network.cut();
  await button(5).click();
  await scene.see(/"step-5\.txt" was not downloaded.*cannot be reached/s, page);
  expect(misdeeds).toEqual([]);
});

test("a transparent plot shows in the dark theme, and a small grid stays sharp", async () => {
  const { page } = scene;
  const plot = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 2"><path d="M0 0h2v2H0z"/></svg>`;
  const args = ["copy", "plot", "plot.svg", "cells", "cells.pgm"];
  const { id } = await grid.submit(scene.actor, { args }, { plot, cells: "P2 2 1 255 0 255\n" });
  await grid.reach(id, "succeeded");
  await page.emulateMedia({ colorScheme: "dark" });
  await scene.open(`/jobs/${id}/files`);

  /** Of the screen, just left and just right of the picture's middle. */
  async function brightness(name: string): Promise<string[]> {
    const shot = (await page.getByAltText(name).screenshot()).toString("base64");
    const reds = await page.evaluate(async (shot) => {
      const image = Object.assign(new Image(), { src: `data:image/png;base64,${shot}` });
      await image.decode();
      const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
      canvas.drawImage(image, 0, 0);
      const [x, y] = [image.width / 2, image.height / 2];
      return [x - 4, x + 4].map((x) => canvas.getImageData(x, y, 1, 1).data[0]);
    }, shot);
    return reds.map((red) => (red < 10 ? "black" : red > 230 ? "white" : `grey ${red}`));
  }
  await expect.poll(() => brightness("plot.svg")).toEqual(["black", "white"]);
  await expect.poll(() => brightness("cells.pgm")).toEqual(["black", "white"]);
});

test("a job that is cancelled after its host has died is not said to have made no files", async () => {
  await grid.startAgent("doomed", 2);
  const start = async (): Promise<string> => {
    const spec = { args: ["draft", "9"], cores: 1, host: ["doomed"] };
    const { id } = await grid.submit(scene.actor, spec);
    await until("a tick", () => grid.rove("logs", id));
    return id;
  };
  const [saved, unsaved] = [await start(), await start()];
  await grid.rove("checkpoint", saved);
  await grid.kill("doomed");
  await Promise.all([saved, unsaved].map((id) => grid.rove("cancel", id)));

  await scene.open(`/jobs/${unsaved}/files`);
  await scene.see("The job may have made some, but its host did not hand them in");
  expect(await scene.page.getByText("left no files").count()).toBe(0);
  await scene.open(`/jobs/${saved}/files`);
  await scene.see("what the job had at checkpoint 1. Its host has handed in nothing newer.");
  expect(await names()).toHaveLength(2);

  const { id } = await grid.submit(scene.actor, { args: ["lines", "1"], host: ["a"] });
  await scene.open(`/jobs/${id}/files`);
  await scene.see("The job left no files");
});
