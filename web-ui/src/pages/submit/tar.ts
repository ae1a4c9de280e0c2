/**
 * Packs files as `rove submit` does. A multipart body alone has no empty folders, and a browser
 * alters the names in it. The archive only refers to the files, so nothing is read into memory.
 */

import type { Member } from "./picked";

const BLOCK = 512;
const NAME_BYTES = 100;
const MAGIC = { at: 257, text: "ustar" };
const KINDS = { file: "0", folder: "5", longName: "L", attributes: "x" };

const encoder = new TextEncoder();

function header(kind: string, name: Uint8Array, size: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const write = (at: number, text: string): void => block.set(encoder.encode(text), at);
  block.set(name.subarray(0, NAME_BYTES));
  // The size is in GNU's binary form, since the octal one ends at 8 GiB.
  block[124] = 0x80;
  new DataView(block.buffer).setBigUint64(128, BigInt(size));
  write(156, kind);
  write(MAGIC.at, `${MAGIC.text}  `);
  write(148, " ".repeat(8));
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  write(148, `${checksum.toString(8).padStart(6, "0")}\0`);
  return block;
}

function entry(
  kind: string,
  name: Uint8Array,
  content: Blob | Uint8Array<ArrayBuffer>,
): BlobPart[] {
  const size = content instanceof Blob ? content.size : content.length;
  return [header(kind, name, size), content, new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK)];
}

function entriesOf({ path, file, modified }: Member): BlobPart[] {
  const name = encoder.encode(path);
  // A record begins with its own length, which always has two digits here.
  const time = ` mtime=${(modified / 1000).toFixed(3)}\n`;
  return [
    ...entry(KINDS.attributes, name, encoder.encode(`${time.length + 2}${time}`)),
    ...(name.length > NAME_BYTES ? entry(KINDS.longName, name, encoder.encode(`${path}\0`)) : []),
    ...entry(file ? KINDS.file : KINDS.folder, name, file ?? new Uint8Array()),
  ];
}

export function tar(members: Member[]): Blob {
  return new Blob([...members.flatMap(entriesOf), new Uint8Array(2 * BLOCK)]);
}

export async function isTar(file: Blob): Promise<boolean> {
  return (await file.slice(MAGIC.at, MAGIC.at + MAGIC.text.length).text()) === MAGIC.text;
}
