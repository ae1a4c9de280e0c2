//! Every limit of the SDK.

use std::time::Duration;

// The bits of every reduction depend on the next three, so they must never change.

/// A loop is cut into at most this many blocks.
pub const BLOCKS: u64 = 4096;

/// Combining a block's result costs as much as adding dozens of numbers, so a reduction's blocks are
/// this long, unless the user chooses, or that would make fewer than [`FEW_BLOCKS`].
pub const REDUCTION_GRAIN: u64 = 256;
pub const FEW_BLOCKS: u64 = 256;

/// How soon a running loop learns of a new core.
pub const LOOKOUT_PERIOD: Duration = Duration::from_millis(10);

/// As the main thread has, so that a loop's body does not care where it runs.
pub const WORKER_STACK_BYTES: usize = 8 << 20;

/// Enough to start other threads.
pub const LOOKOUT_STACK_BYTES: usize = 128 << 10;
