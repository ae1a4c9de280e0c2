/** Letting a job go on from its last checkpoint, or from its beginning. */

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Job, Resume } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Field } from "../../components/Field";
import { hasReachedTimeLimit } from "../../logic/requests";

interface Props {
  onResume: (wishes: Resume) => Promise<unknown>;
  onClose: () => void;
  obstacle?: string;
}

/** Asks for a new time limit, for one job or for many. */
export function ResumeDialog(
  props: Props & {
    title: string;
    limit?: string;
    needsTime?: boolean;
    isIncomplete?: boolean;
    children: ComponentChildren;
  },
): VNode {
  const [typed, setTyped] = useState("");
  const time = typed.trim() || null;
  return (
    <Dialog
      title={props.title}
      action="Resume"
      isIncomplete={props.isIncomplete || (props.needsTime && !time)}
      obstacle={props.obstacle}
      onConfirm={() => props.onResume({ time, from_start: false })}
      onClose={props.onClose}
    >
      {props.children}
      <Field
        label="New time limit"
        placeholder={props.needsTime ? undefined : (props.limit ?? "unchanged")}
        hint="Such as 1h30m. It counts the whole running time, from the job's first start"
        value={typed}
        onValue={setTyped}
      />
    </Dialog>
  );
}

export function ResumeJobDialog({ job, ...props }: Props & { job: Job }): VNode {
  const needsTime = hasReachedTimeLimit(job);
  return (
    <ResumeDialog
      title="Resume this job"
      limit={job.spec.time ?? "none"}
      needsTime={needsTime}
      {...props}
    >
      <p>
        {job.last_checkpoint == null
          ? "It has no checkpoint, so it starts from its beginning, with new logs and files."
          : `It goes on from checkpoint ${job.last_checkpoint}, with its logs and files as they were then.`}
        {needsTime && ` It has reached its time limit of ${job.spec.time}, and needs a longer one.`}
      </p>
    </ResumeDialog>
  );
}

export function StartAgainDialog({ onResume, ...props }: Props): VNode {
  return (
    <Dialog
      title="Start this job again"
      action="Start from the beginning"
      isDangerous
      onConfirm={() => onResume({ time: null, from_start: true })}
      {...props}
    >
      <p>
        It gives up its checkpoints, logs, files and profile for good, and runs from its beginning.
        That is the way on if its checkpoints are damaged. To keep its work, resume it.
      </p>
    </Dialog>
  );
}
