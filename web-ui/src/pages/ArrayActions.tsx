import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { refresh } from "../api/live";
import type { Resume } from "../api/types";
import { Dialog } from "../components/Dialog";
import { Icon } from "../components/Icon";
import { count } from "../logic/format";
import { navigate } from "../router";
import { ResumeDialog } from "./job/ResumeDialogs";

export function ArrayActions({ array }: { array: string }): VNode {
  const [open, setOpen] = useState<"resume" | "cancel" | "remove">();
  const route = { params: { path: { array } } };
  async function resume(wishes: Resume): Promise<void> {
    const { done, refused } = await body(
      api.POST("/api/v1/arrays/{array}/resume", { ...route, body: wishes }),
    );
    refresh();
    if (refused[0]) {
      throw new Error(
        `${count(done, "job")} resumed, and ${refused.length} not: ${refused[0].detail}`,
      );
    }
    if (done === 0) throw new Error("none of its jobs is suspended, has failed or was cancelled");
  }
  async function remove(): Promise<void> {
    await api.DELETE("/api/v1/arrays/{array}", route);
    navigate("/jobs");
  }
  return (
    <div class="actions">
      <button type="button" class="button" onClick={() => setOpen("resume")}>
        <Icon name="resume" /> Resume all
      </button>
      <button type="button" class="button" onClick={() => setOpen("cancel")}>
        <Icon name="cancel" /> Cancel all
      </button>
      <button type="button" class="button" onClick={() => setOpen("remove")}>
        <Icon name="remove" /> Remove all
      </button>
      {open === "resume" && (
        <ResumeDialog
          title={`Resume array ${array}`}
          onResume={resume}
          onClose={() => setOpen(undefined)}
        >
          <p>
            Its suspended jobs go on. If there are none, those that have failed or were cancelled
            do, each from its last checkpoint or else from its beginning. That includes jobs that
            the other filters hide.
          </p>
        </ResumeDialog>
      )}
      {open === "cancel" && (
        <Dialog
          title={`Cancel array ${array}`}
          action="Cancel the array"
          isDangerous
          onConfirm={() => api.POST("/api/v1/arrays/{array}/cancel", route)}
          onClose={() => setOpen(undefined)}
        >
          <p>
            All of its jobs end now, also those that the other filters hide. Each keeps its logs,
            files and last checkpoint, and can be resumed.
          </p>
        </Dialog>
      )}
      {open === "remove" && (
        <Dialog
          title={`Remove array ${array}`}
          action="Remove the array"
          isDangerous
          onConfirm={remove}
          onClose={() => setOpen(undefined)}
        >
          <p>
            All of its jobs, with their logs, files and checkpoints, are deleted from the server for
            good.
          </p>
        </Dialog>
      )}
    </div>
  );
}
