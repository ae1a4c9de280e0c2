/** The part of a log that the page holds, and how it moves over the log. */

/** At most this much of a line is one piece. */
export const PIECE = 4096;
/** The least by which a window grows. */
export const STEP = 32 << 10;
/** A window that holds this much grows no more. */
export const MOST_HELD = 4 << 20;

const [NEWLINE, RETURN, ESCAPE] = [10, 13, 27];
const BETWEEN_WORDS = new TextEncoder().encode(" \t,");

/** A line, or a part of a long one. */
export interface Piece {
  offset: number;
  bytes: Uint8Array;
}

export interface LogWindow {
  /** In order. All that is left out between them was overdrawn by a progress bar. */
  pieces: Piece[];
  /** Of the whole log. */
  length: number;
}

export type Side = "before" | "after";

/** What the reader needs next. */
export interface Need {
  /** The offset at the top of the view. */
  place: number | "end";
  /** What lies outside these offsets is far out of view. */
  keep?: [number, number];
  more?: Side;
}

export type Read = (offset: number, limit: number) => Promise<Uint8Array>;

const endOfPiece = ({ offset, bytes }: Piece): number => offset + bytes.length;
const sizeOf = (pieces: Piece[]): number => pieces.reduce((sum, it) => sum + it.bytes.length, 0);

export function startOf({ pieces }: LogWindow): number {
  return pieces[0]?.offset ?? 0;
}

export function endOf({ pieces }: LogWindow): number {
  const last = pieces.at(-1);
  return last ? endOfPiece(last) : 0;
}

export function holds(window: LogWindow, place: Need["place"]): boolean {
  if (place === "end") return endOf(window) >= window.length;
  return startOf(window) <= place && place < endOf(window);
}

export function isFull({ pieces }: LogWindow): boolean {
  return sizeOf(pieces) >= MOST_HELD;
}

/** Where the first piece of `bytes` ends: never inside a number, if the line has any gap. */
function firstCut(bytes: Uint8Array): number {
  const most = bytes.subarray(0, PIECE);
  const lineEnd = most.indexOf(NEWLINE) + 1;
  if (lineEnd > 0) return lineEnd;
  if (bytes.length <= PIECE) return bytes.length;
  const cuts = [
    () => most.lastIndexOf(RETURN),
    () => most.lastIndexOf(ESCAPE),
    () => most.findLastIndex((byte) => BETWEEN_WORDS.includes(byte)) + 1,
    () => most.findLastIndex((byte) => (byte & 0xc0) !== 0x80),
  ];
  return cuts.find((cut) => cut() > 0)?.() ?? PIECE;
}

/** Without the parts at its edges that may belong to text outside of it. */
async function readPieces(read: Read, from: number, to: number, ragged: Side[]): Promise<Piece[]> {
  const bytes = await read(from, to - from);
  const pieces: Piece[] = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + firstCut(bytes.subarray(at));
    // A copy, since a view would keep megabytes of overdrawn text alive.
    pieces.push({ offset: from + at, bytes: bytes.slice(at, end) });
    at = end;
  }
  return pieces.slice(ragged.includes("before") ? 1 : 0, ragged.includes("after") ? -1 : undefined);
}

const redraws = (piece?: Piece): boolean => piece?.bytes[0] === RETURN;

/** A progress bar keeps its first and last pieces. The very last may hold half of a state. */
function withoutOverdrawn(pieces: Piece[]): Piece[] {
  const isBar = pieces.map((it) => redraws(it) && it.bytes.at(-1) !== NEWLINE);
  return pieces.filter((_, at) => !(at > 0 && isBar[at] && isBar[at + 1] && isBar[at + 2]));
}

/** The first pieces, until they make `size` bytes. */
function firstOf(pieces: Piece[], size: number): Piece[] {
  let sum = 0;
  return pieces.filter(({ bytes }) => {
    sum += bytes.length;
    return sum - bytes.length < size;
  });
}

const lastOf = (pieces: Piece[], size: number): Piece[] =>
  firstOf(pieces.toReversed(), size).reverse();

async function readAround(read: Read, length: number, place: Need["place"]): Promise<LogWindow> {
  const middle = place === "end" ? length : Math.min(place, length);
  const [from, to] = [Math.max(0, middle - STEP), Math.min(length, middle + STEP)];
  const ragged: Side[] = [];
  if (from > 0) ragged.push("before");
  if (to < length) ragged.push("after");
  return { pieces: withoutOverdrawn(await readPieces(read, from, to, ragged)), length };
}

/** How much to read and how much to add. Both double, so a few reads cross a long progress bar. */
function strideOf(window: LogWindow): { reach: number; gain: number } {
  const [span, size] = [endOf(window) - startOf(window), sizeOf(window.pieces)];
  return {
    reach: Math.max(STEP, Math.min(span, MOST_HELD)),
    gain: Math.max(STEP, Math.min(size, MOST_HELD - size)),
  };
}

async function readBefore(read: Read, window: LogWindow): Promise<Piece[]> {
  const [start, { reach, gain }] = [startOf(window), strideOf(window)];
  const from = Math.max(0, start - reach);
  const earlier = await readPieces(read, from, start, from > 0 ? ["before"] : []);
  return [...lastOf(withoutOverdrawn(earlier), gain), ...window.pieces];
}

/** Reads the last piece again, which may have grown. If it has changed, the log was cut back. */
async function readAfter(read: Read, window: LogWindow, to: number): Promise<Piece[] | undefined> {
  const last = window.pieces.at(-1);
  if (!last) return undefined;
  let isIntact = false;
  const checking: Read = async (offset, limit) => {
    const bytes = await read(offset, limit);
    isIntact = last.bytes.every((byte, at) => byte === bytes[at]);
    return bytes;
  };
  const later = await readPieces(checking, last.offset, to, to < window.length ? ["after"] : []);
  return isIntact ? withoutOverdrawn(later) : undefined;
}

/** The window's pieces with what the reader needs, or nothing if it must be read anew. */
async function grow(read: Read, window: LogWindow, need: Need): Promise<Piece[] | undefined> {
  const [end, { length, pieces }, { reach, gain }] = [endOf(window), window, strideOf(window)];
  if (need.more === "before") return readBefore(read, window);
  if (end === length) return pieces;
  if (need.place === "end") {
    // Skipping ahead in a progress bar would lose the lines above it.
    if (length - end > (redraws(pieces.at(-1)) ? MOST_HELD : STEP)) return undefined;
    const later = await readAfter(read, window, length);
    const most = Math.min(sizeOf(pieces) + gain, MOST_HELD);
    return later && lastOf(withoutOverdrawn([...pieces.slice(0, -1), ...later]), most);
  }
  if (need.more !== "after") return pieces;
  const later = await readAfter(read, window, Math.min(length, end + reach));
  return later && [...pieces.slice(0, -1), ...firstOf(later, gain)];
}

/** The next window over a log that now has `length` bytes. It is `held` if nothing has changed. */
export async function move(
  read: Read,
  length: number,
  held: LogWindow | undefined,
  need: Need,
): Promise<LogWindow> {
  const { place, keep: [from, to] = [0, length] } = need;
  if (!held || length < held.length || (place !== "end" && !holds(held, place))) {
    return readAround(read, length, place);
  }
  const kept = held.pieces.filter(({ offset }) => from <= offset && offset < to);
  const grown = await grow(read, { pieces: kept, length }, need);
  if (!grown) return readAround(read, length, place);
  const isSame = grown === kept && kept.length === held.pieces.length;
  if (isSame) return length === held.length ? held : { ...held, length };
  return { pieces: withoutOverdrawn(grown), length };
}
