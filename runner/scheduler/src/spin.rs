//! A bounded busy wait. It costs a core that nobody else wants, and saves a sleep and a wake-up.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Spin {
    rounds: u32,
    since: Option<Instant>,
}

impl Spin {
    /// Some microseconds. After that, other processes may have the core between rounds.
    const TIGHT_ROUNDS: u32 = 200;
    const LONGEST: Duration = Duration::from_millis(1);

    /// What a round counts for if it made a system call.
    const SLOW_ROUND: u32 = 20;

    /// Whether it has gone on for about a microsecond.
    #[inline]
    pub fn is_long(&self) -> bool {
        self.rounds > 50
    }

    /// Waits a moment, or returns false if it is time to sleep.
    #[inline]
    pub fn again(&mut self, was_slow: bool) -> bool {
        if cfg!(loom) {
            // A model may not depend on the time.
            return false;
        } else if self.rounds < Self::TIGHT_ROUNDS {
            self.rounds += if was_slow { Self::SLOW_ROUND } else { 1 };
            std::hint::spin_loop();
            return true;
        }
        std::thread::yield_now();
        self.since.get_or_insert_with(Instant::now).elapsed() < Self::LONGEST
    }
}
