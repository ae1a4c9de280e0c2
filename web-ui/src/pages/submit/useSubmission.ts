import { useEffect, useRef, useState } from "preact/hooks";
import { api, asError, body, Refusal } from "../../api/client";
import { upload } from "../../api/upload";
import { type FieldErrors, specOf } from "../../logic/spec";
import { navigate } from "../../router";
import { type Draft, EMPTY_DRAFT, missing, oversized, partsOf, placeOf, shownOf } from "./draft";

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

function randomKey(): string {
  // randomUUID is missing where the server has no TLS.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function useSubmission(): Submission {
  const [whole, setDraft] = useState(EMPTY_DRAFT);
  const draft = shownOf(whole);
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
    const { spec, errors: mistyped } = specOf(draft);
    const found = { ...mistyped, ...missing(draft) };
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
      if (!signal.aborted) refuse({ [placeOf(draft, field)]: asError(thrown).message });
    } finally {
      setProgress(undefined);
    }
  }

  return { draft, errors, refusals, progress, edit, submit, stop };
}
