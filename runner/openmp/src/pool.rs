//! Reusable records, named by number so that a graph of them serializes flat.

use crate::cells::List;
use crate::{Stall, Step, limits};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::ops::Index;

/// How many free records a thread moves to or from the pool at once.
const BATCH: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Pool<T> {
    records: List<T>,
    free: Mutex<Vec<u32>>,
}

/// One thread's free records, which it takes and gives back without a lock.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stash(Vec<u32>);

impl<T: Default> Pool<T> {
    /// A record as its last user left it.
    pub fn take(&self, stash: &mut Stash) -> Step<u32> {
        if stash.0.is_empty() {
            let mut free = self.free.lock();
            let keep = free.len().saturating_sub(BATCH);
            stash.0.extend(free.drain(keep..));
        }
        stash.0.pop().map_or_else(|| self.add(), Ok)
    }

    /// A record that nobody has used.
    pub fn add(&self) -> Step<u32> {
        if self.records.count() >= limits::RECORDS {
            return Err(Stall::Misuse(limits::TOO_MANY_RECORDS));
        }
        Ok(self.records.push(T::default()) as u32)
    }

    pub fn give(&self, stash: &mut Stash, id: u32) {
        stash.0.push(id);
        if stash.0.len() > 2 * BATCH {
            self.free.lock().extend(stash.0.drain(..BATCH));
        }
    }

    pub fn absorb(&self, stash: Stash) {
        self.free.lock().extend(stash.0);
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
