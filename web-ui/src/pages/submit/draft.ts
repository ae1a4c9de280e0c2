/** What the submit form holds, and the upload that it makes. */

import type { Limits } from "../../api/types";
import { bytes } from "../../logic/format";
import { EMPTY_FORM, type FieldErrors, type SpecForm } from "../../logic/spec";
import { type Picked, sizeOf } from "./picked";

/** The upload's parts, in the order in which they are sent, and the limit on each. */
const LIMITS = {
  module: "module_bytes",
  stdin: "stdin_bytes",
  input: "inputs_bytes",
  checkpoint: "inputs_bytes",
  checkpoint_file: "inputs_bytes",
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
  input: [],
  checkpoint: [],
  checkpoint_file: [],
};

/** So many of the longest paths stay below the server's limit on a part of JSON. */
const TIMES_A_PART = 200;

/** The form keeps what belongs to the other source, but neither shows nor sends it. */
export function shownOf(draft: Draft): Draft {
  if (draft.source === "Module") return { ...draft, checkpoint: [], checkpoint_file: [] };
  const fixed = { args: "", env: "", threads: "", elastic: false, array: "" };
  return { ...draft, ...fixed, module: [], input: [] };
}

export function missing(draft: Draft): FieldErrors {
  if (draft.module.length + draft.checkpoint.length + draft.checkpoint_file.length > 0) return {};
  return draft.source === "Module"
    ? { module: "choose a module: `rove cc` builds one" }
    : { checkpoint_file: "choose a checkpoint's folder, or its archive" };
}

/** A browser shows no answer until it has sent everything, so sizes are checked before. */
export function oversized(draft: Draft, limits: Limits): FieldErrors {
  const errors: FieldErrors = {};
  for (const part of PARTS) {
    const [size, most] = [sizeOf(draft[part]), limits[LIMITS[part]]];
    if (size > most) {
      errors[part] = `this is ${bytes(size)}, and the server takes at most ${bytes(most)}`;
    }
  }
  return errors;
}

/** A browser escapes these in a part's file name, and the server knows the file by that name. */
function asSent(path: string): string {
  return path.replace(/["\r\n]/g, encodeURIComponent);
}

export function partsOf(draft: Draft, spec: object): FormData {
  const parts = new FormData();
  // First, so that a bad spec is refused before the files are sent.
  parts.append("spec", JSON.stringify(spec));
  for (const name of PARTS) {
    for (const { path, file } of draft[name]) parts.append(name, file, path);
  }
  const times = draft.input.map(({ path, file }) => [asSent(path), new Date(file.lastModified)]);
  for (let start = 0; start < times.length; start += TIMES_A_PART) {
    const some = times.slice(start, start + TIMES_A_PART);
    parts.append("input_times", JSON.stringify(Object.fromEntries(some)));
  }
  return parts;
}

/** Where the form shows a refusal of that field. The server has one name for a checkpoint. */
export function placeOf(draft: Draft, field?: string | null): string {
  if (field === "checkpoint" && draft.checkpoint.length === 0) return "checkpoint_file";
  return field && field in draft ? field : "form";
}
