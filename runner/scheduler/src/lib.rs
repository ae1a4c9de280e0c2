//! Runs many logical threads on a pool of operating-system threads, called workers.
//!
//! It knows a thread only by its [`Slot`] and its [`PollWord`]. `parking.rs` has the protocol by which
//! a thread waits, and `scheduler.rs` the one by which all are stopped. loom checks both.

mod clock;
pub mod limits;
mod parking;
mod queues;
mod quick;
mod scheduler;
mod spin;
mod sync;
mod threads;

pub use clock::Clock;
pub use quick::quick_ns;
pub use scheduler::Scheduler;
pub use spin::Spin;

/// A thread's place in the scheduler, whichever rank it is of.
pub type Slot = u32;

/// The word that a running thread reads now and then, to learn that it should give up its core.
pub trait PollWord: Copy {
    fn ask_to_pause(&self, asked: bool);
}

/// How a job ends.
pub trait Ending: Clone {
    /// Whether the end came from outside, so that every thread could still be saved.
    fn leaves_threads_whole(&self) -> bool;
}

/// Why a thread gave up its core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Ready,
    /// It is ready, but is probably waiting in a loop of its own.
    Spinning,
    /// It has prepared to park, until it is woken or the running time reaches this.
    Parked {
        until_ns: Option<u64>,
    },
    Ended,
}

/// How a request to pause turned out.
#[derive(Debug, PartialEq)]
pub enum Pause {
    Clean,
    /// A thread had put it off for longer than it may.
    Forced,
    Ended,
}

#[cfg(all(test, loom))]
mod loom_tests;
