import type { VNode } from "preact";
import { capitalized } from "../logic/format";
import { inPageWords } from "../logic/wording";

/** A message of the server's, which begins in lower case and has its commands in backticks. */
export function Message({ text }: { text: string }): VNode {
  const pieces = capitalized(inPageWords(text)).split(/`([^`]+)`/);
  return (
    <>
      {[...pieces.entries()].map(([at, piece]) => (at % 2 ? <code key={at}>{piece}</code> : piece))}
    </>
  );
}
