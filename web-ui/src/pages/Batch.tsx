/** Cancelling, resuming and removing many jobs: those that are selected, or all that a list shows. */

import type { VNode } from "preact";
import { api, body } from "../api/client";
import { ONCE, useLive } from "../api/live";
import { announce, complain } from "../api/outcomes";
import type { BatchRequest, Job, JobState, Resume } from "../api/types";
import { Dialog } from "../components/Dialog";
import { Icon } from "../components/Icon";
import { Loaded } from "../components/States";
import { capitalized, count, number } from "../logic/format";
import { conditionsOf, type ListQuery, STATES } from "../logic/listQuery";
import { ResumeDialog } from "./job/ResumeDialogs";

export interface Batch {
  request: BatchRequest;
  /** The selected jobs, or the list whose pages are all meant. */
  among: Job[] | ListQuery;
}

interface Kind {
  states: JobState[];
  done: string;
  effect: string;
}

const KINDS: Record<BatchRequest, Kind> = {
  resume: {
    states: ["suspended", "failed", "cancelled"],
    done: "Resumed",
    effect: "Each goes on from its last checkpoint, or else from its beginning.",
  },
  cancel: {
    states: ["running", "migrating", "pending", "suspended"],
    done: "Cancelled",
    effect: "Each ends now. It keeps its logs, files and last checkpoint, and can be resumed.",
  },
  remove: {
    states: ["succeeded", "failed", "cancelled"],
    done: "Removed",
    effect: "Their logs, files and checkpoints are deleted from the server for good.",
  },
};

const REQUESTS = Object.keys(KINDS) as BatchRequest[];
const MOST_NAMES = 5;

const accepting = (request: BatchRequest, jobs: Job[]): Job[] =>
  jobs.filter((job) => job.requests.includes(request));

function Buttons(props: {
  among: Batch["among"];
  /** The end of a button's label, and whether the request would touch any job. */
  describe: (request: BatchRequest) => [string, boolean];
  onOpen: (batch: Batch) => void;
}): VNode {
  return (
    <div class="actions">
      {REQUESTS.map((request) => {
        const [amount, touchesAny] = props.describe(request);
        return (
          <button
            key={request}
            type="button"
            class="button"
            disabled={!touchesAny}
            onClick={() => props.onOpen({ request, among: props.among })}
          >
            <Icon name={request} /> {capitalized(request)} {amount}
          </button>
        );
      })}
    </div>
  );
}

export function AllButtons(props: {
  query: ListQuery;
  counts?: Partial<Record<JobState, number>>;
  onOpen: (batch: Batch) => void;
}): VNode {
  const { query, counts, onOpen } = props;
  const isShown = (state: JobState): boolean =>
    Boolean(counts?.[state]) && (query.state.length === 0 || query.state.includes(state));
  return (
    <Buttons
      among={query}
      describe={(it) => ["all", KINDS[it].states.some(isShown)]}
      onOpen={onOpen}
    />
  );
}

export function SelectionBar(props: { jobs: Job[]; onOpen: (batch: Batch) => void }): VNode {
  const describe = (request: BatchRequest): [string, boolean] => {
    const { length } = accepting(request, props.jobs);
    return [length > 0 ? String(length) : "", length > 0];
  };
  return (
    <section class="selection" aria-label="Selected jobs">
      <strong role="status">{props.jobs.length} selected</strong>
      <Buttons among={props.jobs} describe={describe} onOpen={props.onOpen} />
    </section>
  );
}

async function jobsOf({ among }: Batch, signal: AbortSignal): Promise<Job[]> {
  if (Array.isArray(among)) return among;
  const query = { ...conditionsOf(among), state: among.state.join(",") || undefined };
  return body(api.GET("/api/v1/jobs", { params: { query }, signal }));
}

/** It counts the jobs once, and names just those to the server. */
export function BatchDialog(props: {
  batch: Batch;
  onDone: (refused: string[]) => void;
  onClose: () => void;
}): VNode {
  const { batch, onDone, onClose } = props;
  const { request } = batch;
  const among = useLive((signal) => jobsOf(batch, signal), [], ONCE);
  const jobs = accepting(request, among.data ?? []);
  const title = `${capitalized(request)} ${jobs.length > 0 ? count(jobs.length, "job") : "jobs"}`;

  async function confirm(resume?: Resume): Promise<void> {
    // A job that was counted as cancelled may have results by now.
    // But one that is to be cancelled is still meant if it has started meanwhile.
    const seen = Object.fromEntries(jobs.map((job) => [job.id, job.state]));
    const states = request === "cancel" ? undefined : seen;
    const wish = { request, jobs: jobs.map((job) => job.id), states, resume };
    const { refused } = await body(api.POST("/api/v1/jobs/batch", { body: wish }));
    const done = jobs.length - refused.length;
    const others = refused.length > 1 ? ` (and ${number(refused.length - 1)} more refused)` : "";
    const cause = refused[0] && new Error(refused[0].detail + others);
    if (done === 0) throw cause;
    if (cause)
      complain(cause, `${KINDS[request].done} ${number(done)} of ${count(jobs.length, "job")}.`);
    else announce(`${KINDS[request].done} ${count(done, "job")}.`);
    onDone(refused.map((it) => it.job));
  }

  const shared = { title, isIncomplete: jobs.length === 0, onClose };
  const content = (
    <Loaded live={among}>
      {(all) => <Touched request={request} jobs={jobs} total={all.length} />}
    </Loaded>
  );
  return request === "resume" ? (
    <ResumeDialog {...shared} onResume={confirm}>
      {content}
    </ResumeDialog>
  ) : (
    <Dialog {...shared} action={title} isDangerous onConfirm={confirm}>
      {content}
    </Dialog>
  );
}

function Touched(props: { request: BatchRequest; jobs: Job[]; total: number }): VNode {
  const { request, jobs, total } = props;
  const { done, effect } = KINDS[request];
  if (jobs.length === 0) return <p>None of these jobs can be {done.toLowerCase()} now.</p>;
  const stranded = jobs.filter((job) => job.lease_end).length;
  const amounts = STATES.flatMap((state) => {
    const { length } = jobs.filter((job) => job.state === state);
    return length > 0 ? [`${number(length)} ${state}`] : [];
  });
  return (
    <>
      <div class="touched">
        <strong>{amounts.join(", ")}</strong>
        <span class="tags">
          {jobs.slice(0, MOST_NAMES).map((job) => (
            <span key={job.id} class="tag">
              <span class="muted">{job.id}</span> {job.name}
            </span>
          ))}
          {jobs.length > MOST_NAMES && (
            <span class="muted">+{count(jobs.length - MOST_NAMES, "job")}</span>
          )}
        </span>
      </div>
      <p>
        {effect}
        {request === "cancel" &&
          stranded > 0 &&
          ` But ${count(stranded, "job")} on an unreachable host will keep only the files of the last checkpoint.`}
        {total > jobs.length &&
          ` ${count(total - jobs.length, "other job")} cannot be ${done.toLowerCase()} now, and will be left alone.`}
      </p>
    </>
  );
}
