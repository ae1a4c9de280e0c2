/** The outcomes that have no place on the page, and how long an outcome holds. */

import { Store } from "../store";
import { asError, Unreachable } from "./client";
import { isConnected } from "./session";

export interface Toast {
  title?: string;
  /** Absent for a success. */
  error?: Error;
}

/** In milliseconds: nothing goes by itself before it could be read. */
const TIME_TO_READ = 6000;

export const toasts = new Store<Toast[]>([]);

/** Calls `forget` when an error no longer holds. Returns the function that calls that off. */
export function whenOutdated(error: Error, forget: () => void): (() => void) | undefined {
  return error instanceof Unreachable ? whenConnected(forget) : undefined;
}

export function whenConnected(forget: () => void): () => void {
  let unsubscribe: (() => void) | undefined;
  const timer = setTimeout(() => {
    if (isConnected.value) forget();
    else unsubscribe = isConnected.subscribe(forget);
  }, TIME_TO_READ);
  return () => {
    clearTimeout(timer);
    unsubscribe?.();
  };
}

export function dismiss(isMeant: (toast: Toast) => boolean): void {
  toasts.set(toasts.value.filter((toast) => !isMeant(toast)));
}

/** Returns the function that dismisses it. */
function show(toast: Toast): () => void {
  dismiss((it) => it.title === toast.title);
  toasts.set([...toasts.value, toast]);
  return () => dismiss((it) => it === toast);
}

/** `title` says what failed. It replaces an earlier toast with that title. */
export function complain(thrown: unknown, title?: string): void {
  show({ title, error: asError(thrown) });
}

/** Tells of a success, for a while. */
export function announce(title: string): void {
  setTimeout(show({ title }), TIME_TO_READ);
}
