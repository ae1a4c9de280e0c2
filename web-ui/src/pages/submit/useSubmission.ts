import { useEffect, useRef, useState } from "preact/hooks";
import { api, asError, body, Refusal } from "../../api/client";
import type { Limits } from "../../api/types";
import { upload } from "../../api/upload";
import { bytes } from "../../logic/format";
import { EMPTY_FORM, type FieldErrors, type SpecForm, specOf } from "../../logic/spec";
import { navigate } from "../../router";
import type { Picked } from "./picked";

/** Its fields have the names of the upload's parts and of the spec's fields. */
export interface Draft extends SpecForm {
  module: Picked[];
  input: Picked[];
  stdin: Picked[];
}

export interface Submission {
  draft: Draft;
  /** `form` holds an error that belongs to no field. */
  errors: FieldErrors;
  /** Counts refusals, so that the page can go to each. */
  refusals: number;
  progress?: { sent: number; total: number };
  edit: (change: Partial<Draft>) => void;
  submit: () => Promise<void>;
  stop: () => void;
}

const PARTS = ["module", "stdin", "input"] as const;

function randomKey(): string {
  // randomUUID is missing where the server has no TLS.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function partsOf(draft: Draft, spec: object): FormData {
  const parts = new FormData();
  // First, so that a bad spec is refused before the files are sent.
  parts.append("spec", JSON.stringify(spec));
  for (const name of PARTS) {
    for (const { path, file } of draft[name]) parts.append(name, file, path);
  }
  return parts;
}

/** A browser shows no answer until it has sent everything, so sizes are checked before. */
function oversized(draft: Draft, limits: Limits): FieldErrors {
  const most = {
    module: limits.module_bytes,
    input: limits.inputs_bytes,
    stdin: limits.stdin_bytes,
  };
  const errors: FieldErrors = {};
  for (const part of PARTS) {
    const size = draft[part].reduce((sum, { file }) => sum + file.size, 0);
    if (size > most[part]) {
      errors[part] = `this is ${bytes(size)}, and the server takes at most ${bytes(most[part])}`;
    }
  }
  return errors;
}

export function useSubmission(): Submission {
  const [draft, setDraft] = useState<Draft>({ ...EMPTY_FORM, module: [], input: [], stdin: [] });
  const [errors, setErrors] = useState<FieldErrors>({});
  const [refusals, setRefusals] = useState(0);
  const [progress, setProgress] = useState<Submission["progress"]>();
  /** The same until the draft changes: trying again after a lost answer makes no second job. */
  const key = useRef(randomKey());
  const uploading = useRef<AbortController>(null);
  const stop = (): void => uploading.current?.abort();
  useEffect(() => stop, []);

  function edit(change: Partial<Draft>): void {
    key.current = randomKey();
    setDraft((last) => ({ ...last, ...change }));
    setErrors((last) => Object.fromEntries(Object.entries(last).filter(([it]) => !(it in change))));
  }

  function refuse(found: FieldErrors): void {
    setErrors(found);
    setRefusals((last) => last + 1);
  }

  async function submit(): Promise<void> {
    const { spec, errors: found } = specOf(draft);
    if (draft.module.length === 0) found.module = "choose a module: `rove cc` builds one";
    if (Object.keys(found).length > 0) return refuse(found);

    uploading.current = new AbortController();
    const { signal } = uploading.current;
    const onProgress = (sent: number, total: number): void => setProgress({ sent, total });
    setErrors({});
    onProgress(0, 0);
    try {
      const tooLarge = oversized(draft, await body(api.GET("/api/v1/limits", { signal })));
      if (Object.keys(tooLarge).length > 0) return refuse(tooLarge);
      const job = await upload(partsOf(draft, spec), key.current, { signal, onProgress });
      navigate(job.array ? `/jobs?array=${job.array.id}&sort=id` : `/jobs/${job.id}`);
    } catch (thrown) {
      const field = thrown instanceof Refusal ? thrown.problem.field : undefined;
      const place = field && field in draft ? field : "form";
      if (!signal.aborted) refuse({ [place]: asError(thrown).message });
    } finally {
      setProgress(undefined);
    }
  }

  return { draft, errors, refusals, progress, edit, submit, stop };
}
