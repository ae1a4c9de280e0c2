/** The last request that was made on a job's page, from its sending to the event that settles it. */

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Unanswered } from "../../api/client";
import { whenConnected } from "../../api/outcomes";
import { type TrackedRequest, useRequest } from "../../api/request";
import { serverNow } from "../../api/session";
import type { JobEvent } from "../../api/types";
import { News, Outcome } from "../../components/Outcome";
import { capitalized, clock } from "../../logic/format";
import { isTurn, outcomeOf, type RequestKind } from "../../logic/requests";
import { describePause } from "./marks";

export interface Asked {
  kind: RequestKind;
  /** The offset of its event. Until the server has accepted it, the least that this can be. */
  request: number;
}

export interface Asking {
  /** The kind of request that has been sent, and is not settled yet. */
  underWay?: RequestKind;
  notice?: VNode;
  /** Sends a request that needs no dialog. */
  send: (kind: RequestKind, work: () => Promise<void>) => void;
  /** Follows a request that the server has accepted. */
  onAsked: (asked: Asked) => void;
}

const UNDER_WAY: Record<RequestKind, string> = {
  migrate: "Migrating…",
  resize: "Resizing…",
  checkpoint: "Taking a checkpoint…",
  suspend: "Suspending…",
  resume: "Resuming…",
  cancel: "Cancelling…",
};

export function useAsking(events: JobEvent[]): Asking {
  const [asked, setAsked] = useState<Asked & { isAccepted: boolean }>();
  const sending = useRequest();
  const { state, error } = sending;
  const failedAt = useMemo(serverNow, [error]);

  function onAsked(accepted?: Asked): void {
    sending.clear();
    setAsked(accepted && { ...accepted, isAccepted: true });
  }
  function send(kind: RequestKind, work: () => Promise<void>): void {
    void sending.run(() => {
      setAsked({ kind, request: events.length, isAccepted: false });
      return work();
    });
  }
  const dismiss = (): void => onAsked(undefined);

  function standing(): Pick<Asking, "underWay" | "notice"> {
    if (!asked) return {};
    const { kind, request } = asked;
    const busy = (onDismiss?: () => void) => ({
      underWay: kind,
      notice: (
        <News tone="busy" onDismiss={onDismiss}>
          {UNDER_WAY[kind]}
        </News>
      ),
    });
    if (state === "pending") return busy();
    if (!error && !asked.isAccepted) return {};

    // The events have the last word. An answer may be lost, and a browser may then send the
    // request again by itself, which is refused.
    const outcome = outcomeOf(kind, request, events);
    if (error && !outcome?.succeeded) {
      const isOutdated = events.some((it) => isTurn(it) && Date.parse(it.time) > failedAt);
      const failure = <Failure kind={kind} request={{ ...sending, clear: dismiss }} />;
      return isOutdated ? {} : { notice: failure };
    }
    if (!outcome) {
      const isOvertaken = events.some((it) => it.kind === "requested" && it.offset > request);
      return isOvertaken ? {} : busy(dismiss);
    }
    const { succeeded, event } = outcome;
    if (events.some((it) => isTurn(it) && it.offset > event.offset)) return {};
    return {
      notice: (
        <News
          tone={succeeded ? "good" : "bad"}
          title={succeeded ? "Done." : "Not done."}
          onDismiss={dismiss}
        >
          {[event.message, describePause(event), clock(event.time)].filter(Boolean).join(" · ")}
        </News>
      ),
    };
  }

  return { ...standing(), send, onAsked };
}

function Failure({ kind, request }: { kind: RequestKind; request: TrackedRequest }): VNode {
  const { error, clear } = request;
  // Once the server is back, the page shows what a request without an answer has done.
  useEffect(() => (error instanceof Unanswered ? whenConnected(clear) : undefined), [error]);
  return <Outcome request={request} failure={`${capitalized(kind)}:`} />;
}
