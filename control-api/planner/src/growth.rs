//! Shares out each host's spare cores among its jobs that can grow: by priority, then by what a core
//! adds to a job's speedup, then to the job that has the fewest.

use std::cmp::Reverse;

use crate::JobInfo;
use crate::allocation::Allocation;
use crate::limits::LEAST_GAIN;
use crate::schedule::{Resources, Schedule};

/// A core goes from one job to another that gains this many steps more than the first loses.
const CLEAR_STEPS: u32 = 2;

/// What one core more than `cores` gains, in coarse steps, so that noise in a curve moves no core.
pub fn step(job: &JobInfo, cores: u32) -> u32 {
    match job.scaling.gain(cores) / LEAST_GAIN {
        ..1.0 => 0,
        steps => steps.round() as u32,
    }
}

pub fn share_spare_cores(schedule: &mut Schedule) {
    let mut indices: Vec<usize> = (0..schedule.bins.len()).collect();
    indices.retain(|&index| schedule.bins[index].host.closed.is_none());
    // A core a host in each round, so that a job on several hosts grows on all of them.
    let mut open = indices.clone();
    while !open.is_empty() {
        open.retain(|&index| hand_over_a_core(schedule, index).is_some());
    }
    for index in indices {
        grant_what_is_free(schedule, index);
    }
}

fn wants_more(alloc: &Allocation, part: usize) -> bool {
    let Some(range) = alloc.job.range().filter(|_| alloc.is_open()) else {
        return false;
    };
    let (ranks, cores) = (alloc.shares()[part].ranks.len() as u32, alloc.cores());
    let usable = alloc.job.needs.rank_cores.saturating_mul(ranks);
    cores < range.max && alloc.parts[part].cores < usable && step(alloc.job, cores) > 0
}

/// Each handover raises the sum of gains by priority, or keeps it and evens out cores, so they end.
fn hand_over_a_core(schedule: &mut Schedule, index: usize) -> Option<()> {
    let bin = &schedule.bins[index];
    let standing = |&(alloc, _): &(usize, usize), less: u32| {
        let (job, cores) = (schedule.allocs[alloc].job, schedule.allocs[alloc].cores());
        let gain = step(job, cores - less);
        (job.priority, gain, Reverse(cores), Reverse(job.id))
    };
    // A job that holds the host can take cores back only from one that shrinks for it.
    let may_grow = |alloc: &Allocation| bin.hold.is_none() || alloc.job.can_shrink;
    let takers = bin.allocs.iter().filter(|&&(alloc, part)| {
        wants_more(&schedule.allocs[alloc], part) && may_grow(&schedule.allocs[alloc])
    });
    let taker = *takers.max_by_key(|taker| standing(taker, 0))?;
    let (priority, gain, Reverse(cores), Reverse(id)) = standing(&taker, 0);
    let mut reason = format!("host {} has cores to spare", bin.host.name);
    if bin.soon.cores == 0 {
        let cause = |giver: &(usize, usize)| {
            let alloc = &schedule.allocs[giver.0];
            let has_surplus = alloc.cores() > alloc.least_cores(priority);
            if giver.0 == taker.0 || !has_surplus || alloc.parts[giver.1].cores < 2 {
                return None;
            }
            let (its_priority, loss, Reverse(its_cores), _) = standing(giver, 1);
            match loss {
                0 => Some("still scales, and this one has stopped"),
                _ if its_priority != priority => {
                    (its_priority < priority).then_some("has a higher priority")
                }
                _ if gain >= loss + CLEAR_STEPS => Some("gains more from them"),
                _ => {
                    (gain >= loss && its_cores > cores + 1).then_some("gains as much and has fewer")
                }
            }
        };
        let givers = bin.allocs.iter().filter_map(|it| Some((*it, cause(it)?)));
        let (giver, cause) = givers.min_by_key(|(giver, _)| standing(giver, 1))?;
        reason = format!("job {} has given up cores", schedule.allocs[giver.0].job.id);
        schedule.shrink(giver, format!("job {id} {cause}"));
    }
    schedule.bins[index].soon.take(Resources::cores(1));
    let alloc = &mut schedule.allocs[taker.0];
    alloc.parts[taker.1].cores += 1;
    if alloc.parts[taker.1].cores > alloc.shares()[taker.1].cores {
        alloc.reason = reason;
    }
    Some(())
}

/// Cores that another job has yet to give up are taken in a later pass.
fn grant_what_is_free(schedule: &mut Schedule, index: usize) {
    let mut free = schedule.bins[index].now.cores;
    for &(alloc, part) in &schedule.bins[index].allocs {
        let part = &mut schedule.allocs[alloc].parts[part];
        let granted = part.cores.saturating_sub(part.charged).min(free);
        free -= granted;
        part.charged += granted;
        part.cores = part.cores.min(part.charged);
    }
    if !schedule.bins[index].allocs.is_empty() {
        schedule.change(index, |bin| bin.now.cores = free);
    }
}
