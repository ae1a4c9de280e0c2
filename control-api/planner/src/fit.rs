//! Whether a job fits hosts as they are, and on which of them it fits best.

use std::cmp::Reverse;

use rove_protocol::{CoreRange, Share};
use rove_units::approximate_size;

use crate::score::core_score;
use crate::{
    Cores, HostInfo, JobInfo, Layout, Needs, Past, spread_anywhere, spread_over, total_cores,
};

/// Why a host cannot take a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    TooFewCores { needed: u32 },
    TooLittleMemory { needed: u64 },
    CoresInUse { needed: u32 },
    MemoryInUse { needed: u64 },
}

impl Misfit {
    pub fn explain(self, host: &HostInfo) -> String {
        let has = match self {
            Self::TooFewCores { needed } => {
                format!("has only {} of the {needed} cores needed", host.cores)
            }
            Self::CoresInUse { needed } => format!(
                "has {} of its {} cores free, and the job needs {needed}",
                host.free_cores, host.cores
            ),
            Self::TooLittleMemory { needed } => format!(
                "has only {} of the {} of memory needed",
                approximate_size(host.memory),
                approximate_size(needed)
            ),
            Self::MemoryInUse { needed } => format!(
                "has {} of memory free, and the job needs {}",
                approximate_size(host.free_memory),
                approximate_size(needed)
            ),
        };
        format!("host {} {has}", host.name)
    }
}

/// Why a host takes no job like this one, however idle it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exclusion<'a> {
    Ailing(&'a str),
    AdminsOnly,
    TooLittleDisk { limit: u64, needed: u64 },
}

impl<'a> Exclusion<'a> {
    pub fn of(needs: Needs, host: &HostInfo<'a>) -> Option<Self> {
        let needed = needs.files_bytes;
        let disk = host.job_disk.filter(|&limit| limit < needed);
        (host.fault.map(Self::Ailing))
            .or((host.admins_only && !needs.by_admin).then_some(Self::AdminsOnly))
            .or(disk.map(|limit| Self::TooLittleDisk { limit, needed }))
    }

    pub fn explain(self, host: &HostInfo) -> String {
        let name = host.name;
        match self {
            Self::Ailing(cause) => format!("host {name} is closed: {cause}"),
            Self::AdminsOnly => format!(
                "host {name} cannot confine jobs, and so runs only admins' unless its agent has \
                 --trust-users"
            ),
            Self::TooLittleDisk { limit, needed } => format!(
                "host {name} allows a job {} of files (--job-disk), and this one has {}",
                approximate_size(limit),
                approximate_size(needed)
            ),
        }
    }
}

/// The cores that a job of one rank would get on a host now.
pub fn fit(needs: Needs, host: &HostInfo) -> Result<u32, Misfit> {
    let cores = match needs.cores {
        Cores::WholeHost => CoreRange::exactly(host.cores),
        Cores::AtMost(cores) => CoreRange::exactly(cores.min(host.cores)),
        Cores::Within(range) => range,
    };
    let memory = needs.rank_memory;
    if cores.min > host.cores {
        Err(Misfit::TooFewCores { needed: cores.min })
    } else if memory > host.memory {
        Err(Misfit::TooLittleMemory { needed: memory })
    } else if cores.min > host.free_cores {
        Err(Misfit::CoresInUse { needed: cores.min })
    } else if memory > host.free_memory {
        Err(Misfit::MemoryInUse { needed: memory })
    } else {
        Ok(cores.max.min(host.free_cores))
    }
}

/// The placement of a job of one rank.
pub fn sole_share(host: &HostInfo, cores: u32) -> Vec<Share> {
    let (host, ranks) = (host.name.into(), vec![0]);
    vec![Share { host, cores, ranks }]
}

/// The best that `hosts` can give the job. A job of one rank that fits none gets no reason here.
pub(crate) fn lay_out(job: &JobInfo, needs: Needs, hosts: &[HostInfo]) -> Layout {
    let found = match job.allowed_hosts {
        _ if needs.ranks == 1 => return best_host(job, needs, hosts).ok_or_else(String::new),
        [] => spread_with_care(job, needs, hosts),
        _ => spread_over(needs, &job.past, hosts),
    };
    // Each host needs a core, so its memory may need more cores than the job would otherwise take.
    match (needs.cores, job.range()) {
        (Cores::Within(CoreRange { min, max }), Some(range))
            if found.is_err() && needs.rank_memory > 0 && max < range.max.min(needs.ranks) =>
        {
            let max = range.max.min(2 * max);
            let cores = Cores::Within(CoreRange { min, max });
            lay_out(job, Needs { cores, ..needs }, hosts)
        }
        _ => found,
    }
}

/// The one with the best score. Among equals it is the fullest, which keeps whole hosts free for jobs
/// that need them.
fn best_host(job: &JobInfo, needs: Needs, hosts: &[HostInfo]) -> Option<Vec<Share>> {
    let fitting = hosts.iter().filter_map(|host| {
        let cores = fit(needs, &job.past.vacated(host, needs)).ok()?;
        Some((host, cores))
    });
    let (host, cores) = fitting.min_by_key(|&(host, cores)| {
        let score = (job.scaling.speedup(cores) * core_score(host) as f64) as u64;
        let distrust = job.distrust(host.name);
        (distrust, Reverse(score), host.free_cores, host.name)
    })?;
    Some(sole_share(host, cores))
}

/// Leaves out as many as it can of the hosts where the job has broken down, the latest first. After
/// one breakdown it does so only if that costs no cores.
fn spread_with_care(job: &JobInfo, needs: Needs, hosts: &[HostInfo]) -> Layout {
    let shares = spread_anywhere(needs, &job.past, hosts)?;
    if shares.iter().all(|it| job.distrust(&it.host).is_none()) {
        return Ok(shares);
    }
    let without = |forgiven: usize| {
        let mut trusted = hosts.to_vec();
        trusted.retain(|host| job.distrust(host.name) < Some(forgiven));
        spread_anywhere(needs, &job.past, &trusted).ok()
    };
    let will_do =
        |other: &Vec<Share>| job.breakdowns > 1 || total_cores(other) >= total_cores(&shares);
    let other = (0..job.avoid.len()).filter_map(without).find(will_do);
    Ok(other.unwrap_or(shares))
}

/// What a share of a move's target takes of its host's memory, beyond what the source holds there.
/// A rank that stays has a second process until the move is over, which takes what it is seen to use.
pub(crate) fn memory_to_move(needs: Needs, past: &Past, used_memory: u64, share: &Share) -> u64 {
    let (ranks, held) = (share.ranks.len() as u64, past.share_on(&share.host));
    let twice = held.map_or(0, |held| ranks.min(held.ranks.len() as u64));
    let arriving = needs.rank_memory.saturating_mul(ranks - twice);
    arriving.saturating_add(used_memory.saturating_mul(twice))
}

/// Refuses a move for which a host cannot hold both the old processes and the new.
pub fn check_overlap(
    (needs, past, used_memory): (Needs, &Past, u64),
    shares: &[Share],
    hosts: &[HostInfo],
) -> Result<(), String> {
    for share in shares.iter().filter(|it| past.share_on(&it.host).is_some()) {
        let needed = memory_to_move(needs, past, used_memory, share);
        let lacks = |host: &&HostInfo| host.name == share.host && host.free_memory < needed;
        if let Some(host) = hosts.iter().find(lacks) {
            return Err(format!(
                "host {} has {} of memory free, and needs {} to hold its ranks twice during the move",
                host.name,
                approximate_size(host.free_memory),
                approximate_size(needed)
            ));
        }
    }
    Ok(())
}
