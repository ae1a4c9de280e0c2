import type { VNode } from "preact";
import { serverNow } from "../../api/session";
import { Message } from "../../components/Message";
import { usePage } from "../../components/Pager";
import { clock, day, dayAndClock } from "../../logic/format";
import { markKind } from "../../logic/timeline";
import type { Story } from "./JobPage";
import { describePause, MarkIcon } from "./marks";

export function Events({ events }: Story): VNode {
  const [shown, pager] = usePage(events.toReversed(), 100);
  return (
    <div class="card">
      <ol class="events" aria-label="Events, the newest first">
        {shown.map((event, at) => (
          <li key={event.offset}>
            <time dateTime={event.time} title={dayAndClock(event.time)}>
              {clock(event.time)}
              {day(event.time) !== day(shown[at - 1]?.time ?? serverNow()) && (
                <small>{day(event.time)}</small>
              )}
            </time>
            <MarkIcon kind={markKind(event)} />
            <span>
              <Message text={event.message} /> <small>{describePause(event)}</small>
            </span>
          </li>
        ))}
      </ol>
      {pager}
    </div>
  );
}
