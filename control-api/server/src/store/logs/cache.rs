//! The chores on all jobs' logs: sending them to the bucket, and dropping copies that are not used.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::{StreamExt, stream};

use super::Logs;
use crate::storage::limits::LOG_IDLE_TIME;
use crate::store::folder::blocking;
use crate::store::{Store, TRANSFERS_AT_ONCE, job_key};

/// What any job's logs count for in the cache, which bounds their number too.
const LEAST_CACHED_BYTES: u64 = 16 << 10;

impl Logs {
    fn is_idle(&self) -> bool {
        self.last_use.lock().elapsed() > LOG_IDLE_TIME
    }

    fn cached_bytes(&self) -> u64 {
        self.bytes.load(SeqCst).max(LEAST_CACHED_BYTES)
    }
}

impl Store {
    /// One job's trouble does not keep back the others' output.
    pub async fn ship_logs(&self) -> io::Result<()> {
        let mut unsent = self.logs.all();
        unsent.retain(|logs| !logs.is_shipped());
        let ship = |logs: Arc<Logs>| async move { logs.ship().await };
        let results = stream::iter(unsent)
            .map(ship)
            .buffer_unordered(4 * TRANSFERS_AT_ONCE);
        results.collect::<Vec<_>>().await.into_iter().collect()
    }

    /// Frees the memory of idle logs, and with a bucket keeps the disk's copies within the limit.
    pub(in crate::store) async fn evict_logs(&self) -> io::Result<()> {
        if !self.is_remote() {
            for id in self.logs.unused() {
                self.logs.forget_if(id, Logs::is_idle);
            }
            return Ok(());
        }
        let mut cached = self.logs.all();
        let mut total: u64 = cached.iter().map(|logs| logs.cached_bytes()).sum();
        if total <= self.cache_bytes {
            return Ok(());
        }
        cached.retain(|logs| logs.is_sealed.load(SeqCst) || logs.is_idle());
        cached.sort_by_cached_key(|logs| *logs.last_use.lock());
        for logs in cached {
            let Ok(mut open) = logs.open.clone().try_lock_owned() else {
                continue;
            };
            let registry_and_this = 2;
            if total > self.cache_bytes
                && Arc::strong_count(&logs) == registry_and_this
                && logs.is_shipped()
            {
                // Files that were never opened may hold what the last server has not sent.
                if open.take().is_some() {
                    let (local, key) = (self.local.clone(), job_key(logs.id, ""));
                    blocking(move || local.remove_all(&key)).await?;
                }
                total = total.saturating_sub(logs.cached_bytes());
                let id = logs.id;
                drop((open, logs));
                self.logs
                    .forget_if(id, |logs| logs.open.try_lock().is_ok_and(|it| it.is_none()));
            }
        }
        Ok(())
    }
}
