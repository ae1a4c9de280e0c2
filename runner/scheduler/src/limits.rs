//! Every limit of the scheduler.

use std::time::Duration;

/// Threads of all a job's ranks on one host. Each takes up to 8 GiB of address space.
pub const THREADS_ON_A_HOST: u32 = if cfg!(loom) { 4 } else { 8192 };

/// How long a guest may put off a checkpoint.
pub const DEFERRAL: Duration = Duration::from_secs(60);
