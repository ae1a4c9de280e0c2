//! Runs a job's threads on a pool of cores, and pauses, saves and restores them.
//!
//! The modules are layers, each of which knows only those before it:
//!
//! - `services` is what the ranks on one host share: the scheduler, MPI, the links and the files.
//! - A `rank` is one shared memory, with its runtimes.
//! - `host` has the functions that a guest calls.
//! - A `thread` is an instance of the module. One that is not running is plain data.
//! - The `part` owns the ranks and threads of this host, and the workers that run them.
//! - A [`Job`] is the handle through which a part is driven.

mod backtrace;
mod ending;
mod error;
mod events;
mod futex;
mod host;
mod inspect;
mod job;
pub mod limits;
mod links;
mod load;
mod location;
mod memory;
mod output;
mod part;
mod preload;
mod process_id;
mod profiling;
mod programs;
mod progress;
mod rank;
mod reports;
mod resources;
mod saved;
mod saving;
mod services;
mod settings;
mod snapshot;
mod start;
mod supervisor;
mod thread;

pub use error::Error;
pub use events::{Event, Outcome};
pub use inspect::{ModuleReport, RegionReport, inspect};
pub use job::Job;
pub use links::{Credentials, Endpoint, Group, Listener, PartInfo, Stream, connect};
pub use preload::Preload;
pub use programs::copy_code;
pub use reports::keeps_summary;
pub use resources::{HostResources, Outputs, Stdin, Workdir};
pub use saving::{Captured, Draft};
pub use settings::check_settings;
