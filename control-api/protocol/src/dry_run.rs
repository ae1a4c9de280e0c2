//! The answer to a migration or a resize with `dry_run=true`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::rest::Preview;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    #[serde(flatten)]
    pub preview: Preview,
    /// None until the job has run long enough to have a profile.
    pub effect: Option<Effect>,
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
