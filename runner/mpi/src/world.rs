//! The ranks of one host.

use crate::adapt::{Change, Membership, Phase};
use crate::inbox::Inbox;
use crate::packet::Packet;
use crate::session::Effort;
use crate::state::{RankState, State};
use crate::{Memory, Platform, Rank, limits};
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub struct LocalRank {
    pub rank: Rank,
    pub memory: Arc<dyn Memory>,
    /// `None` if it has not started.
    pub state: Option<RankState>,
}

pub struct Setup {
    /// Counts every rank on every host: those that join, leave or have ended too.
    pub size: u32,
    pub change: Option<Change>,
    pub ranks: Vec<LocalRank>,
    /// Ranks of this host that have ended.
    pub ended: Vec<Rank>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub initialized: bool,
    pub finalized: bool,
    /// Calls of `MPI_Probe_adapt`.
    pub probes: u64,
    pub world_size: u32,
    /// Not yet committed by this rank. Rank 0 commits last.
    pub change: Option<Change>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("an MPI packet for rank {0} is malformed: {1}")]
    Packet(Rank, &'static str),
    #[error("the saved MPI state of rank {0} is damaged: {1}")]
    State(Rank, &'static str),
    #[error("the job's ranks do not form a world: {0}")]
    Setup(&'static str),
}

pub(crate) struct Core {
    pub state: State,
    /// `None` once the rank has ended.
    pub memory: Option<Arc<dyn Memory>>,
}

pub(crate) struct Local {
    pub rank: Rank,
    pub core: CachePadded<Mutex<Core>>,
    /// Rises, under the lock, whenever a waiting call may have become able to finish.
    pub epoch: CachePadded<AtomicU64>,
    /// For senders that copy straight into it.
    pub memory: Mutex<Option<Arc<dyn Memory>>>,
    pub inbox: Inbox,
}

pub struct World {
    /// By rank; `None` for those of other hosts.
    locals: Vec<Option<Box<Local>>>,
    pub(crate) change: Option<Change>,
    pub(crate) credit: u32,
}

impl World {
    pub fn new(setup: Setup) -> Result<World, Error> {
        let Setup { size, change, .. } = setup;
        if !(1..=limits::RANKS).contains(&size) {
            return Err(Error::Setup("there must be 1 to 65,536 of them"));
        }
        if change.is_some_and(|change| !change.fits(size)) {
            return Err(Error::Setup("a change of size names ranks that it lacks"));
        }
        let mut world = World {
            locals: (0..size).map(|_| None).collect(),
            change,
            credit: limits::credit(size),
        };
        for local in setup.ranks {
            world.add(local.rank, Some(local.memory), local.state)?;
        }
        for rank in setup.ended {
            world.add(rank, None, None)?;
        }
        Ok(world)
    }

    fn add(
        &mut self,
        rank: Rank,
        memory: Option<Arc<dyn Memory>>,
        saved: Option<RankState>,
    ) -> Result<(), Error> {
        let size = self.size();
        let RankState { state, mail } = saved.unwrap_or_else(|| RankState {
            state: State {
                membership: Membership::new(rank, size, self.change),
                ..State::default()
            },
            mail: Vec::new(),
        });
        if !state.datatypes.are_sound() {
            return Err(Error::State(rank, "a datatype contradicts its parts"));
        }
        if !state.membership.fits(size) {
            return Err(Error::State(rank, "its world is larger than the job"));
        }
        let Some(entry @ None) = self.locals.get_mut(rank as usize) else {
            return Err(Error::Setup("a rank is listed twice, or beyond the last"));
        };
        *entry = Some(Box::new(Local {
            rank,
            memory: Mutex::new(memory.clone()),
            core: Mutex::new(Core { state, memory }).into(),
            epoch: CachePadded::default(),
            inbox: Inbox::new(rank, mail),
        }));
        Ok(())
    }

    #[inline]
    pub(crate) fn size(&self) -> u32 {
        self.locals.len() as u32
    }

    #[inline]
    pub(crate) fn local(&self, rank: Rank) -> Option<&Local> {
        self.locals.get(rank as usize)?.as_deref()
    }

    /// For the engine's own questions, which are about the ranks that it set up.
    #[inline]
    pub(crate) fn own(&self, rank: Rank) -> &Local {
        self.local(rank).expect("the rank is on this host")
    }

    /// Takes a packet from another host: its header and payload, joined. What a checkpoint caught
    /// in flight must be delivered before any thread runs.
    pub fn deliver(&self, to: Rank, packet: &[u8], host: &dyn Platform) -> Result<(), Error> {
        let refuse = |why| Error::Packet(to, why);
        let local = self.local(to).ok_or(refuse("the rank is not here"))?;
        if packet.len() > limits::MOST_PACKET_BYTES {
            return Err(refuse("it is too long"));
        }
        let (from, packet, payload) =
            Packet::decode(packet).ok_or(refuse("it is cut short, or of an unknown kind"))?;
        let mut effort = Effort::default();
        self.enter(local, local.core.lock(), host, &mut effort, |session| {
            session.read_mail();
            session.handle(from, packet, payload);
        });
        self.follow_up(to, host, &mut effort);
        Ok(())
    }

    /// It is consistent with the other ranks' only while no call or delivery runs.
    pub fn save(&self, rank: Rank) -> RankState {
        let local = self.own(rank);
        RankState {
            state: local.core.lock().state.clone(),
            mail: local.inbox.contents(),
        }
    }

    pub fn summary(&self, rank: Rank) -> Summary {
        let membership = &self.own(rank).core.lock().state.membership;
        Summary {
            initialized: membership.phase != Phase::Unstarted,
            finalized: membership.phase == Phase::Finalized,
            probes: membership.probes,
            world_size: membership.world_size,
            change: membership.pending(self.change),
        }
    }

    /// Lets go of the memory of a rank that has exited.
    pub fn retire(&self, rank: Rank) {
        let local = self.own(rank);
        let mut core = local.core.lock();
        core.state = State {
            membership: core.state.membership,
            ..State::default()
        };
        core.memory = None;
        *local.memory.lock() = None;
    }
}
