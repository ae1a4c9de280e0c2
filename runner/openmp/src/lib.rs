//! The OpenMP runtime, as state that can be saved.
//!
//! [`Runtime`] is what a rank's threads share, and [`Thread`] is what each keeps to itself. The
//! guest's trampolines make a [`Call`] for each construct, and are told by an [`Action`] what to
//! run next. Nothing here does I/O, blocks, or touches guest memory.
//!
//! # Waiting
//!
//! A call that cannot finish returns [`Stall::Wait`], and is repeated with the same arguments
//! until it can. Repeating it early is harmless, so no wait queue is saved: a restore just repeats
//! every call. Whoever makes a waiter's condition true does so with a sequentially consistent
//! write, and then calls [`Scheduler::wake`].

mod allocator;
mod barrier;
mod cells;
mod controls;
mod depend;
mod doacross;
mod environment;
pub mod limits;
mod loops;
mod path;
mod pool;
mod query;
mod region;
mod schedule;
mod slices;
mod steal;
mod task;
mod team;
mod thread;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use barrier::Construct;
pub use depend::{Access, Dependence};
pub use environment::{BadVariable, Environment};
pub use path::{Path, Role};
pub use query::Property;
pub use region::Fork;
pub use schedule::{Chunk, Kind, LoopKind, Schedule};
pub use task::NewTask;
pub use thread::Thread;

use cells::Padded;
use pool::Pool;
use task::{Group, Task};
use team::{Place, Team, TeamId};

/// A logical thread, as the scheduler numbers it.
pub type ThreadId = u32;

/// An address in guest memory, which the runtime only hands back.
pub type GuestPtr = u32;

/// What the runtime needs from whoever runs the threads.
pub trait Scheduler {
    /// Has `thread` repeat the call that it waits in, if any.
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

/// What a waiting guest thread does next. After the last four it asks again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Done,
    /// Done, because the region was cancelled.
    Cancelled,
    RunRegion(GuestPtr),
    RunTask(GuestPtr),
    /// End a cancelled task without running its body.
    DiscardTask(GuestPtr),
    /// Create a thread that calls [`Call::serve`].
    SpawnWorker,
}

/// The state that a rank's threads share. Its serialized form is part of a checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct Shared {
    /// Boxed, since a pool begins with room for 32, and most ranks need two.
    teams: Pool<Box<Team>>,
    tasks: Pool<Task>,
    groups: Pool<Group>,
    /// Teams whose leader has ended, with their workers.
    orphaned_teams: Mutex<Vec<TeamId>>,
    /// Seats whose worker has been asked for and has not yet started.
    vacancies: Mutex<Vec<Place>>,
    /// `omp_set_num_teams` and `omp_set_teams_thread_limit`; zero if not called.
    league_size: AtomicU32,
    league_thread_limit: AtomicU32,
    /// Outermost parallel regions that are running.
    open_regions: Padded<AtomicU32>,
}

pub struct Runtime {
    environment: Environment,
    shared: Shared,
}

impl Runtime {
    /// `shared` is the default for a new job, or what [`Runtime::shared`] gave a checkpoint.
    pub fn new(environment: Environment, shared: Shared) -> Self {
        Self {
            environment,
            shared,
        }
    }

    /// Consistent only while no call is running.
    pub fn shared(&self) -> &Shared {
        &self.shared
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn in_parallel_region(&self) -> bool {
        self.shared.open_regions.load(Relaxed) > 0
    }
}

/// One call by one thread into the runtime.
pub struct Call<'a> {
    pub runtime: &'a Runtime,
    pub thread: &'a mut Thread,
    pub scheduler: &'a dyn Scheduler,
    pub path: &'a mut Path,
    /// The thread sleeps if this call has to wait, rather than repeating it at once.
    pub parking: bool,
}

impl<'a> Call<'a> {
    #[inline]
    fn team(&self) -> &'a Team {
        &self.runtime.shared.teams[self.thread.member.place.team]
    }

    fn wake_team(&self) {
        self.team()
            .wake(self.thread.member.region.size, self.scheduler);
    }
}
