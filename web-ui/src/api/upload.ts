import { refusalOf, Unreachable } from "./client";
import { token } from "./session";
import type { Job } from "./types";

export interface Watcher {
  signal: AbortSignal;
  onProgress: (sent: number, total: number) => void;
}

/** `POST /jobs`, by XMLHttpRequest, since fetch does not tell how much it has sent. */
export function upload(parts: FormData, idempotencyKey: string, watcher: Watcher): Promise<Job> {
  return new Promise((resolve, reject) => {
    const used = token.value;
    const request = new XMLHttpRequest();
    request.open("POST", "/api/v1/jobs");
    request.setRequestHeader("Authorization", `Bearer ${used}`);
    request.setRequestHeader("Idempotency-Key", idempotencyKey);
    request.upload.onprogress = (event) => watcher.onProgress(event.loaded, event.total);
    request.onerror = () => reject(new Unreachable());
    request.onabort = () => reject(watcher.signal.reason);
    request.onload = () => {
      if (request.status === 201) resolve(JSON.parse(request.responseText));
      else reject(refusalOf(used, request.status, request.responseText));
    };
    watcher.signal.addEventListener("abort", () => request.abort());
    request.send(parts);
  });
}
