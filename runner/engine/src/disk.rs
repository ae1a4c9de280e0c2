//! Who in a part waits for room on a disk.

use crate::events::Events;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

/// The part waits for as long as anyone holds one.
pub struct DiskWait {
    _share: Arc<()>,
}

#[derive(Default)]
pub struct DiskWaits(Mutex<Weak<()>>);

impl DiskWaits {
    /// Warns once for all the waits that overlap.
    pub fn join(&self, events: &Events) -> DiskWait {
        let mut current = self.0.lock();
        let share = current.upgrade().unwrap_or_else(|| {
            events.warn(
                "a disk is full, or its quota is used up: the job waits until there is room for its \
                 files and its output"
                    .into(),
            );
            Arc::new(())
        });
        *current = Arc::downgrade(&share);
        DiskWait { _share: share }
    }

    pub fn are_under_way(&self) -> bool {
        self.0.lock().strong_count() > 0
    }
}
