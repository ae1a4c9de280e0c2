//! The bounds of a job's settings.

/// The most cores that a job or a host may name.
pub const MAX_CORES: u32 = 4096;
/// The most ranks in a job.
pub const MAX_RANKS: u32 = rove_abi::limits::RANKS;
/// The most OpenMP threads in a rank.
pub const MAX_THREADS: u32 = 4096;
/// The most memory of a rank.
pub const MAX_MEMORY: u64 = rove_abi::limits::MEMORY_BYTES;
/// One WebAssembly page.
pub const MIN_MEMORY: u64 = rove_abi::limits::PAGE_BYTES;
