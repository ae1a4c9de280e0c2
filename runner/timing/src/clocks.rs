//! A check of the quick clock against the processor time that
//! the operating system has given.

use rustix::time::{ClockId, clock_gettime};
use std::cell::Cell;

/// About what a reading of the quick clock adds to the time between two others.
pub const READING_NS: u64 = 10;

/// Asking for a thread's processor time is a system call of up to a microsecond. The operating
/// system's time slices are longer than this, so the lap that one falls in ends with an audit.
const AUDIT_NS: u64 = 500_000;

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

    /// Whether this run of the operation is to be timed. The first runs are more often.
    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        let left = self.until_sample.checked_sub(1);
        self.until_sample = left.unwrap_or(self.samples);
        left.is_none()
    }

    pub fn note(&mut self, ns: u64) {
        self.samples = (self.samples + 1).min(Self::PERIOD - 1);
        self.usual_ns = (7 * self.usual_ns + ns).div_ceil(8);
    }
}

#[inline(never)]
fn system_ns(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

thread_local! {
    /// This worker's last audit: the quick clock, and its processor time.
    static AUDITED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// When, on the quick clock, this worker's next audit is due.
#[inline]
pub fn next_audit_ns() -> u64 {
    AUDITED.get().0 + AUDIT_NS
}

/// The time since this worker's last audit for which it had no processor.
pub fn audit(now_ns: u64) -> u64 {
    let given_ns = system_ns(ClockId::ThreadCPUTime);
    let (then_ns, given_then_ns) = AUDITED.replace((now_ns, given_ns));
    (now_ns.saturating_sub(then_ns)).saturating_sub(given_ns.saturating_sub(given_then_ns))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rove_scheduler::quick_ns;
    use std::time::{Duration, Instant};

    #[test]
    fn an_audit_finds_the_time_without_a_processor() {
        audit(quick_ns());
        let (outer, start_ns) = (Instant::now(), quick_ns());
        std::thread::sleep(Duration::from_millis(50));
        let end_ns = quick_ns();
        let most_ns = outer.elapsed().as_nanos() as u64;
        assert!((49_000_000..most_ns + most_ns / 50).contains(&(end_ns - start_ns)));
        assert!(audit(end_ns) > 40_000_000);
    }
}
