import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { send } from "../../api/client";
import { ONCE, useLive } from "../../api/live";
import type { JobFile } from "../../api/types";
import { Loading } from "../../components/States";
import { useWidth } from "../../components/useWidth";
import { bytes, capitalized } from "../../logic/format";
import { decodePnm } from "../../logic/pnm";

const MAX_PICTURE_BYTES = 32 << 20;
/** Up to this width, a picture is taken for a grid of cells, which must stay sharp when enlarged. */
const WIDEST_GRID = 512;
const PNM = "image/x-portable-anymap";
const SVG = "image/svg+xml";

const TYPES = new Map([
  ["bmp", "image/bmp"],
  ["gif", "image/gif"],
  ["jpeg", "image/jpeg"],
  ["jpg", "image/jpeg"],
  ["pgm", PNM],
  ["png", "image/png"],
  ["pnm", PNM],
  ["ppm", PNM],
  ["svg", SVG],
  ["webp", "image/webp"],
]);

function typeOf({ path }: JobFile): string | undefined {
  return TYPES.get(/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "");
}

export function isPicture(file: JobFile): boolean {
  return typeOf(file) !== undefined;
}

/** Never a `blob:` address: opened in a tab of its own, an SVG there would run in our origin. */
async function dataAddress(route: string, file: JobFile, signal: AbortSignal): Promise<string> {
  if (file.size > MAX_PICTURE_BYTES) {
    throw new Error(`pictures over ${bytes(MAX_PICTURE_BYTES)} are not shown: download this one`);
  }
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
  const { data, error } = useLive((signal) => dataAddress(route, file, signal), [route], ONCE);
  const [broken, setBroken] = useState<string>();
  const [isLarge, setLarge] = useState(false);
  const trouble = error?.message ?? (data && data === broken && "the picture is damaged");
  return (
    <figure class={isLarge ? "large" : undefined}>
      {trouble ? (
        <p class="hint">{capitalized(trouble)}</p>
      ) : data ? (
        <Frame
          file={file}
          address={data}
          isLarge={isLarge}
          onPress={() => setLarge(!isLarge)}
          onBroken={() => setBroken(data)}
        />
      ) : (
        <Loading />
      )}
      <figcaption class="mono">{file.path}</figcaption>
    </figure>
  );
}

function Frame(props: {
  file: JobFile;
  address: string;
  isLarge: boolean;
  onPress: () => void;
  onBroken: () => void;
}): VNode {
  const [frame, shownWidth] = useWidth();
  const [{ width, height }, setSize] = useState({ width: 0, height: 0 });
  const isGrid = typeOf(props.file) !== SVG && width <= WIDEST_GRID;
  return (
    <div ref={frame} class="frame" style={{ "--ratio": width / height || undefined }}>
      <button type="button" aria-pressed={props.isLarge} onClick={props.onPress}>
        <img
          src={props.address}
          alt={props.file.path}
          class={isGrid && shownWidth > width ? "cells" : undefined}
          onLoad={({ currentTarget: { naturalWidth, naturalHeight } }) =>
            setSize({ width: naturalWidth, height: naturalHeight })
          }
          onError={props.onBroken}
        />
      </button>
    </div>
  );
}
