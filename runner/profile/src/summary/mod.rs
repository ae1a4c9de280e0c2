//! Where a job has spent its time: what the engine collects, and all that metrics and predictions
//! are made from.
//!
//! Times are seconds of the job's running time, so pauses are in none of them. Every number is a
//! total since the job began, over all its checkpoints and hosts.

mod file;
pub mod limits;
mod messages;
mod regions;
mod times;

use serde::{Deserialize, Serialize};
use std::ops::Add;
use utoipa::ToSchema;

pub use file::{Error, FORMAT, VERSION};
pub use messages::{Bursts, CallKind, Calls, Collective, Flow, Mpi, listed_as, size_class};
pub use regions::{Loops, Region, Schedule};
pub use rove_abi::mpi::CollectiveKind;
pub use times::Times;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// Always `rove-summary`.
    pub format: String,
    pub version: u32,
    pub program: Program,
    /// The job's running time.
    pub seconds: f64,
    /// Whether the program had run to its end.
    pub finished: bool,
    /// Logical OpenMP threads in each rank; the teams' upper bound if `elastic`.
    pub threads: u32,
    pub elastic: bool,
    /// The ranks that the job has now. `ranks` also lists those that have left its world.
    pub world_size: u32,
    /// Where it ran last.
    pub hosts: Vec<Part>,
    /// By rising number.
    pub ranks: Vec<Rank>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryProgram)]
pub struct Program {
    pub name: String,
    /// The module's SHA-256, in hexadecimal.
    pub digest: String,
    pub args: Vec<String>,
}

// What a job has, or would have, on one host. A doc comment would become part of the API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryHost)]
pub struct Part {
    /// The agent's; empty outside a grid.
    #[serde(default)]
    pub name: String,
    /// As its agent has measured it, where 1.0 is the reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed: Option<f64>,
    pub cores: u32,
    pub ranks: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryRank)]
#[serde(default)]
pub struct Rank {
    pub rank: u32,
    /// The main thread, outside parallel regions.
    pub serial: Times,
    /// Threads that the program made itself, outside parallel regions. A thread that begins after
    /// another has ended may continue its entry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_threads: Vec<Times>,
    /// Outermost regions, the longest first. Those nested in one count as part of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    #[serde(skip_serializing_if = "is_default")]
    pub mpi: Mpi,
    /// More than one if the job was resized or moved.
    pub stays: Vec<Stay>,
}

/// The time that a rank has spent in one setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryStay)]
pub struct Stay {
    /// Its host's cores, and the ranks that shared them.
    pub cores: u32,
    pub sharers: u32,
    /// The job's hosts and ranks.
    pub hosts: u32,
    pub world_size: u32,
    pub seconds: f64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            program: Program::default(),
            seconds: 0.0,
            finished: false,
            threads: 1,
            elastic: false,
            world_size: 1,
            hosts: Vec::new(),
            ranks: Vec::new(),
        }
    }
}

impl Summary {
    /// Joins the summaries of a job's hosts. Of two that hold the same rank, as after a move, the
    /// one with the longer running time stands.
    pub fn merge(parts: impl IntoIterator<Item = Summary>) -> Result<Summary, Error> {
        let mut parts: Vec<Summary> = parts.into_iter().collect();
        parts.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let mut parts = parts.into_iter();
        let mut whole = parts.next().ok_or(Error::Empty)?;
        for mut part in parts {
            if part.program.digest != whole.program.digest {
                return Err(Error::OtherPrograms);
            }
            let is_new = |rank: u32| whole.rank(rank).is_none();
            part.ranks.retain(|rank| is_new(rank.rank));
            for host in &mut part.hosts {
                host.ranks.retain(|&rank| is_new(rank));
            }
            part.hosts.retain(|host| !host.ranks.is_empty());
            whole.finished |= part.finished;
            whole.hosts.append(&mut part.hosts);
            whole.ranks.append(&mut part.ranks);
            whole.ranks.sort_by_key(|rank| rank.rank);
        }
        whole.hosts.sort_by(|a, b| a.ranks.cmp(&b.ranks));
        Ok(whole)
    }

    pub fn rank(&self, number: u32) -> Option<&Rank> {
        let index = self.ranks.binary_search_by_key(&number, |rank| rank.rank);
        index.ok().map(|index| &self.ranks[index])
    }

    /// Whether it has every rank of the world, as the summary of one host of several has not.
    pub fn is_whole(&self) -> bool {
        (0..self.world_size).all(|number| self.rank(number).is_some())
    }

    /// The cores that it had last.
    pub fn cores(&self) -> u32 {
        (self.hosts.iter()).fold(0, |sum, host| sum.saturating_add(host.cores))
    }
}

impl Rank {
    /// Wall time inside parallel regions.
    pub fn parallel_seconds(&self) -> f64 {
        self.regions.iter().map(|region| region.seconds).sum()
    }

    /// All its threads' time but `serial`.
    pub fn parallel_times(&self) -> impl Iterator<Item = Times> {
        let in_regions = self.regions.iter().flat_map(|region| &region.threads);
        self.own_threads.iter().chain(in_regions).copied()
    }

    /// Of all its threads, inside and outside regions.
    pub fn total(&self) -> Times {
        self.parallel_times().fold(self.serial, Add::add)
    }
}
