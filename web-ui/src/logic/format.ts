/** Numbers and times, for people. The words are English, so the numbers are too. */

export function number(value: number): string {
  return value.toLocaleString("en");
}

export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function percent(fraction: number): string {
  const isSmall = fraction > 0 && fraction < 0.0995;
  return `${(fraction * 100).toFixed(isSmall ? 1 : 0)}%`;
}

function short(value: number): string {
  return value < 9.95 ? String(Number(value.toFixed(1))) : value.toFixed(0);
}

export function bytes(value: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let power = 0;
  while (power < units.length - 1 && value / 1024 ** power >= 1023.5) power++;
  return `${short(value / 1024 ** power)} ${units[power]}`;
}

export function duration(seconds: number): string {
  if (seconds <= 0) return "0 s";
  if (seconds < 0.9995e-3) return `${short(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${short(seconds * 1e3)} ms`;
  if (seconds < 59.5) return `${short(seconds)} s`;
  const whole = Math.round(seconds);
  const pair = (large: number, unit: string, small: number, smallUnit: string): string =>
    `${Math.floor(large)} ${unit}${small >= 1 ? ` ${Math.floor(small)} ${smallUnit}` : ""}`;
  if (whole < 3600) return pair(whole / 60, "min", whole % 60, "s");
  if (whole < 86_400) return pair(whole / 3600, "h", (whole % 3600) / 60, "min");
  return pair(whole / 86_400, "d", (whole % 86_400) / 3600, "h");
}

export function ago(time: string, now: number): string {
  const minutes = (now - Date.parse(time)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${Math.floor(minutes / 1440)} days ago`;
}

const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium" });

export function clock(time: string | number): string {
  return CLOCK.format(new Date(time));
}

export function day(time: string | number): string {
  return DAY.format(new Date(time));
}

export function dayAndClock(time: string | number): string {
  return `${day(time)}, ${clock(time)}`;
}

/** `rank 3`, or `ranks 0–2, 5`. */
export function ranks(rising: number[]): string {
  const runs: [number, number][] = [];
  for (const rank of rising) {
    const last = runs.at(-1);
    if (last && last[1] + 1 === rank) last[1] = rank;
    else runs.push([rank, rank]);
  }
  const spans = runs.map(([first, last]) => (first === last ? first : `${first}–${last}`));
  return `rank${rising.length === 1 ? "" : "s"} ${spans.join(", ")}`;
}

/** The server's messages begin in lower case. */
export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A predicted speedup. Predictions are not good to more than a few percent. */
export function speedChange(speedup: number): string {
  if (Math.abs(speedup - 1) < 0.03) return "About as fast (1.0×)";
  const factor = Math.max(speedup, 1 / speedup);
  return `${factor.toFixed(factor < 2 ? 2 : 1)}× ${speedup > 1 ? "faster" : "slower"}`;
}
