//! The ranks of one host.

use crate::endpoint::Effort;
use crate::inbox::Inbox;
use crate::membership::{self, Membership, Summary};
use crate::packet::Packet;
use crate::session::Session;
use crate::state::State;
use crate::{Platform, RankMemory, Thread, describe, limits, saved};
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rove_abi::limits::RANKS;
use rove_abi::mpi::Change;
use rove_abi::{Rank, Width};
use rove_saved::Invalid;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub struct LocalRank {
    pub rank: Rank,
    pub memory: Arc<dyn RankMemory>,
    /// `None` if it has not started.
    pub state: Option<saved::Rank>,
}

pub struct Setup {
    /// Counts every rank on every host: those that join, leave or have ended too.
    pub size: u32,
    pub width: Width,
    pub change: Option<Change>,
    pub ranks: Vec<LocalRank>,
    /// Ranks of this host that have ended.
    pub ended: Vec<Rank>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("an MPI packet for rank {0} is malformed: {1}")]
    Packet(Rank, &'static str),
    #[error("the saved MPI state of rank {0} is damaged: {1}")]
    State(Rank, Invalid),
    #[error("the job's ranks do not form a world: {0}")]
    Setup(&'static str),
}

pub(crate) struct Locked {
    pub state: State,
    /// `None` once the rank has ended.
    pub memory: Option<Arc<dyn RankMemory>>,
    /// A thread may have gone to sleep since all were last woken.
    pub has_sleepers: bool,
}

pub(crate) struct Local {
    pub rank: Rank,
    pub locked: CachePadded<Mutex<Locked>>,
    /// Rises, under the lock, whenever a waiting call may have become able to finish.
    pub epoch: CachePadded<AtomicU64>,
    /// For senders that copy straight into it.
    pub memory: Mutex<Option<Arc<dyn RankMemory>>>,
    pub inbox: Inbox,
}

pub struct World {
    /// By rank; `None` for those of other hosts.
    locals: Vec<Option<Box<Local>>>,
    width: Width,
    change: Option<Change>,
    credit: usize,
}

impl World {
    pub fn new(setup: Setup) -> Result<World, Error> {
        let (size, change) = (setup.size, setup.change);
        if !(1..=RANKS).contains(&size) {
            return Err(Error::Setup("there are none, or more than a job can have"));
        }
        if !membership::fits(change, size) {
            return Err(Error::Setup("a change of size names ranks that it lacks"));
        }
        let mut world = World {
            locals: (0..size).map(|_| None).collect(),
            width: setup.width,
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
        memory: Option<Arc<dyn RankMemory>>,
        saved: Option<saved::Rank>,
    ) -> Result<(), Error> {
        let (size, width) = (self.size(), self.width);
        let (state, mail) = match saved {
            Some(saved::Rank { state, mail }) => {
                let state = State::restore(state, size, width);
                (state.map_err(|why| Error::State(rank, why))?, mail)
            }
            None => {
                let membership = Membership::new(rank, size, self.change);
                (State::new(membership, width), Vec::new())
            }
        };
        let Some(entry @ None) = self.locals.get_mut(rank.index()) else {
            return Err(Error::Setup("a rank is listed twice, or beyond the last"));
        };
        let locked = Locked {
            state,
            memory: memory.clone(),
            has_sleepers: false,
        };
        *entry = Some(Box::new(Local {
            rank,
            locked: Mutex::new(locked).into(),
            epoch: CachePadded::default(),
            memory: Mutex::new(memory),
            inbox: Inbox::new(rank, mail),
        }));
        Ok(())
    }

    pub(crate) fn size(&self) -> u32 {
        self.locals.len() as u32
    }

    #[inline]
    pub(crate) fn has(&self, rank: Rank) -> bool {
        rank.index() < self.locals.len()
    }

    #[inline]
    pub(crate) fn width(&self) -> Width {
        self.width
    }

    /// The change of size that the job was restored with.
    pub(crate) fn change(&self) -> Option<Change> {
        self.change
    }

    #[inline]
    pub(crate) fn credit(&self) -> usize {
        self.credit
    }

    #[inline]
    pub(crate) fn local(&self, rank: Rank) -> Option<&Local> {
        self.locals.get(rank.index())?.as_deref()
    }

    /// For the engine's own questions, which are about the ranks that it set up.
    #[inline]
    pub(crate) fn own(&self, rank: Rank) -> &Local {
        self.local(rank).expect("the rank is on this host")
    }

    /// Takes a packet from another host: its header and payload, joined. What a checkpoint caught
    /// in flight must be delivered before any thread runs.
    pub fn deliver(&self, to: Rank, packet: &[u8], platform: &dyn Platform) -> Result<(), Error> {
        let refuse = |why| Error::Packet(to, why);
        let local = self.local(to).ok_or(refuse("the rank is not here"))?;
        if packet.len() > limits::MOST_PACKET_BYTES {
            return Err(refuse("it is too long"));
        }
        let (from, packet, payload) = Packet::decode(packet.into(), self.width)
            .ok_or(refuse("it is cut short, or of an unknown kind"))?;
        let (mut effort, locked) = (Effort::default(), local.locked.lock());
        Session::enter(self, platform, local, locked, &mut effort, |session| {
            session.read_mail();
            session.handle(from, packet, payload);
        });
        effort.follow_up(self, platform, to);
        Ok(())
    }

    /// It is consistent with the other ranks' only while no call or delivery runs.
    pub fn save(&self, rank: Rank) -> saved::Rank {
        let local = self.own(rank);
        let locked = local.locked.lock();
        let (state, mail) = (locked.state.save(), local.inbox.contents());
        saved::Rank { state, mail }
    }

    pub fn summary(&self, rank: Rank) -> Summary {
        let locked = self.own(rank).locked.lock();
        locked.state.membership.summary(self.change)
    }

    /// Such as "in MPI_Recv for a message from rank 3 with tag 7".
    pub fn describe_wait(&self, rank: Rank, thread: &Thread) -> Option<String> {
        let (name, wanted) = thread.waiting()?;
        let locked = self.local(rank)?.locked.lock();
        let name = describe::call_name(locked.memory.as_ref()?.view(), name);
        let wanted = describe::wanted(&locked.state.requests, wanted)?;
        Some(format!("in {name} for {wanted}"))
    }

    /// Lets go of the memory of a rank that has exited.
    pub fn retire(&self, rank: Rank) {
        let local = self.own(rank);
        let mut locked = local.locked.lock();
        locked.state = State::new(locked.state.membership, self.width);
        locked.memory = None;
        *local.memory.lock() = None;
    }
}
