/** Small pieces that several pages show. */

import type { ComponentChildren, VNode } from "preact";
import { download, downloadFailure } from "../api/download";
import type { HostState, Job, JobState } from "../api/types";
import { capitalized, count, duration, number, percent } from "../logic/format";
import { hasEnded } from "../logic/requests";
import { RequestButton } from "./RequestButton";

export function StateBadge({ state }: { state: JobState | HostState }): VNode {
  return (
    <span class={`badge state-${state}`}>
      <span class="dot" />
      {capitalized(state)}
    </span>
  );
}

export function Meter({ fraction, label }: { fraction: number; label: string }): VNode {
  return <progress max={1} value={fraction} aria-label={label} />;
}

/** Null unless the program reports its progress. */
export function JobProgress({ job }: { job: Job }): VNode | null {
  if (!job.progress?.total) return null;
  const { done, total, seconds_left } = job.progress;
  const fraction = job.state === "succeeded" ? 1 : Math.min(1, done / total);
  const left = hasEnded(job.state) ? undefined : seconds_left;
  return (
    <span class="progress" title={`${number(done)} of ${number(total)}`}>
      <Meter fraction={fraction} label="Progress" />
      {percent(fraction)}
      {left != null && <span class="muted">{duration(left)} left</span>}
    </span>
  );
}

const MOST_HOST_NAMES = 3;

export function HostNames({ names }: { names: string[] }): VNode {
  const more = names.length - MOST_HOST_NAMES;
  return (
    <span class="tags" title={more > 0 ? names.join(", ") : undefined}>
      {names.slice(0, MOST_HOST_NAMES).map((name) => (
        <span key={name} class="tag">
          {name}
        </span>
      ))}
      {more > 0 && <span class="muted">+{count(more, "host")}</span>}
    </span>
  );
}

export function Stat(props: { label: string; note?: string; children: ComponentChildren }): VNode {
  return (
    <div class="stat">
      <dt>{props.label}</dt>
      <dd>
        {props.children}
        {props.note && <small>{props.note}</small>}
      </dd>
    </div>
  );
}

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export function DownloadButton(props: { route: string; name: string; label?: string }): VNode {
  return (
    <RequestButton
      work={() => download(props.route, props.name)}
      failure={downloadFailure(props.name)}
      icon="download"
      label={props.label ? undefined : `Download ${props.name}`}
    >
      {props.label ?? <span class="wide-only">Download</span>}
    </RequestButton>
  );
}

export function Switch<T extends string>(props: {
  label: string;
  options: readonly T[];
  value: T;
  onValue: (value: T) => void;
}): VNode {
  return (
    <fieldset class="switch" aria-label={props.label}>
      {props.options.map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === props.value}
          onClick={() => props.onValue(option)}
        >
          {option}
        </button>
      ))}
    </fieldset>
  );
}
