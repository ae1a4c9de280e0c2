//! Communicators, as far as messages need them. The guest works out who is in one, and picks its
//! handle and its context.

use crate::abi::{Class, Handle, Kind};
use crate::packet::Envelope;
use crate::{Call, GuestPtr, Rank, Step, limits};
use serde::{Deserialize, Serialize};

/// Stands for a member that has left the world. Its index may since name another rank.
const GONE: Rank = Rank::MAX;

#[derive(Clone, Serialize, Deserialize)]
pub struct Communicator {
    /// Even. Its collectives use the next.
    pub context: u64,
    pub rank: u32,
    pub members: Vec<Rank>,
    /// Empty unless it is an intercommunicator.
    pub remote: Vec<Rank>,
    /// How many collectives it has started, which tags their messages.
    pub collectives: u32,
    pub is_whole: bool,
}

impl Communicator {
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

    /// For the messages of its next collective.
    #[inline]
    pub fn collective_envelope(&self) -> Envelope {
        Envelope {
            context: self.context | 1,
            source: self.rank,
            tag: self.collectives as i32,
        }
    }

    /// In entries of the allowance.
    fn cost(&self) -> usize {
        2 + (self.members.len() + self.remote.len()) / 16
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Communicators(Vec<Option<Box<Communicator>>>);

impl Communicators {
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

    /// Counts a collective.
    #[inline]
    pub fn count(&mut self, handle: Handle) {
        if let Some(Some(comm)) = self.entry(handle) {
            comm.collectives = comm.collectives.wrapping_add(1);
        }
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

impl Call<'_> {
    /// Each group is the address and the length of an array of world ranks.
    pub fn define_communicator(
        &mut self,
        handle: Handle,
        context: u64,
        groups: [(GuestPtr, u32); 2],
    ) -> Step<()> {
        self.at_once(|session, _| {
            let index = Kind::Comm.index(handle).ok_or(Class::COMM)?;
            Class::NO_MEM.unless(index < limits::OBJECTS)?;
            let size = session.world.size();
            let [members, remote] = groups.map(|(address, count)| {
                Class::RANK.unless(count <= size)?;
                let ranks: Vec<Rank> = session.memory.array(address, count)?.iter().collect();
                Class::RANK
                    .unless(ranks.iter().all(|&rank| rank < size))
                    .map(|()| ranks)
            });
            let members = members?;
            let rank = members.iter().position(|&member| member == session.rank());
            let comm = Communicator {
                context: context & !1,
                rank: rank.ok_or(Class::RANK)? as u32,
                members,
                remote: remote?,
                collectives: 0,
                is_whole: true,
            };
            let state = &mut *session.state;
            Class::COMM.unless(state.communicators.get(handle).is_err())?;
            state.allowance.take(comm.cost())?;
            let table = &mut state.communicators.0;
            table.resize_with(table.len().max(index as usize + 1), || None);
            table[index as usize] = Some(Box::new(comm));
            Ok(())
        })
    }

    /// What has been started on it goes on.
    pub fn free_communicator(&mut self, handle: Handle) -> Step<()> {
        self.at_once(|session, _| {
            let state = &mut *session.state;
            let comm = state.communicators.entry(handle).and_then(Option::take);
            state.schedules.kept.clear();
            state.allowance.give_back(comm.ok_or(Class::COMM)?.cost());
            Ok(())
        })
    }
}
