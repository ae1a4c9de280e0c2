//! The kinds of time.

use super::is_default;
use serde::{Deserialize, Serialize};
use std::ops::Add;
use utoipa::ToSchema;

/// One thread's wall time. Each moment is in exactly one field.
///
/// `useful`, `overhead` and `mpi` are time on a processor, and so hardly depend on how many threads
/// shared it. `waiting` and `mpi_waiting` do: what a thread waits for may itself lack a core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryTimes)]
#[serde(default)]
pub struct Times {
    /// Running the program's own code, but not its busy waits.
    #[serde(skip_serializing_if = "is_default")]
    pub useful: f64,
    /// Starting and ending regions, arriving at barriers, and handing out chunks and tasks.
    #[serde(skip_serializing_if = "is_default")]
    pub overhead: f64,
    /// For other threads, whether spinning or parked: barriers, locks, tasks, a region's end.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: f64,
    /// Working in MPI calls: matching, copying, combining and writing to links.
    #[serde(skip_serializing_if = "is_default")]
    pub mpi: f64,
    /// For other ranks, including tests and probes that found nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub mpi_waiting: f64,
    /// In calls on files and streams.
    #[serde(skip_serializing_if = "is_default")]
    pub io: f64,
    /// Sleeping, or waiting for input or for a checkpoint that it has asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub asleep: f64,
    /// Able to run, while another thread of the job or another process had the core.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting_for_core: f64,
}

impl Times {
    pub(super) fn fields(&self) -> [f64; 8] {
        [
            self.useful,
            self.overhead,
            self.waiting,
            self.mpi,
            self.mpi_waiting,
            self.io,
            self.asleep,
            self.waiting_for_core,
        ]
    }

    pub fn wall(&self) -> f64 {
        self.fields().iter().sum()
    }
}

/// In the order of the fields.
impl From<[f64; 8]> for Times {
    fn from(
        [
            useful,
            overhead,
            waiting,
            mpi,
            mpi_waiting,
            io,
            asleep,
            core,
        ]: [f64; 8],
    ) -> Self {
        Self {
            useful,
            overhead,
            waiting,
            mpi,
            mpi_waiting,
            io,
            asleep,
            waiting_for_core: core,
        }
    }
}

impl Add for Times {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (own, other) = (self.fields(), other.fields());
        std::array::from_fn(|index| own[index] + other[index]).into()
    }
}
