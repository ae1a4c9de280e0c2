//! Every limit of the back end.

/// The machine stack that a guest may use, which bounds the depth of its recursion.
pub const NATIVE_STACK: usize = 256 << 20;

/// The cache of compiled code. Past it, the entries that were used longest ago go.
pub const CODE_CACHE_BYTES: u64 = 2 << 30;
