//! Parallel regions.

use super::{Times, is_default};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One rank's calls of one construct with one size of team. An elastic job that was resized has
/// an entry for each size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryRegion)]
#[serde(default)]
pub struct Region {
    /// The function that holds it. The regions past the limit are one entry, `(other regions)`.
    pub function: String,
    /// Empty, and line 0, if the module does not say.
    pub file: String,
    pub line: u32,
    /// The threads that each call began with.
    pub team: u32,
    pub calls: u64,
    /// Wall time, from fork to join.
    pub seconds: f64,
    /// Its leader's useful time between the end of the region before and each call.
    pub serial_before: f64,
    /// By thread number. There are more than `team` if threads joined a running loop, or if it has
    /// nested teams.
    pub threads: Vec<Times>,
    /// The useful time of the slowest thread between each two barriers, summed, with tasks spread
    /// evenly: how long it would take with a core for each thread and no overhead.
    pub critical_path: f64,
    /// Barriers that the team has passed, without the one that ends each call.
    #[serde(skip_serializing_if = "is_default")]
    pub barriers: u64,
    /// At most one entry for each schedule.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<Loops>,
    /// How many runs of its static loops were `sections` constructs.
    #[serde(skip_serializing_if = "is_default")]
    pub sections: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: u64,
    /// The part of all threads' useful time that was in tasks.
    #[serde(skip_serializing_if = "is_default")]
    pub task_seconds: f64,
    /// The part in `single`, `master` and `masked` blocks, without the tasks that they made.
    #[serde(skip_serializing_if = "is_default")]
    pub single_seconds: f64,
    /// The part in `critical` blocks, which may lie within the other parts. Short ones are sampled.
    #[serde(skip_serializing_if = "is_default")]
    pub critical_seconds: f64,
    /// Whether an elastic job may re-divide its loop while it runs, and whether this job did.
    #[serde(skip_serializing_if = "is_default")]
    pub redividable: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub redivided: bool,
}

/// A region's worksharing loops of one schedule. Clang makes `sections` a static loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryLoops)]
#[serde(default)]
pub struct Loops {
    pub schedule: Schedule,
    /// The largest that was asked for; 0 if none was.
    pub chunk_size: u64,
    /// How often the team has run such a loop.
    pub runs: u64,
    pub iterations: u64,
    pub chunks: u64,
    /// The part of all threads' useful time that was in them. A static `nowait` loop lasts until
    /// the next construct.
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummarySchedule)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    #[default]
    Static,
    Dynamic,
    /// Also the loops of the Rust SDK, whose chunks shrink likewise.
    Guided,
}

impl Region {
    /// Of all its threads.
    pub fn total(&self) -> Times {
        (self.threads.iter()).fold(Times::default(), |sum, times| sum + *times)
    }
}
