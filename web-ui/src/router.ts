import { useEffect } from "preact/hooks";
import { Store, useStore } from "./store";

const here = (): string => location.pathname + location.search;
const address = new Store(here());

export function useAddress(): URL {
  return new URL(location.origin + useStore(address));
}

/** Changes the address without a new entry in the history. */
export function redirect(to: string): void {
  history.replaceState(null, "", to);
  address.set(here());
}

export function navigate(to: string, { keepScroll = false } = {}): void {
  if (to === here()) return;
  history.pushState(null, "", to);
  address.set(here());
  if (!keepScroll) scrollTo(0, 0);
}

/** Lets plain links change the page without loading it. */
export function followLinks(): void {
  addEventListener("popstate", () => address.set(here()));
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
