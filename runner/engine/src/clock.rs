//! A job's running time, which stands still while the job does.

use crossbeam_utils::atomic::AtomicCell;
use std::time::{Duration, Instant};

pub struct Clock(AtomicCell<Reading>);

#[derive(Clone, Copy)]
struct Reading {
    banked: Duration,
    running_since: Option<Instant>,
}

impl Clock {
    pub fn stopped_at(banked: Duration) -> Self {
        Self(AtomicCell::new(Reading {
            banked,
            running_since: None,
        }))
    }

    pub fn now(&self) -> Duration {
        let reading = self.0.load();
        reading.banked
            + reading
                .running_since
                .map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn now_ns(&self) -> u64 {
        self.now().as_nanos() as u64
    }

    pub fn start(&self) {
        self.0.store(Reading {
            banked: self.now(),
            running_since: Some(Instant::now()),
        });
    }

    /// No guest thread may be running, or it could see the time go back.
    pub fn stop(&self) {
        self.0.store(Reading {
            banked: self.now(),
            running_since: None,
        });
    }
}
