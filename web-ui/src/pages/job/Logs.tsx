import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { jobRoute } from "../../api/download";
import { ONCE, useLive } from "../../api/live";
import type { Job, JobState, Stream } from "../../api/types";
import { DownloadButton, Switch } from "../../components/Small";
import { Empty, Loaded } from "../../components/States";
import { hasEnded } from "../../logic/requests";
import { redirect, useAddress } from "../../router";
import type { Story } from "./JobPage";
import { Reader } from "./logs/Reader";
import { lengthOf, type Source, useLog } from "./logs/useLog";

const STREAMS = ["stdout", "stderr"] as const;

function queryOf({ stream, rank }: Source): string {
  return `stream=${stream}${rank === undefined ? "" : `&rank=${rank}`}`;
}

/** A failed job has usually said why on stderr. */
async function firstStream(job: Job, rank: number | undefined, signal: AbortSignal) {
  const stderr: Source = { id: job.id, stream: "stderr", rank };
  return job.state === "failed" && (await lengthOf(stderr, signal)) > 0 ? "stderr" : "stdout";
}

export function Logs({ job, events }: Story): VNode {
  // Ranks that have left have logs too.
  const rankCount = events.reduce(
    (most, event) => (event.kind === "adapted" ? Math.max(most, event.ranks) : most),
    Math.max(job.ranks, job.spec.ranks ?? 1),
  );
  const ranks = Array.from({ length: rankCount }, (_, rank) => rank);
  const { searchParams } = useAddress();
  const rank = ranks.find((it) => String(it) === searchParams.get("rank"));
  const named = STREAMS.find((it) => it === searchParams.get("stream"));
  const first = useLive<Stream>(async (it) => named ?? firstStream(job, rank, it), [], ONCE);
  // Each start goes back to a checkpoint or to the beginning, and so does the log.
  const cuts = events.filter(({ kind }) => kind === "rolled_back" || kind === "started").length;
  return (
    <Loaded live={first}>
      {(stream) => (
        <LogCard
          source={{ id: job.id, stream: named ?? stream, rank }}
          ranks={ranks}
          cuts={cuts}
          state={job.state}
        />
      )}
    </Loaded>
  );
}

interface Props {
  source: Source;
  cuts: number;
  state: JobState;
}

function LogCard({ ranks, ...props }: Props & { ranks: number[] }): VNode {
  const [wraps, setWraps] = useState(true);
  const [isTall, setTall] = useState(false);
  const card = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (isTall) card.current?.scrollIntoView();
  }, [isTall]);
  const { source } = props;
  const { id, stream, rank } = source;
  const choose = (change: Partial<Source>): void =>
    redirect(`/jobs/${id}/logs?${queryOf({ ...source, ...change })}`);
  return (
    <div ref={card} class={`card logs ${isTall ? "tall" : ""}`}>
      <header>
        <Switch
          label="Stream"
          options={STREAMS}
          value={stream}
          onValue={(stream) => choose({ stream })}
        />
        {ranks.length > 1 && (
          <select
            aria-label="Rank"
            value={rank ?? ""}
            onChange={({ currentTarget: { value } }) =>
              choose({ rank: value ? Number(value) : undefined })
            }
          >
            <option value="">All ranks</option>
            {ranks.map((it) => (
              <option key={it} value={it}>
                Rank {it}
              </option>
            ))}
          </select>
        )}
        <label class="check">
          <input type="checkbox" checked={wraps} onChange={() => setWraps(!wraps)} /> Wrap
        </label>
        <label class="check wide-only">
          <input type="checkbox" checked={isTall} onChange={() => setTall(!isTall)} /> Tall
        </label>
        <DownloadButton
          route={jobRoute(id, `logs?${queryOf(source)}`)}
          name={`job-${id}${rank === undefined ? "" : `-rank-${rank}`}-${stream}.txt`}
        />
      </header>
      <Text key={queryOf(source)} wraps={wraps} {...props} />
    </div>
  );
}

function Text({ source, cuts, state, wraps }: Props & { wraps: boolean }): VNode {
  const isOver = hasEnded(state);
  const log = useLog(source, cuts, isOver);
  const other = source.stream === "stdout" ? "stderr" : "stdout";
  return (
    <Loaded live={log}>
      {(shown) =>
        shown.window.length === 0 ? (
          <Empty icon="logs" title={`Nothing on ${source.stream}${isOver ? "" : " yet"}`}>
            <p>
              {isOver ? "Nothing was logged here." : "Lines appear as the job prints them."} See{" "}
              {other} too.
            </p>
          </Empty>
        ) : (
          <Reader log={log} shown={shown} wraps={wraps} state={state} />
        )
      }
    </Loaded>
  );
}
