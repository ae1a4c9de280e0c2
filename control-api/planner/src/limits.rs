//! The planner's thresholds, and the bounds that keep a pass linear in jobs and hosts.

/// Work beyond this is too uncertain to count toward a host's score.
pub const HORIZON_SECONDS: f64 = 3600.0;
/// A job moves if it then gets this many times as much done as by staying.
pub const CLEAR_GAIN: f64 = 1.25;
/// A job does not move for a longer reservation to where it keeps less than this part of its pace.
pub const LEAST_PACE: f64 = 0.9;
/// What is left of a job's pace when its messages cross hosts. Its speedup curve is for one host.
pub const SPREAD_PACE: f64 = 0.8;
/// A job has stopped scaling where one more core adds less than this to its speedup.
pub const LEAST_GAIN: f64 = 0.1;
/// A job is placed only where it has this many times as long as its checkpoint takes to store: to
/// load it, to gain something, and to leave with time to spare.
pub const LEAST_STAY_IN_SAVES: f64 = 6.0;
/// No move for a gain begins while this many jobs are moving or stopping.
pub const MAX_MOVES: usize = 8;

/// How many hosts a reason names before it counts the rest.
pub const HOSTS_IN_A_REASON: usize = 4;
/// For how many pending jobs a pass tries to make room.
pub const MAX_CLAIMS: usize = 64;
/// How many pending jobs may hold hosts.
pub const MAX_HOLDS: usize = 64;
/// How many kinds of job a pass refuses host by host. Later ones get a general reason, and those of
/// several ranks wait until they are further forward.
pub const MAX_REFUSALS: usize = 256;
/// For how many jobs of several ranks a pass weighs a move.
pub const MAX_SPREAD_MOVES: usize = 256;
/// The most agents that a pool is asked for at once.
pub const MAX_DEMAND: usize = 1000;
