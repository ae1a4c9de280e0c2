/** What stands in for content that is missing, on its way or refused. */

import type { ComponentChildren, Ref, VNode } from "preact";
import { isServerTrouble, Refusal } from "../api/client";
import { type Live, refresh } from "../api/live";
import { Icon, type IconName } from "./Icon";
import { Message } from "./Message";

export function Empty(props: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <div class="loading" role="status">
      <span class="spinner" /> Loading…
    </div>
  );
}

export type Tone = "info" | "good" | "warn" | "bad" | "busy";

const TONE_ICONS = { info: "bulb", good: "check", warn: "clock", bad: "alert" } as const;

export interface NoticeProps {
  tone: Tone;
  title?: string;
  onDismiss?: () => void;
  children?: ComponentChildren;
}

export function Notice(props: NoticeProps & { box?: Ref<HTMLDivElement> }): VNode {
  const { tone, title, onDismiss, box, children } = props;
  return (
    <div
      ref={box}
      class={`notice ${tone}`}
      role={tone === "bad" ? "alert" : "status"}
      tabIndex={box ? -1 : undefined}
    >
      {tone === "busy" ? <span class="spinner" /> : <Icon name={TONE_ICONS[tone]} />}
      <div>
        {title && <strong>{title} </strong>}
        {typeof children === "string" ? <Message text={children} /> : children}
      </div>
      {onDismiss && (
        <button type="button" class="button quiet square" aria-label="Dismiss" onClick={onDismiss}>
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}

export function Loaded<T>(props: {
  live: Live<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  const { data, error } = props.live;
  if (data !== undefined) {
    return (
      <>
        {error && isServerTrouble(error) && (
          <Notice tone="bad" title="This may be out of date.">
            {error.message}
          </Notice>
        )}
        {props.children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  const isForbidden = error instanceof Refusal && error.problem.code === "forbidden";
  return (
    <Empty icon="alert" title="This could not be loaded">
      <p role="alert">
        <Message text={error.message} />
      </p>
      {!isForbidden && (
        <button type="button" class="button" onClick={refresh}>
          Try again
        </button>
      )}
    </Empty>
  );
}
