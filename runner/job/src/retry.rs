//! When to try again what has failed.

use std::time::Instant;

use backon::{BackoffBuilder, ExponentialBackoff};

use crate::limits::RETRIES;

pub struct Retry {
    pauses: ExponentialBackoff,
    at: Option<Instant>,
}

impl Retry {
    pub fn new() -> Retry {
        let pauses = RETRIES.build();
        Retry { pauses, at: None }
    }

    /// After a failure. Each pause is longer than the last.
    pub fn schedule(&mut self) {
        self.at = self.pauses.next().map(|pause| Instant::now() + pause);
    }

    /// True once for each time that was scheduled.
    pub fn take_due(&mut self) -> bool {
        self.at.take_if(|at| *at <= Instant::now()).is_some()
    }
}
