import { useEffect } from "preact/hooks";
import { Store, useStore } from "./store";

const here = (): string => location.pathname + location.search;
const address = new Store(here());

/** Set while leaving the page would end something. It is the question that is asked first. */
export const leaveWarning = new Store<string | undefined>(undefined);

export function mayLeave(): boolean {
  return leaveWarning.value === undefined || confirm(leaveWarning.value);
}

export function useAddress(): URL {
  return new URL(location.origin + useStore(address));
}

/** Changes the address without a new entry in the history. */
export function redirect(to: string): void {
  history.replaceState(null, "", to);
  address.set(here());
}

export function navigate(to: string, { keepScroll = false } = {}): void {
  if (to === here() || !mayLeave()) return;
  history.pushState(null, "", to);
  address.set(here());
  if (!keepScroll) scrollTo(0, 0);
}

/** Lets plain links change the page without loading it. */
export function followLinks(): void {
  addEventListener("popstate", () => {
    // Back cannot be prevented, only undone.
    if (here() === address.value || mayLeave()) address.set(here());
    else history.pushState(null, "", address.value);
  });
  addEventListener("beforeunload", (event) => {
    if (leaveWarning.value !== undefined) event.preventDefault();
  });
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const href = link?.getAttribute("href");
    const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!link || !href?.startsWith("/") || link.target || !isPlain) return;
    event.preventDefault();
    navigate(href, { keepScroll: "keepScroll" in link.dataset });
  });
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Rove`;
  }, [title]);
}
