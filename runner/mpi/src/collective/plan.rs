//! What the algorithms build a schedule with.

use crate::context::Context;
use crate::datatype::{Buffers, Datatypes};
use crate::guest;
use crate::saved::{Action, Buffer, Communicator, Operation};
use rove_abi::mpi::{self as abi, Class, Collective, CollectiveKind, Handle, Kind, Layout, Side};
use rove_abi::{Address, Rank, Value};
use rove_memory::Memory;

/// No datatype needs more.
const ALIGNMENT: usize = 16;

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
    pub arguments: &'a Collective,
    pub comm: &'a Communicator,
    pub datatypes: &'a Datatypes,
    pub memory: Memory<'a>,
    /// This rank's place in its own group, and that group's size.
    pub rank: u32,
    pub size: u32,
    pub actions: Vec<Action>,
    pub operation: Option<Operation>,
    /// It may be more than the guest has lent, which voids the plan.
    pub scratch_used: usize,
}

impl<'a> Plan<'a> {
    #[inline]
    pub fn new(
        arguments: &'a Collective,
        comm: &'a Communicator,
        cx: &'a Context,
        actions: Vec<Action>,
    ) -> Self {
        Self {
            arguments,
            comm,
            datatypes: cx.datatypes,
            memory: cx.memory,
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

    #[inline]
    pub fn is_in_place(&self, side: &Side) -> bool {
        side.address == self.memory.width().last_address()
    }

    /// Whether the side is `MPI_IN_PLACE`, which intercommunicators do not have.
    #[inline]
    pub fn in_place(&self, side: &Side) -> Result<bool, Class> {
        Class::BUFFER.unless(!(self.is_in_place(side) && self.comm.is_inter()))?;
        Ok(self.is_in_place(side))
    }

    /// `count` items from the start of a side. Those of all peers together may be more than an `int` counts.
    #[inline(always)]
    pub fn items(&self, side: &Side, count: i64) -> Result<Buffer, Class> {
        Class::BUFFER.unless(!self.is_in_place(side))?;
        Buffers::new(self.datatypes, self.memory).check(
            side.address,
            count,
            Handle(side.datatype as u32),
        )
    }

    #[inline(always)]
    pub fn whole(&self, side: &Side) -> Result<Buffer, Class> {
        self.items(side, (side.count as i32).into())
    }

    /// A peer's entry in the array at `address`.
    fn entry<T: Value>(&self, address: usize, peer: u32) -> Result<T, Class> {
        guest::item(self.memory, Address(address as u64).cast(), peer)
    }

    pub fn count_for(&self, side: &Side, peer: u32) -> Result<i64, Class> {
        Ok(i64::from(match side.layout {
            Layout::Even => side.count as i32,
            _ => self.entry(side.count, peer)?,
        }))
    }

    /// The part of a side that belongs to a peer.
    pub fn part(&self, side: &Side, peer: u32) -> Result<Buffer, Class> {
        let count = self.count_for(side, peer)?;
        // Programs leave the pointer to an empty buffer unset, so it may look like anything.
        Class::BUFFER.unless(!self.is_in_place(side) || count == 0)?;
        let datatype = match side.layout {
            // A part that is empty may have any datatype.
            Layout::Typed if count == 0 => return Ok(Buffer::EMPTY),
            Layout::Typed => self.entry(side.datatype, peer)?,
            _ => Handle(side.datatype as u32),
        };
        let (displacements, extent) = (
            side.displacements.0 as usize,
            self.datatypes.extent(datatype)?,
        );
        let displacement = || self.entry::<i32>(displacements, peer).map(i64::from);
        let shift = match side.layout {
            Layout::Even => (count * i64::from(peer)).saturating_mul(extent),
            Layout::Varied => displacement()?.saturating_mul(extent),
            // `MPI_Neighbor_alltoallw` alone takes displacements of `MPI_Aint`.
            Layout::Typed if self.arguments.kind == CollectiveKind::NeighbourExchange => {
                self.entry::<isize>(displacements, peer)? as i64
            }
            Layout::Typed => displacement()?,
        };
        let address = side.address.offset(shift, self.memory.width());
        let buffer = Buffers::new(self.datatypes, self.memory).check(address, count, datatype)?;
        // Only absolute addresses may start from `MPI_BOTTOM`, and only they may wrap around.
        let is_reached = match side.address {
            Address::NULL => side.layout == Layout::Typed || buffer.is_derived(),
            start => start.0.checked_add_signed(shift) == Some(address.0),
        };
        Class::BUFFER.unless(buffer.bytes == 0 || is_reached)?;
        Ok(buffer)
    }

    /// Takes `bytes` of scratch space, which start `phase` bytes past an aligned address.
    #[inline]
    fn reserve(&mut self, bytes: usize, phase: i64) -> Address {
        let (scratch, used) = (self.arguments.scratch, self.scratch_used as i64);
        self.scratch_used += bytes + ALIGNMENT;
        let gap = (phase - used - scratch.0 as i64).rem_euclid(ALIGNMENT as i64);
        scratch.offset(used + gap, self.memory.width())
    }

    pub fn packed_scratch(&mut self, bytes: usize) -> Buffer {
        Buffer::plain(self.reserve(bytes, 0), bytes)
    }

    /// Scratch space that is laid out like `model`, as a user's operation expects.
    pub fn scratch_like(&mut self, model: &Buffer) -> Result<Buffer, Class> {
        let (count, datatype) = (model.count as i64, Kind::Type.handle(model.datatype));
        let (_, reach) = self.datatypes.describe(Address::NULL, count, datatype)?;
        // An operation may copy whole structs, with the padding at their end.
        let first_byte = self.reserve((reach.end - reach.start) as usize + ALIGNMENT, reach.start);
        let address = first_byte.offset(-reach.start, self.memory.width());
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
        // A user's operation gets its count as an `int`.
        const MOST: usize = i32::MAX as usize;
        if into.bytes == 0 {
            return;
        }
        if into.count <= MOST {
            return self.actions.push(Action::Combine { from, into });
        }
        for first in (0..into.count).step_by(MOST) {
            let count = MOST.min(into.count - first);
            let [from, into] = [from, into].map(|it| self.datatypes.slice(&it, first, count));
            self.actions.push(Action::Combine { from, into });
        }
    }
}
