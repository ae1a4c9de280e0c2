//! How fast one of this host's cores is.
//!
//! The work is plain scalar code that fits a core's own caches, and is the same on every
//! architecture. It is timed by the thread's processor time, which other processes do not lengthen,
//! and the best of many short rounds counts.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// What a round takes at speed 1, which is a core of the machine of docs/performance.md.
const REFERENCE: Duration = Duration::from_micros(1500);
const ROUNDS: usize = 16;
const SWEEPS: usize = 64;
const CELLS: usize = 4096;

/// To two decimals, since the rest is noise.
pub fn measure() -> f64 {
    let mut cells = [1.0; CELLS];
    let rounds = (0..ROUNDS).map(|_| time(|| round(black_box(&mut cells))));
    let best = rounds.min().unwrap_or(REFERENCE);
    let speed = (REFERENCE.div_duration_f64(best) * 100.0).round().max(1.0) / 100.0;
    tracing::info!("measured the speed of a core: {speed}");
    speed
}

/// A stencil, with a gather from places that integer arithmetic picks.
fn round(cells: &mut [f64; CELLS]) {
    let mut random: u64 = 1;
    for _ in 0..SWEEPS {
        for index in 1..CELLS - 1 {
            random = (random ^ (random >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let far = cells[(random >> 32) as usize % CELLS];
            cells[index] = 0.25 * (cells[index - 1] + cells[index + 1]) + 0.5 * far;
        }
    }
}

fn time(work: impl FnOnce()) -> Duration {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let (before, start) = (used(), Instant::now());
    work();
    match used().saturating_sub(before) {
        // Some sandboxes count processor time only in ticks.
        Duration::ZERO => start.elapsed(),
        time => time,
    }
}
