//! The threads that are ready, and which of them a worker takes.
//!
//! A thread goes back to its home: the worker whose caches hold its data. A worker with nothing of
//! its own takes whichever thread has waited longest, unless its home will soon get to it.

use crate::Slot;
use std::collections::VecDeque;

/// When it was queued, and which thread.
type Waiting = (u64, Slot);

#[derive(Default)]
pub struct Queues {
    /// By worker.
    own: Vec<VecDeque<Waiting>>,
    /// Threads that are new, that only spin, or whose worker has gone.
    common: VecDeque<Waiting>,
    pushed: u64,
    length: usize,
}

impl Queues {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn set_workers(&mut self, workers: usize) {
        self.common
            .extend(self.own.drain(workers.min(self.own.len())..).flatten());
        self.common.make_contiguous().sort_unstable();
        self.own.resize_with(workers, VecDeque::new);
    }

    pub fn push(&mut self, slot: Slot, worker: Option<usize>) {
        let own = worker.and_then(|worker| self.own.get_mut(worker));
        own.unwrap_or(&mut self.common)
            .push_back((self.pushed, slot));
        self.pushed += 1;
        self.length += 1;
    }

    /// `can_wait` tells whether to leave a home the one thread that is waiting for it.
    pub fn pop(&mut self, worker: usize, mut can_wait: impl FnMut(usize) -> bool) -> Option<Slot> {
        let has_own = !self.own[worker].is_empty();
        let homes = if has_own {
            worker..worker + 1
        } else {
            0..self.own.len()
        };
        let queues = (self.own[homes.clone()].iter_mut().zip(homes))
            .filter(|(queue, home)| has_own || queue.len() != 1 || !can_wait(*home))
            .map(|(queue, _)| queue)
            .chain([&mut self.common])
            .filter(|queue| !queue.is_empty());
        let (_, slot) = queues.min_by_key(|queue| queue[0])?.pop_front()?;
        self.length -= 1;
        Some(slot)
    }

    /// From the one that has waited longest.
    pub fn in_order(&self) -> impl Iterator<Item = Slot> + use<> {
        let mut all: Vec<Waiting> = self
            .own
            .iter()
            .flatten()
            .chain(&self.common)
            .copied()
            .collect();
        all.sort_unstable();
        all.into_iter().map(|(_, slot)| slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_prefers_its_own_threads_and_passes_none_over_for_ever() {
        let mut queues = Queues::default();
        queues.set_workers(3);
        for (slot, worker) in [
            (10, Some(1)),
            (11, Some(0)),
            (12, None),
            (13, Some(0)),
            (14, Some(2)),
            (15, Some(1)),
        ] {
            queues.push(slot, worker);
        }
        assert_eq!(
            [(); 4].map(|()| queues.pop(0, |_| false).unwrap()),
            [11, 12, 13, 10]
        );
        queues.set_workers(1);
        queues.push(16, Some(2));
        assert_eq!(queues.in_order().collect::<Vec<_>>(), [14, 15, 16]);
        assert_eq!(
            [(); 4].map(|()| queues.pop(0, |_| false)),
            [Some(14), Some(15), Some(16), None]
        );
    }

    #[test]
    fn the_last_thread_is_left_to_a_home_that_will_get_to_it() {
        let mut queues = Queues::default();
        queues.set_workers(3);
        for (slot, home) in [(10, 1), (11, 1), (12, 2)] {
            queues.push(slot, Some(home));
        }
        let taken = [(); 3].map(|()| queues.pop(0, |home| home == 1));
        assert_eq!(taken, [Some(10), Some(12), None]);
        assert_eq!(queues.pop(1, |_| true), Some(11));
    }
}
