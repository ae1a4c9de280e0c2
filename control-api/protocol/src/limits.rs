//! Limits that clients, agents and the server share.

/// The most cores that a job or a host may name.
pub const MAX_CORES: u32 = 4096;
/// The most OpenMP threads in a rank.
pub const MAX_THREADS: u32 = 4096;
/// The least default upper bound of an elastic job's teams.
pub const ELASTIC_THREADS: u32 = 64;
/// A rank's address space.
pub const MAX_MEMORY: u64 = 4 << 30;
/// One WebAssembly page.
pub const MIN_MEMORY: u64 = 64 << 10;
/// The longest name of a job, host or site, in bytes.
pub const MAX_NAME_BYTES: usize = 200;
/// The longest duration, in days.
pub const MAX_DURATION_DAYS: u64 = 3650;
