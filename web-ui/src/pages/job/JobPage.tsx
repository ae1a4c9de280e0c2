import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, body, ofJob, Refusal } from "../../api/client";
import { useLive } from "../../api/live";
import { serverNow } from "../../api/session";
import type { Job, JobEvent, Me } from "../../api/types";
import { HostNames, JobProgress, Stat, StateBadge } from "../../components/Small";
import { Empty, Loaded, Notice } from "../../components/States";
import { ago, bytes, capitalized, count, dayAndClock, duration } from "../../logic/format";
import { hasEnded, mayChange } from "../../logic/requests";
import { useTitle } from "../../router";
import { Performance } from "../performance/Performance";
import { Actions, type Asked, RequestNotice } from "./Actions";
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

const TAB_NAMES = Object.keys(TABS) as (keyof typeof TABS)[];

export function JobPage({ me, id, tab }: { me: Me; id: string; tab?: string }): VNode {
  const known = useRef<JobEvent[]>([]);
  const story = useLive(
    async (signal) => {
      const job = await body(api.GET("/api/v1/jobs/{id}", { ...ofJob(id), signal }));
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

  if (story.error instanceof Refusal && story.error.problem.status === 404) {
    return (
      <Empty icon="search" title={`There is no job ${id}`}>
        <p>It may have been removed.</p>
        <a class="button" href="/jobs">
          See all jobs
        </a>
      </Empty>
    );
  }
  return <Loaded live={story}>{(data) => <Shown me={me} tab={tab} {...data} />}</Loaded>;
}

function Shown({ me, tab, job, events }: TabProps & { tab?: string }): VNode {
  const [asked, setAsked] = useState<Asked>();
  const current = TAB_NAMES.find((name) => name === tab) ?? "logs";
  const hasStoppedAgain = asked?.kind === "resume" && job.resumable;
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
        {mayChange(me, job.owner) && <Actions job={job} onAsked={setAsked} />}
      </div>
      <Reason job={job} />
      {asked && !hasStoppedAgain && <RequestNotice asked={asked} events={events} />}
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
      <div class="tab-panel">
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
