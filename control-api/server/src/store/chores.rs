//! The jobs that may have something to remove.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use rove_protocol::JobId;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Chores {
    due: Mutex<BTreeSet<JobId>>,
    added: Notify,
}

impl Chores {
    pub fn add(&self, id: JobId) {
        self.due.lock().insert(id);
        self.added.notify_one();
    }

    pub fn take(&self) -> BTreeSet<JobId> {
        std::mem::take(&mut self.due.lock())
    }

    pub async fn until_added(&self) {
        self.added.notified().await;
    }
}
