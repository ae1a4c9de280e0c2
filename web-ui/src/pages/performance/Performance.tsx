import type { VNode } from "preact";
import { api, body, ofJob, Refusal } from "../../api/client";
import { SELDOM, useLive } from "../../api/live";
import type { Report } from "../../api/types";
import { Icon } from "../../components/Icon";
import { Message } from "../../components/Message";
import { Card, Stat } from "../../components/Small";
import { Empty, Loaded, Loading } from "../../components/States";
import { count, percent } from "../../logic/format";
import { hasEnded } from "../../logic/requests";
import type { Story } from "../job/JobPage";
import { Calls, Ranks, Regions } from "./Breakdowns";
import { Matrix } from "./Matrix";
import { outlook, partOfRun } from "./moment";
import { SpeedupCurve } from "./SpeedupCurve";
import { SplitBar, SplitLegend } from "./Split";
import { WhatIf } from "./WhatIf";

/** Null if the job has none. */
async function profileOf(id: string, signal: AbortSignal): Promise<Report | null> {
  try {
    return await body(api.GET("/api/v1/jobs/{id}/profile", { ...ofJob(id), signal }));
  } catch (error) {
    if (error instanceof Refusal && error.problem.code === "no_profile") return null;
    throw error;
  }
}

export function Performance({ job }: Story): VNode {
  const live = useLive((signal) => profileOf(job.id, signal), [job.state, job.attempt], SELDOM);
  return (
    <Loaded live={live}>
      {(report) => {
        if (!report)
          return live.isCurrent ? <NoProfile isOver={hasEnded(job.state)} /> : <Loading />;
        return (
          <>
            <p class="muted">
              This page describes {partOfRun(report.seconds, report.finished)}.{" "}
              {live.isCurrent && !live.error ? outlook(job, report) : "It may be out of date."}
            </p>
            <Shown id={job.id} report={report} />
          </>
        );
      }}
    </Loaded>
  );
}

function NoProfile({ isOver }: { isOver: boolean }): VNode {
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

function Shown({ id, report }: { id: string; report: Report }): VNode {
  const setting = `Last on ${count(report.cores, "core")} of ${count(report.hosts, "host")}`;
  return (
    <>
      <Card title="Where the time goes" aside={<span class="hint">{setting}</span>}>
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
        <SpeedupCurve report={report} />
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
