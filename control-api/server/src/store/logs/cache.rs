//! All jobs' logs that are in use: sending them to the bucket, and dropping copies that are not.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::{StreamExt, stream};
use rove_protocol::JobId;

use super::{Logs, Shared};
use crate::core::JobRecord;
use crate::logs::Cut;
use crate::store::blobs::Blobs;
use crate::store::folder::{Folder, blocking};
use crate::store::registry::Registry;
use crate::store::{TRANSFERS_AT_ONCE, job_key};

pub struct LogCache {
    shared: Arc<Shared>,
    most_bytes: u64,
    pub(in crate::store) open: Registry<JobId, Logs>,
}

impl LogCache {
    pub(in crate::store) fn new(blobs: Arc<Blobs>, local: Arc<Folder>, most_bytes: u64) -> Self {
        let (cuts, open) = Default::default();
        let shared = Arc::new(Shared { blobs, local, cuts });
        Self {
            shared,
            most_bytes,
            open,
        }
    }

    /// Only in the owner's task, so that no job's end or removal comes in between.
    pub fn of(&self, job: &JobRecord) -> Arc<Logs> {
        let logs = self.hold(job.id, job.submission.may_have_several_ranks());
        logs.follow_state(job);
        logs
    }

    pub fn if_open(&self, id: JobId) -> Option<Arc<Logs>> {
        self.open.get(id)
    }

    pub(in crate::store) fn hold(&self, id: JobId, is_journal: bool) -> Arc<Logs> {
        (self.open).hold(id, || Logs::new(id, is_journal, self.shared.clone()))
    }

    pub(in crate::store) fn cut(&self, id: JobId) -> Option<Cut> {
        self.shared.cuts.lock().get(&id).map(|cut| Cut::clone(cut))
    }

    /// The logs get it when they are next used.
    pub(in crate::store) fn set_cut(&self, id: JobId, cut: Option<Cut>) {
        let mut cuts = self.shared.cuts.lock();
        match cut {
            Some(cut) => cuts.insert(id, cut.into()),
            None => cuts.remove(&id),
        };
    }

    /// The jobs whose logs have grown since the last call, and by how much.
    pub fn take_growth(&self) -> HashMap<JobId, u64> {
        let grown = (self.open.all().into_iter()).map(|logs| (logs.id, logs.take_uncounted()));
        grown.filter(|(_, bytes)| *bytes > 0).collect()
    }

    /// One job's trouble does not keep back the others' output.
    pub async fn ship(&self) -> io::Result<()> {
        let mut unsent = self.open.all();
        unsent.retain(|logs| !logs.is_shipped());
        let ship = |logs: Arc<Logs>| async move { logs.ship().await };
        let results = stream::iter(unsent)
            .map(ship)
            .buffer_unordered(4 * TRANSFERS_AT_ONCE);
        results.collect::<Vec<_>>().await.into_iter().collect()
    }

    /// Frees the memory of idle logs, and with a bucket keeps the disk's copies within the limit.
    pub async fn evict(&self) -> io::Result<()> {
        if !self.shared.blobs.is_remote() {
            for id in self.open.unused() {
                self.open.forget_if(id, Logs::is_idle);
            }
            return Ok(());
        }
        let mut cached = self.open.all();
        let mut total: u64 = cached.iter().map(|logs| logs.cached_bytes()).sum();
        if total <= self.most_bytes {
            return Ok(());
        }
        cached.retain(|logs| logs.is_sealed.load(SeqCst) || logs.is_idle());
        cached.sort_by_cached_key(|logs| *logs.last_use.lock());
        for logs in cached {
            let Ok(mut open) = logs.open.clone().try_lock_owned() else {
                continue;
            };
            let registry_and_this = 2;
            if total > self.most_bytes
                && Arc::strong_count(&logs) == registry_and_this
                && logs.is_shipped()
            {
                // Files that were never opened may hold what the last server has not sent.
                if open.take().is_some() {
                    let (local, key) = (self.shared.local.clone(), job_key(logs.id, ""));
                    blocking(move || local.remove_all(&key)).await?;
                }
                total = total.saturating_sub(logs.cached_bytes());
                let id = logs.id;
                drop((open, logs));
                self.open
                    .forget_if(id, |logs| logs.open.try_lock().is_ok_and(|it| it.is_none()));
            }
        }
        Ok(())
    }
}
