import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Keeps an element's `--room` at the pixels from its top to the fold of the unscrolled page. */
export function useRoom(): RefObject<HTMLDivElement | null> {
  const element = useRef<HTMLDivElement>(null);
  function measure(): void {
    const box = element.current;
    if (!box) return;
    const top = box.getBoundingClientRect().top + scrollY;
    box.style.setProperty("--room", `${Math.floor(innerHeight - top)}px`);
  }
  useLayoutEffect(measure);
  useLayoutEffect(() => {
    // What stands above it can also grow by itself. The next frame spares the observer a loop.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(document.body);
    addEventListener("resize", measure);
    return () => {
      observer.disconnect();
      removeEventListener("resize", measure);
    };
  }, []);
  return element;
}
