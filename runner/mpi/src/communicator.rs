//! Communicators, as far as messages need them. The guest works out who is in one, and picks its
//! handle and its context.

use crate::limits;
use crate::packet::Envelope;
use crate::saved::{Allowance, Communicator};
use rove_abi::Rank;
use rove_abi::limits::RANKS;
use rove_abi::mpi::{Class, Handle, Kind};
use rove_saved::{Invalid, ensure};

/// Stands for a member that has left the world. Its index may since name another rank.
const GONE: Rank = Rank(u32::MAX);

impl Communicator {
    pub fn new(
        context: u64,
        own: Rank,
        members: Vec<Rank>,
        remote: Vec<Rank>,
    ) -> Result<Self, Class> {
        let rank = members.iter().position(|&member| member == own);
        Ok(Self {
            context: context & !1,
            rank: rank.ok_or(Class::RANK)? as u32,
            members,
            remote,
            collectives: 0,
            is_whole: true,
        })
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        !self.remote.is_empty()
    }

    /// Those that a rank argument names.
    #[inline]
    pub fn peers(&self) -> &[Rank] {
        if self.is_inter() {
            &self.remote
        } else {
            &self.members
        }
    }

    #[inline]
    pub fn peer(&self, rank: i32) -> Result<Rank, Class> {
        let peer = self.peers().get(rank as usize).copied();
        peer.filter(|&peer| peer != GONE).ok_or(Class::RANK)
    }

    fn is_sound(&self) -> bool {
        let mut all = self.members.iter().chain(&self.remote);
        self.context.is_multiple_of(2)
            && (self.rank as usize) < self.members.len()
            && self.members.len().max(self.remote.len()) <= RANKS as usize
            && all.all(|&rank| rank.0 < RANKS || rank == GONE && !self.is_whole)
    }

    /// In entries of the allowance.
    fn cost(&self) -> usize {
        2 + (self.members.len() + self.remote.len()) / 16
    }
}

#[derive(Default)]
pub struct Communicators(Vec<Option<Box<Communicator>>>);

impl Communicators {
    pub fn save(&self) -> Vec<Option<Box<Communicator>>> {
        self.0.clone()
    }

    pub fn restore(saved: Vec<Option<Box<Communicator>>>) -> Result<Self, Invalid> {
        let is_sound = saved.iter().flatten().all(|comm| comm.is_sound());
        ensure(is_sound, "a communicator has impossible members")?;
        Ok(Self(saved))
    }

    pub fn cost(&self) -> usize {
        self.0.iter().flatten().map(|comm| comm.cost()).sum()
    }

    #[inline]
    pub fn get(&self, handle: Handle) -> Result<&Communicator, Class> {
        let entry = Kind::Comm
            .index(handle)
            .and_then(|at| self.0.get(at as usize));
        entry.and_then(Option::as_deref).ok_or(Class::COMM)
    }

    #[inline]
    fn entry(&mut self, handle: Handle) -> Option<&mut Option<Box<Communicator>>> {
        self.0.get_mut(Kind::Comm.index(handle)? as usize)
    }

    pub fn define(
        &mut self,
        handle: Handle,
        comm: Communicator,
        allowance: &mut Allowance,
    ) -> Result<(), Class> {
        let index = Kind::Comm.index(handle).ok_or(Class::COMM)? as usize;
        Class::NO_MEM.unless(index < limits::OBJECTS as usize)?;
        Class::COMM.unless(self.get(handle).is_err())?;
        allowance.take(comm.cost())?;
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(Box::new(comm));
        Ok(())
    }

    pub fn free(&mut self, handle: Handle, allowance: &mut Allowance) -> Result<(), Class> {
        let comm = self.entry(handle).and_then(Option::take);
        allowance.give_back(comm.ok_or(Class::COMM)?.cost());
        Ok(())
    }

    /// Returns the envelope for the messages of the next collective, and counts it if it `sends` any.
    #[inline(always)]
    pub fn begin_collective(&mut self, handle: Handle, sends: bool) -> Result<Envelope, Class> {
        let comm = self
            .entry(handle)
            .and_then(Option::as_mut)
            .ok_or(Class::COMM)?;
        let (context, source, tag) = (comm.context | 1, comm.rank, comm.collectives as i32);
        comm.collectives = comm.collectives.wrapping_add(sends.into());
        Ok(Envelope {
            context,
            source,
            tag,
        })
    }

    pub fn forget_ranks_from(&mut self, first: Rank) {
        for comm in self.0.iter_mut().flatten() {
            for member in comm.members.iter_mut().chain(&mut comm.remote) {
                if *member >= first {
                    *member = GONE;
                    comm.is_whole = false;
                }
            }
        }
    }
}
