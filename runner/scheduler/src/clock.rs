//! A job's running time, which stands still while the job does.

use crate::quick_ns;
use crossbeam_utils::atomic::AtomicCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

const RUNNING: u64 = u64::MAX;

pub struct Clock {
    /// The time that it had run when it was last started or stopped, and since when it runs, if it does.
    reading: AtomicCell<(Duration, Option<Instant>)>,
    /// The same time by [`quick_ns`]: how far that is ahead, and where this stands if it does.
    skew_ns: AtomicU64,
    stopped_at_ns: AtomicU64,
}

impl Clock {
    pub fn stopped_at(banked: Duration) -> Self {
        // The first reading finds the quick clock's rate, which no running thread should wait for.
        quick_ns();
        Self {
            reading: AtomicCell::new((banked, None)),
            skew_ns: AtomicU64::new(0),
            stopped_at_ns: AtomicU64::new(banked.as_nanos() as u64),
        }
    }

    #[inline]
    pub fn now(&self) -> Duration {
        let (banked, running_since) = self.reading.load();
        banked + running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    #[inline]
    pub fn now_ns(&self) -> u64 {
        self.now().as_nanos() as u64
    }

    /// As [`Self::now_ns`], for timing: it is cheaper, and drifts a little.
    #[inline]
    pub fn quick_ns(&self) -> u64 {
        match self.stopped_at_ns.load(Acquire) {
            RUNNING => quick_ns().wrapping_sub(self.skew_ns()),
            stopped_at_ns => stopped_at_ns,
        }
    }

    /// It does not change while any thread runs.
    #[inline]
    pub fn skew_ns(&self) -> u64 {
        self.skew_ns.load(Relaxed)
    }

    pub fn start(&self) {
        let now_ns = self.quick_ns();
        self.skew_ns.store(quick_ns().wrapping_sub(now_ns), Relaxed);
        self.stopped_at_ns.store(RUNNING, Release);
        self.reading.store((self.now(), Some(Instant::now())));
    }

    /// No guest thread may be running, or it could see the time go back.
    pub fn stop(&self) {
        self.stopped_at_ns.store(self.quick_ns(), Release);
        self.reading.store((self.now(), None));
    }
}
