//! Runs a job's threads on a pool of cores, and pauses, saves and restores them.
//!
//! This is the only crate that knows wasmtime. A [`Job`] owns a rank: one shared memory, and an
//! instance of the rewritten module for each thread. A thread that is not running is plain data.

mod cache;
mod clock;
mod compile;
mod control;
mod error;
mod events;
mod futex;
mod host;
mod inspect;
mod job;
pub mod limits;
mod load;
mod memory;
mod progress;
mod rank;
mod scheduler;
mod snapshot;
mod thread;
mod trap;

pub use error::Error;
pub use events::{Event, Outcome};
pub use inspect::{ModuleReport, RegionReport, inspect};
pub use job::{Host, Job, Status, Stdin, check_settings};
pub use progress::Progress;
