/** The one life cycle of all that a person asks for: pending, and then done or failed. */

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Store, useStore } from "../store";
import { asError } from "./client";
import { refresh } from "./live";
import { complain, whenOutdated } from "./outcomes";

interface Progress {
  state: "idle" | "pending" | "done" | "failed";
  error?: Error;
}

export interface TrackedRequest extends Progress {
  /**
   * Does nothing while a request is pending. Gives undefined unless the work succeeds.
   * Work that is aborted on purpose leaves no outcome.
   */
  run<T>(work: () => Promise<T>): Promise<T | undefined>;
  /** Forgets the outcome. A pending request goes on. */
  clear(): void;
}

const IDLE: Progress = { state: "idle" };

class Tracker extends Store<Progress> {
  /** Set once nothing on the page shows its outcome. */
  toastTitle?: string;

  run = async <T>(work: () => Promise<T>): Promise<T | undefined> => {
    if (this.value.state === "pending") return undefined;
    this.set({ state: "pending" });
    try {
      const result = await work();
      this.set({ state: "done" });
      return result;
    } catch (thrown) {
      const error = asError(thrown);
      this.set(error.name === "AbortError" ? IDLE : { state: "failed", error });
      // Its dialog was closed, or its page left, while it was pending.
      if (this.value.error && this.toastTitle) complain(error, this.toastTitle);
      return undefined;
    } finally {
      refresh();
    }
  };

  clear = (): void => {
    if (this.value.state !== "pending") this.set(IDLE);
  };
}

/** If it fails after its component has gone, a toast with the title `failure` says so. */
export function useRequest(failure = "Your last request:"): TrackedRequest {
  const [tracker] = useState(() => new Tracker(IDLE));
  const { state, error } = useStore(tracker);
  useLayoutEffect(
    () => () => {
      tracker.toastTitle = failure;
    },
    [],
  );
  useEffect(() => error && whenOutdated(error, tracker.clear), [error]);
  return { state, error, run: tracker.run, clear: tracker.clear };
}
