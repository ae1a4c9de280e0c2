import { expect, test } from "vitest";
import { decodePnm } from "../../src/logic/pnm";

const decode = (text: string) => decodePnm(Buffer.from(text, "latin1"));

test.each([
  ["raw colour", "P6\n1 1\n255\n\x0a\x20\x23", [10, 32, 35, 255]],
  ["raw grey", "P5 2 1 255 \x00\x80", [0, 0, 0, 255, 128, 128, 128, 255]],
  ["16 bits", "P5 1 1 65535\n\x80\x80", [128, 128, 128, 255]],
  ["text with comments", "P3 # made here\n1 1\n# white is\n5\n5 0 1", [255, 0, 51, 255]],
  ["grey text", "P2\r\n1 1\r\n10\r\n2\r\n", [51, 51, 51, 255]],
])("%s is decoded", (_, text, rgba) => {
  expect([...decode(text).rgba]).toEqual(rgba);
});

test.each([
  ["", /no PPM/],
  ["P6 2", /cut short/],
  ["P6 0 1 255\n", /header/],
  ["P6 1 1 0\nabc", /header/],
  ["P6 16000 16000 255\nabc", /cut short/],
  ["P6 99999999999 1 255\nabc", /16384 pixels/],
  ["P3 1 1 255\n1 2 x", /damaged/],
])("%j is refused", (text, cause) => {
  expect(() => decode(text)).toThrow(cause);
});
