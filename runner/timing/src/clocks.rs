//! A clock that is cheap enough for a barrier, and a check of it against the processor time that
//! the operating system has given.

use rustix::time::{ClockId, clock_gettime};
use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// About what a reading of [`quick_ns`] adds to the time between two others.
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

/// The processor's own counter, where it runs at a fixed rate.
#[cfg(target_arch = "x86_64")]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    pub fn is_steady() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        const INVARIANT: u32 = 1 << 8;
        __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT != 0
    }

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod counter {
    pub fn is_steady() -> bool {
        cfg!(target_arch = "aarch64")
    }

    #[inline(always)]
    pub fn read() -> u64 {
        let mut ticks: u64 = 0;
        #[cfg(target_arch = "aarch64")]
        // SAFETY: Linux lets every process read the virtual counter.
        unsafe {
            std::arch::asm!("mrs {}, cntvct_el0", inout(reg) ticks, options(nomem, nostack));
        }
        ticks
    }
}

/// Nanoseconds in 2^32 ticks; `None` if the system's clock must do.
static RATE: LazyLock<Option<u64>> = LazyLock::new(|| {
    counter::is_steady().then_some(())?;
    let (first_ticks, first) = paired_reading();
    std::thread::sleep(Duration::from_micros(500));
    let (last_ticks, last) = paired_reading();
    let ticks = last_ticks.checked_sub(first_ticks)?;
    let rate = ((last - first).as_nanos() << 32).checked_div(ticks.into())?;
    rate.try_into().ok()
});

/// The closest of several, since the thread may be interrupted in any one.
fn paired_reading() -> (u64, Instant) {
    let readings = (0..16).map(|_| (counter::read(), Instant::now(), counter::read()));
    let closest = readings.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
    let (before, now, after) = closest.expect("there are readings");
    (before.midpoint(after), now)
}

/// Nanoseconds from some moment, at a rate within about 0.01% of the system's clock.
#[inline(always)]
pub fn quick_ns() -> u64 {
    match *RATE {
        Some(rate) => ((u128::from(counter::read()) * u128::from(rate)) >> 32) as u64,
        None => system_ns(ClockId::Monotonic),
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
