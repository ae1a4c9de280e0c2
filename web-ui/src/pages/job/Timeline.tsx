import type { TargetedPointerEvent, VNode } from "preact";
import { useState } from "preact/hooks";
import { serverNow } from "../../api/session";
import type { JobEvent } from "../../api/types";
import { Message } from "../../components/Message";
import { useWidth } from "../../components/useWidth";
import { capitalized, clock, count, duration, ranks } from "../../logic/format";
import {
  type Cluster,
  cluster,
  type History,
  historyOf,
  type Stay,
  tickLabel,
  ticks,
} from "../../logic/timeline";
import { describePause, MarkIcon } from "./marks";

/** In pixels. */
const MARK_ROW = 28;
const AXIS = 20;
/** The lanes share this height, so that the newest lines of the log stay in view below them. */
const ALL_LANES = 78;
const WIDEST_LANE = 40;
const ROOMY_LANE = 26;
const LINE = 13;
const MARK_GAP = 23;
const RIGHT = 14;
const LEAST_BAR = 3;
const LEAST_DRAG = 8;
const LETTER = 6.6;

const HOST_COLOURS = 6;
const MOST_IN_TIP = 5;

interface Span {
  from: number;
  to: number;
}

interface Layout extends Span {
  left: number;
  right: number;
  bottom: number;
  lane: number;
  x: (time: number) => number;
  baseline: (host: string) => number;
  barHeight: (cores: number) => number;
}

function layOut(history: History, { from, to }: Span, width: number, lane: number): Layout {
  const { hosts, stays } = history;
  const longestName = hosts.reduce((most, host) => Math.max(most, host.length), 4);
  const left = Math.min(width / 4, longestName * LETTER + 22);
  const right = width - RIGHT;
  const mostCores = stays.reduce((most, stay) => Math.max(most, stay.cores), 2);
  return {
    ...{ from, to, left, right, lane },
    bottom: MARK_ROW + Math.max(1, hosts.length) * lane,
    x: (time) => left + Math.min(1, Math.max(0, (time - from) / (to - from))) * (right - left),
    baseline: (host) => MARK_ROW + (hosts.indexOf(host) + 1) * lane,
    barHeight: (cores) => Math.max(Math.min(LEAST_BAR, lane), (0.85 * lane * cores) / mostCores),
  };
}

/** Keeps both ends, since hosts' names often differ only in a last number. */
function clipped(text: string, pixels: number): string {
  const room = Math.max(3, Math.floor(pixels / LETTER));
  const half = Math.floor((room - 1) / 2);
  return text.length <= room ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
}

export function Timeline({ events }: { events: JobEvent[] }): VNode {
  const [box, width] = useWidth();
  const [zoom, setZoom] = useState<Span>();
  const [drag, setDrag] = useState<Span>();
  const history = historyOf(events, serverNow());
  const [isExpanded, setExpanded] = useState(false);
  const fittingLane = Math.min(WIDEST_LANE, ALL_LANES / history.hosts.length);
  const isCramped = fittingLane < ROOMY_LANE;
  const layout = layOut(
    history,
    zoom ?? history,
    width,
    isCramped && isExpanded ? ROOMY_LANE : fittingLane,
  );
  const { from, to, left, right, bottom, x } = layout;
  const isSeen = (span: Span): boolean => span.to >= from && span.from <= to;
  const marks = history.marks.filter(({ time }) => isSeen({ from: time, to: time }));
  const clusters = cluster(marks, (MARK_GAP * (to - from)) / Math.max(1, right - left));

  const timeAt = (event: TargetedPointerEvent<SVGSVGElement>): number => {
    const pixel = event.clientX - event.currentTarget.getBoundingClientRect().left;
    return from + Math.min(1, Math.max(0, (pixel - left) / (right - left))) * (to - from);
  };
  const dragged = drag && { from: Math.min(drag.from, drag.to), to: Math.max(drag.from, drag.to) };
  const zooming = {
    onPointerDown(event: TargetedPointerEvent<SVGSVGElement>): void {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ from: timeAt(event), to: timeAt(event) });
    },
    onPointerMove(event: TargetedPointerEvent<SVGSVGElement>): void {
      if (drag) setDrag({ ...drag, to: timeAt(event) });
    },
    onPointerUp(): void {
      const isWide = dragged && x(dragged.to) - x(dragged.from) >= LEAST_DRAG;
      if (isWide && dragged.to - dragged.from >= 1) setZoom(dragged);
    },
    onLostPointerCapture: () => setDrag(undefined),
  };

  return (
    <section class="timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        {zoom ? (
          <button type="button" class="link" onClick={() => setZoom(undefined)}>
            Show all
          </button>
        ) : (
          <span class="hint wide-only">Height is cores. Drag to zoom.</span>
        )}
        {isCramped && (
          <button type="button" class="link" onClick={() => setExpanded(!isExpanded)}>
            {isExpanded ? "Collapse" : `Expand ${history.hosts.length} hosts`}
          </button>
        )}
        <ul class="legend">
          {[...new Set(history.marks.map((mark) => mark.kind))].map((kind) => (
            <li key={kind}>
              <MarkIcon kind={kind} /> {capitalized(kind)}
            </li>
          ))}
        </ul>
      </header>
      <div ref={box} class="plot">
        <svg height={bottom + AXIS} role="img" aria-label={summary(history)} {...zooming}>
          <Axes history={history} layout={layout} />
          {history.waits.filter(isSeen).map((wait) => {
            const [start, length] = [x(wait.from), x(wait.to) - x(wait.from)];
            const label = `${capitalized(wait.state)} for ${duration((wait.to - wait.from) / 1000)}`;
            return (
              <g key={wait.from} class={`wait state-${wait.state}`}>
                <title>{label}</title>
                <rect x={start} y={MARK_ROW} width={length} height={bottom - MARK_ROW} />
                {length > label.length * LETTER && (
                  <text x={start + length / 2} y={(MARK_ROW + bottom) / 2 + 4}>
                    {label}
                  </text>
                )}
              </g>
            );
          })}
          {history.stays.filter(isSeen).map((stay) => (
            <Bar
              key={`${stay.from} ${stay.host}`}
              stay={stay}
              colour={history.hosts.indexOf(stay.host) % HOST_COLOURS}
              layout={layout}
            />
          ))}
          {clusters.map(({ lead }) => (
            <path
              key={lead.event.offset}
              class={`stem ${lead.kind}`}
              d={`M${x(lead.time)} ${MARK_ROW / 2}V${lead.kind === "checkpoint" ? MARK_ROW : bottom}`}
            />
          ))}
          <Hops history={history} layout={layout} />
          {dragged && (
            <rect
              class="dragged"
              x={x(dragged.from)}
              width={x(dragged.to) - x(dragged.from)}
              y={MARK_ROW}
              height={bottom - MARK_ROW}
            />
          )}
        </svg>
        {clusters.map((it) => (
          <Marker key={it.lead.event.offset} {...it} x={x(it.lead.time)} width={width} />
        ))}
      </div>
    </section>
  );
}

function summary({ hosts, hops }: History): string {
  if (hosts.length === 0) return "The job has had no host.";
  return `The job has run on ${hosts.join(", ")}, with ${count(hops.length, "move")}.`;
}

function Axes({ history, layout }: { history: History; layout: Layout }): VNode {
  const { from, to, left, right, bottom, lane, x, baseline } = layout;
  return (
    <>
      {ticks(from - history.from, to - history.from, (right - left) / 70).map((tick) => (
        <g key={tick} transform={`translate(${x(history.from + tick)})`}>
          <path class="grid" d={`M0 ${MARK_ROW}V${bottom + 4}`} />
          <text class="tick" y={bottom + 16}>
            {tickLabel(tick)}
          </text>
        </g>
      ))}
      {history.hosts.map((host) => (
        <g key={host} transform={`translate(0 ${baseline(host)})`}>
          <title>{host}</title>
          <path class="axis" d={`M0 0H${right}`} />
          <text class="lane-name" y={-lane / 4}>
            {lane >= LINE && clipped(host, left - 8)}
          </text>
        </g>
      ))}
    </>
  );
}

function Bar({ stay, colour, layout }: { stay: Stay; colour: number; layout: Layout }): VNode {
  const [start, height] = [layout.x(stay.from), layout.barHeight(stay.cores)];
  const length = Math.max(1, layout.x(stay.to) - start);
  const top = layout.baseline(stay.host) - height;
  const cores = count(stay.cores, "core");
  const full = `${cores} · ${ranks(stay.ranks)}`;
  const isSerial = stay.ranks.length === 1 && stay.ranks[0] === 0;
  const labels = isSerial ? [cores] : [full, cores];
  const isInside = height >= LINE;
  const hasRoom = isInside || layout.lane - height >= LINE;
  return (
    <g class={`stay host-${colour}`}>
      <title>{`${stay.host}: ${full}, for ${duration((stay.to - stay.from) / 1000)}`}</title>
      <rect x={start} y={top} width={length} height={height} />
      <path d={`M${start} ${top}h${length}`} />
      <text x={start + 10} y={isInside ? top + height / 2 + 4.5 : top - 4}>
        {hasRoom && labels.find((label) => label.length * LETTER + 14 < length)}
      </text>
    </g>
  );
}

/** An arrow from lane to lane for each move. */
function Hops({ history, layout }: { history: History; layout: Layout }): VNode {
  const middle = (host: string): number => layout.baseline(host) - layout.lane / 4;
  const arrows = history.hops
    .filter(({ time }) => time >= layout.from && time <= layout.to)
    .map((hop) => {
      const [start, end] = [middle(hop.from), middle(hop.to)];
      const back = end > start ? -5 : 5;
      return `M${layout.x(hop.time)} ${start}V${end}m-4 ${back}l4 ${-back}l4 ${back}`;
    });
  return <path class="hops" d={arrows.join("")} />;
}

function Marker({ lead, marks, x, width }: Cluster & { x: number; width: number }): VNode {
  const tipWidth = Math.min(380, width);
  const tipLeft = Math.min(Math.max(0, x - tipWidth / 2), width - tipWidth);
  const tipId = `mark-${lead.event.offset}`;
  const shown = marks.slice(0, MOST_IN_TIP).sort((a, b) => a.event.offset - b.event.offset);
  return (
    <div class="marker">
      <button
        type="button"
        style={{ left: `${x}px` }}
        aria-label={`${capitalized(lead.kind)} at ${clock(lead.time)}`}
        aria-describedby={tipId}
        // Safari gives a tapped button no focus.
        onClick={(event) => event.currentTarget.focus()}
        onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
      >
        <MarkIcon kind={lead.kind} />
      </button>
      <div id={tipId} role="tooltip" style={{ left: `${tipLeft}px`, width: `${tipWidth}px` }}>
        {shown.map(({ kind, event, cause }) => (
          <div key={event.offset}>
            <MarkIcon kind={kind} />
            <p>
              <Message text={event.message} />
              {cause && !event.message.includes(cause.message) && (
                <small>
                  <Message text={cause.message} />
                </small>
              )}
              <small>{[clock(event.time), describePause(event)].filter(Boolean).join(" · ")}</small>
            </p>
          </div>
        ))}
        {marks.length > shown.length && (
          <small>Zoom in for {marks.length - shown.length} more</small>
        )}
      </div>
    </div>
  );
}
