import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

/** For a package that is published without the licence in its repository. */
const LICENSES = { "@xterm/headless": "licenses/xterm-headless.txt" };

/** Vite's own list misses what only a stylesheet uses: the fonts. */
function licenses() {
  const notice = (name) => {
    const { version } = JSON.parse(read(`node_modules/${name}/package.json`));
    const license = read(LICENSES[name] ?? `node_modules/${name}/LICENSE`);
    return `${name} ${version}\n\n${license.trim()}\n`;
  };
  return {
    name: "licenses",
    generateBundle() {
      const bundled = Object.keys(JSON.parse(read("package.json")).dependencies);
      const source = bundled.map(notice).join(`\n${"-".repeat(80)}\n\n`);
      this.emitFile({ type: "asset", fileName: "licenses.txt", source });
    },
  };
}

const server = process.env.ROVE_SERVER ?? "http://127.0.0.1:7683";

export default defineConfig({
  plugins: [licenses()],
  build: {
    // The first with both light-dark() and AbortSignal.any().
    target: ["chrome123", "firefox124", "safari17.5"],
    assetsInlineLimit: 0,
    modulePreload: false,
  },
  server: { proxy: { "/api/v1": server, "/download": server } },
  test: {
    // Bounds on a hang, far above what a loaded machine needs.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 180_000, interval: 100 } },
    fileParallelism: false,
  },
});
