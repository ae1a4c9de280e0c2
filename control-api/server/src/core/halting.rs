//! A job that reaches a limit stands still and is saved before it ends, so that it can be resumed
//! where it stopped. A save that fails is tried again for as long as it takes.

use std::time::Duration;

use rove_protocol::JobId;
use rove_protocol::link::Finish;
use rove_protocol::rest::{EventKind, Stream};
use rove_units::{format_duration, format_size};
use serde::{Deserialize, Serialize};

use super::setbacks::back_off;
use super::{Activity, Core, Displacement, Job, Run};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub reason: String,
    /// None if the limit is its host's alone, so that it is to go on elsewhere.
    exit_code: Option<u8>,
    failed_saves: u32,
    /// Why the last save failed, until the next begins.
    pub trouble: Option<String>,
}

impl Halt {
    fn new(reason: String, exit_code: Option<u8>) -> Self {
        Self {
            reason,
            exit_code,
            failed_saves: 0,
            trouble: None,
        }
    }

    /// Until the next save, if one is to come.
    pub(super) fn pause(&self) -> Option<Duration> {
        (self.trouble.as_ref()).map(|_| back_off(self.failed_saves.saturating_add(1)))
    }

    fn finish(self) -> Finish {
        Finish {
            exit_code: self.exit_code.unwrap_or(Finish::FAILURE),
            ..Finish::failed(self.reason)
        }
    }
}

impl Core {
    /// Acts on the time and the files that a job's parts have reported.
    pub(super) fn enforce_limits(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some(run) = job.steady_run() else {
            return;
        };
        let is_up = |limit: &Duration| job.usage.running_seconds >= limit.as_secs_f64();
        let late = job.spec().time.filter(is_up).map(|limit| {
            let reason = format!("reached its time limit of {}", format_duration(limit));
            Halt::new(reason, Some(Finish::TIME_LIMIT))
        });
        if let Some(halt) = late.or_else(|| self.disk_overrun(job, run)) {
            self.halt(id, halt);
        }
    }

    fn disk_overrun(&self, job: &Job, run: &Run) -> Option<Halt> {
        let home = &run.parts[0];
        let bytes = home.report.as_ref()?.status.files_bytes?;
        let limit = self.hosts.get(&home.host)?.hello.job_disk_bytes;
        let limit = format_size(limit.filter(|&limit| bytes > limit)?);
        let cause = format!(
            "its files passed the limit of {limit} on host {}",
            home.host
        );
        let mut limits = self.hosts.values().map(|host| host.hello.job_disk_bytes);
        let can_move = limits.any(|limit| limit.is_none_or(|limit| bytes <= limit));
        Some(match can_move && job.pinned.is_empty() {
            true => Halt::new(cause, None),
            false => Halt::new(
                format!("{cause}: write less, or raise the agent's --job-disk"),
                Some(Finish::FAILURE),
            ),
        })
    }

    /// One of a job's logs has this length now. A job in the middle of a change is left until it
    /// prints again.
    pub fn enforce_log_limit(&mut self, id: JobId, stream: Stream, length: u64, limit: u64) {
        let counted = length.saturating_sub(self.jobs[&id].logs_at_resume[stream as usize]);
        if counted > limit && self.jobs[&id].steady_run().is_some() {
            let limit = format_size(limit);
            let reason = format!("its {stream} passed the limit of {limit}: write to a file");
            self.halt(id, Halt::new(reason, Some(Finish::FAILURE)));
        }
    }

    fn halt(&mut self, id: JobId, halt: Halt) {
        let message = format!("stops: {}", halt.reason);
        let request = self.record(id, EventKind::Planned, message);
        self.save(id, request, Activity::Halting(halt));
    }

    /// The job stands still at a stored checkpoint.
    pub(super) fn halted(&mut self, id: JobId, halt: Halt) {
        self.change(id).ran_past_checkpoint = false;
        match halt.exit_code {
            Some(_) => self.end(id, halt.finish(), false),
            None => {
                self.change(id).displaced = Some(Displacement::evicted(halt.reason));
                self.set_aside(id);
            }
        }
    }

    pub(super) fn halt_failed(&mut self, id: JobId, mut halt: Halt, cause: String, lasts: bool) {
        if lasts {
            halt.reason += &format!("; it cannot be saved as it is: {cause}");
            return self.end(id, halt.finish(), false);
        }
        let request = self.jobs[&id].placed().map_or(0, |(run, _)| run.request);
        let message = format!("a checkpoint failed, and will be tried again: {cause}");
        self.record(id, EventKind::CheckpointFailed { request }, message);
        (halt.failed_saves, halt.trouble) = (halt.failed_saves.saturating_add(1), Some(cause));
        self.begin(id, Activity::Halting(halt));
    }

    pub(super) fn halt_again(&mut self, id: JobId, mut halt: Halt) {
        halt.trouble = None;
        // The failure has added an event, so its offset is a request that is not yet answered.
        self.save(id, self.jobs[&id].events - 1, Activity::Halting(halt));
    }
}
