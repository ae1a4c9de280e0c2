//! Decides where jobs run, and says why. A pure function: it does no I/O and reads no clock.
//!
//! A pass works on a `board` of hosts and the jobs on them. It serves the `queue`, for which it makes
//! `room` if it must; gives `relief` to hosts that are short of memory; shares out what is spare
//! (`growth`); and moves jobs for a `benefit`. docs/planner.md has the rules.

mod balance;
mod benefit;
mod board;
mod demand;
mod fit;
mod growth;
mod index;
pub mod limits;
mod queue;
mod reasons;
mod relief;
mod room;
mod scaling;
mod snapshot;
mod spread;
mod tenant;
#[cfg(test)]
mod tests;
mod worth;

use std::fmt;
use std::sync::Arc;

use rove_protocol::{JobId, Share};

use board::Board;
pub use demand::demand;
pub use fit::{Bar, Misfit, check_overlap, fit};
pub use scaling::Scaling;
pub use snapshot::{Cores, Host, Job, Needs, Past, Running, Snapshot, State, Wait};
pub use spread::{resize, spread_anywhere, spread_over};
pub use worth::move_seconds;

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
    let mut board = Board::new(snapshot);
    let waiting = queue::serve(&mut board, snapshot);
    relief::relieve_hosts(&mut board);
    growth::share_spare_cores(&mut board);
    benefit::move_jobs(&mut board);
    let mut plan = Plan {
        waiting,
        ..Plan::default()
    };
    for tenant in board.tenants {
        tenant.conclude(&mut plan);
    }
    plan
}

pub fn total_cores(shares: &[Share]) -> u32 {
    shares.iter().map(|share| share.cores).sum()
}
