//! Waiting for room on a disk.

use std::time::{Duration, Instant};

use super::limits;
use super::signals::GLANCE;

/// When to try again what has failed, at ever longer intervals.
#[derive(Clone, Copy)]
pub struct Retry {
    at: Instant,
    interval: Duration,
}

impl Retry {
    pub fn after(last: Option<Retry>) -> Retry {
        let doubled = last.map_or(limits::FIRST_RETRY, |last| last.interval * 2);
        let interval = doubled.min(limits::LONGEST_RETRY);
        let at = Instant::now() + interval;
        Retry { at, interval }
    }

    pub fn is_due(&self) -> bool {
        self.at <= Instant::now()
    }

    /// Returns false if the user gives up first.
    pub fn wait(&self, gives_up: impl Fn() -> bool) -> bool {
        while !gives_up() {
            if self.is_due() {
                return true;
            }
            std::thread::sleep(GLANCE);
        }
        false
    }
}
