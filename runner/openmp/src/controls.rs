//! The internal control variables that each task inherits and may change.

use crate::schedule::Schedule;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// The size of the next team, or its upper bound in an elastic job.
    pub threads: u32,
    pub dynamic: bool,
    pub max_active_levels: u32,
    /// What `schedule(runtime)` means.
    pub schedule: Schedule,
    pub thread_limit: u32,
    pub default_device: i32,
    pub default_allocator: u32,
}
