//! What a pool needs of a batch system.

use anyhow::Result;

/// A job of the batch system, which runs one agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reservation {
    /// Rises with time.
    pub id: u64,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// With the batch system's reason.
    Queued(String),
    Running,
    Ended,
    /// With the batch system's word for it.
    Failed(String),
}

pub trait BatchSystem {
    /// A shell expression that gives a running script the id of its reservation.
    const OWN_ID: &str;

    /// Queues a shell script, whose output is to go to `ID.log` in the pool's folder.
    fn submit(&self, script: &str) -> impl Future<Output = Result<u64>>;

    /// The pool's reservations, whichever process submitted them, and those that ended lately.
    fn list(&self) -> impl Future<Output = Result<Vec<Reservation>>>;

    /// Leaves one that has started meanwhile alone.
    fn cancel_queued(&self, id: u64) -> impl Future<Output = Result<()>>;
}
