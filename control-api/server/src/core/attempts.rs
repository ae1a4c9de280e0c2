//! What an attempt tells the server, the fence around it, and what follows when it breaks down.

use rove_checkpoint::Digest;
use rove_protocol::link::{Commit, Finish, Notice, Report, Stage};
use rove_protocol::rest::{self, EventKind};
use rove_protocol::{Attempt, Code, JobId, Problem};

use super::{Activity, Checkpoint, Core, Job, Phase};
use crate::limits::{MAX_SETBACKS, MAX_SETBACKS_IN_A_ROW};

fn fenced(id: JobId, attempt: Attempt) -> Problem {
    Code::Fenced.because(format!("attempt {attempt} no longer has job {id}"))
}

impl Core {
    /// The fence: only the newest attempt of a job that is on a host may write.
    pub fn writer(&self, id: JobId, attempt: Attempt) -> Result<&Job, Problem> {
        let job = self.job(id)?;
        let is_newest = job.attempt == attempt && job.placed().is_some();
        is_newest.then_some(job).ok_or_else(|| fenced(id, attempt))
    }

    /// A migration's target may read as well.
    pub fn reader(&self, id: JobId, attempt: Attempt) -> Result<&Job, Problem> {
        let job = self.job(id)?;
        let has_order = job.orders().any(|(_, order)| order.run.attempt == attempt);
        has_order.then_some(job).ok_or_else(|| fenced(id, attempt))
    }

    /// Accepts a checkpoint whose chunks, manifest and output are stored.
    pub fn commit(
        &mut self,
        (id, attempt): (JobId, Attempt),
        commit: &Commit,
        manifest: Digest,
        output: [u64; 2],
    ) -> Result<(), Problem> {
        let job = self.writer(id, attempt)?;
        let is_repeat = |last: &Checkpoint| last.attempt == attempt && last.serial >= commit.serial;
        if job.checkpoint.as_ref().is_some_and(is_repeat) {
            return Ok(());
        }
        if let Some(Activity::Loading { .. }) = job.activity() {
            return Err(Code::WrongState.because("the last checkpoint is being restored"));
        }
        let number = job.checkpoint_number().unwrap_or(0) + 1;
        let is_awaited = (job.placed()).is_some_and(|(run, _)| run.request == commit.request);
        let checkpoint = rest::Checkpoint {
            number,
            attempt,
            time: self.now,
            running_seconds: commit.usage.running_seconds,
            in_parallel_region: commit.usage.in_parallel_region,
            bytes_sent: commit.bytes_sent,
        };
        let job = self.change(id);
        job.setbacks.in_a_row = 0;
        job.checkpoint = Some(Checkpoint {
            number,
            attempt,
            serial: commit.serial,
            manifest,
            output,
            usage: commit.usage.clone(),
        });
        let request = commit.request;
        let kind = EventKind::Checkpointed {
            request,
            checkpoint,
        };
        self.record(id, kind, format!("stored checkpoint {number}"));
        if commit.held && is_awaited {
            self.change(id).usage = commit.usage.clone();
            self.saved(id);
        }
        Ok(())
    }

    pub fn notice(&mut self, id: JobId, attempt: Attempt, notice: Notice) -> Result<(), Problem> {
        let placed = self.writer(id, attempt)?.placed();
        match notice {
            Notice::Warning(message) => {
                self.record(id, EventKind::Warning, message);
            }
            Notice::CheckpointFailed { request, reason } => match placed {
                Some((run, Activity::Saving { .. } | Activity::Suspending))
                    if run.request == request =>
                {
                    self.call_off(id, &reason);
                }
                _ => {
                    let message = format!("a checkpoint failed, and the job runs on: {reason}");
                    self.record(id, EventKind::CheckpointFailed { request }, message);
                }
            },
        }
        Ok(())
    }

    /// Accepts the job's one result.
    pub fn finish(&mut self, id: JobId, attempt: Attempt, finish: Finish) -> Result<(), Problem> {
        self.writer(id, attempt)?;
        // A short job's result can overtake the report of its start.
        self.arrived(id);
        self.call_off(id, "the job ended first");
        self.end(id, finish, true);
        Ok(())
    }

    pub(super) fn hear_report(&mut self, host: &str, report: Report) {
        let id = report.run.job;
        let Some(job) = self.jobs.get(&id) else {
            return;
        };
        if !job
            .orders()
            .any(|(to, order)| to == host && order.run == report.run)
        {
            return;
        }
        let is_target = report.run.attempt != job.attempt;
        match (&report.stage, is_target) {
            (Stage::Ready, true) => self.switch_to_target(id),
            (Stage::Broken(cause), true) => self.call_off(id, cause),
            (Stage::Broken(cause), false) => {
                self.break_down(id, &format!("on host {host}, {cause}"))
            }
            (Stage::Started, false) => self.hear_progress(id, report),
            _ => {}
        }
    }

    fn hear_progress(&mut self, id: JobId, report: Report) {
        let job = self.annotate(id);
        job.usage = report.usage;
        let Some((run, activity)) = job.placed_mut() else {
            return;
        };
        let has_started = !std::mem::replace(&mut run.started, true);
        let has_arrived = matches!(activity, Activity::Arriving { .. });
        let has_changed = std::mem::replace(&mut run.cores, report.cores) != report.cores;
        let is_resized = run.resizing && run.cores == run.wanted_cores;
        run.resizing &= !is_resized;
        if has_arrived {
            self.arrived(id);
        } else if has_started {
            let host = run.host.clone();
            let message = format!("started on host {host}");
            self.record(id, EventKind::Started { host }, message);
        }
        if is_resized {
            self.record_resize(id, report.cores);
        } else if has_changed {
            self.change(id);
        }
    }

    /// The job's host is lost, but may be computing still.
    pub(super) fn strand(&mut self, id: JobId) {
        let Some((run, _)) = self.jobs[&id].placed() else {
            return;
        };
        let cause = format!("host {} was lost", run.host);
        if self.survives(id, &cause) {
            self.begin(id, Activity::Stranded);
        }
    }

    /// The job's runner is gone.
    pub(super) fn break_down(&mut self, id: JobId, cause: &str) {
        let is_counted = self.jobs[&id].activity() == Some(&Activity::Stranded);
        if is_counted || self.survives(id, cause) {
            self.enter(id, Phase::Waiting);
        }
    }

    /// Counts a setback, and ends the job if it is to have no further attempt.
    fn survives(&mut self, id: JobId, cause: &str) -> bool {
        if self.jobs[&id].activity() == Some(&Activity::Cancelling) {
            self.end_cancelled(id);
            return false;
        }
        self.call_off(id, cause);
        self.record(id, EventKind::Interrupted, cause);
        let job = self.change(id);
        job.setbacks.last_host = job.placed().map(|(run, _)| run.host.clone());
        job.setbacks.in_a_row += 1;
        job.setbacks.total += 1;
        // Better fewer cores than a resize asked for, than no host at all.
        let least = job.spec().cores.map_or(1, |range| range.min);
        if let Some(resized) = &mut job.resized {
            resized.min = resized.min.min(least);
        }
        let total = job.setbacks.total;
        let goes_on = job.setbacks.in_a_row < MAX_SETBACKS_IN_A_ROW && total < MAX_SETBACKS;
        if !goes_on {
            self.fail(
                id,
                format!("given up after {total} interruptions; the last: {cause}"),
            );
        }
        goes_on
    }
}
