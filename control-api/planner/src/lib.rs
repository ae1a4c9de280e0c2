//! Decides where jobs run, and says why. A pure function: it does no I/O and reads no clock.
//!
//! A pass works on a `schedule` of hosts and the jobs' allocations on them. It serves the `queue`,
//! by `preemption` if it must; evicts jobs from hosts under memory `pressure`; shares out spare cores
//! (`growth`); and moves jobs for a `benefit`. docs/planner.md has the rules.

mod allocation;
mod balance;
mod benefit;
mod demand;
mod fit;
mod growth;
mod index;
pub mod limits;
mod preemption;
mod pressure;
mod queue;
mod reasons;
mod scaling;
mod schedule;
mod score;
mod snapshot;
mod spread;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use rove_protocol::{JobId, Share};

pub use demand::demand;
pub use fit::{Exclusion, Misfit, check_overlap, fit, sole_share};
pub use scaling::Scaling;
use schedule::Schedule;
pub use score::move_seconds;
pub use snapshot::{Cores, HostInfo, JobInfo, Needs, Past, Running, Snapshot, State, Wait};
pub use spread::{resize, spread_anywhere, spread_over};

/// Where a job's ranks would be, or why they fit nowhere.
pub type Layout = Result<Vec<Share>, String>;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub placements: Vec<Placement>,
    /// Every other pending job, with its reason.
    pub waiting: Vec<(JobId, Arc<str>)>,
    /// At most one for each running job.
    pub changes: Vec<Change>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Placement {
    pub job: JobId,
    /// The first has rank 0.
    pub shares: Vec<Share>,
    /// It went first for being overdue.
    pub has_turn: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub job: JobId,
    pub action: Action,
    /// The action in words.
    pub headline: String,
    pub reason: String,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.headline, self.reason)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// The same ranks on the same hosts, with other cores.
    Resize(Vec<Share>),
    Move(Vec<Share>),
    /// It makes way for a higher priority, and waits as a checkpoint.
    Suspend,
    /// It must leave a host and has nowhere to go, so it waits as a checkpoint.
    Evict,
}

/// The plan can be carried out at once and in any order: it gives no job a core or a byte that
/// another still holds.
pub fn plan(snapshot: &Snapshot) -> Plan {
    let mut schedule = Schedule::new(snapshot);
    let waiting = queue::serve(&mut schedule, snapshot);
    pressure::evict_for_memory(&mut schedule);
    growth::share_spare_cores(&mut schedule);
    benefit::move_jobs(&mut schedule);
    let mut plan = Plan {
        waiting,
        ..Plan::default()
    };
    for alloc in schedule.allocs {
        alloc.add_to(&mut plan);
    }
    plan
}

pub fn total_cores(shares: &[Share]) -> u32 {
    shares.iter().map(|share| share.cores).sum()
}
