//! A rank's totals, which its threads' recorders add to.

use crate::limits;
use crate::saved::{self, Region, RegionKey, Setting};
use crate::totals::Total;
use parking_lot::Mutex;
use rove_profile::summary::limits::STAYS;
use rove_saved::Invalid;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Stands for the constructs past the limit.
pub const OTHER_REGIONS: RegionKey = (rove_abi::Address::NULL, 1);

#[derive(Default)]
pub struct Ledger {
    pub(crate) totals: Mutex<saved::Ledger>,
    /// The running time that the stays add up to.
    stayed_ns: AtomicU64,
}

impl Ledger {
    /// For a job that has run for `running_ns`.
    pub fn restore(saved: saved::Ledger, running_ns: u64) -> Result<Self, Invalid> {
        saved.check()?;
        Ok(Self {
            totals: saved.into(),
            stayed_ns: running_ns.into(),
        })
    }

    /// It has what the recorders have reported so far.
    pub fn save(&self) -> saved::Ledger {
        self.totals.lock().clone()
    }

    /// Notes that the rank has run in `setting` from the last such note until `now_ns`.
    pub fn note_stay(&self, setting: Setting, now_ns: u64) {
        let stays = &mut self.totals.lock().stays;
        let mut ns @ 1.. = now_ns.saturating_sub(self.stayed_ns.fetch_max(now_ns, Relaxed)) else {
            return;
        };
        if let Some(index) = stays.iter().position(|stay| stay.0 == setting) {
            ns.add(&stays.remove(index).1);
        }
        if stays.len() == STAYS {
            let shortest = (0..STAYS).min_by_key(|&index| stays[index].1);
            ns.add(&stays.remove(shortest.unwrap_or(0)).1);
        }
        stays.push((setting, ns));
    }
}

impl saved::Ledger {
    pub(crate) fn region(&mut self, key: RegionKey) -> &mut Region {
        let fits = self.regions.len() < limits::TIMED_REGIONS || self.regions.contains_key(&key);
        let key = if fits { key } else { OTHER_REGIONS };
        self.regions.entry(key).or_default()
    }
}
