//! Runs a job's threads on a pool of cores, and pauses, saves and restores them.
//!
//! This is the only crate that knows wasmtime. A [`Job`] owns the ranks that run on this host, its
//! *part*. A rank is one shared memory, and an instance of the rewritten module for each thread. A
//! thread that is not running is plain data.

mod cache;
mod compile;
mod control;
mod disk;
mod ending;
mod error;
mod events;
mod futex;
mod host;
mod inspect;
mod job;
pub mod limits;
mod lines;
mod links;
mod load;
mod memory;
mod part;
mod preload;
mod process_id;
mod profiling;
mod progress;
mod rank;
mod saving;
mod seed;
mod settings;
mod snapshot;
mod thread;
mod trap;

pub use compile::{copy_code, precompile};
pub use error::Error;
pub use events::{Event, Outcome};
pub use inspect::{ModuleReport, RegionReport, inspect};
pub use job::{Host, Job, Outputs, RankStatus, Status, Stdin};
pub use links::{Credentials, Endpoint, Group, Listener, PartInfo, Stream, connect};
pub use preload::Preload;
pub use profiling::keeps_summary;
pub use progress::Progress;
pub use saving::{Captured, Draft};
pub use settings::check_settings;
