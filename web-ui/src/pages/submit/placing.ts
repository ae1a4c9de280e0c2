/** Where picked files go in the form. Each one is either listed there, or named as not taken. */

import { changedPaths } from "./changes";
import type { Draft, Part } from "./draft";
import { type Picked, quoted } from "./picked";
import { isTar } from "./tar";

export interface Placement {
  change: Partial<Pick<Draft, Part>>;
  /** What has replaced what, by the part that it is in. */
  remarks: Partial<Record<Part, string>>;
}

/** Nothing was taken. */
export class Misplaced extends Error {
  readonly part: Part;

  constructor(part: Part, picked: Picked[], cause: string) {
    const was = picked.length === 1 ? "was" : "were";
    super(`${quoted(picked.map((it) => it.name))} ${was} not taken: ${cause}`);
    this.part = part;
  }
}

/** As far as the server looks for the end of a launcher: the `#!` line with which a program runs directly. */
const LAUNCHER_BYTES = 20 << 10;

async function isModule({ file }: Picked): Promise<boolean> {
  const start = await file
    ?.slice(0, LAUNCHER_BYTES)
    .text()
    .catch(() => "");
  const launcher = start?.startsWith("#!") ? start.indexOf("\0") : 0;
  return start?.startsWith("\0asm", launcher) ?? false;
}

/** `aim` is the zone that was hit, if one was. */
export async function place(draft: Draft, picked: Picked[], aim?: Part): Promise<Placement> {
  const only = picked.length === 1 ? picked[0] : undefined;
  if (aim === "stdin") {
    if (!only?.file) throw new Misplaced(aim, picked, "standard input is one file");
    return replace(draft, aim, only);
  }
  if (draft.source === "Checkpoint") {
    if (only && (!only.file || (await isTar(only.file)))) return replace(draft, "checkpoint", only);
    const cause =
      only && (await isModule(only))
        ? "it is a module, so choose Module above"
        : "a checkpoint is one folder, or one uncompressed tar archive of it";
    throw new Misplaced("checkpoint", picked, cause);
  }
  return aim === "inputs" ? addInputs(draft, picked) : placeWithModule(draft, picked, aim);
}

/** A module may come together with its inputs. What lies inside a folder is never the module. */
async function placeWithModule(draft: Draft, picked: Picked[], aim?: Part): Promise<Placement> {
  const areModules = await Promise.all(picked.map(isModule));
  const [module, another] = picked.filter((_, at) => areModules[at]);
  if (another) {
    const cause = "a job has one module. Drop that alone, and any other on Inputs";
    throw new Misplaced("module", picked, cause);
  }
  if (!module && aim === "module") {
    const cause = "only a WebAssembly module goes here, as `rove cc` builds it";
    throw new Misplaced("module", picked, cause);
  }
  const rest = picked.filter((it) => it !== module);
  const inputs = rest.length > 0 ? await addInputs(draft, rest) : undefined;
  const program = module && replace(draft, "module", module);
  return {
    change: { ...inputs?.change, ...program?.change },
    remarks: { ...inputs?.remarks, ...program?.remarks },
  };
}

function replace(draft: Draft, part: Part, picked: Picked): Placement {
  const [earlier] = draft[part];
  const what = earlier?.name === picked.name ? "its earlier version" : `"${earlier?.name}"`;
  const remarks = earlier ? { [part]: `"${picked.name}" has replaced ${what}` } : {};
  return { change: { [part]: [picked] }, remarks };
}

/** An input replaces one of its name only if that can no longer be sent. Otherwise both are listed. */
async function addInputs(draft: Draft, picked: Picked[]): Promise<Placement> {
  const names = new Set(picked.map((it) => it.name));
  const stale = new Set<Picked>();
  for (const earlier of draft.inputs.filter((it) => names.has(it.name))) {
    if ((await changedPaths(earlier)).length > 0) stale.add(earlier);
  }
  const inputs = [...draft.inputs.filter((it) => !stale.has(it)), ...picked];
  const renewed = quoted([...stale].map((it) => it.name));
  const remarks = renewed ? { inputs: `the earlier ${renewed} had changed, and is replaced` } : {};
  return { change: { inputs }, remarks };
}
