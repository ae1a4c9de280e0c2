//! How an attempt ends: with a result from every member, or in a breakdown.

use rove_protocol::link::Finish;
use rove_protocol::rest::{EventKind, Usage};
use rove_protocol::{Attempt, Code, JobId, Problem, name_hosts};

use super::{Activity, Core, Member, Phase};
use crate::limits::{DISCONNECTION_TIMEOUT, MAX_SETBACKS, MAX_SETBACKS_IN_A_ROW};

impl Core {
    /// Accepts a member's one result.
    pub fn finish(
        &mut self,
        (id, attempt): (JobId, Attempt),
        member: usize,
        finish: Finish,
    ) -> Result<(), Problem> {
        self.writer(id, attempt)?;
        let run = self.change(id).placed_mut().map(|(run, _)| run);
        let member = run.and_then(|run| run.members.get_mut(member));
        let member = member.ok_or_else(|| Code::BadRequest.because("there is no such member"))?;
        member.result.get_or_insert(finish);
        // A short job's result can overtake the report of its start.
        self.arrived(id);
        self.call_off(id, "the job ended first");
        self.member_stopped(id);
        Ok(())
    }

    /// Waits for the other members: for their last output, or to learn which of them is to blame.
    pub(super) fn member_stopped(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, _)) = job.placed() else {
            return;
        };
        let has_result = run.members.iter().any(|member| member.result.is_some());
        let waits_for_all = has_result && !job.is_cancelling();
        let is_awaited = |it: &Member| !it.has_stopped() && (waits_for_all || self.is_up(&it.host));
        if !run.members.iter().any(is_awaited) {
            return self.conclude(id);
        }
        self.call_off(id, "its hosts lost each other");
        let deadline = self.clock + DISCONNECTION_TIMEOUT;
        let job = self.annotate(id);
        if !job.is_cancelling() {
            job.deadline = (!has_result).then(|| job.deadline.unwrap_or(deadline));
        }
    }

    /// Decides from what the members have said so far.
    pub(super) fn conclude(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, _)) = job.placed() else {
            return;
        };
        let results = || run.members.iter().filter_map(|it| it.result.as_ref());
        if let Some(home) = &run.members[0].result {
            // The home is cancelled when another member finds that the job cannot be loaded.
            let finish = Finish {
                usage: Usage::of_parts(results().map(|result| &result.usage)),
                ..results().find(|it| !it.cancelled).unwrap_or(home).clone()
            };
            return self.end(id, finish, true);
        }
        let silent = run.members.iter().filter(|member| !member.has_stopped());
        let silent: Vec<String> = silent.map(|member| member.host.clone()).collect();
        let word = |it: &Member| Some(format!("on host {}, {}", it.host, it.disconnection()?));
        let cause = match silent[..] {
            [] => run.members.iter().find_map(word).unwrap_or_default(),
            _ => format!("its other hosts lost {}", name_hosts(&silent)),
        };
        if silent.iter().any(|host| !self.is_up(host)) {
            self.change(id).pinned.clear();
        }
        self.break_down(id, silent.first().map(String::as_str), &cause);
    }

    /// The checkpoint from which an attempt was to start cannot be read, so the job goes back to the
    /// one before, if there is one. A migration's target just fails, and its source goes on.
    pub fn fall_back(&mut self, id: JobId, attempt: Attempt, cause: &str) -> Result<(), Problem> {
        let job = self.writer(id, attempt)?;
        if let (Some(number), Some(_)) = (job.checkpoint_number(), &job.fallback) {
            let job = self.change(id);
            job.checkpoint = job.fallback.take();
            self.break_down(
                id,
                None,
                &format!("checkpoint {number} cannot be used: {cause}"),
            );
        }
        Ok(())
    }

    /// A host of the job is lost, but may be computing still.
    pub(super) fn strand(&mut self, id: JobId, host: String) {
        if self.survives(id, Some(&host), &format!("host {host} was lost")) {
            self.begin(id, Activity::Stranded { host });
        }
    }

    /// A runner of the job is gone.
    pub(super) fn break_down(&mut self, id: JobId, culprit: Option<&str>, cause: &str) {
        let is_counted = self.jobs[&id].is_stranded();
        if is_counted || self.survives(id, culprit, cause) {
            self.enter(id, Phase::Waiting);
        }
    }

    /// Counts a setback, and ends the job if it is to have no further attempt.
    fn survives(&mut self, id: JobId, culprit: Option<&str>, cause: &str) -> bool {
        if self.jobs[&id].is_cancelling() {
            self.end_cancelled(id);
            return false;
        }
        self.call_off(id, cause);
        self.record(id, EventKind::Interrupted, cause);
        let job = self.change(id);
        job.setbacks.last_host = culprit.map(String::from);
        job.setbacks.in_a_row += 1;
        job.setbacks.total += 1;
        job.yield_on_cores();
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
