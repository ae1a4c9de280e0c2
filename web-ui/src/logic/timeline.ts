/** From a job's events to where it ran and what happened to it. Times are in milliseconds. */

import type { JobEvent, Share } from "../api/types";

/** A stretch of time in which the job had the same share of one host. */
export interface Stay extends Share {
  from: number;
  to: number;
}

/** A stretch of time in which it had no host. */
export interface Wait {
  state: "pending" | "suspended" | "failed" | "cancelled";
  from: number;
  to: number;
}

export interface Hop {
  time: number;
  from: string;
  to: string;
}

export type MarkKind = "failure" | "migration" | "resize" | "suspension" | "checkpoint";

export interface Mark {
  kind: MarkKind;
  time: number;
  event: JobEvent;
  /** The request, or the decision of the planner, that led to it. */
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
      return "migration";
    case "resized":
    case "adapted":
      return "resize";
    case "suspended":
      return "suspension";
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
  // Changing the cores stops nothing.
  return event.kind === "resized" ? 0 : undefined;
}

type Place = Share[] | Wait["state"];

/** `held` is the last placement, to which a job returns when its lost host does. */
function placeAfter(event: JobEvent, place: Place, held: Share[]): Place {
  switch (event.kind) {
    case "placed":
    case "migrated":
      return event.placement?.length ? event.placement : place;
    case "resized":
      return event.placement?.length && Array.isArray(place) ? event.placement : place;
    case "suspended":
      return "suspended";
    case "interrupted":
      return "pending";
    case "ended":
      return event.state === "failed" || event.state === "cancelled" ? event.state : place;
    case "resumed":
      return place !== "pending" || held.length === 0 ? "pending" : held;
    default:
      return place;
  }
}

export function historyOf(events: JobEvent[], now: number): History {
  const timeOf = (event?: JobEvent): number => (event ? Date.parse(event.time) : now);
  const from = timeOf(events[0]);
  const last = events.at(-1);
  const to = Math.max(last?.kind === "ended" ? 0 : now, timeOf(last), from + 1);
  const history: History = { from, to, hosts: [], stays: [], waits: [], hops: [], marks: [] };

  let place: Place = "pending";
  let held: Share[] = [];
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
      history.marks.push({ kind, time, event, cause: kind === "failure" ? undefined : wish });
      wish = undefined;
    }
    if (event.kind === "migrated") {
      history.hops.push(...event.moves.map((move) => ({ time, from: move.from, to: move.to })));
    }
    const next = placeAfter(event, place, held);
    if (next === place) continue;
    close(time - (pauseOf(event) ?? 0) * 1000);
    [place, since] = [next, time];
    if (Array.isArray(next)) held = next;
  }
  close(to);
  history.hosts = [...new Set(history.stays.map((stay) => stay.host))];
  return history;
}

const BY_WEIGHT: MarkKind[] = ["failure", "migration", "resize", "suspension", "checkpoint"];

/** Marks that would cover each other, shown as the one that matters most. */
export interface Cluster {
  lead: Mark;
  marks: Mark[];
}

/** No two leads are closer than `gap`. The result is in order of time. */
export function cluster(marks: Mark[], gap: number): Cluster[] {
  const clusters: Cluster[] = [];
  const weight = (mark: Mark): number => BY_WEIGHT.indexOf(mark.kind);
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
