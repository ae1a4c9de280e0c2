//! The limits that guests, hosts and checkpoints share.

/// A WebAssembly memory grows by such pages.
pub const PAGE_BYTES: u64 = 1 << 16;
/// The memory of one rank.
pub const MEMORY_BYTES: u64 = 4 << 30;
/// The ranks of one job.
pub const RANKS: u32 = 4096;
/// The parameters of an import. WASI's `path_open` has the most.
pub const PARAMS: usize = 9;
/// The size of a described struct, which is copied through the stack.
pub const VALUE_BYTES: usize = 256;
