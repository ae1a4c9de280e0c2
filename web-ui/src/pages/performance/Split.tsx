/** Threads' time, as a bar of its parts. */

import type { VNode } from "preact";
import type { TimeSplit } from "../../api/types";
import { duration, percent } from "../../logic/format";

const LABELS: Record<keyof TimeSplit, string> = {
  parallel_seconds: "Parallel work",
  serial_seconds: "Serial work",
  overhead_seconds: "OpenMP overhead",
  mpi_seconds: "MPI",
  waiting_seconds: "Waiting",
  core_wait_seconds: "Without a core",
};

const PARTS = Object.keys(LABELS) as (keyof TimeSplit)[];

export function totalOf(time: TimeSplit): number {
  return PARTS.reduce((sum, part) => sum + time[part], 0);
}

/** `full` is the time that fills the bar, for bars that are compared. */
export function SplitBar({ time, full }: { time: TimeSplit; full?: number }): VNode {
  const parts = PARTS.filter((part) => time[part] > 0);
  const describe = (part: keyof TimeSplit): string =>
    `${LABELS[part]}: ${duration(time[part])}, ${percent(time[part] / totalOf(time))}`;
  return (
    <div class="split" role="img" aria-label={parts.map(describe).join("; ") || "No time"}>
      {parts.map((part) => (
        <span
          key={part}
          class={part}
          title={describe(part)}
          style={{ width: `${(100 * time[part]) / (full ?? totalOf(time))}%` }}
        />
      ))}
    </div>
  );
}

export function SplitLegend({ time }: { time: TimeSplit }): VNode {
  return (
    <ul class="legend">
      {PARTS.filter((part) => time[part] > totalOf(time) / 2000).map((part) => (
        <li key={part}>
          <span class={`swatch ${part}`} /> {LABELS[part]}{" "}
          <strong>{percent(time[part] / totalOf(time))}</strong>
        </li>
      ))}
    </ul>
  );
}

/** A bar for each rank or thread, on one scale, so that imbalance shows. */
export function SplitRows({ rows }: { rows: { label: string; time: TimeSplit }[] }): VNode {
  const full = Math.max(...rows.map((row) => totalOf(row.time)));
  return (
    <ul class="split-rows">
      {rows.map(({ label, time }) => (
        <li key={label}>
          <span>{label}</span>
          <SplitBar time={time} full={full} />
          <span class="muted">{duration(time.serial_seconds + time.parallel_seconds)} useful</span>
        </li>
      ))}
    </ul>
  );
}
