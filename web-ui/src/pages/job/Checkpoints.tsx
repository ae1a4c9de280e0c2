import type { VNode } from "preact";
import { api, body, ofJob } from "../../api/client";
import { jobRoute } from "../../api/download";
import { SELDOM, useLive } from "../../api/live";
import type { Checkpoint, Job } from "../../api/types";
import { usePage } from "../../components/Pager";
import { DownloadButton } from "../../components/Small";
import { Empty, Loaded } from "../../components/States";
import { bytes, clock, dayAndClock, duration } from "../../logic/format";
import { hasEnded, maySeeVariables } from "../../logic/requests";
import type { TabProps } from "./JobPage";

export function Checkpoints({ me, job }: TabProps): VNode {
  const checkpoints = useLive(
    (signal) => body(api.GET("/api/v1/jobs/{id}/checkpoints", { ...ofJob(job.id), signal })),
    [job.checkpoints, job.last_checkpoint, job.state],
    SELDOM,
  );
  return (
    <div class="card">
      <Loaded live={checkpoints}>
        {(all) => <List job={job} checkpoints={all} mayDownload={maySeeVariables(me)} />}
      </Loaded>
    </div>
  );
}

function List(props: { job: Job; checkpoints: Checkpoint[]; mayDownload: boolean }): VNode {
  const { job, checkpoints, mayDownload } = props;
  const [shown, pager] = usePage(checkpoints.toReversed(), 50);
  if (checkpoints.length === 0) {
    return (
      <Empty icon="checkpoint" title="No checkpoints">
        <p>
          {hasEnded(job.state)
            ? "The job ended before it took one."
            : `One is taken after each ${job.spec.every} of running time, when the job moves, and when you press Checkpoint.`}
        </p>
      </Empty>
    );
  }
  return (
    <>
      <table aria-label="Checkpoints">
        <thead>
          <tr>
            <th>Number</th>
            <th>Taken</th>
            <th class="numeric wide-only">After running</th>
            <th class="numeric">Pause</th>
            <th class="numeric wide-only">Sent</th>
            <th class="numeric">Archive</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((it) => (
            <tr key={it.number}>
              <td>{it.number}</td>
              <td title={dayAndClock(it.time)}>
                {clock(it.time)}{" "}
                {it.in_parallel_region && <span class="tag wide-only">in a parallel region</span>}
              </td>
              <td class="numeric wide-only">{duration(it.running_seconds)}</td>
              <td class="numeric">{duration(it.pause_seconds ?? 0)}</td>
              <td class="numeric wide-only">{bytes(it.bytes_sent)}</td>
              <td class="numeric">
                {it.kept && mayDownload ? (
                  <DownloadButton
                    route={jobRoute(job.id, `checkpoints/${it.number}`)}
                    name={`job-${job.id}-checkpoint-${it.number}.tar`}
                  />
                ) : (
                  <span class="muted">{it.kept ? "Kept" : "Cleaned up"}</span>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {pager}
      <footer class="hint">
        The server keeps the newest two, until the job succeeds or is removed.{" "}
        {mayDownload ? (
          <>
            To go on from one elsewhere, <a href="/submit">submit</a> it to a grid, or unpack it and
            run <code>rove restore FOLDER</code>.
          </>
        ) : (
          "They hold the job's variables, so viewers cannot download them."
        )}
      </footer>
    </>
  );
}
