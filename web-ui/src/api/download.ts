import { exchange, inTime, Refusal, Unreachable } from "./client";
import { complain } from "./outcomes";
import { token } from "./session";

export function jobRoute(id: string, rest: string): string {
  return `/api/v1/jobs/${encodeURIComponent(id)}/${rest}`;
}

/** A job's files: those of one checkpoint, or else those with which it ended. */
export interface FileSet {
  id: string;
  checkpoint?: number;
}

function routeIn({ id, checkpoint }: FileSet, rest: string): string {
  return jobRoute(id, checkpoint === undefined ? rest : `${rest}?checkpoint=${checkpoint}`);
}

export function fileRoute(set: FileSet, path: string): string {
  return routeIn(set, `files/${encodeURIComponent(path)}`);
}

export function archiveRoute(set: FileSet): string {
  return routeIn(set, "files.tar");
}

export function downloadFailure(name: string): string {
  return `"${name}" was not downloaded.`;
}

/** Nothing tells when a download has begun, and until then it needs its frame. */
const FRAME_LIFE = 30 * 60_000;

let frames = 0;

/**
 * Lets the browser stream a route to disk. See `download` in the server's ui.rs.
 * It settles once the server has agreed. If the server then refuses after all, a toast says so.
 */
export async function download(route: string, name: string): Promise<void> {
  await exchange(new Request(route, { signal: inTime() }), async (trial) => trial.body?.cancel());

  // Each has a frame of its own, since a navigation ends the one before it.
  const frame = Object.assign(document.createElement("iframe"), {
    name: `download-${frames++}`,
    hidden: true,
  });
  // An attachment is never loaded into the frame. A refusal is, and so is the browser's error page.
  frame.addEventListener("load", () => {
    const page = frame.contentDocument;
    if (page?.URL === "about:blank") return;
    const cause = page ? new Refusal(502, page.body.textContent ?? "") : new Unreachable();
    complain(cause, downloadFailure(name));
    frame.remove();
  });
  setTimeout(() => frame.remove(), FRAME_LIFE);

  const form = Object.assign(document.createElement("form"), {
    method: "post",
    action: "/download",
    target: frame.name,
    hidden: true,
  });
  for (const [field, value] of Object.entries({ token: token.value, path: route, name })) {
    form.append(Object.assign(document.createElement("input"), { name: field, value }));
  }
  document.body.append(frame, form);
  form.submit();
  form.remove();
}
