import { bytes } from "../logic/format";
import { api, body, refusalOf } from "./client";
import { token } from "./session";
import type { Job, JobSpec, UploadCheck } from "./types";

export interface Watcher {
  signal: AbortSignal;
  onProgress: (sent: number, total: number) => void;
}

/** An upload has ended with no word from the server. It may have made a job. */
export class BrokenUpload extends Error {}

/** `POST /jobs`, by XMLHttpRequest, since fetch does not tell how much it has sent. */
export function upload(parts: FormData, idempotencyKey: string, watcher: Watcher): Promise<Job> {
  return new Promise((resolve, reject) => {
    watcher.signal.throwIfAborted();
    const used = token.value;
    const request = new XMLHttpRequest();
    let when = "during the upload";
    request.open("POST", "/api/v1/jobs");
    request.setRequestHeader("Authorization", `Bearer ${used}`);
    request.setRequestHeader("Idempotency-Key", idempotencyKey);
    request.upload.onprogress = ({ loaded, total }) => {
      if (total === 0) return;
      when =
        loaded < total ? `after ${bytes(loaded)} of ${bytes(total)}` : "before its answer came";
      watcher.onProgress(loaded, total);
    };
    request.onerror = () => reject(new BrokenUpload(`the connection to the server broke ${when}`));
    request.onabort = () => reject(watcher.signal.reason);
    request.onload = () => {
      const { status, responseText } = request;
      if (status === 201) return resolve(JSON.parse(responseText));
      const refusal = refusalOf(used, status, responseText);
      if (refusal.problem.code) return reject(refusal);
      reject(new BrokenUpload(`a proxy before the server ended the upload with status ${status}`));
    };
    watcher.signal.addEventListener("abort", () => request.abort());
    request.send(parts);
  });
}

/** What the server would say to an upload, and the job that its key has made. */
export function checkUpload(
  planned: { spec?: Partial<JobSpec>; bytes?: number },
  idempotencyKey: string,
  signal: AbortSignal,
): Promise<UploadCheck> {
  const params = { header: { "Idempotency-Key": idempotencyKey } };
  // The generated types take a field with a default for a required one.
  const whole = planned as { spec: JobSpec; bytes: number };
  return body(api.POST("/api/v1/jobs/check", { body: whole, params, signal }));
}
