//! `struct collective` of `guest-sdk/c/mpi/host.h`.

use crate::GuestPtr;
use crate::abi::{self, Class, Handle};
use crate::cells::Cells;

const SCRATCH_SIZE: u32 = 6;

pub type Words = [u32; 22];

#[derive(Clone, Copy, PartialEq)]
pub enum Collective {
    Barrier,
    Broadcast,
    Gather,
    Scatter,
    AllGather,
    AllToAll,
    NeighbourGather,
    NeighbourExchange,
    Reduce,
    AllReduce,
    ReduceScatter,
    Scan,
    ExclusiveScan,
    /// These two involve no other rank. They are schedules so that they go in bounded steps.
    LocalReduce,
    LocalCopy,
}

/// How one side's buffer is divided among the peers.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// `count` items each, one after the other.
    Even,
    /// The v forms: `count` is an array, and displacements are in items.
    Varied,
    /// The w forms: `datatype` is an array too, and displacements are in bytes.
    Typed,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub layout: Layout,
    pub address: GuestPtr,
    pub count: u32,
    pub datatype: Handle,
    pub displacements: GuestPtr,
}

impl Side {
    #[inline]
    pub fn is_in_place(&self) -> bool {
        self.address == abi::IN_PLACE
    }
}

pub struct Arguments {
    pub kind: Collective,
    pub comm: Handle,
    pub root: i32,
    pub op: Handle,
    /// A user's operation, in place of `op`, unless it is null.
    pub function: GuestPtr,
    pub scratch: GuestPtr,
    pub scratch_size: u32,
    pub send: Side,
    pub receive: Side,
    /// Each an array's address and length.
    pub sources: (GuestPtr, u32),
    pub destinations: (GuestPtr, u32),
    /// Neighbours come in pairs, and what is sent to one of a pair arrives as from the other.
    pub is_cartesian: bool,
}

impl Arguments {
    #[inline]
    pub fn parse(memory: Cells, words: Words) -> Result<Self, Class> {
        use Collective::*;
        #[rustfmt::skip]
        const KINDS: [Collective; 15] = [
            Barrier, Broadcast, Gather, Scatter, AllGather, AllToAll, NeighbourGather,
            NeighbourExchange, Reduce, AllReduce, ReduceScatter, Scan, ExclusiveScan,
            LocalReduce, LocalCopy,
        ];
        let side = |at: usize| {
            let layout = [Layout::Even, Layout::Varied, Layout::Typed].get(words[at] as usize);
            layout.ok_or(Class::ARG).map(|&layout| Side {
                layout,
                address: words[at + 1],
                count: words[at + 2],
                datatype: words[at + 3],
                displacements: words[at + 4],
            })
        };
        let [kind, comm, root, op, function, scratch, scratch_size, ..] = words;
        Class::BUFFER.unless(memory.range(scratch, scratch_size).is_some())?;
        Ok(Self {
            kind: *KINDS.get(kind as usize).ok_or(Class::ARG)?,
            comm,
            root: root as i32,
            op,
            function,
            scratch,
            scratch_size,
            send: side(7)?,
            receive: side(12)?,
            sources: (words[17], words[18]),
            destinations: (words[19], words[20]),
            is_cartesian: words[21] != 0,
        })
    }

    pub fn ask_for_scratch(memory: Cells, address: GuestPtr, size: u32) -> Result<(), Class> {
        memory.store(address.wrapping_add(4 * SCRATCH_SIZE), [size])
    }
}
