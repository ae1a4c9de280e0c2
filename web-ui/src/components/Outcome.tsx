import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { TrackedRequest } from "../api/request";
import { Notice, type NoticeProps } from "./States";

/** How a request stands. A failure is always shown; the other states only if they have a text. */
export function Outcome(props: {
  request: TrackedRequest;
  pending?: ComponentChildren;
  done?: ComponentChildren;
  /** What failed. The cause follows it. */
  failure?: string;
}): VNode | null {
  const { state, error, clear } = props.request;
  if (error) {
    return (
      <News key={error} tone="bad" title={props.failure} onDismiss={clear}>
        {error.message}
      </News>
    );
  }
  if (state === "pending" && props.pending) return <News tone="busy">{props.pending}</News>;
  if (state !== "done" || !props.done) return null;
  return (
    <News tone="good" onDismiss={clear}>
      {props.done}
    </News>
  );
}

/** A notice that comes into view. A failure takes the focus, and gives it back when it goes. */
export function News(props: NoticeProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [element, before] = [box.current, document.activeElement];
    element?.scrollIntoView({ block: "nearest" });
    if (props.tone !== "bad") return;
    element?.focus({ preventScroll: true });
    return () => {
      if (element?.contains(document.activeElement) && before instanceof HTMLElement) {
        before.focus({ preventScroll: true });
      }
    };
  }, [props.tone]);
  return <Notice {...props} box={box} />;
}
