import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body, ofJob } from "../../api/client";
import { announce } from "../../api/outcomes";
import type { Job, Resume } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Icon } from "../../components/Icon";
import { capitalized, count } from "../../logic/format";
import { hasEnded } from "../../logic/requests";
import { navigate } from "../../router";
import type { Asking } from "./Asking";
import { MigrateDialog, ResizeDialog } from "./ChangeDialogs";
import { ResumeJobDialog, StartAgainDialog } from "./ResumeDialogs";

type Kind = Job["requests"][number];

export function Actions({ job, asking }: { job: Job; asking: Asking }): VNode {
  const { underWay, send, onAsked } = asking;
  const [open, setOpen] = useState<Kind | "start again">();
  const onClose = (): void => setOpen(undefined);
  const allows = (kind: Kind): boolean => job.requests.includes(kind);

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
    announce(`Removed job ${job.id}.`);
    if (location.pathname.split("/")[2] === job.id) navigate("/jobs");
  }
  const button = (kind: Kind, onClick = (): void => setOpen(kind)): VNode => (
    <button
      key={kind}
      type="button"
      class="button"
      disabled={!allows(kind)}
      aria-disabled={kind === underWay}
      onClick={kind === underWay ? undefined : onClick}
    >
      {kind === underWay ? <span class="spinner" /> : <Icon name={kind} />} {capitalized(kind)}
    </button>
  );
  const startAgain = allows("resume") && job.last_checkpoint != null && (
    <button type="button" class="button" onClick={() => setOpen("start again")}>
      <Icon name="startAgain" /> Start again
    </button>
  );

  const change = { job, onAsked, onClose };
  const dialogFor = (kind: Kind) => ({
    onClose,
    obstacle: allows(kind)
      ? undefined
      : `The job has changed meanwhile: its state is now ${job.state}.`,
  });
  return (
    <div class="actions">
      {hasEnded(job.state) ? (
        <>
          {allows("resume") && button("resume")}
          {startAgain}
          {button("remove")}
        </>
      ) : (
        <>
          {button("migrate")}
          {button("resize")}
          {button("checkpoint", () => send("checkpoint", () => ask("checkpoint")))}
          {(allows("suspend") || !allows("resume")) && button("suspend")}
          {allows("resume") && button("resume", () => send("resume", resume))}
          {startAgain}
          {button("cancel")}
        </>
      )}
      {open === "resume" && (
        <ResumeJobDialog job={job} onResume={resume} {...dialogFor("resume")} />
      )}
      {open === "start again" && <StartAgainDialog onResume={resume} {...dialogFor("resume")} />}
      {open === "migrate" && <MigrateDialog {...change} />}
      {open === "resize" && <ResizeDialog {...change} />}
      {open === "suspend" && (
        <Dialog
          title="Suspend this job"
          action="Suspend"
          onConfirm={() => ask("suspend")}
          {...dialogFor("suspend")}
        >
          <p>
            {job.state === "running"
              ? `It takes a checkpoint and gives up its ${count(job.cores, "core")}. No work is lost. `
              : "It leaves the queue, and no longer starts when there is room. "}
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
          {...dialogFor("cancel")}
        >
          <p>
            {job.lease_end
              ? "It ends now. One of its hosts is unreachable, so it may keep only the files of its last checkpoint. "
              : "It ends now, and keeps its logs and files. "}
            {job.last_checkpoint == null
              ? "It has no checkpoint yet, so it could be resumed only from its beginning."
              : `It can be resumed from checkpoint ${job.last_checkpoint}, its last.`}
            {job.state === "running" &&
              allows("suspend") &&
              " To save all that it has done, suspend it."}
          </p>
        </Dialog>
      )}
      {open === "remove" && (
        <Dialog
          title="Remove this job"
          action="Remove"
          isDangerous
          onConfirm={remove}
          {...dialogFor("remove")}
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
