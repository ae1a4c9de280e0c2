//! The clock of a discrete-event simulation, and what is still to happen.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Agenda<E> {
    pub now: f64,
    /// By time, and then in the order of planning. Times are not negative, so their bits sort.
    planned: BinaryHeap<Reverse<(u64, u64, E)>>,
    serial: u64,
}

impl<E: Ord> Agenda<E> {
    pub fn new() -> Self {
        Self {
            now: 0.0,
            planned: BinaryHeap::new(),
            serial: 0,
        }
    }

    pub fn after(&mut self, seconds: f64, event: E) {
        let time = self.now + seconds.max(0.0);
        self.serial += 1;
        (self.planned).push(Reverse((time.to_bits(), self.serial, event)));
    }

    /// Moves the clock to the next event.
    pub fn advance(&mut self) -> Option<E> {
        let Reverse((time, _, event)) = self.planned.pop()?;
        self.now = f64::from_bits(time);
        Some(event)
    }
}
