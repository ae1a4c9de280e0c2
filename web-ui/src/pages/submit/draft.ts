/** What the submit form holds, and the upload that it makes. */

import type { JobSpec, Limits } from "../../api/types";
import { bytes } from "../../logic/format";
import { EMPTY_FORM, type FieldErrors, type SpecForm } from "../../logic/spec";
import { changeAmong, type Search } from "./changes";
import { type Picked, quoted } from "./picked";
import { tar } from "./tar";

/**
 * The upload's parts, in the order in which they are sent, and the limit on each. The server judges
 * a part when it ends, and a browser hears a refusal only once it has sent all. So the module is last.
 */
const LIMITS = {
  stdin: "stdin_bytes",
  inputs: "inputs_bytes",
  checkpoint: "inputs_bytes",
  module: "module_bytes",
} satisfies Record<string, keyof Limits>;

export type Part = keyof typeof LIMITS;
const PARTS = Object.keys(LIMITS) as Part[];

export const SOURCES = ["Module", "Checkpoint"] as const;

/** Its fields have the names of the upload's parts and of the spec's fields. */
export interface Draft extends SpecForm, Record<Part, Picked[]> {
  source: (typeof SOURCES)[number];
}

export const EMPTY_DRAFT: Draft = {
  ...EMPTY_FORM,
  source: "Module",
  module: [],
  stdin: [],
  inputs: [],
  checkpoint: [],
};

/** The form keeps what belongs to the other source, but neither shows nor sends it. */
export function shownOf(draft: Draft): Draft {
  if (draft.source === "Module") return { ...draft, checkpoint: [] };
  const fixed = { args: "", env: "", threads: "", elastic: false, array: "" };
  return { ...draft, ...fixed, module: [], inputs: [] };
}

/** Whether the form has a place for a refusal of that field. */
export function isShown({ source }: Draft, field: string): boolean {
  const ofModule = ["module", "inputs", "args", "env", "threads", "array"];
  const hidden = ["host", "elastic", ...(source === "Module" ? ["checkpoint"] : ofModule)];
  return field in EMPTY_DRAFT && !hidden.includes(field);
}

function missing(draft: Draft): FieldErrors {
  if (draft.module.length + draft.checkpoint.length > 0) return {};
  return draft.source === "Module"
    ? { module: "choose a module: `rove cc` builds one" }
    : { checkpoint: "choose a checkpoint's folder, or its archive" };
}

export function clashes({ inputs }: Draft): FieldErrors {
  const seen = new Set<string>();
  const twice = inputs.map((it) => it.name).filter((name) => seen.has(name) || !seen.add(name));
  if (twice.length === 0) return {};
  const names = quoted([...new Set(twice)]);
  return { inputs: `more than one input is named ${names}: remove those that you do not want` };
}

export async function changed(draft: Draft, search: Search): Promise<FieldErrors> {
  const errors: FieldErrors = {};
  for (const part of PARTS) {
    const change = await changeAmong(draft[part], search);
    if (change) errors[part] = change;
  }
  return errors;
}

export type Contents = [Part, Blob][];

export function contentsOf(draft: Draft): Contents {
  return PARTS.filter((part) => draft[part].length > 0).map((part) => {
    const single = part === "inputs" ? undefined : draft[part][0]?.file;
    return [part, single ?? tar(draft[part].flatMap((it) => it.members))];
  });
}

function oversized(contents: Contents, limits: Limits): FieldErrors {
  const errors: FieldErrors = {};
  for (const [part, { size }] of contents) {
    const most = limits[LIMITS[part]];
    if (size > most) {
      errors[part] = `this is ${bytes(size)}, and the server takes at most ${bytes(most)}`;
    }
  }
  return errors;
}

/** What is wrong with the files, as far as the page can tell without reading them. */
export function faults(draft: Draft, contents: Contents, limits: Limits): FieldErrors {
  return { ...oversized(contents, limits), ...missing(draft), ...clashes(draft) };
}

export function defaultName({ module }: Draft): string | undefined {
  return module[0]?.name.replace(/(?<=.)\.[^.]*$/s, "");
}

export function partsOf(draft: Draft, spec: Partial<JobSpec>, contents: Contents): FormData {
  // The server names a job after its module's file, but a browser garbles these in that name.
  const isGarbled = /["\\\r\n]/.test(draft.module[0]?.name ?? "");
  const name = spec.name ?? (isGarbled ? defaultName(draft) : undefined);
  const parts = new FormData();
  parts.append("spec", JSON.stringify({ ...spec, name }));
  for (const [part, content] of contents) {
    if (part === "module" && !isGarbled) parts.append(part, content);
    else parts.append(part, content, part);
  }
  return parts;
}
