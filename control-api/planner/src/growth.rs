//! Shares out each host's spare cores among its jobs that can grow: by priority, then by what a core
//! adds to a job's speedup, then to the job that has the fewest.

use std::cmp::Reverse;

use crate::Job;
use crate::board::{Board, Room};
use crate::limits::LEAST_GAIN;
use crate::tenant::Tenant;

/// A core goes from one job to another that gains this many steps more than the first loses.
const CLEAR_STEPS: u32 = 2;

/// What one core more than `cores` gains, in coarse steps, so that noise in a curve moves no core.
pub fn step(job: &Job, cores: u32) -> u32 {
    match job.scaling.gain(cores) / LEAST_GAIN {
        ..1.0 => 0,
        steps => steps.round() as u32,
    }
}

pub fn share_spare_cores(board: &mut Board) {
    let mut places: Vec<usize> = (0..board.slots.len()).collect();
    places.retain(|&place| board.slots[place].host.closed.is_none());
    // A core a host in each round, so that a job on several hosts grows on all of them.
    let mut open = places.clone();
    while !open.is_empty() {
        open.retain(|&place| hand_over_a_core(board, place).is_some());
    }
    for place in places {
        grant_what_is_free(board, place);
    }
}

fn wants_more(tenant: &Tenant, stake: usize) -> bool {
    let Some(range) = tenant.job.range().filter(|_| tenant.is_open()) else {
        return false;
    };
    let (ranks, cores) = (tenant.shares()[stake].ranks.len() as u32, tenant.cores());
    let usable = tenant.job.needs.rank_cores.saturating_mul(ranks);
    cores < range.max && tenant.stakes[stake].cores < usable && step(tenant.job, cores) > 0
}

/// Each handover raises the sum of gains by priority, or keeps it and evens out cores, so they end.
fn hand_over_a_core(board: &mut Board, place: usize) -> Option<()> {
    let slot = &board.slots[place];
    let standing = |&(tenant, _): &(usize, usize), less: u32| {
        let (job, cores) = (board.tenants[tenant].job, board.tenants[tenant].cores());
        (
            job.priority,
            step(job, cores - less),
            Reverse(cores),
            Reverse(job.id),
        )
    };
    // A job that holds the host can take cores back only from one that shrinks for it.
    let may_grow = |tenant: &Tenant| slot.hold.is_none() || tenant.job.can_shrink;
    let takers = slot.tenants.iter().filter(|&&(tenant, stake)| {
        wants_more(&board.tenants[tenant], stake) && may_grow(&board.tenants[tenant])
    });
    let taker = *takers.max_by_key(|taker| standing(taker, 0))?;
    let (priority, gain, Reverse(cores), Reverse(id)) = standing(&taker, 0);
    let mut reason = format!("host {} has cores to spare", slot.host.name);
    if slot.soon.cores == 0 {
        let cause = |giver: &(usize, usize)| {
            let tenant = &board.tenants[giver.0];
            let has_surplus = tenant.cores() > tenant.least_cores(priority);
            if giver.0 == taker.0 || !has_surplus || tenant.stakes[giver.1].cores < 2 {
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
        let givers = slot
            .tenants
            .iter()
            .filter_map(|giver| Some((*giver, cause(giver)?)));
        let (giver, cause) = givers.min_by_key(|(giver, _)| standing(giver, 1))?;
        reason = format!("job {} has given up cores", board.tenants[giver.0].job.id);
        board.shrink(giver, 1);
        board.tenants[giver.0].reason = format!("job {id} {cause}");
    }
    board.slots[place].soon.take(Room::cores(1));
    let tenant = &mut board.tenants[taker.0];
    tenant.stakes[taker.1].cores += 1;
    if tenant.stakes[taker.1].cores > tenant.shares()[taker.1].cores {
        tenant.reason = reason;
    }
    Some(())
}

/// Cores that another job has yet to give up are taken in a later pass.
fn grant_what_is_free(board: &mut Board, place: usize) {
    let mut free = board.slots[place].now.cores;
    for &(tenant, stake) in &board.slots[place].tenants {
        let stake = &mut board.tenants[tenant].stakes[stake];
        let granted = stake.cores.saturating_sub(stake.charged).min(free);
        free -= granted;
        stake.charged += granted;
        stake.cores = stake.cores.min(stake.charged);
    }
    if !board.slots[place].tenants.is_empty() {
        board.change(place, |slot| slot.now.cores = free);
    }
}
