//! The limits that guests, hosts and checkpoints share.

/// A WebAssembly memory grows by such pages.
pub const PAGE_BYTES: u64 = 1 << 16;
/// The memory of one rank. A checkpoint's manifest has room for this much.
pub const MEMORY_BYTES: u64 = 2 << 40;
/// The most that a 32-bit memory holds.
pub const NARROW_MEMORY_BYTES: u64 = 4 << 30;
/// What `rove cc` leaves unused at address 0, so that an access through a null pointer can trap.
pub const NULL_GUARD_BYTES: u64 = 1 << 20;
/// The ranks of one job.
pub const RANKS: u32 = 4096;
/// The parameters of an import. WASI's `path_open` has the most.
pub const PARAMS: usize = 9;
/// The size of a described struct, which is copied through the stack.
pub const VALUE_BYTES: usize = 256;
