//! Every limit of the back end.

/// The machine stack that a guest may use, which bounds the depth of its recursion.
pub const NATIVE_STACK: usize = 256 << 20;

/// The cache of compiled code. Past it, the entries that were used longest ago go.
pub const CODE_CACHE_BYTES: u64 = 2 << 30;

/// The addresses that fault on either side of a memory. An access whose offset is smaller needs no
/// check of its own.
pub const MARGIN_BYTES: usize = 32 << 20;

/// What a thread's C++ exceptions and long jumps may take in the host while they are in flight.
pub const EXCEPTION_HEAP_BYTES: u64 = 4 << 30;

/// The innermost calls that a trap reports.
pub const BACKTRACE_FRAMES: std::num::NonZeroUsize = std::num::NonZeroUsize::new(64).unwrap();
