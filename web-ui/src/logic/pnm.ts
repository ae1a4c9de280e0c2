/** Netpbm's grey and colour pictures (P2, P3, P5, P6), which browsers do not show. */

export interface Picture {
  width: number;
  height: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
}

/** The longest side of a canvas in every browser. */
const MAX_SIDE = 16_384;

const code = (character: string): number => character.charCodeAt(0);
const isSpace = (byte: number): boolean => byte === 32 || (byte >= 9 && byte <= 13);
const isDigit = (byte: number): boolean => byte >= code("0") && byte <= code("9");

class Reader {
  at = 2;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  #peek(): number {
    return this.#bytes[this.at] ?? -1;
  }

  skipComment(): void {
    if (this.#peek() !== code("#")) return;
    while (![-1, code("\n"), code("\r")].includes(this.#peek())) this.at++;
  }

  decimal(): number {
    for (this.skipComment(); isSpace(this.#peek()); this.skipComment()) this.at++;
    if (!isDigit(this.#peek())) throw new Error("the picture is cut short or damaged");
    let value = 0;
    for (; isDigit(this.#peek()); this.at++) value = value * 10 + this.#peek() - code("0");
    return value;
  }

  byte(): number {
    return this.#bytes[this.at++] ?? 0;
  }
}

export function decodePnm(bytes: Uint8Array): Picture {
  const magic = String.fromCharCode(...bytes.subarray(0, 2));
  if (!/^P[2356]$/.test(magic)) throw new Error("this is no PPM or PGM picture");
  const channels = magic === "P3" || magic === "P6" ? 3 : 1;
  const isText = magic === "P2" || magic === "P3";

  const reader = new Reader(bytes);
  const [width, height, white] = [reader.decimal(), reader.decimal(), reader.decimal()];
  if (width * height === 0 || white < 1 || white > 65_535) {
    throw new Error("the picture's header is damaged");
  }
  if (Math.max(width, height) > MAX_SIDE) {
    throw new Error(`a picture is shown up to ${MAX_SIDE} pixels a side`);
  }
  reader.skipComment();
  reader.at++;

  const isWide = !isText && white > 255;
  // Before allocating, since a header may promise anything.
  if (bytes.length - reader.at < width * height * channels * (isWide ? 2 : 1)) {
    throw new Error("the picture is cut short");
  }
  const sample = (): number => {
    if (isText) return reader.decimal();
    return isWide ? reader.byte() * 256 + reader.byte() : reader.byte();
  };
  const rgba = new Uint8ClampedArray(width * height * 4).fill(255);
  for (let at = 0; at < rgba.length; at += 4) {
    let value = 0;
    for (let channel = 0; channel < 3; channel++) {
      if (channel < channels) value = (sample() * 255) / white;
      rgba[at + channel] = value;
    }
  }
  return { width, height, rgba };
}
