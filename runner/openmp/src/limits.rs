//! Every limit of the OpenMP runtime.

/// Threads in one team.
pub const TEAM_SIZE: u32 = 4096;

/// Teams in a league, unless the job has more threads than this. Each is a thread with a stack.
pub const LEAGUE_SIZE: u32 = 64;

/// Nested regions that each have more than one thread.
pub const ACTIVE_LEVELS: u16 = 255;

/// Unfinished tasks, open task groups, and nested regions: each.
pub const RECORDS: usize = 1 << 23;
pub(crate) const TOO_MANY_RECORDS: &str =
    "more than 8,388,608 tasks, task groups or nested regions are open at once; add a taskwait";

/// Iterations of one doacross loop nest, each of which takes a bit.
pub const DOACROSS_ITERATIONS: u64 = 1 << 33;
pub(crate) const TOO_MANY_DOACROSS_ITERATIONS: &str =
    "a loop nest with ordered(n) has more than 8,589,934,592 iterations; split it or block it";

/// Items in one task's `depend` clauses, or loops in one doacross nest.
pub const LIST: usize = 1 << 24;
pub const TOO_LONG_A_LIST: &str = "a depend clause has more than 16,777,216 items";

/// A thread with this many tasks queued runs the next one itself, at once.
pub const QUEUED_TASKS: u32 = 256;

/// The least time between two tasks that a thread takes from others.
pub const BETWEEN_THEFTS_NS: u64 = 1000;

/// How many `nowait` loops with shared state a thread may be ahead of the slowest.
pub const LOOPS_AHEAD: usize = 8;

/// A worker's stack, in bytes, unless `OMP_STACKSIZE` says otherwise, and the range of that.
pub const DEFAULT_STACK: usize = 8 << 20;
pub const STACK: std::ops::RangeInclusive<usize> = 16 << 10..=1 << 40;
