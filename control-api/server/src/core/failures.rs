//! What becomes of a job when a runner, an agent or a host fails, or a deadline passes.

use rove_protocol::link::Blame;
use rove_protocol::rest::EventKind;

use super::migration::call_off;
use super::setbacks::back_off;
use super::{Activity, JobMut, Part, Phase, Run, ending, halting};
use crate::limits::LARGER_HOST_PATIENCE;

pub fn time_out(job: &mut JobMut) {
    match job.activity().cloned() {
        _ if job.is_stopping() || job.is_cancelling() => ending::conclude(job),
        Some(Activity::Halting(halt)) => halting::save_again(job, halt),
        Some(_) => call_off(job, "it took too long"),
        None => try_again(job),
    }
}

/// A waiting job's setbacks hold it back no longer.
pub fn try_again(job: &mut JobMut) {
    (job.live.deadline, job.live.least_rank_memory) = (None, None);
    job.replan();
}

/// Leases have run out. A host that is lost may be computing still, so the job keeps its run.
pub fn hosts_lost(job: &mut JobMut) {
    let hosts = job.hosts;
    let lost_host = |run: Option<&Run>| {
        let lost = run?.needed().find(|part| hosts.is_lost(&part.host));
        lost.map(|part| part.host.clone())
    };
    if lost_host(job.target()).is_some() {
        call_off(job, "its target was lost");
    }
    if let Some(host) = lost_host(job.run()).filter(|_| !job.is_stranded())
        && interrupt(job, Some(&host), &format!("host {host} was lost"))
    {
        job.begin(Activity::Stranded { host });
    }
}

/// An agent has connected as one of the job's hosts.
pub fn host_is_back(job: &mut JobMut, host: &str, instance: &str) {
    agent_is_gone(job, host, Some(instance));
    let is_whole = |run: &&Run| run.needed().all(|part| job.hosts.has_lease(&part.host));
    if let Some(run) = job.run().filter(|_| job.is_stranded()).filter(is_whole) {
        // It may have been migrated meanwhile, but here it loses no work.
        let hosts = run.hosts();
        job.edit().unpin_unless_on(&hosts);
        job.begin(Activity::Running);
        let message = format!("host {host} is back, and the job goes on there");
        job.emit(EventKind::Resumed, message);
    }
}

/// Every runner on the host is gone, but for those of the agent that has taken it over.
pub fn agent_is_gone(job: &mut JobMut, host: &str, successor: Option<&str>) {
    let is_gone = |it: &Part| it.host == host && Some(&*it.agent_instance) != successor;
    let is_broken = |run: &Run| run.needed().any(is_gone);
    let how = successor.map_or("stopped", |_| "restarted");
    let cause = format!("the agent of host {host} was {how}");
    if job.target().is_some_and(is_broken) {
        call_off(job, &cause);
    }
    if job.run().is_some_and(is_broken) {
        break_down(job, Some(host), &cause);
    }
}

/// Its agent has said why. Each of its ranks could have had `spare_memory` more on that host.
pub fn runner_failed(job: &mut JobMut, host: &str, failure: (Blame, &str), spare_memory: u64) {
    let ((blame, cause), had_memory) = (failure, job.rank_memory().saturating_add(spare_memory));
    if !break_down(job, Some(host), &format!("on host {host}, {cause}")) {
        return;
    }
    match blame {
        Blame::Host => {}
        Blame::Memory => {
            job.live.least_rank_memory = Some(had_memory.saturating_add(1));
            job.live.deadline = Some(job.clock.elapsed + LARGER_HOST_PATIENCE);
        }
        Blame::Job => {
            if let Some(evidence) = job.edit().setbacks.add_crash(host) {
                suspend_for(job, evidence);
            }
        }
    }
}

/// The job's checkpoint is damaged, so it goes back to the one before. With none, the damaged one is
/// kept for whoever can repair the store.
pub fn fall_back(job: &mut JobMut, cause: &str) {
    let Some(number) = job.checkpoint_number() else {
        return;
    };
    let cause = format!("checkpoint {number} cannot be used: {cause}");
    let (has_fallback, record) = (job.fallback.is_some(), job.edit());
    record.checkpoint = record.fallback.take().or(record.checkpoint.take());
    record.ran_past_checkpoint |= has_fallback;
    if break_down(job, None, &cause) && !has_fallback {
        let cure = "repair the store and resume the job, or resume it with --from-start";
        suspend_for(job, format!("{cause}; no earlier one is kept: {cure}"));
    }
}

/// A runner of the job is gone. Gives whether the job now waits for another attempt.
pub fn break_down(job: &mut JobMut, culprit: Option<&str>, cause: &str) -> bool {
    let (began, is_counted) = (job.live.since, job.is_stranded());
    if !is_counted && !interrupt(job, culprit, cause) {
        return false;
    }
    job.enter(Phase::Waiting);
    job.live.least_rank_memory = None;
    let next_try = began + back_off(job.id, job.setbacks.in_a_row);
    // A job whose host was lost has waited out a lease already.
    job.live.deadline = (next_try > job.clock.elapsed && !is_counted).then_some(next_try);
    true
}

/// Counts a setback. Gives false if that has ended a job that was being cancelled.
fn interrupt(job: &mut JobMut, culprit: Option<&str>, cause: &str) -> bool {
    if job.is_cancelling() {
        ending::cancel(job);
        return false;
    }
    call_off(job, cause);
    job.emit(EventKind::Interrupted, cause);
    job.edit().setbacks.add(culprit, cause);
    job.yield_on_cores();
    true
}

/// Another attempt would fail as the last did, so the job waits for its user.
fn suspend_for(job: &mut JobMut, evidence: String) {
    // Whoever waits for the job is shown warnings.
    let warning = format!("it waits for `rove resume {}`: {evidence}", job.id);
    job.emit(EventKind::Warning, warning);
    job.edit().suspended_for = Some(evidence);
    ending::set_aside(job);
}
