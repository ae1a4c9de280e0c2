import type { VNode } from "preact";
import { usePage } from "../../components/Pager";
import { capitalized, clock, dayAndClock } from "../../logic/format";
import { markKind } from "../../logic/timeline";
import type { Story } from "./JobPage";
import { describePause, MarkIcon } from "./marks";

export function Events({ events }: Story): VNode {
  const [shown, pager] = usePage(events.toReversed(), 100);
  return (
    <div class="card">
      <ol class="events" aria-label="Events, the newest first">
        {shown.map((event) => (
          <li key={event.offset}>
            <time dateTime={event.time} title={dayAndClock(event.time)}>
              {clock(event.time)}
            </time>
            <MarkIcon kind={markKind(event)} />
            <span>
              {capitalized(event.message)} <small>{describePause(event)}</small>
            </span>
          </li>
        ))}
      </ol>
      {pager}
    </div>
  );
}
