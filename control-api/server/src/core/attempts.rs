//! What an attempt tells the server while it runs, and the fence around it.

use rove_checkpoint::Digest;
use rove_protocol::link::{Commit, Notice, Report, Round, Stage};
use rove_protocol::rest::{self, EventKind, Usage};
use rove_protocol::{Attempt, Code, JobId, Problem};

use super::{Activity, Checkpoint, Core, Job, Run, SavedRank};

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
    pub fn reader(&self, id: JobId, attempt: Attempt) -> Result<(&Job, &Run), Problem> {
        let job = self.job(id)?;
        Ok((job, job.run_of(attempt).ok_or_else(|| fenced(id, attempt))?))
    }

    /// Accepts a checkpoint of all parts, whose chunks, manifest and output are stored.
    pub fn commit(
        &mut self,
        (id, attempt): (JobId, Attempt),
        commit: &Commit,
        manifest: Digest,
        ranks: Vec<SavedRank>,
    ) -> Result<(), Problem> {
        let job = self.writer(id, attempt)?;
        let Round {
            serial,
            request,
            hold,
        } = commit.round;
        let is_repeat = |last: &Checkpoint| last.attempt == attempt && last.serial >= serial;
        if job.checkpoint.as_ref().is_some_and(is_repeat) {
            return Ok(());
        }
        if let Some(Activity::Loading(_)) = job.activity() {
            return Err(Code::WrongState.because("the last checkpoint is being restored"));
        }
        let number = job.checkpoints + 1;
        let is_awaited = (job.placed()).is_some_and(|(run, _)| run.request == request);
        let checkpoint = rest::Checkpoint {
            number,
            attempt,
            time: self.now,
            running_seconds: commit.usage.running_seconds,
            in_parallel_region: commit.usage.in_parallel_region,
            bytes_sent: commit.bytes_sent,
            kept: true,
            pause_seconds: commit.pause_seconds,
        };
        let job = self.change(id);
        job.setbacks = Default::default();
        job.checkpoints = number;
        job.fallback = job.checkpoint.replace(Checkpoint {
            number,
            attempt,
            serial,
            manifest,
            ranks,
            usage: commit.usage.clone(),
        });
        let kind = EventKind::Checkpointed {
            request,
            checkpoint,
        };
        self.record(id, kind, format!("stored checkpoint {number}"));
        if hold && is_awaited {
            self.change(id).usage = commit.usage.clone();
            self.saved(id);
        } else if is_awaited {
            self.previewed(id, commit);
        }
        Ok(())
    }

    pub fn notice(&mut self, id: JobId, attempt: Attempt, notice: Notice) -> Result<(), Problem> {
        let placed = self.writer(id, attempt)?.placed();
        match notice {
            Notice::Warning(message) => {
                self.record(id, EventKind::Warning, message);
            }
            Notice::CheckpointFailed {
                request,
                reason,
                is_lasting,
            } => match placed {
                Some((run, Activity::Halting(halt))) => {
                    if run.request == request && halt.trouble.is_none() && !run.is_stopping() {
                        self.halt_failed(id, halt.clone(), reason, is_lasting);
                    }
                }
                Some((run, Activity::Copying(_) | Activity::Saving(_) | Activity::Suspending))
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

    pub(super) fn hear_report(&mut self, host: &str, report: Report) {
        let (id, stage, blame) = (report.run.job, report.stage.clone(), report.blame);
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let is_target = report.run.attempt != job.attempt;
        let part = job.part_mut(report.run, host);
        let Some(part) = part.filter(|part| part.result.is_none()) else {
            return;
        };
        let loads = report.status.loads.clone();
        let stands_still = report.stands_still;
        let has_other_cores = stage == Stage::Started && part.cores != report.status.cores;
        if has_other_cores {
            part.cores = report.status.cores;
        }
        part.report = Some(report);
        self.roster.touched.insert(id);
        job.loads.extend(loads);
        if stands_still && matches!(job.activity(), Some(Activity::Saving(_))) {
            job.stood_still.get_or_insert(self.now);
        }
        if has_other_cores {
            self.change(id);
        }
        match (stage, is_target) {
            (Stage::Loading, true) => self.copy_on(id),
            (Stage::Ready, true) => self.switch_if_ready(id),
            (Stage::Broken(cause) | Stage::Disconnected(cause), true) => self.call_off(id, &cause),
            (Stage::Broken(cause), false) => {
                self.runner_failed(id, host, blame, &format!("on host {host}, {cause}"));
            }
            (Stage::Disconnected(_), false) => self.part_stopped(id),
            // Parts that were told to hold before they had started wait for the round.
            (Stage::Ready, false) => self.call_round(id),
            (Stage::Started, false) => self.hear_progress(id),
            _ => {}
        }
    }

    /// Acts on what all parts have said, once all of them run.
    fn hear_progress(&mut self, id: JobId) {
        let now = self.now;
        let job = self.annotate(id);
        let Some((run, activity)) = job.placed_mut() else {
            return;
        };
        let Some(statuses) = run.statuses() else {
            return;
        };
        let usage = Usage::of_parts(statuses.iter().map(|it| &it.usage));
        let resident_bytes = (statuses.iter()).try_fold(0_u64, |sum, it| {
            Some(sum.saturating_add(it.resident_bytes?))
        });
        let files_bytes = statuses[0].files_bytes;
        let has_started = !std::mem::replace(&mut run.started, true);
        let has_arrived = matches!(activity, Activity::Arriving { .. });
        let (host, place) = (run.hosts().join(","), run.place());
        (job.usage, job.resident_bytes) = (usage, resident_bytes);
        job.files_bytes = files_bytes.unwrap_or(job.files_bytes);
        job.started.get_or_insert(now);
        if has_arrived {
            self.arrived(id);
        } else if has_started {
            self.record(
                id,
                EventKind::Started { host },
                format!("started on {place}"),
            );
        }
        self.note_adaptation(id);
        self.note_resize(id);
        self.enforce_limits(id);
        self.call_round(id);
    }

    /// Has all parts take a checkpoint, if one is wanted and each has finished with the last.
    /// So they pause equally often, and none waits paused for another's upload.
    pub(super) fn call_round(&mut self, id: JobId) {
        let Some((run, activity)) = self.jobs[&id].placed() else {
            return;
        };
        let hold = match activity {
            Activity::Running | Activity::Copying(_) => false,
            Activity::Saving(_) | Activity::Suspending | Activity::Halting(_) => true,
            _ => return,
        };
        let Some(reports) = run.reports().filter(|reports| reports.len() > 1) else {
            return;
        };
        let is_due = !hold && reports.iter().any(|report| report.checkpoint_due);
        let is_free = reports.iter().all(|it| it.rounds_over == run.round.serial)
            && run.parts.iter().all(|part| self.is_up(&part.host));
        if is_free
            && (is_due || run.request > run.round.request)
            && let Some((run, _)) = self.change(id).placed_mut()
        {
            let (serial, request) = (run.round.serial + 1, run.request);
            run.round = Round {
                serial,
                request,
                hold,
            };
        }
    }
}
