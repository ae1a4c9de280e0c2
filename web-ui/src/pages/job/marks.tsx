/** How events look, on the timeline and in their list. */

import type { VNode } from "preact";
import type { JobEvent } from "../../api/types";
import { Icon, type IconName } from "../../components/Icon";
import { duration } from "../../logic/format";
import { type MarkKind, pauseOf } from "../../logic/timeline";

const ICONS: Record<MarkKind, IconName> = {
  checkpoint: "checkpoint",
  migration: "migrate",
  resize: "resize",
  eviction: "clock",
  suspension: "suspend",
  failure: "close",
};

export function MarkIcon({ kind }: { kind?: MarkKind }): VNode {
  return <span class={`mark-icon ${kind ?? "plain"}`}>{kind && <Icon name={ICONS[kind]} />}</span>;
}

export function describePause(event: JobEvent): string | undefined {
  const pause = pauseOf(event);
  if (pause === undefined) return undefined;
  return pause > 0 ? `paused for ${duration(pause)}` : "no pause";
}
