/** A terminal's text as elements. Whatever a job has printed ends up in text nodes. */

import type { ComponentChildren, VNode } from "preact";
import type { Colour, Passage, Run } from "../../../logic/terminal";

/** The eight colours of a terminal, by those that can be read in both of our themes. */
const NAMED = ["muted", "red", "green", "amber", "blue", "pink", "teal", "text"];

function css(colour: Colour): string {
  if (typeof colour === "string") return colour;
  if (colour < 16) return `var(--${NAMED[colour % 8]})`;
  if (colour >= 232) return `rgb(${`${8 + 10 * (colour - 232)} `.repeat(3)})`;
  const steps = [36, 6, 1].map((weight) => Math.floor((colour - 16) / weight) % 6);
  return `rgb(${steps.map((step) => step && 55 + 40 * step).join(" ")})`;
}

const NUMBER = /([-+]?\d[\d.]{0,30}(?:[de][-+]?\d{1,3})?[,;]?)/i;
/** An element for each number of more text than this would make the page slow. */
const MOST_NUMBERED_CHARACTERS = 512 << 10;

/** A browser would wrap `1e-3` at its sign, and `1,2,3` anywhere. */
function withWholeNumbers(text: string): ComponentChildren {
  return [...text.split(NUMBER).entries()].map(([at, piece]) =>
    at % 2 ? <data key={at}>{piece}</data> : piece,
  );
}

function draw({ text, look }: Run, isNumbered: boolean): ComponentChildren {
  const content = isNumbered ? withWholeNumbers(text) : text;
  if (!look) return content;
  const { colour, background, effects } = look;
  const isNamed = typeof colour === "number" && colour < 16;
  const style = {
    [isNamed ? "color" : "--ink"]: colour === undefined ? undefined : css(colour),
    "--paper": background === undefined ? undefined : css(background),
  };
  return (
    <span class={["look", ...effects].join(" ")} style={style}>
      {content}
    </span>
  );
}

/** One element for each passage, in their order. */
export function drawPassages(passages: Passage[], wraps: boolean): VNode[] {
  const long = passages.flatMap((it) => (it.isLong ? it.runs : []));
  const size = long.reduce((sum, run) => sum + run.text.length, 0);
  const isNumbered = wraps && size <= MOST_NUMBERED_CHARACTERS;
  return passages.map(({ offset, runs, isLong }) => (
    <span key={offset}>{runs.map((run) => draw(run, isNumbered && isLong))}</span>
  ));
}
