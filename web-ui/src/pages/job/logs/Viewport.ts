import { endOf, holds, isFull, type Need, type Side, startOf } from "../../../logic/logWindow";
import type { Shown } from "./useLog";

/** In pixels. The window grows when the view is this near its edge, and drops what is far off. */
const NEAR = 600;
const FAR = 3000;

/** The scrolling element of a log. It keeps the reader's place while the text around it changes. */
export class Viewport {
  readonly #pane: HTMLElement;
  #shown: Shown;
  /** How far above the top of the view the passage at the reader's place begins. */
  #above = 0;
  /** The last scroll position that is accounted for. Any other is the reader's doing. */
  #known = 0;
  #heading: Side = "before";

  constructor(pane: HTMLElement, shown: Shown) {
    this.#pane = pane;
    this.#shown = shown;
  }

  get #below(): number {
    return this.#pane.scrollHeight - this.#pane.clientHeight - this.#pane.scrollTop;
  }

  get isAtEnd(): boolean {
    return holds(this.#shown.window, "end") && this.#below < 4;
  }

  #topOf(index: number): number {
    const element = this.#pane.children[index];
    return element instanceof HTMLElement ? element.offsetTop : this.#pane.scrollHeight;
  }

  /** The index of the first passage that begins on the last such row at or above `y`. */
  #indexAt(y: number): number {
    const { passages } = this.#shown;
    const top = this.#topOf(passages.findLastIndex((_, index) => this.#topOf(index) <= y));
    const index = passages.findIndex((_, index) => this.#topOf(index) === top);
    return Math.max(0, index);
  }

  #offsetOf(index: number): number | undefined {
    return this.#shown.passages[index]?.offset;
  }

  /** The reader's new place, if they have scrolled. */
  notice(): Need["place"] | undefined {
    const { scrollTop } = this.#pane;
    if (scrollTop === this.#known) return undefined;
    this.#heading = scrollTop < this.#known ? "before" : "after";
    this.#known = scrollTop;
    if (this.isAtEnd) return "end";
    const index = this.#indexAt(scrollTop);
    this.#above = scrollTop - this.#topOf(index);
    return this.#offsetOf(index);
  }

  /** Before a jump. The window will grow towards `heading` first. */
  leave(heading: Side): void {
    this.#above = 0;
    this.#heading = heading;
  }

  /** Scrolls to `place`, if the text that has been drawn holds it. */
  restore(shown: Shown, place: Need["place"]): void {
    this.#shown = shown;
    if (place === "end") {
      if (holds(shown.window, place)) this.#pane.scrollTop = this.#pane.scrollHeight;
    } else if (holds(shown.window, place)) {
      const found = shown.passages.findLastIndex((it) => it.offset <= place);
      const index = Math.max(0, found);
      const [top, next] = [this.#topOf(index), this.#topOf(index + 1)];
      // Without wrapping, the rows of a line that were above the view are no more.
      this.#pane.scrollTop = top + (this.#above < next - top ? this.#above : 0);
    }
    this.#known = this.#pane.scrollTop;
  }

  /** How the window should change, if at all. */
  wish(): Omit<Need, "place"> | undefined {
    const { window } = this.#shown;
    const { scrollTop, clientHeight } = this.#pane;
    const lacks = {
      before: startOf(window) > 0 && scrollTop < NEAR,
      after: !holds(window, "end") && this.#below < NEAR,
    };
    const sides: Side[] = [this.#heading, "before", "after"];
    const more = sides.find((side) => lacks[side]);
    if (!more && !(this.isAtEnd && scrollTop > 4 * FAR)) return undefined;
    const from = this.#offsetOf(this.#indexAt(scrollTop - FAR)) ?? 0;
    const beyond = this.#shown.passages.find(
      (_, index) => this.#topOf(index) > scrollTop + clientHeight + FAR,
    );
    const drops = from > startOf(window) || beyond !== undefined;
    if (!drops && (!more || isFull(window))) return undefined;
    return { more, keep: [from, beyond?.offset ?? endOf(window)] };
  }
}
