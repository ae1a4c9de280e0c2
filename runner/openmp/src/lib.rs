//! The OpenMP runtime, as state that can be saved.
//!
//! [`Runtime`] is what a rank's threads share, and [`Thread`] is what each keeps to itself. The
//! guest's library calls a function of this crate for each construct, and is told by an `Action` what
//! to run next. Nothing here does I/O, blocks, or touches guest memory.
//!
//! # Waiting
//!
//! A call that cannot finish returns [`Stall::Wait`], and is repeated with the same arguments
//! until it can. Repeating it early is harmless, so no wait queue is saved: a restore just repeats
//! every call. Whoever makes a waiter's condition true does so with a sequentially consistent
//! write, and then calls [`Scheduler::wake`].

#![forbid(unsafe_code)]

#[macro_use]
mod mirror;

mod allocator;
pub mod barrier;
mod depend;
pub mod doacross;
mod environment;
pub mod group;
pub mod limits;
pub mod loops;
mod observe;
mod pool;
pub mod query;
mod queue;
pub mod region;
mod runtime;
pub mod saved;
mod schedule;
pub mod slices;
mod sync;
pub mod task;
mod team;
mod thread;
mod validate;

pub use environment::{BadVariable, Environment};
pub use observe::{Observer, Role};
pub use runtime::Runtime;
pub use thread::Thread;

use rove_abi::ThreadId;

/// What the runtime needs from whoever runs the threads.
pub trait Scheduler {
    /// Has `thread` repeat the call that it waits in, if any. The id may be that of no thread.
    fn wake(&self, thread: ThreadId);
    fn wake_all(&self, threads: &mut dyn Iterator<Item = ThreadId>);
    /// The cores that the rank has now.
    fn cores(&self) -> u32;
    /// The job's running time.
    fn now_ns(&self) -> u64;
}

/// Why a call has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Repeat the call after a wake-up.
    Wait,
    /// The program broke a rule of OpenMP, or passed a limit.
    Misuse(&'static str),
}

pub type Step<T> = Result<T, Stall>;

/// What every call into the runtime is given. It has no state of its own.
pub struct Call<'a> {
    pub runtime: &'a Runtime,
    pub thread: &'a mut Thread,
    pub scheduler: &'a dyn Scheduler,
    /// The thread sleeps if this call has to wait, rather than repeating it at once.
    pub parking: bool,
}

impl<'a> Call<'a> {
    #[inline]
    fn team(&self) -> &'a team::Team {
        &self.runtime.shared.teams[self.thread.member.place.team]
    }

    /// The running task's record, or its parent's if it has none.
    #[inline]
    fn task(&self) -> &'a task::Task {
        &self.runtime.shared.tasks[self.thread.frame.task]
    }

    fn wake_team(&self) {
        self.team()
            .wake(self.thread.member.region.size, self.scheduler);
    }
}

#[cfg(all(test, loom))]
mod loom_tests;
#[cfg(all(test, not(loom)))]
mod tests;
