import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body, ofJob } from "../../api/client";
import { refresh } from "../../api/live";
import type { Job, JobEvent } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Icon } from "../../components/Icon";
import { Notice } from "../../components/States";
import { complain } from "../../components/Toasts";
import { capitalized, clock, count } from "../../logic/format";
import { hasEnded, isAllowed, outcomeOf, type RequestKind } from "../../logic/requests";
import { navigate } from "../../router";
import { MigrateDialog, ResizeDialog } from "./ChangeDialogs";
import { describePause } from "./marks";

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
  const [open, setOpen] = useState<RequestKind | "remove">();
  const onClose = (): void => setOpen(undefined);

  async function ask(kind: Exclude<RequestKind, "migrate" | "resize">): Promise<void> {
    const { request } = await body(api.POST(`/api/v1/jobs/{id}/${kind}`, ofJob(job.id)));
    onAsked({ kind, request });
  }
  async function remove(): Promise<void> {
    await api.DELETE("/api/v1/jobs/{id}", ofJob(job.id));
    navigate("/jobs");
  }
  const button = (kind: RequestKind | "remove", onClick = (): unknown => setOpen(kind)): VNode => (
    <button
      type="button"
      class="button"
      disabled={kind !== "remove" && !isAllowed(kind, job.state)}
      onClick={onClick}
    >
      <Icon name={kind} /> {capitalized(kind)}
    </button>
  );
  const atOnce = (kind: "checkpoint" | "resume"): VNode =>
    button(kind, () => ask(kind).then(refresh, complain));

  const change = { job, onAsked, onClose };
  return (
    <div class="actions">
      {hasEnded(job.state) ? (
        button("remove")
      ) : (
        <>
          {button("migrate")}
          {button("resize")}
          {atOnce("checkpoint")}
          {job.state === "suspended" ? atOnce("resume") : button("suspend")}
          {button("cancel")}
        </>
      )}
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
          <p>It ends now and cannot be resumed. Its logs stay. To keep its work, suspend it.</p>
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
          <p>Its logs, files, checkpoints and profile are deleted from the server for good.</p>
        </Dialog>
      )}
    </div>
  );
}
