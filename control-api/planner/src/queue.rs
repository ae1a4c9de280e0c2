//! Serves the jobs that need hosts, by priority and then by age: those that are pending, and those
//! that must leave theirs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use rove_protocol::{JobId, Share, name_hosts};

use crate::fit::lay_out;
use crate::limits::{MAX_CLAIMS, MAX_HOLDS, MAX_REFUSALS};
use crate::preemption::{Preemptor, preempt};
use crate::reasons::{Largest, explain, missing_host};
use crate::schedule::{Hold, Resources, Schedule};
use crate::{JobInfo, Needs, Snapshot, Wait, fit};

/// Room only shrinks during a pass, so a long queue of like jobs is judged once.
type Kind<'a> = (Needs, &'a [String], i32, u64);

fn kind<'a>(job: &JobInfo<'a>) -> Option<Kind<'a>> {
    let save_time = job.save_seconds.to_bits();
    let holds_nothing = job.past.shares.is_empty();
    holds_nothing.then_some((job.needs, job.allowed_hosts, job.priority, save_time))
}

struct Refusal {
    reason: Arc<str>,
    /// The last job of its kind found hosts to hold.
    can_hold: bool,
}

struct Queue<'b, 'a> {
    schedule: &'b mut Schedule<'a>,
    largest: Largest,
    refused: HashMap<Kind<'a>, Refusal>,
    /// By array, its jobs that have hosts or are next to get them.
    admitted: HashMap<JobId, u32>,
    throttled: HashMap<JobId, Arc<str>>,
    /// Hosts whose holds come into force at the next lower priority.
    lenient_holds: Vec<usize>,
    claims_left: usize,
    holds_left: usize,
    refusals_left: usize,
    waiting: Vec<(JobId, Arc<str>)>,
}

/// Gives the jobs that stay pending, with their reasons.
pub fn serve<'a>(
    schedule: &mut Schedule<'a>,
    snapshot: &'a Snapshot<'a>,
) -> Vec<(JobId, Arc<str>)> {
    let mut queue = Queue {
        largest: Largest::of(schedule),
        schedule,
        refused: HashMap::new(),
        admitted: HashMap::new(),
        throttled: HashMap::new(),
        lenient_holds: Vec::new(),
        claims_left: MAX_CLAIMS,
        holds_left: MAX_HOLDS,
        refusals_left: MAX_REFUSALS,
        waiting: Vec::with_capacity(snapshot.pending.len()),
    };
    (snapshot.running.iter()).for_each(|running| queue.admit(&running.job));
    let overdue = queue.overdue(snapshot);
    if let Some(job) = overdue {
        queue.serve(job, true);
    }
    let pending = snapshot.pending.iter();
    let pending = pending.filter(|job| overdue.is_none_or(|first| first.id != job.id));
    let mut line: Vec<(&JobInfo, Option<usize>)> = pending.map(|job| (job, None)).collect();
    for (index, alloc) in queue.schedule.allocs.iter().enumerate() {
        if alloc.state.is_some() && queue.closed_host(index).is_some() {
            line.push((alloc.job, Some(index)));
        }
    }
    line.sort_by_key(|(job, _)| job.precedence());
    for equals in line.chunk_by(|a, b| a.0.priority == b.0.priority) {
        for &(job, alloc) in equals {
            match alloc {
                Some(alloc) => queue.evict(alloc),
                None => queue.serve(job, false),
            }
        }
        for index in std::mem::take(&mut queue.lenient_holds) {
            let enforce = |hold: &mut Hold| hold.is_in_force = true;
            (queue.schedule).change(index, |bin| bin.hold.iter_mut().for_each(enforce));
        }
    }
    queue.waiting
}

impl<'a> Queue<'_, 'a> {
    fn admit(&mut self, job: &JobInfo) {
        if let Some((array, _)) = job.throttle {
            *self.admitted.entry(array).or_default() += 1;
        }
    }

    fn is_throttled(&self, job: &JobInfo) -> bool {
        (job.throttle).is_some_and(|(array, limit)| self.admitted.get(&array) >= Some(&limit))
    }

    /// One job at a time goes before all priorities, so that priorities still mean something when a
    /// long queue has waited for long.
    fn overdue(&self, snapshot: &'a Snapshot<'a>) -> Option<&'a JobInfo<'a>> {
        if snapshot.running.iter().any(|running| running.has_turn) {
            return None;
        }
        let mut late: Vec<&JobInfo> = snapshot.pending.iter().collect();
        late.retain(|job| job.wait > Wait::Long && !self.is_throttled(job));
        late.sort_by_key(|job| (Reverse(job.wait), job.id));
        let mut hopeless: Vec<Option<Kind>> = Vec::new();
        for job in late {
            let is_known = kind(job).is_some() && hopeless.contains(&kind(job));
            if is_known || self.largest.shortfall(job).is_some() {
                continue;
            }
            if !self.hosts_to_hold(job).is_empty() {
                return Some(job);
            }
            hopeless.push(kind(job));
            if hopeless.len() == MAX_HOLDS {
                break;
            }
        }
        None
    }

    fn serve(&mut self, job: &'a JobInfo<'a>, is_overdue: bool) {
        match self.try_to_place(job, is_overdue) {
            Ok(shares) => {
                self.admit(job);
                self.schedule.place(job, shares, is_overdue);
            }
            Err(reason) => self.waiting.push((job.id, reason)),
        }
    }

    fn try_to_place(
        &mut self,
        job: &'a JobInfo<'a>,
        is_overdue: bool,
    ) -> Result<Vec<Share>, Arc<str>> {
        if let Some((array, limit)) = job.throttle.filter(|_| self.is_throttled(job)) {
            let reason =
                || format!("array {array} runs at most {limit} of its jobs at once").into();
            return Err(self.throttled.entry(array).or_insert_with(reason).clone());
        }
        if let Some(refusal) = kind(job).and_then(|kind| self.refused.get(&kind)) {
            let reason = refusal.reason.clone();
            if refusal.can_hold && self.holds_left > 0 {
                self.refuse(job, false, reason.clone());
            }
            return Err(reason);
        }
        if let Some(reason) = missing_host(self.schedule, job) {
            return Err(reason.into());
        }
        let shortfall = self.largest.shortfall(job);
        let is_far_back = job.allowed_hosts.is_empty()
            && match shortfall {
                Some(_) => self.refused.len() >= MAX_REFUSALS,
                None => self.refusals_left == 0,
            };
        let found = match job.needs.ranks {
            2.. if is_far_back => Err(String::new()),
            _ => self.schedule.find(job),
        };
        let cause = match found {
            Ok(shares) => return Ok(shares),
            Err(_) if is_far_back => {
                let ahead = self.waiting.len();
                let in_line = || format!("it waits for room, behind {ahead} other jobs");
                return Err(shortfall.unwrap_or_else(in_line).into());
            }
            Err(cause) => cause,
        };
        if shortfall.is_none() && self.claims_left > 0 {
            self.claims_left -= 1;
            if let Some(claim) = preempt(self.schedule, Preemptor { job, is_overdue }) {
                return self.claim(job, claim);
            }
        }
        if job.allowed_hosts.is_empty() && shortfall.is_none() {
            self.refusals_left -= 1;
        }
        let reason: Arc<str> = explain(self.schedule, job, cause).into();
        self.refuse(job, is_overdue, reason.clone());
        Err(reason)
    }

    /// Room has been made for `shares`. It is there at once if only this pass's placements gave way.
    fn claim(&mut self, job: &JobInfo, shares: Vec<Share>) -> Result<Vec<Share>, Arc<str>> {
        if let Ok(shares) = self.schedule.find(job) {
            return Ok(shares);
        }
        self.admit(job);
        // What is coming free is kept for the job that it was freed for.
        for share in &shares {
            (self.schedule)
                .change_host(&share.host, |bin| bin.soon.take(Resources::of(job, share)));
        }
        let hosts = name_hosts(shares.iter().map(|share| &share.host));
        Err(format!("room is being made for it on {hosts}").into())
    }

    fn refuse(&mut self, job: &'a JobInfo<'a>, is_overdue: bool, reason: Arc<str>) {
        let may_hold = self.holds_left > 0 && self.largest.shortfall(job).is_none();
        let indices = match may_hold {
            true => self.hosts_to_hold(job),
            false => Vec::new(),
        };
        let can_hold = !indices.is_empty();
        if can_hold {
            self.holds_left -= 1;
            self.admit(job);
        }
        let hold = Hold {
            job: job.id,
            priority: job.priority,
            is_overdue,
            is_in_force: job.wait > Wait::Brief,
        };
        for index in indices {
            let is_stronger = |other: Hold| hold.is_in_force && !other.is_in_force;
            if self.schedule.bins[index].hold.is_none_or(is_stronger) {
                self.schedule.change(index, |bin| bin.hold = Some(hold));
                self.lenient_holds.push(index);
            }
        }
        if let Some(kind) = kind(job) {
            self.refused.insert(kind, Refusal { reason, can_hold });
        }
    }

    /// Hosts that would do for the job once their jobs have ended; for one rank, the nearest to that.
    /// No resize changes the choice: a hold that followed freed cores would keep them from the job
    /// that they were freed for.
    fn hosts_to_hold(&self, job: &JobInfo) -> Vec<usize> {
        let (schedule, needs) = (&*self.schedule, job.least());
        let mut indices = schedule.allowed(job);
        if needs.ranks == 1 {
            let is_open = |hold: Hold| !hold.is_in_force && job.wait > Wait::Brief;
            indices.retain(|&index| {
                let bin = &schedule.bins[index];
                bin.hold.is_none_or(is_open) && fit(needs, &bin.host.idle()).is_ok()
            });
            let nearest = indices.into_iter().min_by_key(|&index| {
                let bin = &schedule.bins[index];
                let firm =
                    |&(alloc, part): &(usize, usize)| schedule.allocs[alloc].firm_cores(part);
                let taken: u32 = bin.allocs.iter().map(firm).sum();
                let needed = fit(needs, &bin.host.idle()).unwrap_or(0);
                let cores_lacking = (taken + needed).saturating_sub(bin.host.cores);
                let memory_lacking = needs.rank_memory.saturating_sub(bin.soon.memory);
                (cores_lacking, memory_lacking)
            });
            return nearest.into_iter().collect();
        }
        if missing_host(schedule, job).is_some() {
            return Vec::new();
        }
        let idle = indices.iter().map(|&it| schedule.bins[it].host.idle());
        let shares = lay_out(job, needs, &idle.collect::<Vec<_>>()).unwrap_or_default();
        let hosts = shares.iter().map(|share| &share.host);
        hosts.filter_map(|host| schedule.index_of(host)).collect()
    }

    fn closed_host(&self, alloc: usize) -> Option<String> {
        let alloc = Some(&self.schedule.allocs[alloc]).filter(|it| it.is_open())?;
        alloc.parts.iter().find_map(|part| {
            let host = &self.schedule.bins[part.bin].host;
            Some(format!("host {} {}", host.name, host.closed?))
        })
    }

    fn evict(&mut self, alloc: usize) {
        if let Some(cause) = self.closed_host(alloc) {
            self.schedule.send_away(alloc, cause, |_| true);
        }
    }
}
