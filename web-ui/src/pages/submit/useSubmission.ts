/** Sends the form. Whatever becomes of an upload, the page finds out whether it made a job. */

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, body, inTime, Refusal } from "../../api/client";
import { useLive } from "../../api/live";
import { type TrackedRequest, useRequest } from "../../api/request";
import type { Job, JobSpec, Problem } from "../../api/types";
import { BrokenUpload, checkUpload, upload } from "../../api/upload";
import { type FieldErrors, specOf } from "../../logic/spec";
import { leaveWarning, navigate } from "../../router";
import * as drafts from "./draft";
import type { Editor } from "./useDraft";

export type Progress =
  { step: "reading" | "asking" | "sent" } | { step: "sending"; sent: number; total: number };

export interface Submission {
  request: TrackedRequest;
  /** While the request is pending. */
  progress?: Progress;
  /** After an upload that was stopped or got no answer, what the server says of its job. */
  fate?: "unknown" | "no job";
  /** The job of such an upload, if the form has changed since. */
  earlierJob?: Job;
  submit: () => void;
  stop: () => void;
}

const ASK_EVERY = 2000;

export function addressOf(job: Job): string {
  return job.array ? `/jobs?array=${job.array.id}&sort=id` : `/jobs/${job.id}`;
}

function open(job: Job): void {
  leaveWarning.set(undefined);
  navigate(addressOf(job));
}

function randomKey(): string {
  // randomUUID is missing where the server has no TLS.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function useSubmission(editor: Editor): Submission {
  const request = useRequest();
  const [progress, setProgress] = useState<Progress>();
  /** It outlasts edits, so that no upload makes a job while an earlier one may have. */
  const [key, setKey] = useState(randomKey);
  /** The drafts that went under this key, and were stopped or got no clear answer. */
  const [unanswered, setUnanswered] = useState<drafts.Draft[]>([]);
  const [earlierJob, setEarlierJob] = useState<Job>();
  const running = useRef<AbortController>(null);
  const stop = (): void => running.current?.abort();
  useEffect(() => stop, []);
  useLeaveWarning(progress);

  const doubt = (draft: drafts.Draft): void => setUnanswered((last) => [...last, draft]);
  const isUnchanged = (draft: drafts.Draft): boolean => unanswered.every((it) => it === draft);

  function onKeyUsed(job: Job, draft: drafts.Draft): void {
    if (isUnchanged(draft)) {
      open(job);
      return;
    }
    request.clear();
    setEarlierJob(job);
    setUnanswered([]);
    setKey(randomKey());
  }

  // While a changed draft is sent, a job under the key could be that of either upload.
  const isWatching = progress
    ? progress.step === "sent" && isUnchanged(editor.draft)
    : unanswered.length > 0;
  const watch = useLive(
    async (signal) => (isWatching ? checkUpload({}, key, signal) : undefined),
    [isWatching, key, unanswered.length],
    ASK_EVERY,
  );
  const answer = watch.isCurrent && !watch.error ? watch.data : undefined;
  useEffect(() => {
    if (answer?.job) onKeyUsed(answer.job, editor.draft);
  }, [answer?.job?.id]);

  /** Shows each problem under its field. It throws one that has no place in the form. */
  function refuse(
    draft: drafts.Draft,
    problems: Partial<Problem>[],
    found: FieldErrors = {},
  ): void {
    const placed = problems.filter(({ field }) => field && drafts.isShown(draft, field));
    editor.refuse({ ...Object.fromEntries(placed.map((it) => [it.field, it.detail])), ...found });
    const other = problems.find((it) => !placed.includes(it));
    if (other) throw new Error(other.detail);
  }

  async function send(whole: drafts.Draft, signal: AbortSignal): Promise<void> {
    const draft = drafts.shownOf(whole);
    const { spec, errors: mistyped } = specOf(draft);
    const contents = drafts.contentsOf(draft);
    const planned = { spec, bytes: contents.reduce((sum, [, { size }]) => sum + size, 0) };
    const changed = await drafts.changed(draft, { signal, isQuick: true });

    setProgress({ step: "asking" });
    const [limits, check] = await Promise.all([
      body(api.GET("/api/v1/limits", { signal })),
      checkUpload(planned, key, signal),
    ]);
    if (check.job) return onKeyUsed(check.job, whole);
    const found = { ...drafts.faults(draft, contents, limits), ...changed, ...mistyped };
    if (check.problems.length + Object.keys(found).length > 0) {
      return refuse(draft, check.problems, found);
    }

    const onProgress = (sent: number, total: number): void =>
      setProgress(sent < total ? { step: "sending", sent, total } : { step: "sent" });
    onProgress(0, planned.bytes);
    try {
      open(await upload(drafts.partsOf(draft, spec, contents), key, { signal, onProgress }));
    } catch (thrown) {
      const problem = thrown instanceof Refusal ? thrown.problem : undefined;
      if (problem?.field) return refuse(draft, [problem]);
      doubt(whole);
      if (!(thrown instanceof BrokenUpload)) throw thrown;
      await explain(thrown, draft, planned, signal);
    }
  }

  /** A browser reports a changed file, and a refusal that comes early, as a broken connection. */
  async function explain(
    broken: BrokenUpload,
    draft: drafts.Draft,
    planned: { spec: Partial<JobSpec>; bytes: number },
    signal: AbortSignal,
  ): Promise<void> {
    setProgress({ step: "asking" });
    const soon = AbortSignal.any([signal, inTime()]);
    const [changed, check] = await Promise.all([
      drafts.changed(draft, { signal }),
      checkUpload(planned, key, soon).catch(() => undefined),
    ]);
    const problems = check?.problems ?? [];
    if (check?.job || problems.length + Object.keys(changed).length === 0) throw broken;
    refuse(draft, problems, changed);
  }

  function submit(): void {
    void request.run(async () => {
      running.current = new AbortController();
      const { signal } = running.current;
      signal.addEventListener("abort", () => doubt(editor.draft));
      setProgress({ step: "reading" });
      setEarlierJob(undefined);
      try {
        const draft = await editor.settled();
        if (!draft) return;
        editor.refuse({});
        await send(draft, signal);
      } finally {
        setProgress(undefined);
      }
    });
  }

  const fate = isWatching && !progress ? (answer && !answer.job ? "no job" : "unknown") : undefined;
  return { request, progress, fate, earlierJob, submit, stop };
}

function useLeaveWarning(progress?: Progress): void {
  const warning =
    progress?.step === "sent"
      ? "All is sent, and the server may make the job even if you leave. Leave this page?"
      : progress && "The upload is not finished, and leaving stops it. Leave this page?";
  useLayoutEffect(() => {
    leaveWarning.set(warning);
    return () => leaveWarning.set(undefined);
  }, [warning]);
}
