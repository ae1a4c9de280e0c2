//! Reusable records, named by number so that a graph of them is saved flat.

use crate::sync::Mutex;
use crate::{Stall, Step, limits, saved};
use std::ops::Index;

/// How many free records a thread moves to or from the pool at once.
const BATCH: usize = 32;

#[derive(Default)]
pub struct Pool<T> {
    /// It grows while other threads hold references into it.
    records: boxcar::Vec<T>,
    free: Mutex<Vec<u32>>,
}

/// One thread's free records, which it takes and gives back without a lock.
pub type Stash = Vec<u32>;

mirror!([S, T: Mirror<S>] Pool<T>, saved::Pool<S>,
    |it| saved::Pool { records: it.records.to_saved(), free: it.free.to_saved() },
    |saved| Self { records: Mirror::from_saved(saved.records), free: Mutex::new(saved.free) });

impl<T: Default> Pool<T> {
    /// A record as its last user left it.
    pub fn take(&self, stash: &mut Stash) -> Step<u32> {
        if stash.is_empty() {
            let mut free = self.free.lock();
            let keep = free.len().saturating_sub(BATCH);
            stash.extend(free.drain(keep..));
        }
        stash.pop().map_or_else(|| self.add(), Ok)
    }

    /// A record that nobody has used.
    pub fn add(&self) -> Step<u32> {
        if self.records.count() >= limits::RECORDS {
            return Err(Stall::Misuse(limits::TOO_MANY_RECORDS));
        }
        Ok(self.records.push(T::default()) as u32)
    }

    pub fn give(&self, stash: &mut Stash, id: u32) {
        stash.push(id);
        if stash.len() > 2 * BATCH {
            self.free.lock().extend(stash.drain(..BATCH));
        }
    }

    pub fn absorb(&self, stash: Stash) {
        self.free.lock().extend(stash);
    }

    /// For a number that comes from the guest.
    pub fn get(&self, id: u32) -> Option<&T> {
        self.records.get(id as usize)
    }
}

impl<T> Index<u32> for Pool<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.records[id as usize]
    }
}
