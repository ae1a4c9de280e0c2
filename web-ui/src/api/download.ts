import { send } from "./client";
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

/** Lets the browser stream a route to disk. See `download` in the server's ui.rs. */
export async function download(route: string, name: string): Promise<void> {
  // A refusal of the form itself would take the page's place.
  const trial = await send(new Request(route));
  await trial.body?.cancel();

  const form = Object.assign(document.createElement("form"), {
    method: "post",
    action: "/download",
    hidden: true,
  });
  for (const [field, value] of Object.entries({ token: token.value, path: route, name })) {
    form.append(Object.assign(document.createElement("input"), { name: field, value }));
  }
  document.body.append(form);
  form.submit();
  form.remove();
}
