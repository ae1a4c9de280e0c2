import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body, ofJob } from "../../api/client";
import { refresh } from "../../api/live";
import type { Job, JobEvent, Resume } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Icon } from "../../components/Icon";
import { Notice } from "../../components/States";
import { complain } from "../../components/Toasts";
import { capitalized, clock, count } from "../../logic/format";
import { hasEnded, isAllowed, outcomeOf, type RequestKind } from "../../logic/requests";
import { navigate } from "../../router";
import { MigrateDialog, ResizeDialog } from "./ChangeDialogs";
import { describePause } from "./marks";
import { ResumeJobDialog, StartAgainDialog } from "./ResumeDialogs";

/** A request that the server has accepted. */
export interface Asked {
  kind: RequestKind;
  request: number;
}

const UNDER_WAY: Record<RequestKind, string> = {
  migrate: "Migrating…",
  resize: "Resizing…",
  checkpoint: "Taking a checkpoint…",
  suspend: "Suspending…",
  resume: "Resuming…",
  cancel: "Cancelling…",
};

export function RequestNotice({ asked, events }: { asked: Asked; events: JobEvent[] }): VNode {
  const outcome = outcomeOf(asked.kind, asked.request, events);
  if (!outcome) return <Notice tone="busy">{UNDER_WAY[asked.kind]}</Notice>;
  const { succeeded, event } = outcome;

  return (
    <Notice tone={succeeded ? "good" : "bad"} title={succeeded ? "Done." : "Not done."}>
      {[event.message, describePause(event), clock(event.time)].filter(Boolean).join(" · ")}
    </Notice>
  );
}

export function Actions({ job, onAsked }: { job: Job; onAsked: (asked: Asked) => void }): VNode {
  const [open, setOpen] = useState<RequestKind | "remove" | "start again">();
  const onClose = (): void => setOpen(undefined);

  async function ask(kind: "checkpoint" | "suspend" | "cancel"): Promise<void> {
    const { request } = await body(api.POST(`/api/v1/jobs/{id}/${kind}`, ofJob(job.id)));
    onAsked({ kind, request });
  }
  async function resume(wishes?: Resume): Promise<void> {
    const options = { ...ofJob(job.id), body: wishes };
    const { request } = await body(api.POST("/api/v1/jobs/{id}/resume", options));
    onAsked({ kind: "resume", request });
  }
  async function remove(): Promise<void> {
    await api.DELETE("/api/v1/jobs/{id}", ofJob(job.id));
    navigate("/jobs");
  }
  const button = (kind: RequestKind | "remove", onClick = (): unknown => setOpen(kind)): VNode => (
    <button
      type="button"
      class="button"
      disabled={kind !== "remove" && !isAllowed(kind, job)}
      onClick={onClick}
    >
      <Icon name={kind} /> {capitalized(kind)}
    </button>
  );
  const atOnce = (kind: RequestKind, request: () => Promise<void>): VNode =>
    button(kind, () => request().then(refresh, complain));
  const startAgain = job.resumable && job.last_checkpoint != null && (
    <button type="button" class="button" onClick={() => setOpen("start again")}>
      <Icon name="startAgain" /> Start again
    </button>
  );

  const change = { job, onAsked, onClose };
  return (
    <div class="actions">
      {hasEnded(job.state) ? (
        <>
          {job.resumable && button("resume")}
          {startAgain}
          {button("remove")}
        </>
      ) : (
        <>
          {button("migrate")}
          {button("resize")}
          {atOnce("checkpoint", () => ask("checkpoint"))}
          {job.state === "suspended" ? atOnce("resume", resume) : button("suspend")}
          {startAgain}
          {button("cancel")}
        </>
      )}
      {open === "resume" && <ResumeJobDialog job={job} onResume={resume} onClose={onClose} />}
      {open === "start again" && <StartAgainDialog onResume={resume} onClose={onClose} />}
      {open === "migrate" && <MigrateDialog {...change} />}
      {open === "resize" && <ResizeDialog {...change} />}
      {open === "suspend" && (
        <Dialog
          title="Suspend this job"
          action="Suspend"
          onConfirm={() => ask("suspend")}
          onClose={onClose}
        >
          <p>
            {job.state === "running"
              ? `It takes a checkpoint and gives up its ${count(job.cores, "core")}. No work is lost. `
              : "It leaves the queue. "}
            It waits until you resume it.
          </p>
        </Dialog>
      )}
      {open === "cancel" && (
        <Dialog
          title="Cancel this job"
          action="Cancel the job"
          isDangerous
          onConfirm={() => ask("cancel")}
          onClose={onClose}
        >
          <p>
            It ends now, and keeps its logs and files.{" "}
            {job.last_checkpoint == null
              ? "It has no checkpoint yet, so it could be resumed only from its beginning."
              : `It can be resumed from checkpoint ${job.last_checkpoint}, its last.`}
            {job.state === "running" && " To save all that it has done, suspend it."}
          </p>
        </Dialog>
      )}
      {open === "remove" && (
        <Dialog
          title="Remove this job"
          action="Remove"
          isDangerous
          onConfirm={remove}
          onClose={onClose}
        >
          <p>
            Its logs, files, checkpoints and profile are deleted from the server for good.
            {job.resumable && " It can then no longer be resumed."}
          </p>
        </Dialog>
      )}
    </div>
  );
}
