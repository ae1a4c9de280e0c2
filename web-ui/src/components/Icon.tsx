import type { VNode } from "preact";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z";

/** Strokes on a grid of 16. */
const PATHS = {
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.01",
  bulb: "M6 14.25h4M6 11.75c0-1.7-2.25-2.75-2.25-5.5a4.25 4.25 0 0 1 8.5 0c0 2.75-2.25 3.8-2.25 5.5z",
  cancel: `${CIRCLE}M6 6l4 4M10 6l-4 4`,
  chart: "M2.5 2.5v11h11M5 10.5l2.5-3.5 2 2 3.5-5",
  check: "M3 8.5l3.25 3.25L13 4.5",
  checkpoint: "M4 14V2.5M4 3h8.5l-2 3 2 3H4",
  clock: `${CIRCLE}M8 4.75V8l2.25 1.5`,
  close: "M4 4l8 8M12 4l-8 8",
  down: "M8 3v10M4.5 9.5L8 13l3.5-3.5",
  download: "M8 2v8M4.75 7L8 10.25 11.25 7M2.5 13.5h11",
  file: "M3.5 1.75H9l3.5 3.5v9h-9zM9 1.75v3.5h3.5",
  folder: "M1.75 3h4.5l1.5 2h6.5v8.25H1.75z",
  hosts: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h.01M4.5 11.25h.01",
  jobs: "M2 4h7M5 8h9M3 12h8",
  left: "M10 3.5L5.5 8l4.5 4.5",
  logs: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  migrate: "M2.5 8h11M9.5 4l4 4-4 4",
  moon: "M13.5 9.5a5.75 5.75 0 1 1-7-7a5 5 0 0 0 7 7z",
  plus: "M8 3v10M3 8h10",
  remove: "M2.5 4h11M6 4V2.25h4V4M4 4l.6 9.75h6.8L12 4",
  resize: "M8 2v12M5 5l3-3 3 3M5 11l3 3 3-3",
  resume: "M4.5 2.75L13 8l-8.5 5.25z",
  right: "M6 3.5L10.5 8 6 12.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.5 10.5L14 14",
  signOut: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  startAgain: "M2.75 9a5.4 5.4 0 1 0 .9-4.25M3 1.75v3.5h3.5",
  storage: "M2.5 4c0-3 11-3 11 0s-11 3-11 0v8c0 3 11 3 11 0V4M2.5 8c0 3 11 3 11 0",
  sun: "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5zM8 1.25v1M8 13.75v1M1.25 8h1M13.75 8h1M3.2 3.2l.7.7M12.1 12.1l.7.7M3.2 12.8l.7-.7M12.1 3.9l.7-.7",
  suspend: "M5.5 3.5v9M10.5 3.5v9",
  up: "M8 13V3M4.5 6.5L8 3l3.5 3.5",
  upload: "M8 10.5v-8M4.75 5.5L8 2.25l3.25 3.25M2.5 13.5h11",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
