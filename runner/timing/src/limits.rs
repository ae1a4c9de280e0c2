//! What bounds the memory of recorders and ledgers.

/// A rank's threads have lower ids. Higher numbers in a region share the last entry.
pub const THREADS: u32 = 4096;

/// Pairs of a parallel construct and a size of team that a rank times apart. Further ones share an entry.
pub const TIMED_REGIONS: usize = 4096;

/// Kinds of message that a thread counts by itself, before it reports them to its rank.
pub const UNREPORTED_FLOWS: usize = 1024;

/// A thread keeps this many balances of messages. Partners whose numbers differ by a multiple share one.
pub const BALANCES: usize = 64;
