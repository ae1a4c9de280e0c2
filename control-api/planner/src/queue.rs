//! Serves the jobs that need hosts, by priority and then by age: those that are pending, and those
//! that must leave theirs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use rove_protocol::{JobId, Share, name_hosts};

use crate::board::{Board, Hold};
use crate::fit::lay_out;
use crate::limits::{MAX_CLAIMS, MAX_HOLDS, MAX_REFUSALS};
use crate::reasons::{Largest, explain, missing_host};
use crate::room::{Claimant, make_room};
use crate::{Host, Job, Needs, Snapshot, Wait, fit};

/// Room only shrinks during a pass, so a long queue of like jobs is judged once.
type Kind<'a> = (Needs, &'a [String], i32, u64);

fn kind<'a>(job: &Job<'a>) -> Option<Kind<'a>> {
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
    board: &'b mut Board<'a>,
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
pub fn serve<'a>(board: &mut Board<'a>, snapshot: &'a Snapshot<'a>) -> Vec<(JobId, Arc<str>)> {
    let mut queue = Queue {
        largest: Largest::of(board),
        board,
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
    let mut line: Vec<(&Job, Option<usize>)> = pending.map(|job| (job, None)).collect();
    for (place, tenant) in queue.board.tenants.iter().enumerate() {
        if tenant.state.is_some() && queue.closed_host(place).is_some() {
            line.push((tenant.job, Some(place)));
        }
    }
    line.sort_by_key(|(job, _)| (Reverse(job.priority), job.id));
    for equals in line.chunk_by(|a, b| a.0.priority == b.0.priority) {
        for &(job, tenant) in equals {
            match tenant {
                Some(tenant) => queue.evict(tenant),
                None => queue.serve(job, false),
            }
        }
        for place in std::mem::take(&mut queue.lenient_holds) {
            let enforce = |hold: &mut Hold| hold.is_in_force = true;
            (queue.board).change(place, |slot| slot.hold.iter_mut().for_each(enforce));
        }
    }
    queue.waiting
}

impl<'a> Queue<'_, 'a> {
    fn admit(&mut self, job: &Job) {
        if let Some((array, _)) = job.throttle {
            *self.admitted.entry(array).or_default() += 1;
        }
    }

    fn is_throttled(&self, job: &Job) -> bool {
        (job.throttle).is_some_and(|(array, limit)| self.admitted.get(&array) >= Some(&limit))
    }

    /// One job at a time goes before all priorities, so that priorities still mean something when a
    /// long queue has waited for long.
    fn overdue(&self, snapshot: &'a Snapshot<'a>) -> Option<&'a Job<'a>> {
        if snapshot.running.iter().any(|running| running.has_turn) {
            return None;
        }
        let mut late: Vec<&Job> = snapshot.pending.iter().collect();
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

    fn serve(&mut self, job: &'a Job<'a>, is_overdue: bool) {
        match self.try_to_place(job, is_overdue) {
            Ok(shares) => {
                self.admit(job);
                self.board.place(job, shares, is_overdue);
            }
            Err(reason) => self.waiting.push((job.id, reason)),
        }
    }

    fn try_to_place(&mut self, job: &'a Job<'a>, is_overdue: bool) -> Result<Vec<Share>, Arc<str>> {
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
        if let Some(reason) = missing_host(self.board, job) {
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
            _ => self.board.find(job),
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
            if let Some(claim) = make_room(self.board, Claimant { job, is_overdue }) {
                return self.claim(job, claim);
            }
        }
        if job.allowed_hosts.is_empty() && shortfall.is_none() {
            self.refusals_left -= 1;
        }
        let reason: Arc<str> = explain(self.board, job, cause).into();
        self.refuse(job, is_overdue, reason.clone());
        Err(reason)
    }

    /// Room has been made for `shares`. It is there at once if only this pass's placements gave way.
    fn claim(&mut self, job: &Job, shares: Vec<Share>) -> Result<Vec<Share>, Arc<str>> {
        if let Ok(shares) = self.board.find(job) {
            return Ok(shares);
        }
        self.admit(job);
        crate::room::reserve(self.board, job, &shares);
        let hosts = name_hosts(shares.iter().map(|share| &share.host));
        Err(format!("room is being made for it on {hosts}").into())
    }

    fn refuse(&mut self, job: &'a Job<'a>, is_overdue: bool, reason: Arc<str>) {
        let may_hold = self.holds_left > 0 && self.largest.shortfall(job).is_none();
        let places = match may_hold {
            true => self.hosts_to_hold(job),
            false => Vec::new(),
        };
        let can_hold = !places.is_empty();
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
        for place in places {
            let is_stronger = |other: Hold| hold.is_in_force && !other.is_in_force;
            if self.board.slots[place].hold.is_none_or(is_stronger) {
                self.board.change(place, |slot| slot.hold = Some(hold));
                self.lenient_holds.push(place);
            }
        }
        if let Some(kind) = kind(job) {
            self.refused.insert(kind, Refusal { reason, can_hold });
        }
    }

    /// Hosts that would do for the job once their jobs have ended; for one rank, the nearest to that.
    /// No resize changes the choice: a hold that followed freed cores would keep them from the job
    /// that they were freed for.
    fn hosts_to_hold(&self, job: &Job) -> Vec<usize> {
        let (board, needs) = (&*self.board, job.least());
        let mut places = board.allowed(job);
        if needs.ranks == 1 {
            let is_open = |hold: Hold| !hold.is_in_force && job.wait > Wait::Brief;
            places.retain(|&place| {
                let slot = &board.slots[place];
                slot.hold.is_none_or(is_open) && fit(needs, &slot.host.idle()).is_ok()
            });
            let nearest = places.into_iter().min_by_key(|&place| {
                let slot = &board.slots[place];
                let firm =
                    |&(tenant, stake): &(usize, usize)| board.tenants[tenant].firm_cores(stake);
                let taken: u32 = slot.tenants.iter().map(firm).sum();
                let needed = fit(needs, &slot.host.idle()).unwrap_or(0);
                let cores_lacking = (taken + needed).saturating_sub(slot.host.cores);
                (
                    cores_lacking,
                    needs.rank_memory.saturating_sub(slot.soon.memory),
                )
            });
            return nearest.into_iter().collect();
        }
        if missing_host(board, job).is_some() {
            return Vec::new();
        }
        let idle: Vec<Host> = places
            .iter()
            .map(|&it| board.slots[it].host.idle())
            .collect();
        let shares = lay_out(job, needs, &idle).unwrap_or_default();
        (shares
            .iter()
            .filter_map(|share| board.place_of(&share.host)))
        .collect()
    }

    fn closed_host(&self, tenant: usize) -> Option<String> {
        let tenant = Some(&self.board.tenants[tenant]).filter(|it| it.is_open())?;
        tenant.stakes.iter().find_map(|stake| {
            let host = &self.board.slots[stake.slot].host;
            Some(format!("host {} {}", host.name, host.closed?))
        })
    }

    fn evict(&mut self, tenant: usize) {
        if let Some(cause) = self.closed_host(tenant) {
            self.board.send_away(tenant, cause, |_| true);
        }
    }
}
