//! The times and estimates by which the core steers the planner. docs/planner.md states them.

use std::ops::RangeInclusive;
use std::time::Duration;

/// For this long, a waiting job may be passed by others of its priority.
pub const PASSABLE_FOR: Duration = Duration::from_secs(30);
/// A job is overdue this long after a higher priority was first placed while it waited.
pub const OVERDUE_AFTER: Duration = Duration::from_secs(15 * 60);
/// How long a job that was placed for being overdue is safe from suspension.
pub const TURN: Duration = Duration::from_secs(10 * 60);

/// How long a job stays before it may move for a gain. It doubles with each of the planner's moves.
pub const REST: Duration = Duration::from_secs(10);
pub const MOST_DOUBLINGS: u32 = 6;
/// A job also rests for this many times as long as a move takes.
pub const REST_IN_MOVES: u32 = 5;

/// A checkpoint is taken to cost this, and the time for all of the job's bytes at the rate below.
pub const LEAST_SAVE_SECONDS: f64 = 0.25;
pub const SAVED_BYTES_PER_SECOND: f64 = (50 << 20) as f64;
/// Jobs begin to leave this long before a reservation ends, or at two thirds of a short one.
pub const LEAVING_TIME: Duration = Duration::from_secs(30);
/// They begin earlier if this many times the cost of their checkpoints is more.
pub const LEAVING_TIME_IN_SAVES: f64 = 3.0;

/// Use of memory below this is alike to the planner.
pub const SLIGHT_BYTES: u64 = 16 << 20;

pub const HOST_SPEEDS: RangeInclusive<f64> = 0.001..=1000.0;
/// Then it is no longer listed.
pub const LOST_HOST_KEPT_FOR: Duration = Duration::from_secs(60 * 60);

/// With up to this many hosts and unfinished jobs, every change is planned for at once.
pub const UNPACED_GRID: u32 = 500;
/// With more, passes are this far apart for each of them.
pub const PLANNING_PAUSE_FOR_EACH: Duration = Duration::from_micros(10);
