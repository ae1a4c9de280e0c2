//! Every limit of the engine.

use std::time::Duration;

/// Threads that are alive at once in a rank. Past it, `pthread_create` fails with `EAGAIN`.
pub const THREADS: u32 = 4096;

/// Open descriptors in a rank. Past it, `open` fails with `EMFILE`.
pub const DESCRIPTORS: u32 = 4096;

/// The machine stack of the thread that runs on a core, which bounds the depth of recursion.
pub const NATIVE_STACK: usize = 256 << 20;

/// How long a guest may put off a checkpoint.
pub const DEFERRAL: Duration = Duration::from_secs(60);

/// The cache of compiled code. Past it, the entries that were used longest ago go.
pub const CODE_CACHE_BYTES: u64 = 2 << 30;

/// Items in one task's `depend` clauses, or loops in one doacross nest.
pub const OPENMP_LIST: u32 = 1 << 24;
