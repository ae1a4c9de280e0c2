import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, Refusal } from "../../api/client";
import { jobRoute } from "../../api/download";
import { OFTEN, ONCE, useLive } from "../../api/live";
import type { Stream } from "../../api/types";
import { Icon } from "../../components/Icon";
import { DownloadButton, Switch } from "../../components/Small";
import { Empty, Loaded, Notice } from "../../components/States";
import { bytes } from "../../logic/format";
import { type Block, blocksOf, lastStart, STEP, startNear, WINDOW } from "../../logic/logWindow";
import { hasEnded } from "../../logic/requests";
import type { Story } from "./JobPage";

interface Source {
  id: string;
  stream: Stream;
  rank?: number;
}

/** Where the reader wants to be. A jump shows the window's top; otherwise the text stays put. */
type Place = "end" | { start: number; jump?: number };

interface Shown {
  place: Place;
  start: number;
  length: number;
  blocks: Block[];
}

/** How near its edge, in pixels, the reader comes before the window slides. */
const MARGIN = 400;

async function read({ id, ...which }: Source, offset: number, limit: number, signal: AbortSignal) {
  const { data, response } = await api.GET("/api/v1/jobs/{id}/logs", {
    params: { path: { id }, query: { ...which, offset, limit } },
    parseAs: "arrayBuffer",
    signal,
  });
  const length = Number(response.headers.get("X-Log-Length"));
  return { content: new Uint8Array(data ?? new ArrayBuffer(0)), length };
}

async function readWindow(source: Source, place: Place, signal: AbortSignal): Promise<Shown> {
  const { length } = await read(source, 0, 0, signal);
  const start = place === "end" ? lastStart(length) : startNear(place.start, length);
  const { content } = await read(source, start, Math.min(WINDOW, length - start), signal);
  return { place, start, length, blocks: blocksOf(content, start, length) };
}

export function Logs({ job, events }: Story): VNode {
  const [stream, setStream] = useState<Stream>(job.state === "failed" ? "stderr" : "stdout");
  const [rank, setRank] = useState<number>();
  const [wraps, setWraps] = useState(true);
  // Ranks that have left have logs too.
  const rankCount = events.reduce(
    (most, event) => (event.kind === "adapted" ? Math.max(most, event.ranks) : most),
    Math.max(job.ranks, job.spec.ranks ?? 1),
  );
  const ofRank = rank === undefined ? "" : `&rank=${rank}`;
  return (
    <div class={`card logs ${wraps ? "wraps" : ""}`}>
      <header>
        <Switch label="Stream" options={["stdout", "stderr"]} value={stream} onValue={setStream} />
        {rankCount > 1 && (
          <select
            aria-label="Rank"
            onChange={({ currentTarget: { value } }) => setRank(value ? Number(value) : undefined)}
          >
            <option value="">All ranks</option>
            {Array.from({ length: rankCount }, (_, it) => it).map((it) => (
              <option key={it} value={it}>
                Rank {it}
              </option>
            ))}
          </select>
        )}
        <label class="check">
          <input type="checkbox" checked={wraps} onChange={() => setWraps(!wraps)} /> Wrap
        </label>
        <DownloadButton
          route={jobRoute(job.id, `logs?stream=${stream}${ofRank}`)}
          name={`job-${job.id}${rank === undefined ? "" : `-rank-${rank}`}-${stream}.txt`}
        />
      </header>
      <Viewer
        key={stream + ofRank}
        source={{ id: job.id, stream, rank }}
        isOver={hasEnded(job.state)}
      />
    </div>
  );
}

function Viewer({ source, isOver }: { source: Source; isOver: boolean }): VNode {
  const [place, setPlace] = useState<Place>("end");
  const log = useLive((it) => readWindow(source, place, it), [place], isOver ? ONCE : OFTEN);
  const other = source.stream === "stdout" ? "stderr" : "stdout";
  return (
    <Loaded live={log}>
      {(shown) =>
        shown.length === 0 ? (
          <Empty icon="logs" title={`Nothing on ${source.stream}${isOver ? "" : " yet"}`}>
            <p>
              {isOver ? "The job printed nothing here." : "Lines appear as the job prints them."}{" "}
              See {other} too.
            </p>
          </Empty>
        ) : (
          <>
            {log.error instanceof Refusal && <Notice tone="bad">{log.error.message}</Notice>}
            <Text shown={shown} place={place} onPlace={setPlace} />
            <Position shown={shown} place={place} onPlace={setPlace} isOver={isOver} />
          </>
        )
      }
    </Loaded>
  );
}

interface Props {
  shown: Shown;
  place: Place;
  onPlace: (place: Place) => void;
}

const jumpTo = (start: number): Place => ({ start, jump: performance.now() });

function Text({ shown, place, onPlace }: Props): VNode {
  const pane = useRef<HTMLPreElement>(null);
  /** The first block in view, and how far above the pane's top it begins. */
  const anchor = useRef<{ block: HTMLElement; above: number } | undefined>(undefined);
  const jumped = useRef(0);

  function holdPlace(element: HTMLElement): void {
    const blocks = [...element.children] as HTMLElement[];
    const block = blocks.findLast((it) => it.offsetTop <= element.scrollTop) ?? blocks[0];
    anchor.current = block && { block, above: element.scrollTop - block.offsetTop };
  }

  useLayoutEffect(() => {
    const element = pane.current;
    if (!element) return;
    if (shown.place === "end") {
      if (place === "end") element.scrollTop = element.scrollHeight;
    } else if (shown.place.jump && shown.place.jump !== jumped.current) {
      jumped.current = shown.place.jump;
      element.scrollTop = 0;
    } else if (anchor.current?.block.isConnected) {
      element.scrollTop = anchor.current.block.offsetTop + anchor.current.above;
    }
    holdPlace(element);
    slide(element);
  }, [shown]);

  function slide(element: HTMLElement): void {
    if (JSON.stringify(place) !== JSON.stringify(shown.place)) return;
    const below = element.scrollHeight - element.clientHeight - element.scrollTop;
    const holdsEnd = shown.start >= lastStart(shown.length);
    if (holdsEnd && below < 4) onPlace("end");
    else if (shown.start > 0 && element.scrollTop < MARGIN && below > element.scrollTop) {
      onPlace({ start: Math.max(0, shown.start - STEP) });
    } else if (!holdsEnd && below < MARGIN && element.scrollTop > element.scrollHeight / 2) {
      onPlace({ start: shown.start + STEP });
    } else if (place === "end") onPlace({ start: shown.start });
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    onPlace(event.key === "Home" ? jumpTo(0) : "end");
  }

  return (
    <pre
      ref={pane}
      role="log"
      aria-label="Log"
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget }) => {
        holdPlace(currentTarget);
        slide(currentTarget);
      }}
    >
      {shown.blocks.map((block) => (
        <div key={block.offset}>{block.text}</div>
      ))}
    </pre>
  );
}

function Position({ shown, place, onPlace, isOver }: Props & { isOver: boolean }): VNode {
  const last = lastStart(shown.length);
  const start = place === "end" ? last : Math.min(place.start, last);
  return (
    <footer>
      <span class="muted">
        {last > 0 && place !== "end" && `At ${bytes(start)} of `}
        {bytes(shown.length)}
      </span>
      {last > 0 && (
        <input
          type="range"
          aria-label="Place in the log"
          min={0}
          max={last}
          step="any"
          value={start}
          onInput={({ currentTarget: { valueAsNumber } }) =>
            onPlace(valueAsNumber >= last ? "end" : jumpTo(valueAsNumber))
          }
        />
      )}
      {place !== "end" ? (
        <button type="button" class="button small" onClick={() => onPlace("end")}>
          <Icon name="down" /> {isOver ? "To the end" : "Follow"}
        </button>
      ) : (
        !isOver && (
          <span class="following state-running">
            <span class="dot" /> Following
          </span>
        )
      )}
    </footer>
  );
}
