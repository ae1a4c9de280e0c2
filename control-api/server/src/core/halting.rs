//! A job that reaches a limit stands still and is saved before it ends, so that it can be resumed
//! where it stopped. A save that fails is tried again for as long as it takes.

use std::time::Duration;

use rove_protocol::link::Finish;
use rove_protocol::rest::{EventKind, Stream};
use rove_units::{format_duration, format_size};

use super::attempts::save;
use super::run::Halt;
use super::{Activity, JobMut, ending};

/// Acts on the time and the files that a job's parts have reported.
pub fn enforce_limits(job: &mut JobMut) {
    if job.steady_run().is_none() {
        return;
    }
    let is_up = |limit: &Duration| job.usage().running_seconds >= limit.as_secs_f64();
    if let Some(limit) = job.spec().time.filter(is_up) {
        let reason = format!("reached its time limit of {}", format_duration(limit));
        halt(job, reason, Some(Finish::TIME_LIMIT));
    } else if let Some((reason, exit_code)) = disk_overrun(job) {
        halt(job, reason, exit_code);
    }
}

fn disk_overrun(job: &JobMut) -> Option<(String, Option<u8>)> {
    let home = job.parts().next()?;
    let (host, bytes) = (&home.part.host, home.report?.status.files_bytes?);
    let limit = job.hosts.find(host)?.hello.job_disk_bytes;
    let limit = format_size(limit.filter(|&limit| bytes > limit)?);
    let cause = format!("its files passed the limit of {limit} on host {host}");
    let mut limits = job.hosts.iter().map(|host| host.hello.job_disk_bytes);
    if job.pinned.is_empty() && limits.any(|limit| limit.is_none_or(|limit| bytes <= limit)) {
        return Some((cause, None));
    }
    let reason = format!("{cause}: write less, or raise the agent's --job-disk");
    Some((reason, Some(Finish::FAILURE)))
}

/// A job in the middle of a change is left until it prints again.
pub fn enforce_log_limit(job: &mut JobMut, stream: Stream, length: u64, limit: u64) {
    let counted = length.saturating_sub(job.logs_at_resume[stream as usize]);
    if counted > limit && job.steady_run().is_some() {
        let limit = format_size(limit);
        let reason = format!("its {stream} passed the limit of {limit}: write to a file");
        halt(job, reason, Some(Finish::FAILURE));
    }
}

fn halt(job: &mut JobMut, reason: String, exit_code: Option<u8>) {
    let request = job.emit(EventKind::Planned, format!("stops: {reason}"));
    let halt = Halt {
        reason,
        exit_code,
        failed_saves: 0,
        trouble: None,
    };
    save(job, request, Activity::Halting(halt));
}

/// The job stands still at a stored checkpoint.
pub fn saved(job: &mut JobMut, halt: Halt) {
    job.edit().ran_past_checkpoint = false;
    if halt.exit_code.is_some() {
        return end(job, halt);
    }
    job.edit().displace(halt.reason, false);
    ending::set_aside(job);
}

pub fn save_failed(job: &mut JobMut, mut halt: Halt, (request, cause): (u64, String), lasts: bool) {
    if lasts {
        halt.reason += &format!("; it cannot be saved as it is: {cause}");
        return end(job, halt);
    }
    let message = format!("a checkpoint failed, and will be tried again: {cause}");
    job.emit(EventKind::CheckpointFailed { request }, message);
    (halt.failed_saves, halt.trouble) = (halt.failed_saves.saturating_add(1), Some(cause));
    job.begin(Activity::Halting(halt));
}

pub fn save_again(job: &mut JobMut, mut halt: Halt) {
    halt.trouble = None;
    // The failure has added an event, so its offset is a request that is not yet answered.
    save(job, job.events - 1, Activity::Halting(halt));
}

fn end(job: &mut JobMut, halt: Halt) {
    let mut finish = Finish::failed(halt.reason);
    finish.exit_code = halt.exit_code.unwrap_or(Finish::FAILURE);
    ending::end(job, finish, false);
}
