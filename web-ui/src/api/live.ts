import { useEffect, useState } from "preact/hooks";
import { Store } from "../store";
import { asError, inTime, isServerTrouble, Unreachable } from "./client";

export interface Live<T> {
  /** The last answer. It stays through errors, and until the one for new `inputs` has come. */
  data?: T;
  error?: Error;
  /** Whether `data` or `error` belongs to the present `inputs`. */
  isCurrent: boolean;
}

export const OFTEN = 1000;
export const SELDOM = 5000;
export const ONCE = Number.POSITIVE_INFINITY;
const RETRY = 2000;

const refreshes = new Store(0);

/** Makes everything on the page ask again now. */
export function refresh(): void {
  refreshes.set(refreshes.value + 1);
}

document.addEventListener("visibilitychange", refresh);

/**
 * Asks again `interval` milliseconds after each answer, while the tab is seen. Streams that stay
 * open would soon use up the six connections that a browser gives all its tabs to one server.
 */
export function useLive<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  interval: number = OFTEN,
): Live<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ data?: T; error?: Error; key?: string }>({});
  useEffect(() => {
    const ended = new AbortController();
    let timer: number | undefined;
    let phase: "asking" | "waiting" | "done" = "waiting";

    async function ask(): Promise<void> {
      if (phase !== "waiting" || document.hidden) return;
      clearTimeout(timer);
      phase = "asking";
      const refreshesBefore = refreshes.value;
      const signal = interval === ONCE ? ended.signal : AbortSignal.any([ended.signal, inTime()]);
      const outcome: { data?: T; error?: Error } = await load(signal).then(
        (data) => ({ data, error: undefined }),
        (thrown: unknown) => ({ error: asError(thrown) }),
      );
      if (ended.signal.aborted) return;
      setState((last) => ({ data: last.data, ...outcome, key }));
      const mayPass = outcome.error instanceof Unreachable || isServerTrouble(outcome.error);
      const wait = mayPass ? RETRY : interval;
      // An answer that was on its way during a change may not show that change.
      const isOutdated = refreshes.value !== refreshesBefore;
      phase = wait === ONCE && !outcome.error ? "done" : "waiting";
      if (wait !== ONCE) timer = setTimeout(ask, isOutdated ? 0 : wait);
    }

    void ask();
    const unsubscribe = refreshes.subscribe(ask);
    return () => {
      ended.abort();
      clearTimeout(timer);
      unsubscribe();
    };
  }, [key, interval]);
  return { data: state.data, error: state.error, isCurrent: state.key === key };
}

/** A value, once it has stopped changing. */
export function useSettled<T>(value: T, milliseconds = 250): T {
  const [settled, setSettled] = useState(value);
  const key = JSON.stringify(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [key, milliseconds]);
  return settled;
}
