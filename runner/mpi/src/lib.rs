//! The MPI runtime, as state that can be saved.
//!
//! A [`World`] is the ranks of one host. Each rank is a state machine behind its own lock, moved
//! by its threads' [`Call`]s and by packets from other ranks. Nothing here blocks or does I/O.
//!
//! # One protocol
//!
//! Ranks only ever tell each other things in packets (`packet.rs`), whether they share a host or
//! not. A packet for a local rank waits in that rank's inbox, which is saved with it, so a saved
//! rank is right under any later placement. Copying straight between two memories is a shortcut
//! that leaves the same state as the packets would have.
//!
//! # Waiting
//!
//! A call that cannot finish returns [`Stall::Wait`], and is repeated with the same arguments
//! until it can. Repeating it early is harmless, so no wait queue is saved. `call.rs` says why no
//! wake-up is lost, and `session.rs` why no two ranks wait for each other's lock.
//!
//! # What the guest keeps
//!
//! Groups, attributes, error handlers, topologies and epochs touch no other rank, and live in
//! `guest-sdk/c/mpi`. It also lends the scratch space of collectives, so that the host's memory
//! does not grow with the size of a message.

pub mod abi;
mod access;
mod adapt;
mod call;
mod cells;
mod collective;
mod combine;
mod communicator;
mod datatype;
mod describe;
mod event;
mod inbox;
pub mod limits;
mod lingering;
mod matching;
mod packet;
mod point_to_point;
mod request;
mod session;
mod slab;
mod state;
#[cfg(test)]
mod tests;
mod transfer;
mod window;
mod world;

use std::cell::UnsafeCell;

pub use adapt::Change;
pub use call::{Call, Record, Thread};
pub use collective::Collective;
pub use event::{CollectiveCall, Event, MessageInfo};
pub use limits::MOST_PACKET_BYTES;
pub use lingering::Observer;
pub use point_to_point::Message;
pub use state::RankState;
pub use world::{Error, LocalRank, Setup, Summary, World};

/// A rank's index in the current world.
pub type Rank = u32;
/// A logical thread, as its rank numbers it.
pub type ThreadId = u32;
/// An address in guest memory.
pub type GuestPtr = u32;

/// A rank's linear memory. It may grow, and never moves.
pub trait Memory: Send + Sync {
    fn cells(&self) -> &[UnsafeCell<u8>];
}

/// What the runtime needs from whoever runs the threads and the links. Neither method may call
/// back into the runtime.
pub trait Platform: Sync {
    /// Has `thread` repeat the call that it waits in, if any.
    fn wake(&self, rank: Rank, thread: ThreadId);
    /// Queues a packet for a rank on another host, in order. It never blocks or fails.
    fn send(&self, to: Rank, header: &[u8], payload: &[u8]);
}

/// Why a call has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Repeat the call after a wake-up.
    Wait,
    /// Repeat the call without sleeping. It has done a bounded share of some long work.
    Busy,
    /// A test or probe has found nothing.
    NotYet,
    /// Run a user's operation ([`Call::describe_callback`]), then repeat the call.
    CallBack,
    /// Repeat the call with the scratch space that it has asked for.
    Scratch,
    Failed(abi::Class),
}

impl From<abi::Class> for Stall {
    fn from(class: abi::Class) -> Self {
        Self::Failed(class)
    }
}

pub type Step<T> = Result<T, Stall>;
