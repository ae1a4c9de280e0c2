// Fails unless the generated types and the bundle are what their sources give. Changes nothing.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());

function differ(one, other) {
  const exists = (path) => statSync(path, { throwIfNoEntry: false });
  return !exists(one) || !exists(other) || !readFileSync(one).equals(readFileSync(other));
}

const fresh = mkdtempSync(join(tmpdir(), "rove-ui-"));
try {
  const run = (tool, ...args) => execFileSync(join("node_modules/.bin", tool), args);
  run("openapi-typescript", "../docs/openapi.json", "--output", join(fresh, "src/api/schema.d.ts"));
  run("vite", "build", "--outDir", join(fresh, "dist"), "--emptyOutDir");
  const names = new Set([...filesIn(fresh), ...filesIn("dist").map((name) => join("dist", name))]);
  const stale = [...names].filter((name) => differ(name, join(fresh, name)));
  if (stale.length > 0) {
    console.error(`Out of date: ${stale.join(", ")}\nRun \`npm run build\` in web-ui, and commit.`);
    process.exitCode = 1;
  }
} finally {
  rmSync(fresh, { recursive: true });
}
