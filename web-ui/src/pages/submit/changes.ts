/**
 * Finds what has changed on disk since it was picked. Chromium refuses to send such a file, and
 * reports that as it does a broken connection. Firefox sends the new content under the old size.
 */

import { fromEntry, type Member, type Picked, quoted } from "./picked";

const READS_AT_ONCE = 64;

export interface Search {
  signal?: AbortSignal;
  /** Opening each file of a large folder is slow. This skips those that would fail the upload. */
  isQuick?: boolean;
}

/** There, only reading a file to its end shows that it has grown. */
const READS_CHANGED_FILES = navigator.userAgent.includes("Firefox");

async function isIntact({ file }: Member, signal?: AbortSignal): Promise<boolean> {
  if (!file) return true;
  const end = READS_CHANGED_FILES || file.size === 0 ? file : file.slice(-1);
  let length = 0;
  const counter = new WritableStream<Uint8Array>({
    write(piece) {
      length += piece.length;
    },
  });
  try {
    await end.stream().pipeTo(counter, { signal });
    return length === end.size;
  } catch {
    signal?.throwIfAborted();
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

export async function changedPaths(picked: Picked, search: Search = {}): Promise<string[]> {
  const { signal, isQuick } = search;
  const paths = new Set(await relisted(picked));
  const skips = isQuick && !picked.file && !READS_CHANGED_FILES;
  const members = picked.members.filter(({ file }) => !skips || file?.size === 0);
  for (let start = 0; start < members.length; start += READS_AT_ONCE) {
    const some = members.slice(start, start + READS_AT_ONCE);
    const intact = await Promise.all(some.map((it) => isIntact(it, signal)));
    for (const [at, { path }] of some.entries()) if (!intact[at]) paths.add(path);
  }
  return [...paths];
}

export async function changeAmong(all: Picked[], search: Search): Promise<string | undefined> {
  const paths: string[][] = [];
  const names: string[] = [];
  for (const picked of all) {
    const changed = await changedPaths(picked, search);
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
