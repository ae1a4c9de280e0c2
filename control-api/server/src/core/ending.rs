//! How a job leaves its hosts: with a result from every part, or suspended.

use std::time::Duration;

use rove_protocol::link::Finish;
use rove_protocol::rest::{EventKind, JobState};
use rove_protocol::{Code, Problem, name_hosts};
use rove_status::Usage;

use super::job::LivePart;
use super::migration::{self, Progress};
use super::record::End;
use super::{JobMut, Phase, Run, failures};
use crate::limits::DISCONNECTION_TIMEOUT;

pub fn finish(job: &mut JobMut, part: usize, finish: Finish) -> Result<(), Problem> {
    let part = job.edit().run_mut().parts.get_mut(part);
    let part = part.ok_or_else(|| Code::BadRequest.because("there is no such part"))?;
    part.result.get_or_insert(finish);
    // A short job's result can overtake the report of its start.
    migration::advance(job, Progress::TargetRuns);
    migration::call_off(job, "the job ended first");
    part_stopped(job);
    Ok(())
}

/// Waits for the other parts: for their last output, or to learn which of them is to blame.
pub fn part_stopped(job: &mut JobMut) {
    let has_a_result = job.run().is_some_and(Run::has_a_result);
    let waits_for_all = has_a_result && !job.is_cancelling();
    let is_awaited =
        |it: LivePart| !it.has_stopped() && (waits_for_all || job.hosts.is_up(&it.part.host));
    if !job.parts().any(is_awaited) {
        return conclude(job);
    }
    migration::call_off(job, "its hosts lost each other");
    if !job.is_cancelling() {
        let deadline = (job.live.deadline).unwrap_or(job.clock.elapsed + DISCONNECTION_TIMEOUT);
        job.live.deadline = (!has_a_result).then_some(deadline);
    }
}

/// Decides from what the parts have said so far.
pub fn conclude(job: &mut JobMut) {
    let Some(run) = job.run() else { return };
    let results = || run.parts.iter().filter_map(|it| it.result.as_ref());
    if let Some(home) = &run.parts[0].result {
        // The home is cancelled when another part finds that the job cannot be loaded.
        let finish = Finish {
            usage: Usage::of_parts(results().map(|result| &result.usage)),
            ..results().find(|it| !it.cancelled).unwrap_or(home).clone()
        };
        return end(job, finish, true);
    }
    let silent = job.parts().filter(|it| !it.has_stopped());
    let silent: Vec<String> = silent.map(|it| it.part.host.clone()).collect();
    let word = |it: LivePart| Some(format!("on host {}, {}", it.part.host, it.disconnection()?));
    let cause = match silent[..] {
        [] => job.parts().find_map(word).unwrap_or_default(),
        _ => format!("its other hosts lost {}", name_hosts(&silent)),
    };
    if silent.iter().any(|host| !job.hosts.is_up(host)) {
        job.edit().pinned.clear();
    }
    failures::break_down(job, silent.first().map(String::as_str), &cause);
}

/// `delivered` says whether the attempt has handed the result in.
pub fn end(job: &mut JobMut, finish: Finish, delivered: bool) {
    let (exit_code, now) = (finish.exit_code, job.clock.now);
    let state = match exit_code {
        _ if finish.cancelled => JobState::Cancelled,
        0 => JobState::Succeeded,
        _ => JobState::Failed,
    };
    let message = match &finish.reason {
        Some(reason) if state == JobState::Failed => format!("failed: {reason}"),
        _ => state.to_string(),
    };
    let end = End {
        state,
        exit_code,
        reason: finish.reason,
        time: now,
        placement: job.run().map_or(Vec::new(), Run::shares),
        delivered,
        resumable: state != JobState::Succeeded,
    };
    // A short job's result can overtake the report of its start.
    let ran = Duration::try_from_secs_f64(finish.usage.running_seconds).ok();
    let began = (ran.filter(|it| !it.is_zero())).and_then(|it| now.checked_sub(it).ok());
    job.edit().started = job.started.or(began);
    let usage = &mut job.edit().stored_measurements.usage;
    // A run that ends before it has started knows less than the checkpoint.
    if finish.usage != Usage::default() {
        *usage = finish.usage;
    }
    usage.in_parallel_region = false;
    job.enter(Phase::Ended(end));
    job.emit(EventKind::Ended { state, exit_code }, message);
}

pub fn cancel(job: &mut JobMut) {
    end(job, Finish::cancelled(), false);
}

/// Fails a job that gave no result of its own.
pub fn fail(job: &mut JobMut, reason: impl Into<String>) {
    end(job, Finish::failed(reason), false);
}

/// The job stands still at a stored checkpoint, and leaves its hosts.
pub fn suspend(job: &mut JobMut) {
    job.edit().ran_past_checkpoint = false;
    set_aside(job);
}

/// It waits for room if the planner has displaced it, and otherwise for its user.
pub fn set_aside(job: &mut JobMut) {
    let reason = job.displaced.as_ref().map(|it| it.reason.clone());
    job.enter(reason.as_ref().map_or(Phase::Suspended, |_| Phase::Waiting));
    let state = job.state();
    let message = match reason {
        Some(reason) => format!("{state} until there is room: {reason}"),
        None => state.to_string(),
    };
    job.emit(EventKind::Suspended { state: Some(state) }, message);
}
