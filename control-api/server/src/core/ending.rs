//! How an attempt ends: with a result from every part, or in a breakdown.

use rove_protocol::link::{Blame, Finish};
use rove_protocol::rest::{EventKind, Usage};
use rove_protocol::{Attempt, Code, JobId, Problem, name_hosts};

use super::setbacks::back_off;
use super::{Activity, Core, Part, Phase};
use crate::limits::{DISCONNECTION_TIMEOUT, LARGER_HOST_PATIENCE};

impl Core {
    /// Accepts a part's one result.
    pub fn finish(
        &mut self,
        (id, attempt): (JobId, Attempt),
        part: usize,
        finish: Finish,
    ) -> Result<(), Problem> {
        self.writer(id, attempt)?;
        let run = self.change(id).placed_mut().map(|(run, _)| run);
        let part = run.and_then(|run| run.parts.get_mut(part));
        let part = part.ok_or_else(|| Code::BadRequest.because("there is no such part"))?;
        part.result.get_or_insert(finish);
        // A short job's result can overtake the report of its start.
        self.arrived(id);
        self.call_off(id, "the job ended first");
        self.part_stopped(id);
        Ok(())
    }

    /// Waits for the other parts: for their last output, or to learn which of them is to blame.
    pub(super) fn part_stopped(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, _)) = job.placed() else {
            return;
        };
        let has_result = run.parts.iter().any(|part| part.result.is_some());
        let waits_for_all = has_result && !job.is_cancelling();
        let is_awaited = |it: &Part| !it.has_stopped() && (waits_for_all || self.is_up(&it.host));
        if !run.parts.iter().any(is_awaited) {
            return self.conclude(id);
        }
        self.call_off(id, "its hosts lost each other");
        let deadline = self.clock + DISCONNECTION_TIMEOUT;
        let job = self.annotate(id);
        if !job.is_cancelling() {
            job.deadline = (!has_result).then(|| job.deadline.unwrap_or(deadline));
        }
    }

    /// Decides from what the parts have said so far.
    pub(super) fn conclude(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, _)) = job.placed() else {
            return;
        };
        let results = || run.parts.iter().filter_map(|it| it.result.as_ref());
        if let Some(home) = &run.parts[0].result {
            // The home is cancelled when another part finds that the job cannot be loaded.
            let finish = Finish {
                usage: Usage::of_parts(results().map(|result| &result.usage)),
                ..results().find(|it| !it.cancelled).unwrap_or(home).clone()
            };
            return self.end(id, finish, true);
        }
        let silent = run.parts.iter().filter(|part| !part.has_stopped());
        let silent: Vec<String> = silent.map(|part| part.host.clone()).collect();
        let word = |it: &Part| Some(format!("on host {}, {}", it.host, it.disconnection()?));
        let cause = match silent[..] {
            [] => run.parts.iter().find_map(word).unwrap_or_default(),
            _ => format!("its other hosts lost {}", name_hosts(&silent)),
        };
        if silent.iter().any(|host| !self.is_up(host)) {
            self.change(id).pinned.clear();
        }
        self.break_down(id, silent.first().map(String::as_str), &cause);
    }

    /// The checkpoint from which an attempt was to start is damaged, so the job goes back to the one
    /// before. With none, it is kept for whoever can repair the store. A migration's target just
    /// fails, and its source goes on.
    pub fn fall_back(&mut self, id: JobId, attempt: Attempt, cause: &str) -> Result<(), Problem> {
        let Some(number) = self.writer(id, attempt)?.checkpoint_number() else {
            return Ok(());
        };
        let cause = format!("checkpoint {number} cannot be used: {cause}");
        let job = self.change(id);
        let fallback = job.fallback.take();
        let has_fallback = fallback.is_some();
        job.checkpoint = fallback.or(job.checkpoint.take());
        job.ran_past_checkpoint |= has_fallback;
        if self.break_down(id, None, &cause) && !has_fallback {
            let cure = "repair the store and resume the job, or resume it with --from-start";
            self.suspend_for(id, format!("{cause}; no earlier one is kept: {cure}"));
        }
        Ok(())
    }

    /// A host of the job is lost, but may be computing still.
    pub(super) fn strand(&mut self, id: JobId, host: String) {
        if self.interrupt(id, Some(&host), &format!("host {host} was lost")) {
            self.begin(id, Activity::Stranded { host });
        }
    }

    /// A runner of the job has failed, and its agent has said why.
    pub(super) fn runner_failed(&mut self, id: JobId, host: &str, blame: Blame, cause: &str) {
        let had_memory = self.rank_memory_on(id, host);
        if !self.break_down(id, Some(host), cause) {
            return;
        }
        let clock = self.clock;
        let job = self.change(id);
        match blame {
            Blame::Host => {}
            Blame::Memory => {
                job.setbacks.least_rank_memory = Some(had_memory.saturating_add(1));
                job.deadline = Some(clock + LARGER_HOST_PATIENCE);
            }
            Blame::Job => {
                if let Some(evidence) = job.setbacks.add_crash(host) {
                    self.suspend_for(id, evidence);
                }
            }
        }
    }

    /// The most memory that each of a job's ranks could have had on one of its hosts.
    fn rank_memory_on(&self, id: JobId, host: &str) -> u64 {
        let job = &self.jobs[&id];
        let part = job.placed().and_then(|(run, _)| run.part_on(host));
        let ranks = part.map_or(0, |it| it.ranks.len() as u64).max(1);
        let free = self.capacity(&self.hosts[host]).free_memory;
        job.rank_memory().saturating_add(free / ranks)
    }

    /// A runner of the job is gone. Gives whether the job now waits for another attempt.
    pub(super) fn break_down(&mut self, id: JobId, culprit: Option<&str>, cause: &str) -> bool {
        let began = self.jobs[&id].notes.since;
        let is_counted = self.jobs[&id].is_stranded();
        if !is_counted && !self.interrupt(id, culprit, cause) {
            return false;
        }
        self.enter(id, Phase::Waiting);
        let clock = self.clock;
        let job = self.annotate(id);
        job.setbacks.least_rank_memory = None;
        let next_try = began + back_off(job.setbacks.in_a_row);
        // A job whose host was lost has waited out a lease already.
        job.deadline = (next_try > clock && !is_counted).then_some(next_try);
        true
    }

    /// Counts a setback. Gives false if that has ended a job that was being cancelled.
    fn interrupt(&mut self, id: JobId, culprit: Option<&str>, cause: &str) -> bool {
        if self.jobs[&id].is_cancelling() {
            self.end_cancelled(id);
            return false;
        }
        self.call_off(id, cause);
        self.record(id, EventKind::Interrupted, cause);
        let job = self.change(id);
        job.setbacks.add(culprit, cause);
        job.yield_on_cores();
        true
    }

    /// A waiting job's setbacks hold it back no longer.
    pub(super) fn try_again(&mut self, id: JobId) {
        let job = self.annotate(id);
        (job.deadline, job.setbacks.least_rank_memory) = (None, None);
        self.must_plan = true;
    }

    /// A host has come or is well again, and may do better than those that have failed.
    pub(super) fn end_back_offs(&mut self) {
        let mut waiting: Vec<JobId> = self.roster.timed.iter().copied().collect();
        waiting.retain(|id| self.jobs.get(id).is_some_and(|job| job.backs_off()));
        waiting.into_iter().for_each(|id| self.try_again(id));
    }

    /// Another attempt would fail as the last did, so the job waits for its user.
    fn suspend_for(&mut self, id: JobId, evidence: String) {
        // Whoever waits for the job is shown warnings.
        let warning = format!("it waits for `rove resume {id}`: {evidence}");
        self.record(id, EventKind::Warning, warning);
        self.change(id).suspended_for = Some(evidence);
        self.set_aside(id);
    }
}
