/** Submit, and what has become of it. The footer stays at the window's edge, so all of it is in view. */

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { News, Outcome } from "../../components/Outcome";
import { Meter } from "../../components/Small";
import { Notice } from "../../components/States";
import { bytes } from "../../logic/format";
import { addressOf, type Progress, type Submission } from "./useSubmission";

const STALL_SECONDS = 10;

const STALLS = {
  asking: `the server has not answered for ${STALL_SECONDS} seconds`,
  sending:
    `the upload has stalled: nothing was sent for ${STALL_SECONDS} seconds. ` +
    "It goes on if the connection recovers",
  sent:
    `all is sent, and the server has not answered for ${STALL_SECONDS} seconds. ` +
    "It may still be checking, or the connection may be down",
};

const FATES = {
  unknown:
    "Not yet known whether a job was made. If one was, its page opens when the server answers.",
  "no job": "The server has no job from this upload. Submitting again cannot make two.",
};

/** What to say, once a step has stood still for long. */
function useStall(progress?: Progress): string | undefined {
  const now = JSON.stringify(progress);
  const [stalledAt, setStalledAt] = useState<string>();
  useEffect(() => {
    setStalledAt(undefined);
    const timer = setTimeout(() => setStalledAt(now), 1000 * STALL_SECONDS);
    return () => clearTimeout(timer);
  }, [now]);
  if (!progress || progress.step === "reading" || stalledAt !== now) return undefined;
  return STALLS[progress.step];
}

function wordsFor(progress: Progress, subject: string): string {
  switch (progress.step) {
    case "reading":
      return "Reading the files…";
    case "asking":
      return "Asking the server…";
    case "sending":
      return `Uploading ${bytes(progress.sent)} of ${bytes(progress.total)}`;
    case "sent":
      return `Checking the ${subject}…`;
  }
}

export function Footer(props: Submission & { subject: string; isReading: boolean }): VNode {
  const { request, progress, fate, earlierJob } = props;
  const stall = useStall(progress);
  const step = progress ?? (props.isReading ? ({ step: "reading" } as const) : undefined);
  return (
    <footer>
      <Outcome request={request} failure={fate ? undefined : "No job was made."} />
      {stall && <Notice tone="warn">{stall}</Notice>}
      {earlierJob && (
        <News tone="bad">
          An upload that got no answer has made{" "}
          <a href={addressOf(earlierJob)}>
            {earlierJob.array ? `array ${earlierJob.array.id}` : `job ${earlierJob.id}`}
          </a>
          , which may lack your later changes. Submit again only if you want another.
        </News>
      )}
      <div class="sending">
        {step?.step === "sending" && <Meter fraction={step.sent / step.total} label="Upload" />}
        {step && <span>{wordsFor(step, props.subject)}</span>}
        <span role="status">{!step && fate && FATES[fate]}</span>
        {progress && (
          <button
            type="button"
            class="button"
            // Once the server has it all, stopping would only lose the answer.
            disabled={progress.step === "sent" && !stall}
            onClick={props.stop}
          >
            Stop
          </button>
        )}
        <button type="submit" class="button primary" aria-disabled={progress !== undefined}>
          Submit
        </button>
      </div>
    </footer>
  );
}
