//! The threads that exist, and their timers.

use crate::{PollWord, Slot, limits};
use std::collections::BTreeSet;

pub struct Threads<P> {
    /// By slot; `None` for one that is free or only reserved.
    pub entries: Vec<Option<Entry<P>>>,
    pub free: Vec<Slot>,
    /// Parked threads that wake at a running time.
    timers: BTreeSet<(u64, Slot)>,
}

pub struct Entry<P> {
    pub poll: P,
    pub timer: Option<u64>,
    /// The worker whose caches hold its data.
    pub home: Option<usize>,
}

impl<P: PollWord> Threads<P> {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            free: Vec::new(),
            timers: BTreeSet::new(),
        }
    }

    pub fn reserve(&mut self) -> Option<Slot> {
        self.free.pop().or_else(|| {
            let id =
                Some(self.entries.len() as Slot).filter(|&id| id < limits::THREADS_ON_A_HOST)?;
            self.entries.push(None);
            Some(id)
        })
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.entries.len() as Slot).filter(|&id| self.entries[id as usize].is_some())
    }

    pub fn get(&mut self, id: Slot) -> Option<&mut Entry<P>> {
        self.entries.get_mut(id as usize)?.as_mut()
    }

    pub fn ask_to_pause(&mut self, id: Option<Slot>) {
        if let Some(entry) = id.and_then(|id| self.get(id)) {
            entry.poll.ask_to_pause(true);
        }
    }

    pub fn set_timer(&mut self, id: Slot, time_ns: Option<u64>) {
        let Some(entry) = self.get(id) else { return };
        if let Some(old_ns) = std::mem::replace(&mut entry.timer, time_ns) {
            self.timers.remove(&(old_ns, id));
        }
        self.timers.extend(time_ns.map(|time_ns| (time_ns, id)));
    }

    pub fn take_due(&mut self, now_ns: u64) -> Option<Slot> {
        let (_, id) = self.first_timer().filter(|timer| timer.0 <= now_ns)?;
        self.timers.pop_first().map(|_| id)
    }

    pub fn first_timer(&self) -> Option<(u64, Slot)> {
        self.timers.first().copied()
    }
}
