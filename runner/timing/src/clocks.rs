//! A thread's stopwatch. It is audited against the processor time that the operating system has
//! given, so that time which other processes took does not count as work.

use std::cell::Cell;

#[cfg(test)]
use crate::tests::script::{given_ns, quick_ns};
#[cfg(not(test))]
use {processor_ns as given_ns, rove_scheduler::quick_ns};

/// About what a reading of the quick clock adds to the time between two others.
pub const READING_NS: u64 = 10;

/// Asking for a thread's processor time is a system call of up to a microsecond. The operating
/// system's time slices are longer than this, so the lap that one falls in ends with an audit.
const AUDIT_NS: u64 = 500_000;

thread_local! {
    /// This worker's last audit: the quick clock, and its processor time.
    static AUDITED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

pub fn processor_ns() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// It reads the job's running time.
#[derive(Default)]
pub struct Stopwatch {
    /// When the running lap began, and when an audit is due.
    pub since_ns: u64,
    audit_ns: u64,
    /// The quick clock less the running time, for this turn.
    skew_ns: u64,
}

impl Stopwatch {
    #[inline(always)]
    pub fn now_ns(&self) -> u64 {
        quick_ns().wrapping_sub(self.skew_ns)
    }

    /// Returns the time.
    #[inline]
    pub fn begin_turn(&mut self, skew_ns: u64) -> u64 {
        let (quick_ns, due_ns) = (quick_ns(), AUDITED.get().0 + AUDIT_NS);
        (self.skew_ns, self.audit_ns) = (skew_ns, due_ns.wrapping_sub(skew_ns));
        let now_ns = quick_ns.wrapping_sub(skew_ns);
        if quick_ns >= due_ns {
            // The worker has had no thread, or the last one has accounted for its time.
            self.audit(now_ns);
        }
        now_ns
    }

    #[inline(always)]
    pub fn is_audit_due(&self, now_ns: u64) -> bool {
        now_ns >= self.audit_ns
    }

    /// The time since this worker's last audit for which it had no processor.
    pub fn audit(&mut self, now_ns: u64) -> u64 {
        self.audit_ns = now_ns.wrapping_add(AUDIT_NS);
        let (quick_ns, given_ns) = (now_ns.wrapping_add(self.skew_ns), given_ns());
        let (then_ns, given_then_ns) = AUDITED.replace((quick_ns, given_ns));
        (quick_ns.saturating_sub(then_ns)).saturating_sub(given_ns.saturating_sub(given_then_ns))
    }
}

/// What some short operation usually takes, from timing it now and then.
#[derive(Default)]
pub struct Estimate {
    pub usual_ns: u64,
    until_sample: u32,
    samples: u32,
}

impl Estimate {
    /// It is prime, so as not to fall in step with a program.
    const PERIOD: u32 = 61;

    /// Whether this run of the operation is to be timed. The first runs are timed more often.
    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        let left = self.until_sample.checked_sub(1);
        self.until_sample = left.unwrap_or(self.samples);
        left.is_none()
    }

    #[inline]
    pub fn note(&mut self, ns: u64) {
        self.samples = (self.samples + 1).min(Self::PERIOD - 1);
        self.usual_ns = (7 * self.usual_ns + ns).div_ceil(8);
    }
}
