import type { VNode } from "preact";
import { api, body, ofJob, Refusal } from "../../api/client";
import { ONCE, SELDOM, useLive } from "../../api/live";
import type { Report } from "../../api/types";
import { Icon } from "../../components/Icon";
import { Message } from "../../components/Message";
import { Card, Stat } from "../../components/Small";
import { Empty, Loaded } from "../../components/States";
import { count, duration, percent } from "../../logic/format";
import { hasEnded } from "../../logic/requests";
import type { Story } from "../job/JobPage";
import { Calls, Ranks, Regions } from "./Breakdowns";
import { Matrix } from "./Matrix";
import { SpeedupCurve } from "./SpeedupCurve";
import { SplitBar, SplitLegend } from "./Split";
import { WhatIf } from "./WhatIf";

export function Performance({ job }: Story): VNode {
  const isOver = hasEnded(job.state);
  const report = useLive(
    (signal) => body(api.GET("/api/v1/jobs/{id}/profile", { ...ofJob(job.id), signal })),
    [],
    isOver ? ONCE : SELDOM,
  );
  if (report.error instanceof Refusal && report.error.problem.code === "no_profile") {
    return (
      <div class="card">
        <Empty icon="chart" title={isOver ? "No profile" : "No profile yet"}>
          <p>
            {isOver
              ? "The job ended before its host had sent one."
              : "It appears a few seconds after the job starts, and follows it from then on."}
          </p>
        </Empty>
      </div>
    );
  }
  return <Loaded live={report}>{(data) => <Shown id={job.id} report={data} />}</Loaded>;
}

function Shown({ id, report }: { id: string; report: Report }): VNode {
  const covered = `${duration(report.seconds)} on ${count(report.cores, "core")}`;
  return (
    <>
      <Card title="Where the time goes" aside={<span class="hint">{covered}</span>}>
        <dl class="stats">
          <Stat label="Parallel efficiency" note="balance × communication">
            {percent(report.parallel_efficiency)}
          </Stat>
          <Stat label="Load balance" note="mean ÷ most useful time">
            {percent(report.load_balance)}
          </Stat>
          <Stat
            label="Communication efficiency"
            note={`serialization ${percent(report.serialization_efficiency)} × transfer ${percent(report.transfer_efficiency)}`}
          >
            {percent(report.communication_efficiency)}
          </Stat>
          <Stat label="Serial fraction" note="outside parallel regions">
            {percent(report.serial_fraction)}
          </Stat>
        </dl>
        <div class="padded overall">
          <SplitBar time={report.time} />
          <SplitLegend time={report.time} />
        </div>
        <Advice report={report} />
      </Card>
      <div class="columns">
        <SpeedupCurve points={report.speedup} cores={report.cores} />
        <WhatIf id={id} report={report} />
      </div>
      {report.regions.length > 0 && <Regions regions={report.regions} />}
      {report.rank_count > 1 && (
        <div class="columns">
          <Ranks report={report} />
          {report.communication && <Matrix matrix={report.communication} />}
        </div>
      )}
      {report.mpi_calls.length > 0 && <Calls report={report} />}
      {report.notes.map((note) => (
        <p key={note} class="hint">
          <Message text={note} />
        </p>
      ))}
    </>
  );
}

function Advice({ report }: { report: Report }): VNode {
  return (
    <ul class="advice" aria-label="Advice">
      {report.advice.map((advice) => (
        <li key={advice.message}>
          <Icon name="bulb" />
          <span>
            <Message text={advice.message} />
          </span>
          {advice.gain >= 0.005 && <span class="gain">saves {percent(advice.gain)}</span>}
        </li>
      ))}
      {report.advice.length === 0 && (
        <li>
          <Icon name="check" />
          <span>The profile shows nothing worth changing.</span>
        </li>
      )}
    </ul>
  );
}
