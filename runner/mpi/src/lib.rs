//! The MPI runtime, as state that can be saved.

use serde::{Deserialize, Serialize};
use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A rank's index in the current world.
pub type Rank = u32;
/// A logical thread, as its rank numbers it.
pub type ThreadId = u32;

/// The most that one [`Host::send`] passes, header and payload together.
pub const MOST_PACKET_BYTES: usize = 256 * 1024 + 64;

/// A rank's linear memory. It may grow, and never moves.
pub trait Memory: Send + Sync {
    fn cells(&self) -> &[UnsafeCell<u8>];
}

/// What the runtime needs from whoever runs the threads and the links.
pub trait Host: Sync {
    /// Has `thread` repeat the call that it waits in, if any. It never calls back.
    fn wake(&self, rank: Rank, thread: ThreadId);
    /// Queues a packet for a rank on another host. It never blocks, fails or calls back.
    fn send(&self, to: Rank, header: &[u8], payload: &[u8]);
}

/// A change of the world's size that the program has not yet committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub from: u32,
    pub to: u32,
    pub at_probe: u64,
}

pub struct LocalRank {
    pub rank: Rank,
    pub memory: Arc<dyn Memory>,
    pub state: Option<RankState>,
}

pub struct Setup {
    pub size: u32,
    pub change: Option<Change>,
    pub ranks: Vec<LocalRank>,
    pub ended: Vec<Rank>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub initialized: bool,
    pub finalized: bool,
    pub probes: u64,
    pub world_size: u32,
    pub change: Option<Change>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("an MPI packet for rank {0} is malformed: {1}")]
    Packet(Rank, &'static str),
}

#[derive(Default, Serialize, Deserialize)]
pub struct RankState {}

/// A guest thread's half-done call.
#[derive(Default, Serialize, Deserialize)]
pub struct Thread {}

/// The ranks of one host.
pub struct World {
    size: u32,
    change: Option<Change>,
    ranks: BTreeMap<Rank, RankState>,
}

impl World {
    pub fn new(setup: Setup) -> Result<World, Error> {
        let ranks = setup.ranks.into_iter();
        Ok(World {
            size: setup.size,
            change: setup.change,
            ranks: ranks
                .map(|local| (local.rank, local.state.unwrap_or_default()))
                .collect(),
        })
    }

    pub fn deliver(&self, to: Rank, _packet: &[u8], _host: &dyn Host) -> Result<(), Error> {
        Err(Error::Packet(to, "its kind is unknown"))
    }

    pub fn state(&self, rank: Rank) -> impl Serialize + '_ {
        &self.ranks[&rank]
    }

    pub fn summary(&self, _rank: Rank) -> Summary {
        Summary {
            world_size: self.change.map_or(self.size, |change| change.from),
            change: self.change,
            ..Summary::default()
        }
    }

    pub fn describe_wait(&self, _rank: Rank, _thread: &Thread) -> Option<String> {
        None
    }

    pub fn retire(&self, _rank: Rank) {}
}
