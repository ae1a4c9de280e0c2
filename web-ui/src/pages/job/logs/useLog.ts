import { useRef, useState } from "preact/hooks";
import { api } from "../../../api/client";
import { type Live, OFTEN, ONCE, useLive } from "../../../api/live";
import type { Stream } from "../../../api/types";
import { type LogWindow, move, type Need } from "../../../logic/logWindow";
import type { Passage } from "../../../logic/terminal";

export interface Source {
  id: string;
  stream: Stream;
  rank?: number;
}

export interface Shown {
  window: LogWindow;
  passages: Passage[];
}

export interface Log extends Live<Shown> {
  /** Where the reader is now. */
  place: { current: Need["place"] };
  /** Reads the log at `place` now, and gives up any read that is under way. */
  ask: (wish?: Omit<Need, "place">) => void;
}

function get({ id, ...which }: Source, offset: number, limit: number, signal: AbortSignal) {
  const params = { path: { id }, query: { ...which, offset, limit } };
  return api.GET("/api/v1/jobs/{id}/logs", { params, parseAs: "arrayBuffer", signal });
}

export async function lengthOf(source: Source, signal: AbortSignal): Promise<number> {
  const { response } = await get(source, 0, 0, signal);
  return Number(response.headers.get("X-Log-Length"));
}

/** `cuts` counts the times that the log may have been cut back, after which it is read anew. */
export function useLog(source: Source, cuts: number, isOver: boolean): Log {
  const [{ serial, wish }, setAsked] = useState({ serial: 0, wish: {} });
  const place = useRef<Need["place"]>("end");
  const held = useRef<Shown & { serial: number; cuts: number }>(undefined);

  async function load(signal: AbortSignal) {
    const length = await lengthOf(source, signal);
    const last = held.current?.cuts === cuts ? held.current : undefined;
    const read = async (offset: number, limit: number): Promise<Uint8Array> =>
      new Uint8Array((await get(source, offset, limit, signal)).data ?? new ArrayBuffer(0));
    // A wish is granted once, though the log is polled.
    const need = { ...(last?.serial === serial ? {} : wish), place: place.current };
    const [window, { interpret }] = await Promise.all([
      move(read, length, last?.window, need),
      import("../../../logic/terminal").catch(() => {
        throw new Error("a part of this page has not arrived: reload the page");
      }),
    ]);
    const isSame = last !== undefined && window.pieces === last.window.pieces;
    const passages = isSame ? last.passages : await interpret(window.pieces);
    return { window, passages, serial, cuts };
  }

  const log = useLive(load, [serial, cuts, isOver], isOver ? ONCE : OFTEN);
  // An answer to an earlier wish could move the text under the reader.
  if (log.data?.serial === serial) held.current = log.data;
  return {
    ...log,
    data: held.current,
    place,
    ask: (wish = {}) => setAsked((last) => ({ serial: last.serial + 1, wish })),
  };
}
