/** What may be asked of a job, and how it turned out. See "Requests" in docs/api.md. */

import type { Job, JobEvent, JobState, Me } from "../api/types";

export type RequestKind = Exclude<Job["requests"][number], "remove">;

export function hasEnded(state: JobState): boolean {
  return state === "succeeded" || state === "failed" || state === "cancelled";
}

const TIME_LIMIT_EXIT_CODE = 124;

export function hasReachedTimeLimit(job: Job): boolean {
  return job.exit_code === TIME_LIMIT_EXIT_CODE && job.spec.time != null;
}

export function mayChange(me: Me, owner: string | null | undefined): boolean {
  return me.role === "admin" || (me.role === "user" && me.name === owner);
}

/** A job's variables may be secrets, and its checkpoints hold them too. */
export function maySeeVariables(me: Me): boolean {
  return me.role !== "viewer";
}

const DONE_AT: Record<RequestKind, JobEvent["kind"][]> = {
  migrate: ["migrated", "pinned"],
  resize: ["resized"],
  checkpoint: ["checkpointed"],
  suspend: ["suspended"],
  resume: ["resumed"],
  cancel: ["ended"],
};

const FAILED_AT: Record<RequestKind, JobEvent["kind"][]> = {
  migrate: ["migration_failed"],
  resize: ["migration_failed", "interrupted"],
  checkpoint: ["checkpoint_failed", "interrupted"],
  suspend: ["checkpoint_failed", "interrupted"],
  resume: [],
  cancel: [],
};

export interface Outcome {
  succeeded: boolean;
  event: JobEvent;
}

/** `request` is the offset that the server gave when it accepted. */
export function outcomeOf(
  kind: RequestKind,
  request: number,
  events: JobEvent[],
): Outcome | undefined {
  const settling = [...DONE_AT[kind], ...FAILED_AT[kind], "ended"];
  const isEarlier = (event: JobEvent): boolean =>
    event.offset < request || ("request" in event && event.request < request);
  const event = events.find((it) => !isEarlier(it) && settling.includes(it.kind));
  return event && { succeeded: DONE_AT[kind].includes(event.kind), event };
}

/** After any of these, what was said of an earlier request no longer describes the job. */
const TURNS: JobEvent["kind"][] = ["requested", "planned", "interrupted", "suspended", "ended"];

export function isTurn(event: JobEvent): boolean {
  return TURNS.includes(event.kind);
}
