import type { VNode } from "preact";
import { serverNow } from "../api/session";
import type { Job } from "../api/types";
import { Icon } from "../components/Icon";
import { HostNames, JobProgress, StateBadge } from "../components/Small";
import { ago, bytes, capitalized, count, dayAndClock, duration } from "../logic/format";
import { addressOf, type ListQuery, type SortKey } from "../logic/listQuery";
import { inPageWords } from "../logic/wording";
import type { Selection } from "./selection";

/** The newest and the largest are what people look for first. */
const FALLING_FIRST: SortKey[] = ["id", "cores", "running_seconds"];

interface Props {
  query: ListQuery;
  /** Absent for those who may change nothing. */
  selection?: Selection;
}

export function JobTable({ jobs, ...props }: Props & { jobs: Job[] }): VNode {
  const { query, selection } = props;
  const heading = (label: string, sort: SortKey, kind?: string): VNode => {
    const isOn = query.sort === sort;
    const descending = isOn ? !query.descending : FALLING_FIRST.includes(sort);
    const order = query.descending ? "descending" : "ascending";
    return (
      <th class={kind} aria-sort={isOn ? order : undefined}>
        <a href={addressOf({ ...query, sort, descending, page: 1 })} data-keep-scroll>
          {label}
          {isOn && <Icon name={query.descending ? "down" : "up"} />}
        </a>
      </th>
    );
  };
  return (
    <table class="jobs" aria-label="Jobs">
      <thead>
        <tr>
          {selection && (
            <th class="select">
              <Checkbox label="Select all on this page" jobs={jobs} selection={selection} />
            </th>
          )}
          {heading("Id", "id", "id")}
          {heading("Name", "name", "name")}
          {heading("State", "state", "state")}
          <th class="status">Progress</th>
          <th class="hosts">Hosts</th>
          {heading("Cores", "cores", "cores numeric")}
          {heading("Running time", "running_seconds", "time numeric")}
          <th class="stored numeric">Stored</th>
          {heading("Owner", "owner", "owner")}
          <th class="submitted numeric">Submitted</th>
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <Row key={job.id} job={job} {...props} />
        ))}
      </tbody>
    </table>
  );
}

/** The arrow keys go from row to row, and Enter to what can be done with the selection. */
function onSelectionKey(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const boxes = [...document.querySelectorAll<HTMLElement>(".jobs .select input")];
  const at = boxes.indexOf(event.currentTarget);
  const targets: Record<string, HTMLElement | null | undefined> = {
    ArrowUp: boxes[at - 1],
    ArrowDown: boxes[at + 1],
    Enter: document.querySelector<HTMLElement>(".selection button:enabled"),
  };
  const target = targets[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
}

function Checkbox(props: { label: string; jobs: Job[]; selection: Selection }): VNode {
  const { label, jobs, selection } = props;
  const others = selection.jobs.filter((job) => !jobs.includes(job));
  const chosen = selection.jobs.length - others.length;
  const isChecked = chosen > 0 && chosen === jobs.length;
  return (
    <label>
      <input
        type="checkbox"
        aria-label={label}
        checked={isChecked}
        indeterminate={chosen > 0 && !isChecked}
        onChange={() =>
          selection.set((isChecked ? others : [...others, ...jobs]).map((it) => it.id))
        }
        onKeyDown={onSelectionKey}
      />
    </label>
  );
}

function Row({ job, query, selection }: Props & { job: Job }): VNode {
  const narrowed = (change: Partial<ListQuery>): string =>
    addressOf({ ...query, ...change, page: 1 });
  return (
    <tr>
      {selection && (
        <td class="select">
          <Checkbox label={`Select job ${job.id}`} jobs={[job]} selection={selection} />
        </td>
      )}
      <td class="id muted">{job.id}</td>
      <td class="name">
        <div>
          <a class="row-link" href={`/jobs/${job.id}`} title={job.name}>
            {job.name}
          </a>
          {job.array && (
            <a
              class="tag"
              href={narrowed({ array: job.array.id })}
              title={`Index ${job.array.index}. Show this array`}
            >
              [{job.array.index}]
            </a>
          )}
        </div>
      </td>
      <td class="state">
        <StateBadge state={job.state} />
      </td>
      <td class="status">
        <Status job={job} />
      </td>
      <td class="hosts">
        <HostNames names={job.hosts} />
      </td>
      <td class="cores numeric">
        {job.cores > 0 && (
          <>
            {job.cores}
            <span class="narrow-only">{job.cores === 1 ? " core" : " cores"}</span>
          </>
        )}
      </td>
      <td class="time numeric">{job.running_seconds ? duration(job.running_seconds) : ""}</td>
      <td class="stored numeric">{bytes(job.stored_bytes)}</td>
      <td class="owner">
        <a class="muted" href={narrowed({ owner: job.owner })} title="Show this owner's jobs">
          {job.owner}
        </a>
      </td>
      <td class="submitted numeric muted" title={dayAndClock(job.submitted)}>
        {ago(job.submitted, serverNow())}
      </td>
    </tr>
  );
}

/** Why it waits or failed; else how far it is; else what it is doing. */
function Status({ job }: { job: Job }): VNode {
  if (!job.reason && job.progress?.total) return <JobProgress job={job} />;
  const doing = [
    job.ranks > 1 && count(job.ranks, "rank"),
    job.state === "running" && job.in_parallel_region && "in a parallel region",
    job.checkpoints > 0 && count(job.checkpoints, "checkpoint"),
  ];
  const text = capitalized(inPageWords(job.reason ?? doing.filter(Boolean).join(" · ")));
  return (
    <span class={job.lease_end ? "doubtful" : "muted"} title={text}>
      {text}
    </span>
  );
}
