//! Every limit of the SDK.

use std::time::Duration;

/// A loop is cut into at most this many blocks. The bits of every reduction depend on the number,
/// so it must never change.
pub const BLOCKS: u64 = 4096;

/// How soon a running loop learns of a new core.
pub const LOOKOUT_PERIOD: Duration = Duration::from_millis(10);

/// As the main thread has, so that a loop's body does not care where it runs.
pub const WORKER_STACK_BYTES: usize = 8 << 20;

/// Enough to start other threads.
pub const LOOKOUT_STACK_BYTES: usize = 128 << 10;
