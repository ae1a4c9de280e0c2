//! Every limit of the engine.

use std::time::Duration;

pub use rove_scheduler::limits::{DEFERRAL, THREADS_ON_A_HOST};

/// Threads that are alive at once in a rank. Past it, `pthread_create` fails with `EAGAIN`.
pub const THREADS: u32 = 4096;

/// A thread's number is below this. wasi-threads keeps the higher bits for the guest's own use.
pub const THREAD_NUMBERS: u32 = 1 << 29;

/// How long the parts of a job wait for each other to load.
pub const RENDEZVOUS: Duration = Duration::from_secs(600);

/// For a connection between hosts to open, and for its caller to prove itself.
pub const HANDSHAKE: Duration = Duration::from_secs(20);

/// How long a part may be silent before the others give it up, also amid an encrypted file call.
pub const SILENCE: Duration = Duration::from_secs(60);

/// Callers that have not yet proved that they belong to the job. Further ones wait.
pub const UNPROVEN_CONNECTIONS: usize = 256;

/// Open descriptors in a rank. Past it, `open` fails with `EMFILE`.
pub const DESCRIPTORS: u32 = 4096;

/// How long one of several ranks may leave a line of output unfinished before it is shown as it is.
pub const UNFINISHED_LINE: Duration = Duration::from_secs(1);

/// How long a summary waits for a thread that is stuck, as in a write to a full pipe.
pub const REPORT_PATIENCE: Duration = Duration::from_millis(250);

/// How long a part runs before the loads of its ranks mean anything.
pub const LEAST_LOAD_WINDOW: Duration = Duration::from_millis(300);

/// The running time of a checkpoint, which leaves clocks in nanoseconds room for centuries more.
pub const RUNNING_TIME: Duration = Duration::from_nanos(1 << 62);

/// What the memories of a job's ranks on one host share equally. Linux gives a process 128 TiB, and
/// its threads may need half of that.
pub const ADDRESS_SPACE_BYTES: u64 = 48 << 40;

/// Without `--memory`, a rank's memory may be so many times the host's. Programs count on pages that
/// they never touch being free, and a guest's memory keeps the holes that freed blocks leave.
pub const OVERCOMMIT: u64 = 8;

/// The calls that the report of a trap names, from the innermost.
pub const BACKTRACE_LINES: usize = 64;

/// Of a function's name or a file's path in that report.
pub const SYMBOL_CHARS: usize = 1024;
