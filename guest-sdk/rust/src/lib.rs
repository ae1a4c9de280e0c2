//! Parallel loops, progress reports, control over checkpoints and [`mpi`], for Rust jobs on Rove.
//!
//! ```
//! use rove_guest::parallel;
//!
//! let mut heights = vec![0.0; 100_000];
//! parallel(&mut heights)
//!     .enumerate()
//!     .for_each(|(i, height)| *height = (i as f64).sqrt());
//!
//! // The same bits on any number of cores.
//! let total: f64 = parallel(&heights).sum();
//! assert_eq!(total.round(), 21_081_693.0);
//! ```
//!
//! Build a job with `rove cargo build --release`, and start it with `--elastic` or `--threads N` so
//! that it can be given more cores later. A loop that is running takes them up at once.
//!
//! The crate builds natively too, for unit tests. Loops then use the machine's cores and give the
//! same results, and the calls about progress and checkpoints have nobody to tell.

#![warn(missing_docs)]

#[rustfmt::skip]
mod abi;
mod host;
mod job;
mod limits;
pub mod mpi;
mod parallel;

pub use job::{checkpoint, cores, defer_checkpoints, progress, threads};
pub use parallel::{IntoParallel, Parallel, Sections, Source, parallel, sections};
