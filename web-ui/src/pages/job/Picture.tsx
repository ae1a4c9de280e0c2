import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { send } from "../../api/client";
import { ONCE, useLive } from "../../api/live";
import type { JobFile } from "../../api/types";
import { Loading } from "../../components/States";
import { capitalized } from "../../logic/format";
import { decodePnm } from "../../logic/pnm";

const MAX_PICTURE_BYTES = 32 << 20;
const PNM = "image/x-portable-anymap";

const TYPES = new Map([
  ["bmp", "image/bmp"],
  ["gif", "image/gif"],
  ["jpeg", "image/jpeg"],
  ["jpg", "image/jpeg"],
  ["pgm", PNM],
  ["png", "image/png"],
  ["pnm", PNM],
  ["ppm", PNM],
  ["svg", "image/svg+xml"],
  ["webp", "image/webp"],
]);

function typeOf({ path }: JobFile): string | undefined {
  return TYPES.get(/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "");
}

export function isPicture(file: JobFile): boolean {
  return typeOf(file) !== undefined && file.size <= MAX_PICTURE_BYTES;
}

/** Never a `blob:` address: opened in a tab of its own, an SVG there would run in our origin. */
async function dataAddress(route: string, file: JobFile, signal: AbortSignal): Promise<string> {
  const response = await send(new Request(route, { signal }));
  const [content, type] = [new Uint8Array(await response.arrayBuffer()), typeOf(file)];
  if (type === PNM) {
    const { width, height, rgba } = decodePnm(content);
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d")?.putImageData(new ImageData(rgba, width, height), 0, 0);
    return canvas.toDataURL();
  }
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([content], { type }));
  });
}

export function Picture({ route, file }: { route: string; file: JobFile }): VNode {
  const { data, error } = useLive((signal) => dataAddress(route, file, signal), [], ONCE);
  const [isBroken, setBroken] = useState(false);
  const [isLarge, setLarge] = useState(false);
  const trouble = isBroken ? "the picture is damaged" : error?.message;
  return (
    <figure class={isLarge ? "large" : undefined}>
      {trouble ? (
        <p class="hint">{capitalized(trouble)}</p>
      ) : data ? (
        <button type="button" aria-pressed={isLarge} onClick={() => setLarge(!isLarge)}>
          <img src={data} alt={file.path} onError={() => setBroken(true)} />
        </button>
      ) : (
        <Loading />
      )}
      <figcaption class="mono">{file.path}</figcaption>
    </figure>
  );
}
