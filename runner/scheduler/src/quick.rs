//! A clock that is cheap enough to read in a barrier.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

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
        // A model may not depend on the time.
        _ if cfg!(loom) => 0,
        Some(rate) => ((u128::from(counter::read()) * u128::from(rate)) >> 32) as u64,
        None => system_ns(),
    }
}

#[inline(never)]
fn system_ns() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
