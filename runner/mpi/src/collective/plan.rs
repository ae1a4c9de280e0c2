//! What the algorithms build a schedule with.

use super::arguments::{Arguments, Layout, Side};
use super::schedule::{Action, Operation};
use crate::Rank;
use crate::abi::{self, Class, Kind};
use crate::cells::Cells;
use crate::communicator::Communicator;
use crate::datatype::{Buffer, Datatypes};

/// No datatype needs more.
const ALIGNMENT: u32 = 16;

/// This rank's part in a collective that has a root.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Root,
    /// The root is this one among the peers.
    Other(u32),
    /// It shares an intercommunicator's group with the root.
    Bystander,
}

pub struct Plan<'a> {
    pub arguments: &'a Arguments,
    pub comm: &'a Communicator,
    pub datatypes: &'a Datatypes,
    pub memory: Cells<'a>,
    /// This rank's place in its own group, and that group's size.
    pub rank: u32,
    pub size: u32,
    pub actions: Vec<Action>,
    pub operation: Option<Operation>,
    /// It may be more than the guest has lent, which voids the plan.
    pub scratch_used: u64,
}

impl<'a> Plan<'a> {
    #[inline]
    pub fn new(
        arguments: &'a Arguments,
        comm: &'a Communicator,
        datatypes: &'a Datatypes,
        memory: Cells<'a>,
        actions: Vec<Action>,
    ) -> Self {
        Self {
            arguments,
            comm,
            datatypes,
            memory,
            rank: comm.rank,
            size: comm.members.len() as u32,
            actions,
            operation: None,
            scratch_used: 0,
        }
    }

    pub fn role(&self) -> Result<Role, Class> {
        match (self.arguments.root, self.comm.is_inter()) {
            (abi::ROOT, true) => Ok(Role::Root),
            (abi::PROC_NULL, true) => Ok(Role::Bystander),
            (root, _) if root as usize >= self.comm.peers().len() => Err(Class::ROOT),
            (root, false) if root as u32 == self.rank => Ok(Role::Root),
            (root, _) => Ok(Role::Other(root as u32)),
        }
    }

    #[inline]
    pub fn member(&self, index: u32) -> Rank {
        self.comm.members[index as usize]
    }

    /// In the remote group, if there is one.
    #[inline]
    pub fn peer(&self, index: u32) -> Rank {
        self.comm.peers()[index as usize]
    }

    pub fn peer_count(&self) -> u32 {
        self.comm.peers().len() as u32
    }

    pub fn is_self(&self, peer: u32) -> bool {
        !self.comm.is_inter() && peer == self.rank
    }

    /// Whether the side is `MPI_IN_PLACE`, which intercommunicators do not have.
    #[inline]
    pub fn in_place(&self, side: &Side) -> Result<bool, Class> {
        Class::BUFFER.unless(!(side.is_in_place() && self.comm.is_inter()))?;
        Ok(side.is_in_place())
    }

    /// `count` items from the start of a side.
    #[inline(always)]
    pub fn items(&self, side: &Side, count: i32) -> Result<Buffer, Class> {
        Class::BUFFER.unless(!side.is_in_place())?;
        (self.datatypes).buffer(self.memory, side.address, count, side.datatype)
    }

    #[inline(always)]
    pub fn whole(&self, side: &Side) -> Result<Buffer, Class> {
        self.items(side, side.count as i32)
    }

    pub fn count_for(&self, side: &Side, peer: u32) -> Result<i32, Class> {
        Ok(match side.layout {
            Layout::Even => side.count,
            _ => self.memory.array(side.count, peer + 1)?.get(peer),
        } as i32)
    }

    /// The part of a side that belongs to a peer.
    pub fn part(&self, side: &Side, peer: u32) -> Result<Buffer, Class> {
        let entry = |array| Ok::<_, Class>(self.memory.array(array, peer + 1)?.get(peer));
        let count = self.count_for(side, peer)?;
        // Programs leave the pointer to an empty buffer unset, so it may look like anything.
        Class::BUFFER.unless(!side.is_in_place() || count == 0)?;
        let (datatype, displacement) = match side.layout {
            Layout::Even => (side.datatype, i64::from(count) * i64::from(peer)),
            Layout::Varied => (side.datatype, (entry(side.displacements)? as i32).into()),
            // A part that is empty may have any datatype.
            Layout::Typed if count == 0 => return Ok(Buffer::EMPTY),
            Layout::Typed => (entry(side.datatype)?, 0),
        };
        let shift = match side.layout {
            Layout::Typed => (entry(side.displacements)? as i32).into(),
            _ => displacement.saturating_mul(self.datatypes.extent(datatype)?),
        };
        let address = side.address.wrapping_add(shift as u32);
        let buffer = self
            .datatypes
            .buffer(self.memory, address, count, datatype)?;
        // Only absolute addresses may start from `MPI_BOTTOM`, and only they may wrap around.
        let is_absolute =
            side.address == 0 && (side.layout == Layout::Typed || buffer.is_derived());
        let is_reached =
            side.address != 0 && shift.checked_add(side.address.into()) == Some(address.into());
        Class::BUFFER.unless(buffer.bytes == 0 || is_absolute || is_reached)?;
        Ok(buffer)
    }

    /// Takes `bytes` of scratch space, which start `phase` bytes past an aligned address.
    #[inline]
    fn reserve(&mut self, bytes: u64, phase: u32) -> u32 {
        let next = self
            .arguments
            .scratch
            .wrapping_add(self.scratch_used as u32);
        self.scratch_used += bytes + u64::from(ALIGNMENT);
        next.wrapping_add(phase.wrapping_sub(next) % ALIGNMENT)
    }

    pub fn packed_scratch(&mut self, bytes: u32) -> Buffer {
        Buffer::plain(self.reserve(bytes.into(), 0), bytes)
    }

    /// Scratch space that is laid out like `model`, as a user's operation expects.
    pub fn scratch_like(&mut self, model: &Buffer) -> Result<Buffer, Class> {
        let (count, datatype) = (model.count as i32, Kind::Datatype.handle(model.datatype));
        let (_, reach) = self.datatypes.describe(0, count, datatype)?;
        // An operation may copy whole structs, with the padding at their end.
        let size = (reach.end - reach.start) as u64 + u64::from(ALIGNMENT);
        let first_byte = self.reserve(size, reach.start as u32);
        let address = first_byte.wrapping_sub(reach.start as u32);
        Ok(self.datatypes.describe(address, count, datatype)?.0)
    }

    #[inline]
    pub fn send(&mut self, to: Rank, buffer: Buffer) {
        self.actions.push(Action::Send { to, buffer });
    }

    #[inline]
    pub fn receive(&mut self, from: Rank, buffer: Buffer) {
        self.actions.push(Action::Receive { from, buffer });
    }

    #[inline]
    pub fn wait(&mut self) {
        self.actions.push(Action::Wait);
    }

    #[inline]
    pub fn copy(&mut self, from: Buffer, into: Buffer) {
        if from != into {
            self.actions.push(Action::Copy { from, into });
        }
    }

    #[inline]
    pub fn combine(&mut self, from: Buffer, into: Buffer) {
        if into.bytes > 0 {
            self.actions.push(Action::Combine { from, into });
        }
    }
}
