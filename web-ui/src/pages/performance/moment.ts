/** Which part of a job's run a profile is about. */

import type { Job, Report } from "../../api/types";
import { duration } from "../../logic/format";
import { hasEnded } from "../../logic/requests";

export function partOfRun(seconds: number, isFinished: boolean): string {
  return isFinished
    ? `the whole run of ${duration(seconds)}`
    : `the first ${duration(seconds)} of the run`;
}

/** Why there is no later profile, or when there will be one. */
export function outlook(job: Job, report: Report): string {
  if (hasEnded(job.state)) {
    return report.finished ? "" : "The job was cut short, and this is its last profile.";
  }
  return job.state === "running"
    ? "It follows the job, a few seconds behind."
    : "It is brought up to date when the job runs again.";
}
