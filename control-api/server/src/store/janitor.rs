//! The store's work in the background. It asks the core what each job needs, so after a crash it
//! finds whatever is left to do. A failure only costs space, and is tried again.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rove_protocol::rest::JobState;
use rove_protocol::{Attempt, JobId};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::checkpoints::{Checkpoints, Needs, kept};
use super::folder::blocking;
use super::{Logs, Store, TRANSFERS_AT_ONCE, job_key};
use crate::core::Phase;
use crate::owner::Handle;
use crate::storage::Superseded;
use crate::storage::limits::{CHORE_PERIOD, STORE_PULSE, SWEEP_PERIOD};

/// So a sweep does not hold up what has just become due.
const SWEPT_AT_ONCE: usize = 64;

/// The jobs that may have something to remove.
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
}

enum Standing {
    Active(Arc<Checkpoints>),
    /// With the attempt whose files count.
    Ended(Option<Attempt>),
    Removed,
}

/// Tells of a trouble when it begins, not at every try.
#[derive(Default)]
struct Complaint(Option<Instant>);

impl Complaint {
    fn note(&mut self, what: &str, result: io::Result<()>) {
        if let Err(error) = result {
            let is_new = (self.0).is_none_or(|last| last.elapsed() > 60 * CHORE_PERIOD);
            if is_new {
                tracing::warn!("cannot {what} yet: {error}");
                self.0 = Some(Instant::now());
            }
        }
    }
}

impl Store {
    /// Ends only if another server takes the store.
    pub async fn do_chores(self: Arc<Self>, owner: Handle) -> Superseded {
        let look_after_logs = async {
            let mut complaint = Complaint::default();
            loop {
                sleep(CHORE_PERIOD).await;
                complaint.note("store new output", self.ship_logs().await);
                complaint.note("make room in the cache", self.evict_logs().await);
            }
        };
        let watch = async {
            while !self.claim.is_lost(&self.blobs).await {
                sleep(STORE_PULSE).await;
            }
        };
        tokio::select! {
            () = look_after_logs => {}
            () = self.clean_up(&owner) => {}
            () = watch => {}
        }
        Superseded("store")
    }

    async fn clean_up(self: &Arc<Self>, owner: &Handle) {
        let (mut unswept, mut next_sweep) = (Vec::new(), Instant::now());
        let (mut put_off, mut next_try) = (BTreeSet::new(), Instant::now());
        let mut complaint = Complaint::default();
        loop {
            let mut due = std::mem::take(&mut *self.chores.due.lock());
            if Instant::now() >= next_try {
                due.append(&mut put_off);
                if Instant::now() >= next_sweep {
                    let listed = self.list_all().await.map(|ids| {
                        (unswept, next_sweep) = (ids, Instant::now() + SWEEP_PERIOD);
                    });
                    complaint.note("list the store", listed);
                }
                complaint.note("remove unused uploads", self.collect_parts().await);
                for id in self.results.unused() {
                    self.results.forget(id);
                }
                next_try = Instant::now() + CHORE_PERIOD;
            }
            due.extend(unswept.drain(unswept.len().saturating_sub(SWEPT_AT_ONCE)..));
            let visit = |id: JobId| async move { (id, self.visit(owner, id).await) };
            let visits = stream::iter(due)
                .map(visit)
                .buffer_unordered(TRANSFERS_AT_ONCE);
            for (id, is_done) in visits.collect::<Vec<_>>().await {
                if !matches!(is_done, Ok(true)) {
                    put_off.insert(id);
                }
                complaint.note(&format!("clean up after job {id}"), is_done.map(drop));
            }
            if unswept.is_empty() {
                let _ = timeout(CHORE_PERIOD, self.chores.added.notified()).await;
            }
        }
    }

    /// Every job that has anything in the store or the cache.
    async fn list_all(&self) -> io::Result<Vec<JobId>> {
        self.list_parts().await?;
        let local = self.local.clone();
        let mut names = blocking(move || local.list("jobs")).await?;
        names.extend(self.blobs.list("jobs").await?);
        let ids: BTreeSet<JobId> = names.iter().filter_map(|name| name.parse().ok()).collect();
        Ok(ids.into_iter().collect())
    }

    /// False if something is still in use.
    async fn visit(self: &Arc<Self>, owner: &Handle, id: JobId) -> io::Result<bool> {
        let (standing, logs) = self.ask_standing(owner, id).await?;
        match standing {
            Standing::Active(checkpoints) => {
                if let Some(logs) = logs {
                    logs.take_up().await?;
                }
                checkpoints.collect(ask_needs(owner, id)).await
            }
            Standing::Ended(delivered) => {
                let is_free = self.checkpoints.forget(id);
                if is_free {
                    self.blobs.remove_all(&job_key(id, "live")).await?;
                }
                if let Some(logs) = logs {
                    logs.sync().await?;
                }
                let is_quiet = self.results.forget(id);
                self.keep_only_files(id, delivered).await?;
                Ok(is_free && is_quiet)
            }
            Standing::Removed => {
                let is_free =
                    self.checkpoints.forget(id) && self.results.forget(id) && self.logs.forget(id);
                if is_free {
                    let (local, key) = (self.local.clone(), job_key(id, ""));
                    self.blobs.remove_all(&key).await?;
                    blocking(move || local.remove_all(&key)).await?;
                    self.cuts.lock().remove(&id);
                }
                Ok(is_free)
            }
        }
    }

    /// With the job's logs, if the disk may have more of them than is durable in the store.
    async fn ask_standing(
        &self,
        owner: &Handle,
        id: JobId,
    ) -> io::Result<(Standing, Option<Arc<Logs>>)> {
        let is_cached = self.is_remote() && self.local.path(&job_key(id, "")).exists();
        let asked = owner.call_for(id, move |owned| {
            let (store, Ok(job)) = (&owned.store, owned.core.job(id)) else {
                return Ok((Standing::Removed, None));
            };
            let logs = (is_cached.then(|| store.logs(job))).or_else(|| store.logs.get(id));
            let standing = match &job.phase {
                Phase::Ended(end) => Standing::Ended(end.delivered.then_some(job.attempt)),
                _ => Standing::Active(store.checkpoints(id)),
            };
            Ok((standing, logs))
        });
        asked.await.map_err(io::Error::other)
    }
}

/// None during a migration: its target may read any checkpoint, and its pause must not grow.
async fn ask_needs(owner: &Handle, id: JobId) -> io::Result<Option<Needs>> {
    let asked = owner.call_for(id, move |owned| {
        let job = owned.core.job(id).ok();
        let job = job.filter(|job| job.target().is_none() && job.state() != JobState::Migrating);
        Ok(job.map(|job| Needs {
            manifests: kept(job).map(|it| it.manifest).collect(),
            attempt: job.attempt,
            is_placed: job.placed().is_some(),
            committed: job.checkpoint.as_ref().map(|it| (it.attempt, it.serial)),
        }))
    });
    asked.await.map_err(io::Error::other)
}
