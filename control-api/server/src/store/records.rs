//! The store's own copies of what the database knows: each job's record, and the last id that was
//! given out. They are read only when the database turns out to be behind.
//!
//! The janitor copies a record before it removes anything by it. So the store always has the
//! checkpoints and submitted files that its copy names.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;
use rove_protocol::JobId;
use serde::{Deserialize, Serialize};

use super::blobs::Blobs;
use super::job_key;
use crate::core::JobRecord;
use crate::logs::Cut;

const LAST_ID: &str = "last-id";
const RECORD: &str = "job.json";

pub struct Records {
    blobs: Arc<Blobs>,
    /// How many events the stored copy has had, where that is known.
    events: Mutex<HashMap<JobId, u64>>,
    last_id: AtomicU64,
    stored_last_id: tokio::sync::Mutex<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub job: JobRecord,
    pub cut: Option<Cut>,
}

impl Records {
    pub(super) fn new(blobs: Arc<Blobs>) -> Self {
        let (events, last_id, stored_last_id) = Default::default();
        Self {
            blobs,
            events,
            last_id,
            stored_last_id,
        }
    }

    /// None also for one that is damaged.
    pub(super) async fn get(&self, id: JobId) -> io::Result<Option<Record>> {
        let json = self.blobs.get(&job_key(id, RECORD)).await?;
        let record = json.and_then(|json| serde_json::from_slice::<Record>(&json).ok());
        let record = record.filter(|record| record.job.id == id);
        let events = record.as_ref().map_or(0, |record| record.job.events);
        self.events.lock().insert(id, events);
        Ok(record)
    }

    /// Every change that matters here is an event.
    pub(super) async fn put(
        &self,
        job: &JobRecord,
        cut: impl FnOnce() -> Option<Cut>,
    ) -> io::Result<()> {
        let copied = || self.events.lock().get(&job.id).copied();
        if copied().is_none() {
            self.get(job.id).await?;
        }
        if copied() >= Some(job.events) {
            return Ok(());
        }
        let json = serde_json::to_vec(&Record {
            job: job.clone(),
            cut: cut(),
        })?;
        match self.blobs.put(&job_key(job.id, RECORD), json.into()).await {
            Ok(()) => drop(self.events.lock().insert(job.id, job.events)),
            // Clean-up must go on, since it is what makes room.
            Err(error) if rove_units::is_disk_full(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub(super) fn forget(&self, id: JobId) {
        self.events.lock().remove(&id);
    }

    /// A store of the first layout has none.
    pub(super) async fn last_id(&self) -> io::Result<u64> {
        let text = self.blobs.get(LAST_ID).await?.unwrap_or_default();
        let id = String::from_utf8_lossy(&text).trim().parse().unwrap_or(0);
        *self.stored_last_id.lock().await = id;
        Ok(id)
    }

    /// True if it is higher than any before, and so has to be stored.
    pub fn note_id(&self, id: JobId) -> bool {
        self.last_id.fetch_max(id.0, SeqCst) < id.0
    }

    pub async fn store_last_id(&self) -> io::Result<()> {
        let mut stored = self.stored_last_id.lock().await;
        let id = self.last_id.load(SeqCst);
        if id > *stored {
            self.blobs.put(LAST_ID, format!("{id}\n").into()).await?;
            *stored = id;
        }
        Ok(())
    }
}
