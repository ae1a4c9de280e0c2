//! Moves a running job when that clearly beats staying.

use rove_protocol::{Move, Share};
use rove_units::count;

use crate::allocation::Allocation;
use crate::fit::lay_out;
use crate::limits::{CLEAR_GAIN, HORIZON_SECONDS, LEAST_PACE, MAX_MOVES, MAX_SPREAD_MOVES};
use crate::schedule::Schedule;
use crate::score::{move_seconds, pace, seconds_on};
use crate::{Action, JobInfo, State, total_cores};

/// A job's prospects on some hosts.
#[derive(Clone, Copy)]
struct Prospect {
    pace: f64,
    seconds: f64,
}

impl Prospect {
    fn of(schedule: &Schedule, job: &JobInfo, shares: &[Share]) -> Self {
        let host = |share: &Share| schedule.bin(&share.host).map(|bin| &bin.host);
        let horizon = (job.seconds_left).map_or(HORIZON_SECONDS, |it| it.min(HORIZON_SECONDS));
        let times = shares.iter().filter_map(host);
        Self {
            pace: pace(job, shares, |share| host(share).map_or(0.0, |it| it.speed)),
            seconds: times.fold(horizon, |least, host| seconds_on(host, least)),
        }
    }

    /// How many times as much work the job gets done by moving here as by `staying`.
    fn benefit(self, job: &JobInfo, staying: Self) -> f64 {
        let seconds = self.seconds - move_seconds(job.save_seconds);
        self.pace * seconds / (staying.pace * staying.seconds)
    }
}

fn is_free_to_move(alloc: &Allocation) -> bool {
    let is_untouched = alloc.action.is_none() && !alloc.is_resized();
    alloc.state == Some(State::Settled) && is_untouched && alloc.job.allowed_hosts.is_empty()
}

pub fn move_jobs(schedule: &mut Schedule) {
    let is_leaving = |it: &&Allocation| it.action.is_some() || it.state == Some(State::Leaving);
    let mut leaving = schedule.allocs.iter().filter(is_leaving).count();
    let open = schedule.bins.iter().filter(|bin| bin.host.closed.is_none());
    let roomy = open.filter(|bin| bin.offer().free_cores > 0);
    let Some(top_speed) = roomy.map(|bin| bin.host.speed).max_by(f64::total_cmp) else {
        return;
    };
    let mut movable: Vec<usize> = (0..schedule.allocs.len()).collect();
    movable.retain(|&alloc| is_free_to_move(&schedule.allocs[alloc]));
    movable.sort_by_key(|&it| schedule.allocs[it].job.precedence());
    let mut spreads_left = MAX_SPREAD_MOVES;
    for alloc in movable {
        let job = schedule.allocs[alloc].job;
        if leaving >= MAX_MOVES {
            break;
        }
        let staying = Prospect::of(schedule, job, &job.past.shares);
        let held = total_cores(&job.past.shares);
        let most = job.range().map_or(held, |it| it.max);
        let at_best = Prospect {
            pace: top_speed * job.scaling.speedup(most),
            ..Prospect::of(schedule, job, &[])
        };
        if at_best.benefit(job, staying) < CLEAR_GAIN {
            continue;
        }
        if job.needs.ranks > 1 {
            let Some(left) = spreads_left.checked_sub(1) else {
                continue;
            };
            spreads_left = left;
        }
        if let Some((shares, going)) = best_move(schedule, job, staying) {
            let reason = explain(job, &shares, going, staying);
            schedule.displace(alloc, Action::Move(shares), reason);
            leaving += 1;
        }
    }
}

/// Tries other hosts alone, and for several ranks also others beside its own.
fn best_move(
    schedule: &Schedule,
    job: &JobInfo,
    staying: Prospect,
) -> Option<(Vec<Share>, Prospect)> {
    let needs = job.wants();
    let mut hosts = schedule.offers(job, needs);
    hosts.retain(|host| job.distrust(host.name).is_none());
    let beside = (needs.ranks > 1).then(|| lay_out(job, needs, &hosts));
    hosts.retain(|host| job.past.share_on(host.name).is_none());
    let choices = beside.into_iter().chain([lay_out(job, needs, &hosts)]);
    (choices.flatten())
        .filter(|shares| !Move::between(&job.past.shares, shares).is_empty())
        .filter(|shares| schedule.can_move(job, shares))
        .map(|shares| (Prospect::of(schedule, job, &shares), shares))
        .filter(|(going, _)| going.pace >= LEAST_PACE * staying.pace)
        .filter(|(going, _)| going.benefit(job, staying) >= CLEAR_GAIN)
        .max_by(|a, b| (a.0.benefit(job, staying)).total_cmp(&b.0.benefit(job, staying)))
        .map(|(going, shares)| (shares, going))
}

fn explain(job: &JobInfo, shares: &[Share], going: Prospect, staying: Prospect) -> String {
    let mut reason = format!(
        "it gets {:.1} times as much done there, at {:.1} times its pace with {}",
        going.benefit(job, staying),
        going.pace / staying.pace,
        count(total_cores(shares), "core"),
    );
    if going.seconds > staying.seconds {
        reason += " and with a longer reservation";
    }
    reason
}
