/** The time of each region, rank and MPI call. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RegionReport, Report } from "../../api/types";
import { Icon } from "../../components/Icon";
import { usePage } from "../../components/Pager";
import { Card } from "../../components/Small";
import { bytes, duration, number, percent, ranks } from "../../logic/format";
import { SplitBar, SplitRows } from "./Split";

function placeOf({ file, line }: RegionReport): string {
  return file ? [file.split("/").at(-1), line].filter(Boolean).join(":") : "";
}

export function Regions({ regions }: { regions: RegionReport[] }): VNode {
  const [shown, pager] = usePage(regions, 20);
  return (
    <Card title="Parallel regions">
      <table class="regions">
        <thead>
          <tr>
            <th>Region</th>
            <th class="numeric wide-only">Calls</th>
            <th class="numeric wide-only">Serial before</th>
            <th class="numeric">Time</th>
            <th class="numeric">Balance</th>
            <th class="numeric wide-only">Overhead</th>
            <th class="bar wide-only">Its threads' time</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((region) => (
            <Region key={`${region.name} ${placeOf(region)}`} region={region} />
          ))}
        </tbody>
      </table>
      {pager}
    </Card>
  );
}

function Region({ region }: { region: RegionReport }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <tr>
        <td>
          <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            <Icon name="right" />
            <span class="mono">{region.name}</span> <small>{placeOf(region)}</small>
          </button>
        </td>
        <td class="numeric wide-only">{number(region.calls)}</td>
        <td class="numeric wide-only">{duration(region.serial_before_seconds)}</td>
        <td class="numeric">
          {duration(region.seconds)} <small>{percent(region.share)}</small>
        </td>
        <td class="numeric">{percent(region.load_balance)}</td>
        <td class="numeric wide-only">{percent(region.overhead_fraction)}</td>
        <td class="bar wide-only">
          <SplitBar time={region.time} />
        </td>
      </tr>
      {isOpen && (
        <tr>
          <td colSpan={7}>
            <SplitRows rows={region.threads.map((time, it) => ({ label: `thread ${it}`, time }))} />
          </td>
        </tr>
      )}
    </>
  );
}

export function Ranks({ report }: { report: Report }): VNode {
  const rows = report.ranks.map(({ rank, count, time }) => ({
    label: ranks(Array.from({ length: count }, (_, index) => rank + index)),
    time,
  }));
  return (
    <Card title="Ranks">
      <div class="padded">
        <SplitRows rows={rows} />
      </div>
    </Card>
  );
}

export function Calls({ report }: { report: Report }): VNode {
  const table = (headings: string[], rows: [string, number, string][]): VNode => (
    <table>
      <thead>
        <tr>
          {headings.map((heading, column) => (
            <th key={heading} class={column > 0 ? "numeric" : undefined}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([name, calls, amount]) => (
          <tr key={name}>
            <td class="mono">{name}</td>
            <td class="numeric">{number(calls)}</td>
            <td class="numeric">{amount}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
  const { mpi_calls, collectives } = report;
  return (
    <div class="columns">
      <Card title="MPI calls" aside={<span class="hint">Summed over the ranks</span>}>
        {table(
          ["Kind", "Calls", "Time"],
          mpi_calls.map((it) => [it.name, it.calls, duration(it.seconds)]),
        )}
      </Card>
      {collectives.length > 0 && (
        <Card title="Collectives">
          {table(
            ["Kind", "Calls", "Data"],
            collectives.map((it) => [it.name, it.calls, bytes(it.bytes)]),
          )}
        </Card>
      )}
    </div>
  );
}
