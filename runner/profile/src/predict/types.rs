//! What `rove predict --json` prints, and `GET /jobs/{id}/prediction` answers, and what a
//! prediction shares with the rest of the API.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How long the profiled work would take on another machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prediction {
    pub seconds: f64,
    /// What the same work took in the profiled run.
    pub profiled_seconds: f64,
    /// `profiled_seconds` ÷ `seconds`. It counts as a gain whatever disturbed the profiled run.
    pub speedup: f64,
    /// What the model gives for the profiled run's own setting, on idle cores.
    pub baseline_seconds: f64,
    /// `baseline_seconds` ÷ `seconds`: what the change itself gains. It is 1 for the same setting.
    pub baseline_speedup: f64,
    /// Why `profiled_seconds` is far from `baseline_seconds`, if it is. `assumptions` has it too.
    pub discrepancy: Option<String>,
    /// Whether the profiled work is all of the program's, and not only its first part.
    pub finished: bool,
    /// Useful work ÷ (cores × `seconds`).
    pub parallel_efficiency: f64,
    /// The target, with what the question left open filled in.
    pub target: PredictedTarget,
    /// Of the mean rank. The parts add up to `seconds`.
    pub time: PredictedTime,
    /// Over all ranks, with those inside collectives.
    pub messages: u64,
    pub bytes: u64,
    pub bytes_between_hosts: u64,
    /// What had to be taken for granted to answer this question.
    pub assumptions: Vec<String>,
    pub not_modelled: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PredictedTarget {
    /// Over all hosts.
    pub cores: u32,
    pub ranks: u32,
    /// In each rank.
    pub threads: u32,
    pub hosts: u32,
    /// Of the slowest host's cores, ÷ that of the profiled run's.
    pub speed: f64,
    /// The question's `speed`. It differs from the above on a site, whose cores it multiplies.
    pub speed_factor: f64,
    /// One way between two hosts, on the slowest link.
    pub latency_seconds: f64,
    pub bytes_per_second: f64,
    /// Between the ranks of one host.
    pub local_latency_seconds: f64,
    pub local_bytes_per_second: f64,
    pub site: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PredictedTime {
    /// Serial and parallel parts, with their imbalance and overhead.
    pub compute_seconds: f64,
    /// Sending, receiving, and waiting for other ranks.
    pub communication_seconds: f64,
    /// Ready to run, but without a core.
    pub core_wait_seconds: f64,
}

/// What the job's profile predicts of the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    /// How many times as fast the job would run.
    pub speedup: f64,
    /// How long its work so far takes where it is.
    pub seconds_now: f64,
    /// How long the same work would take after the change.
    pub seconds_then: f64,
    pub assumptions: Vec<String>,
}

/// A host's link, as its agent has measured it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Link)]
pub struct MeasuredLink {
    /// One way.
    pub latency_seconds: f64,
    pub bytes_per_second: f64,
}
