//! Requests to all the jobs of an array.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::JobId;

/// Jobs that have ended, or are already as was asked, are left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArrayChange {
    /// How many jobs changed at once.
    pub done: u32,
    pub underway: Vec<Underway>,
    pub refused: Vec<Refusal>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Underway {
    pub job: JobId,
    /// The offset of the request's own event. A later event tells how it turned out.
    pub request: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    pub job: JobId,
    pub detail: String,
}
