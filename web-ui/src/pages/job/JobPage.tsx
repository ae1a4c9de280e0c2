import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { api, body, ofJob, Refusal } from "../../api/client";
import { ONCE, useLive } from "../../api/live";
import { serverNow } from "../../api/session";
import type { Job, JobEvent, Me, Stream } from "../../api/types";
import { HostNames, JobProgress, Stat, StateBadge } from "../../components/Small";
import { Empty, Loaded, Loading, Notice } from "../../components/States";
import { useRoom } from "../../components/useRoom";
import { ago, bytes, capitalized, count, dayAndClock, duration } from "../../logic/format";
import { hasEnded, mayChange } from "../../logic/requests";
import { redirect, useTitle } from "../../router";
import { Performance } from "../performance/Performance";
import { Actions } from "./Actions";
import { useAsking } from "./Asking";
import { Checkpoints } from "./Checkpoints";
import { Details } from "./Details";
import { Events } from "./Events";
import { Files } from "./Files";
import { Logs } from "./Logs";
import { Timeline } from "./Timeline";

export interface Story {
  job: Job;
  events: JobEvent[];
}

export type TabProps = Story & { me: Me };

const TABS = {
  logs: Logs,
  performance: Performance,
  files: Files,
  checkpoints: Checkpoints,
  events: Events,
  details: Details,
} satisfies Record<string, (props: TabProps) => VNode>;

type TabName = keyof typeof TABS;

const TAB_NAMES = Object.keys(TABS) as TabName[];

/** A job that has failed without a word has its story in its events. */
async function firstTabOf(job: Job, signal: AbortSignal): Promise<TabName> {
  if (job.state !== "failed") return "logs";
  const isEmpty = async (stream: Stream): Promise<boolean> => {
    const params = { path: { id: job.id }, query: { stream, limit: 0 } };
    const answer = await api.GET("/api/v1/jobs/{id}/logs", { params, parseAs: "text", signal });
    return answer.response.headers.get("X-Log-Length") === "0";
  };
  // If the logs cannot be read, their tab says why.
  const empties = await Promise.all([isEmpty("stdout"), isEmpty("stderr")]).catch(() => [false]);
  return empties.every(Boolean) ? "events" : "logs";
}

export function JobPage({ me, id, tab }: { me: Me; id: string; tab?: string }): VNode {
  const known = useRef<JobEvent[]>([]);
  const firstTab = useRef<TabName>(null);
  const story = useLive(
    async (signal) => {
      const job = await body(api.GET("/api/v1/jobs/{id}", { ...ofJob(id), signal }));
      firstTab.current ??= await firstTabOf(job, signal);
      const events = known.current;
      if (job.events > events.length) {
        const params = { path: { id }, query: { offset: events.length } };
        const news = await body(api.GET("/api/v1/jobs/{id}/events", { params, signal }));
        known.current = events.concat(news);
      }
      return { job, events: known.current };
    },
    [id],
  );
  useTitle(story.data ? `${story.data.job.name} · ${story.data.job.state}` : `Job ${id}`);

  if (story.error instanceof Refusal && story.error.problem.status === 404)
    return <NoJob id={id} />;
  const current = TAB_NAMES.find((name) => name === tab) ?? firstTab.current ?? "logs";
  return <Loaded live={story}>{(data) => <Shown me={me} current={current} {...data} />}</Loaded>;
}

/** Arrays and jobs take their ids from one sequence, so this may be an array's. */
function NoJob({ id }: { id: string }): VNode {
  const params = { query: { array: id, limit: 1 } };
  const members = useLive((signal) => body(api.GET("/api/v1/jobs", { params, signal })), [], ONCE);
  const isArray = Boolean(members.data?.length);
  useEffect(() => {
    if (isArray) redirect(`/jobs?array=${id}&sort=id`);
  }, [isArray]);
  if (isArray || !members.isCurrent) return <Loading />;
  return (
    <Empty icon="search" title={`There is no job ${id}`}>
      <p>It may have been removed.</p>
      <a class="button" href="/jobs">
        See all jobs
      </a>
    </Empty>
  );
}

function Shown({ me, current, job, events }: TabProps & { current: TabName }): VNode {
  const asking = useAsking(events);
  const panel = useRoom();
  const Tab = TABS[current];
  return (
    <>
      <div class="page-head">
        <div class="job-title">
          <div>
            <h1>{job.name}</h1>
            <StateBadge state={job.state} />
          </div>
          <p class="muted">
            Job {job.id}
            {job.array && (
              <>
                , index {job.array.index} of{" "}
                <a href={`/jobs?array=${job.array.id}`}>array {job.array.id}</a>
              </>
            )}{" "}
            · submitted by {job.owner}{" "}
            <span title={dayAndClock(job.submitted)}>{ago(job.submitted, serverNow())}</span>
          </p>
        </div>
        {mayChange(me, job.owner) && <Actions job={job} asking={asking} />}
      </div>
      <Reason job={job} />
      {asking.notice}
      <div class="card">
        <Stats job={job} />
        <Timeline events={events} />
      </div>
      <nav class="tabs" aria-label="This job">
        {TAB_NAMES.map((name) => (
          <a
            key={name}
            href={`/jobs/${job.id}/${name}`}
            aria-current={name === current ? "page" : undefined}
            data-keep-scroll
          >
            {capitalized(name)}
          </a>
        ))}
      </nav>
      <div ref={panel} class="tab-panel">
        <Tab me={me} job={job} events={events} />
      </div>
    </>
  );
}

function Reason({ job }: { job: Job }): VNode | null {
  if (job.state === "failed") {
    return (
      <Notice tone="bad" title={`Failed with exit code ${job.exit_code}.`}>
        {job.reason}
      </Notice>
    );
  }
  if (!job.reason || job.state === "cancelled") return null;
  if (job.lease_end) return <Notice tone="warn">{job.reason}</Notice>;
  const waits = job.state === "pending" || job.state === "suspended";
  return (
    <Notice tone={waits ? "warn" : "busy"} title={waits ? "Why it waits:" : undefined}>
      {job.reason}
    </Notice>
  );
}

function Stats({ job }: { job: Job }): VNode {
  const threads = job.threads == null ? "" : ` × ${count(job.threads, "thread")}`;
  const isOver = hasEnded(job.state);
  return (
    <dl class="stats">
      <Stat label={isOver ? "Ended on" : "Hosts"}>
        {job.hosts.length > 0 ? <HostNames names={job.hosts} /> : "–"}
      </Stat>
      <Stat label="Cores" note={count(job.ranks, "rank") + threads}>
        {job.placement.reduce((sum, share) => sum + share.cores, 0) || "–"}
      </Stat>
      <Stat label="Running time">{duration(job.running_seconds)}</Stat>
      {job.memory_bytes > 0 && <Stat label="Memory">{bytes(job.memory_bytes)}</Stat>}
      <Stat label="Stored">{bytes(job.stored_bytes)}</Stat>
      {job.resumable && (
        <Stat label="Resumes from">
          {job.last_checkpoint == null ? "Its start" : `Checkpoint ${job.last_checkpoint}`}
        </Stat>
      )}
      {isOver && <Stat label="Exit code">{job.exit_code}</Stat>}
      {!isOver && job.progress && job.progress.total > 0 && (
        <Stat label="Progress">
          <JobProgress job={job} />
        </Stat>
      )}
    </dl>
  );
}
