//! Scores hosts for a job, by the work that the job would get done there.

use rove_protocol::Share;

use crate::limits::{CLEAR_GAIN, HORIZON_SECONDS, LEAST_STAY_IN_SAVES, SPREAD_PACE};
use crate::{HostInfo, JobInfo, total_cores};

/// The score of a host of the reference speed and with no reservation.
const PLAIN_SCORE: f64 = (1u64 << 24) as f64;
const BEST_SCORE: u64 = 1 << 40;

/// The score of one of a host's cores, in coarse steps. Hosts that differ by the noise of their
/// measurement mostly share a score, and are then chosen by how full they are.
pub(crate) fn core_score(host: &HostInfo) -> u64 {
    if host.speed == 1.0 && host.seconds_left.is_none() {
        return PLAIN_SCORE as u64;
    }
    let in_steps = |value: f64, step: f64| step.powi(value.log(step).round() as i32);
    let time = seconds_on(host, HORIZON_SECONDS) / HORIZON_SECONDS;
    let score = PLAIN_SCORE * in_steps(host.speed, CLEAR_GAIN) * in_steps(time, 2.0);
    (score as u64).clamp(1, BEST_SCORE)
}

pub(crate) fn seconds_on(host: &HostInfo, horizon: f64) -> f64 {
    host.seconds_left.map_or(horizon, |left| left.min(horizon))
}

pub(crate) fn has_time(job: &JobInfo, host: &HostInfo) -> bool {
    (host.seconds_left).is_none_or(|left| left >= LEAST_STAY_IN_SAVES * job.save_seconds)
}

/// A move stores a checkpoint and loads it.
pub fn move_seconds(save_seconds: f64) -> f64 {
    2.0 * save_seconds
}

/// How fast the job would run, where 1 is one core of the reference host. Ranks wait for each other,
/// so the host that gives its ranks the least sets the pace.
pub(crate) fn pace(job: &JobInfo, shares: &[Share], speed_of: impl Fn(&Share) -> f64) -> f64 {
    let ranks = |share: &Share| share.ranks.len().max(1) as f64;
    let for_each_rank = |share: &Share| speed_of(share) * f64::from(share.cores) / ranks(share);
    let slowest = shares.iter().map(for_each_rank).fold(f64::MAX, f64::min);
    let cores = total_cores(shares).max(1);
    let efficiency = job.scaling.speedup(cores) / f64::from(cores);
    let spread = if shares.len() > 1 { SPREAD_PACE } else { 1.0 };
    slowest * shares.iter().map(ranks).sum::<f64>() * efficiency * spread
}
