//! The MPI runtime, as state that can be saved.
//!
//! A [`World`] is the ranks of one host. Each rank is a state machine behind its own lock, moved
//! by its threads' [`calls`] and by packets from other ranks. Nothing here blocks or does I/O.
//!
//! `state.rs` lists the parts of a rank. Each owns its fields and checks them on a restore. A
//! session (`session.rs`) lends the parts out for one step, and hands each packet to its part.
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
//! wake-up is lost, and `endpoint.rs` why no two ranks wait for each other's lock.
//!
//! # What the guest keeps
//!
//! Groups, attributes, error handlers, topologies and epochs touch no other rank, and live in
//! `guest-sdk/c/mpi`. It also lends the scratch space of collectives, so that the host's memory
//! does not grow with the size of a message.

#![forbid(unsafe_code)]

mod access;
mod allowance;
mod call;
pub mod calls;
mod collective;
mod combine;
mod communicator;
mod context;
mod datatype;
mod describe;
mod endpoint;
mod event;
mod guest;
mod inbox;
mod limits;
mod matching;
mod membership;
mod packet;
mod request;
pub mod saved;
mod session;
mod slab;
mod spinner;
mod state;
#[cfg(test)]
mod tests;
mod transfer;
mod window;
mod world;

use rove_abi::{Rank, ThreadId};
use rove_memory::{Memory, Source};

pub use call::{Call, Stall, Step, Thread};
pub use event::{CollectiveCall, Event, MessageInfo, Record};
pub use limits::MOST_PACKET_BYTES;
pub use membership::Summary;
pub use spinner::{Observer, Spinner};
pub use world::{Error, LocalRank, Setup, World};

/// A rank's linear memory. It may grow, and never moves.
pub trait RankMemory: Send + Sync {
    fn view(&self) -> Memory<'_>;
}

/// What the runtime needs from whoever runs the threads and the links. Neither method may call
/// back into the runtime.
pub trait Platform: Sync {
    /// Has `thread` repeat the call that it waits in, if any.
    fn wake(&self, rank: Rank, thread: ThreadId);
    /// Queues a packet for a rank on another host, in order. It never blocks or fails.
    fn send(&self, to: Rank, header: &[u8], payload: Source);
}
