//! What bounds a report, and the work of a prediction. A summary's own limits are beside it.

/// Of a target. Jobs themselves have at most 4,096 of each.
pub const TARGET_RANKS: u32 = 1 << 14;
pub const THREADS: u32 = 1 << 12;
/// Cores of a target, and threads over all its ranks.
pub const CORES: u32 = 1 << 20;

/// How much faster or slower than the profiled cores a target's may be.
pub const SPEED: f64 = 1e6;
pub const LATENCY_SECONDS: f64 = 3600.0;

/// Profiles in one extrapolation.
pub const PROFILES: usize = 64;

/// Messages in the part of a trace that is replayed.
pub(crate) const MESSAGES: usize = 1 << 21;
/// Regions × their threads, over all ranks of a target.
pub(crate) const REGION_THREADS: u64 = 1 << 26;

/// Rows of ranks, and threads of a region, in a report.
pub(crate) const ROWS: usize = 256;
/// Rows and columns of its communication matrix.
pub(crate) const MATRIX_SIDE: u32 = 64;
