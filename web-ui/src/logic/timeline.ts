/** From a job's events to where it ran and what happened to it. Times are in milliseconds. */

import type { JobEvent, JobState, Share } from "../api/types";

/** A stretch of time in which the job had the same share of one host. */
export interface Stay extends Share {
  from: number;
  to: number;
}

/** A stretch of time in which it had no host. */
export interface Wait {
  state: JobState;
  from: number;
  to: number;
}

export interface Hop {
  time: number;
  from: string;
  to: string;
}

/** The one that matters most comes first. */
const MARK_KINDS = [
  "failure",
  "migration",
  "resize",
  "eviction",
  "suspension",
  "checkpoint",
] as const;

export type MarkKind = (typeof MARK_KINDS)[number];

export interface Mark {
  kind: MarkKind;
  time: number;
  event: JobEvent;
  /** The request, the planner's decision or the warning that led to it. */
  cause?: JobEvent;
}

export interface History {
  from: number;
  to: number;
  /** In the order of the job's first stay on each. */
  hosts: string[];
  stays: Stay[];
  waits: Wait[];
  hops: Hop[];
  marks: Mark[];
}

export function markKind(event: JobEvent): MarkKind | undefined {
  switch (event.kind) {
    case "checkpointed":
      return "checkpoint";
    case "migrated":
      // A change of ranks goes by a checkpoint even if none of them moves.
      return event.moves.length > 0 ? "migration" : "resize";
    case "pinned":
      return "migration";
    case "resized":
    case "adapted":
      return "resize";
    case "suspended":
      return event.state === "pending" ? "eviction" : "suspension";
    case "interrupted":
    case "migration_failed":
    case "checkpoint_failed":
      return "failure";
    case "ended":
      return event.state === "failed" ? "failure" : undefined;
    default:
      return undefined;
  }
}

/** How long the job stood still, in seconds, if that was measured. */
export function pauseOf(event: JobEvent): number | undefined {
  if (event.kind === "checkpointed") return event.checkpoint.pause_seconds ?? undefined;
  if (event.kind === "migrated") return event.pause_seconds ?? undefined;
  const wasOnHosts = event.kind === "resized" && event.placement?.length;
  return wasOnHosts ? (event.pause_seconds ?? undefined) : undefined;
}

type Place = Share[] | JobState;

/** `lost` is what the job had until it was interrupted, and has again if its host returns. */
function placeAfter(event: JobEvent, place: Place, lost?: Share[]): Place {
  switch (event.kind) {
    case "placed":
    case "migrated":
      return event.placement?.length ? event.placement : place;
    case "resized":
      return event.placement?.length && Array.isArray(place) ? event.placement : place;
    case "suspended":
      return event.state ?? "suspended";
    case "interrupted":
      return "pending";
    case "ended":
      return event.state === "failed" || event.state === "cancelled" ? event.state : place;
    case "resumed":
      return lost ?? "pending";
    default:
      return place;
  }
}

/** The server warns just before it suspends a job that cannot go on. */
function evidenceFor(event: JobEvent, events: JobEvent[]): JobEvent | undefined {
  const previous = events[event.offset - 1];
  return event.kind === "suspended" && previous?.kind === "warning" ? previous : undefined;
}

export function historyOf(events: JobEvent[], now: number): History {
  const timeOf = (event?: JobEvent): number => (event ? Date.parse(event.time) : now);
  const from = timeOf(events[0]);
  const hasEnded =
    events.findLast((it) => it.kind === "ended" || it.kind === "resumed")?.kind === "ended";
  const to = Math.max(hasEnded ? 0 : now, timeOf(events.at(-1)), from + 1);
  const history: History = { from, to, hosts: [], stays: [], waits: [], hops: [], marks: [] };

  let place: Place = "pending";
  let lost: Share[] | undefined;
  let since = from;
  let wish: JobEvent | undefined;
  /** A periodic checkpoint repeats the last request. */
  let answered = 0;
  const close = (end: number): void => {
    const span = { from: since, to: Math.max(since, end) };
    if (Array.isArray(place)) history.stays.push(...place.map((share) => ({ ...share, ...span })));
    else if (end > since) history.waits.push({ state: place, ...span });
  };

  for (const event of events) {
    const time = timeOf(event);
    const kind = markKind(event);
    if (event.kind === "requested" || event.kind === "planned") wish = event;
    if (event.kind === "checkpointed") {
      history.marks.push({
        kind: "checkpoint",
        time,
        event,
        cause: event.request > answered ? events[event.request] : undefined,
      });
      answered = event.request;
    } else if (kind) {
      const cause = kind === "failure" ? undefined : (wish ?? evidenceFor(event, events));
      history.marks.push({ kind, time, event, cause });
    }
    if ((kind && kind !== "checkpoint") || event.kind === "resumed") wish = undefined;
    if (event.kind === "migrated") {
      history.hops.push(...event.moves.map((move) => ({ time, from: move.from, to: move.to })));
    }
    const next = placeAfter(event, place, lost);
    if (event.kind === "interrupted") lost = Array.isArray(place) ? place : lost;
    else if (next !== place) lost = undefined;
    if (next === place) continue;
    // A resize's pause is that of its migrations, which have left their gaps.
    const pause = event.kind === "migrated" ? (pauseOf(event) ?? 0) : 0;
    close(time - pause * 1000);
    [place, since] = [next, time];
  }
  close(to);
  history.hosts = [...new Set(history.stays.map((stay) => stay.host))];
  return history;
}

/** Marks that would cover each other, shown as the one that matters most. */
export interface Cluster {
  lead: Mark;
  marks: Mark[];
}

/** No two leads are closer than `gap`. The result is in order of time. */
export function cluster(marks: Mark[], gap: number): Cluster[] {
  const clusters: Cluster[] = [];
  const weight = (mark: Mark): number => MARK_KINDS.indexOf(mark.kind);
  for (const mark of marks.toSorted((a, b) => weight(a) - weight(b))) {
    const near = clusters.find(({ lead }) => Math.abs(lead.time - mark.time) < gap);
    if (near) near.marks.push(mark);
    else clusters.push({ lead: mark, marks: [mark] });
  }
  return clusters.sort((a, b) => a.lead.time - b.lead.time);
}

const SECONDS = [1, 2, 5, 10, 15, 30];
const HOUR = 3_600_000;
const TICK_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...SECONDS.map((step) => step * 1000),
  ...SECONDS.map((step) => step * 60_000),
  ...[1, 2, 3, 6, 12, 24].map((step) => step * HOUR),
];

/** At most `most` + 1 round times from `from` to `to`. */
export function ticks(from: number, to: number, most: number): number[] {
  const least = (to - from) / Math.max(1, most);
  const step = TICK_STEPS.find((it) => it >= least) ?? Math.ceil(least / (24 * HOUR)) * 24 * HOUR;
  const times: number[] = [];
  for (let index = Math.ceil(from / step); index * step <= to; index++) times.push(index * step);
  return times;
}

/** `1:05`, `2:00:00` or `0:01.25`: as many digits as tell ticks apart. */
export function tickLabel(time: number): string {
  const two = (value: number): string => String(Math.floor(value)).padStart(2, "0");
  const fraction = time % 1000 === 0 ? "" : String((time % 1000) / 1000).slice(1);
  const [hours, minutes] = [Math.floor(time / HOUR), Math.floor((time % HOUR) / 60_000)];
  const head = hours > 0 ? `${hours}:${two(minutes)}` : String(minutes);
  return `${head}:${two((time % 60_000) / 1000)}${fraction}`;
}
