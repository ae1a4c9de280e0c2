import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { JobState } from "../../../api/types";
import { Icon } from "../../../components/Icon";
import { bytes } from "../../../logic/format";
import {
  endOf,
  holds,
  isFull,
  type LogWindow,
  type Need,
  type Side,
  STEP,
  startOf,
} from "../../../logic/logWindow";
import { hasEnded } from "../../../logic/requests";
import { drawPassages } from "./Passages";
import type { Log, Shown } from "./useLog";
import { Viewport } from "./Viewport";

type Place = Need["place"];

interface Props {
  log: Log;
  shown: Shown;
  wraps: boolean;
  state: JobState;
}

export function Reader({ log, shown, wraps, state }: Props): VNode {
  const pane = useRef<HTMLPreElement>(null);
  const viewport = useRef<Viewport>(undefined);
  const [, setDrawnPlace] = useState<Place>("end");
  const { place } = log;
  const { window, passages } = shown;
  const text = useMemo(() => drawPassages(passages, wraps), [passages, wraps]);

  function settle(next: Place): void {
    place.current = next;
    setDrawnPlace(next);
  }

  /** Takes up where the reader has scrolled to, unless a jump is under way. */
  function notice(): boolean {
    const scrolledTo = viewport.current?.notice();
    if (scrolledTo === undefined || !holds(window, place.current)) return false;
    const turns = (scrolledTo === "end") !== (place.current === "end");
    settle(scrolledTo);
    if (turns) log.ask();
    return turns;
  }

  function slide(): void {
    const wish = log.isCurrent && holds(window, place.current) && viewport.current?.wish();
    if (wish) log.ask(wish);
  }

  function jump(to: Place, heading: Side = "before"): void {
    viewport.current?.leave(heading);
    viewport.current?.restore(shown, to);
    settle(to);
    log.ask();
  }

  // A scroll event comes a frame late, and new text must not undo the scroll meanwhile.
  const hasTurned = notice();

  useLayoutEffect(() => {
    if (!pane.current) return;
    viewport.current ??= new Viewport(pane.current, shown);
    const view = viewport.current;
    // The log may have been cut back to before the reader's place.
    if (place.current !== "end" && place.current >= window.length) settle("end");
    view.restore(shown, place.current);
    if (view.isAtEnd && holds(window, place.current)) settle("end");
    if (!hasTurned) slide();
    const observer = new ResizeObserver(() => {
      notice();
      view.restore(shown, place.current);
    });
    observer.observe(pane.current);
    return () => observer.disconnect();
  }, [shown, wraps]);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    jump(event.key === "Home" ? 0 : "end");
  }

  return (
    <>
      <pre
        ref={pane}
        role="log"
        aria-label="Log"
        aria-live="off"
        class={wraps ? "wraps" : undefined}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={() => notice() || slide()}
      >
        {text}
      </pre>
      <Position window={window} place={place.current} state={state} onJump={jump} />
    </>
  );
}

function Position(props: {
  window: LogWindow;
  place: Place;
  state: JobState;
  onJump: (to: Place, heading?: Side) => void;
}): VNode {
  const { window, place, state, onJump } = props;
  const isOver = hasEnded(state);
  const { length } = window;
  const isLong = length > STEP;
  const step = (label: string, to: number, heading: Side): VNode | false =>
    to >= 0 &&
    to < length && (
      <button type="button" class="button small" onClick={() => onJump(to, heading)}>
        {label}
      </button>
    );
  return (
    <footer>
      <span class="muted">
        {isLong && place !== "end" && `At ${bytes(place)} of `}
        {bytes(length)}
      </span>
      {/* A full window may have too few lines to scroll. */}
      {isFull(window) && step("Earlier", startOf(window) - 1, "before")}
      {isLong && (
        <input
          type="range"
          aria-label="Place in the log"
          min={0}
          max={length}
          step="any"
          value={place === "end" ? length : place}
          onInput={({ currentTarget: { valueAsNumber } }) =>
            onJump(valueAsNumber >= length ? "end" : Math.floor(valueAsNumber))
          }
        />
      )}
      {isFull(window) && step("Later", endOf(window), "after")}
      {place !== "end" ? (
        <button type="button" class="button small" onClick={() => onJump("end")}>
          <Icon name="down" /> {isOver ? "To the end" : "Follow"}
        </button>
      ) : (
        !isOver && (
          <span class={`following state-${state}`}>
            <span class="dot" /> Following
          </span>
        )
      )}
    </footer>
  );
}
