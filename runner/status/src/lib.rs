//! What a running job reports of itself. The engine measures it, and it goes unchanged through the
//! agent to the server, which stores the [`Usage`] and shows it to users.

#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Of the ranks on one host. The sizes of their process and their files are added outside the engine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub cores: u32,
    pub usage: Usage,
    /// The cores that each has kept busy in this attempt, once it has run long enough to tell.
    pub loads: Vec<(u32, f32)>,
    /// One of them has yet to adapt to a new number of ranks.
    pub is_adapting: bool,
    /// About what a checkpoint of them would hold.
    pub data_bytes: u64,
    /// The memory that their process has touched.
    pub resident_bytes: Option<u64>,
    /// At the home, once it is measured: what the job's files take.
    pub files_bytes: Option<u64>,
    /// One of them cannot write until a disk has room.
    pub waits_for_disk: bool,
}

/// The last that a job's runner has reported.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    pub running_seconds: f64,
    pub memory_bytes: u64,
    pub in_parallel_region: bool,
    pub progress: Option<Progress>,
}

impl Usage {
    /// A job's, from those of its parts, of which the one with rank 0 comes first.
    pub fn of_parts<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        parts.into_iter().fold(Self::default(), |sum, part| Self {
            running_seconds: sum.running_seconds.max(part.running_seconds),
            memory_bytes: sum.memory_bytes.saturating_add(part.memory_bytes),
            in_parallel_region: sum.in_parallel_region || part.in_parallel_region,
            progress: sum.progress.or_else(|| part.progress.clone()),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
    // At the present speed of the job, and so `None` until that has been seen.
    pub seconds_left: Option<f64>,
}
