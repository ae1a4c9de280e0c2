//! What each rank computes on a given machine, over the whole run.

use super::machine::Machine;
use crate::figures::{add_each, largest};
use crate::workload::{RankWork, Workload};
use crate::{Error, limits};

/// The scheduler lets a thread keep its core for one to two ticks of 4 ms.
pub const SLICE_SECONDS: f64 = 6e-3;
/// What it costs to give a core to a thread that has waited for one, and for news of a barrier to
/// reach twice as many cores. Both follow from the `constructs` section of the `runtime` benchmark.
pub const SWITCH_SECONDS: f64 = 0.7e-6;
pub const SIGNAL_SECONDS: f64 = 0.16e-6;

/// Threads that start together, and end before the rank goes on.
#[derive(Clone, Debug, Default)]
pub struct Phase {
    /// The longest first.
    pub loads: Vec<f64>,
    /// How often that happens, to make up these totals.
    pub intervals: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Burst {
    pub serial: f64,
    pub asleep: f64,
    /// Regions whose threads meet within a time slice, and so take cores in turn; and the rest,
    /// whose threads share them.
    pub fine: Phase,
    pub coarse: Phase,
}

impl Burst {
    fn of(work: &RankWork, rank: u32, machine: &Machine) -> Self {
        let host = machine.host_of(rank);
        let costs = f64::from(!machine.is_ideal);
        let mut burst = Self {
            serial: (work.serial + costs * work.library) / host.speed + work.io,
            asleep: work.asleep,
            ..Self::default()
        };
        for team in work.teams.iter() {
            let size = machine.team_size(team, rank);
            let signals = f64::from(host.cores).min(size as f64).log2() * team.intervals;
            let overhead = (team.meeting + team.dealing / size as f64) / host.speed;
            let overhead = costs * (overhead + signals * SIGNAL_SECONDS);
            let mut loads = team.loads_on(size);
            (loads.iter_mut()).for_each(|it| *it = *it * work.team_scale / host.speed + overhead);
            loads.sort_by(|a, b| b.total_cmp(a));
            let phase = match loads[..] {
                [only] => {
                    burst.serial += only;
                    continue;
                }
                _ if loads[0] < SLICE_SECONDS * team.intervals => &mut burst.fine,
                _ => &mut burst.coarse,
            };
            add_each(&mut phase.loads, &loads, 1.0);
            phase.intervals += team.intervals;
        }
        burst
    }

    /// The most threads that work at once.
    pub fn width(&self) -> usize {
        self.fine.loads.len().max(self.coarse.loads.len()).max(1)
    }

    /// How long it has work, with a core for each thread.
    pub fn busy_span(&self) -> f64 {
        let longest = |phase: &Phase| largest(phase.loads.first().copied());
        self.serial + longest(&self.fine) + longest(&self.coarse)
    }
}

/// By rank.
pub fn bursts(workload: &Workload, machine: &Machine) -> Result<Vec<Burst>, Error> {
    let ranks = (0..).zip(&workload.ranks);
    let threads = ranks.clone().flat_map(|(rank, work): (u32, &RankWork)| {
        let teams = work.teams.iter();
        teams.map(move |team| machine.team_size(team, rank).max(team.useful.len()) as u64)
    });
    if threads.sum::<u64>() > limits::REGION_THREADS {
        return Err(Error::TooLarge);
    }
    Ok(ranks
        .map(|(rank, it)| Burst::of(it, rank, machine))
        .collect())
}

/// By host, whether its threads outnumber its cores.
pub fn crowding(bursts: &[Burst], machine: &Machine) -> Vec<bool> {
    let mut threads = vec![0; machine.hosts.len()];
    (machine.placement.iter().zip(bursts)).for_each(|(&host, it)| threads[host] += it.width());
    (threads.into_iter().zip(&machine.hosts))
        .map(|(threads, host)| threads > host.cores as usize)
        .collect()
}
