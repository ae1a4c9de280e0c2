/**
 * Finds what has changed on disk since it was picked. A browser refuses to send such a file, and
 * reports that as it does a broken connection.
 */

import { fromEntry, type Member, type Picked, quoted } from "./picked";

const READS_AT_ONCE = 64;

async function isIntact({ file }: Member): Promise<boolean> {
  if (!file) return true;
  try {
    const end = await (file.size > 0 ? file.slice(-1) : file).arrayBuffer();
    return end.byteLength === Math.min(1, file.size);
  } catch {
    return false;
  }
}

/** The paths that were added, removed or written to, as far as a new listing shows. */
async function relisted({ entry, members }: Picked): Promise<string[]> {
  if (!entry) return [];
  const stamps = (all: Member[]): Map<string, string> =>
    new Map(all.map(({ path, file }) => [path, `${file?.size} ${file?.lastModified}`]));
  const [before, now] = [stamps(members), stamps((await fromEntry(entry)).members)];
  return [...before.keys(), ...now.keys()].filter((path) => before.get(path) !== now.get(path));
}

export async function changedPaths(picked: Picked): Promise<string[]> {
  const paths = new Set(await relisted(picked));
  for (let start = 0; start < picked.members.length; start += READS_AT_ONCE) {
    const some = picked.members.slice(start, start + READS_AT_ONCE);
    const intact = await Promise.all(some.map(isIntact));
    for (const [at, { path }] of some.entries()) if (!intact[at]) paths.add(path);
  }
  return [...paths];
}

export async function changeAmong(all: Picked[]): Promise<string | undefined> {
  const paths: string[][] = [];
  const names: string[] = [];
  for (const picked of all) {
    const changed = await changedPaths(picked);
    paths.push(changed);
    if (changed.length > 0) names.push(picked.name);
  }
  if (names.length === 0) return undefined;
  const has = paths.flat().length === 1 ? "has" : "have";
  return (
    `${quoted(paths.flat())} ${has} changed on disk, or can no longer be read: ` +
    `drop or choose ${quoted(names)} again`
  );
}
