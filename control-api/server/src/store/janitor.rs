//! The store's work in the background. It asks the core what each job needs, so after a crash it
//! finds whatever is left to do. A failure only costs space, and is tried again.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rove_protocol::JobId;
use rove_protocol::rest::JobState;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::checkpoints::{Checkpoints, Needs, kept};
use super::folder::blocking;
use super::results::attempt_of_files;
use super::{Logs, Store, TRANSFERS_AT_ONCE, job_key};
use crate::core::{Job, Phase};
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
                complaint.note("store the last id", self.store_last_id().await);
                complaint.note("make room in the cache", self.evict_logs().await);
            }
        };
        tokio::select! {
            () = look_after_logs => {}
            () = self.clean_up(&owner) => {}
            () = self.apply_retention(&owner) => {}
            () = self.watch_claim() => {}
        }
        self.claim.concede(&self.database).await;
        Superseded("store")
    }

    /// Returns when another server has taken the store. Meanwhile it notes when that is away.
    async fn watch_claim(&self) {
        loop {
            let trouble = match self.claim.is_lost(&self.blobs).await {
                Ok(true) => return,
                looked => looked.err().map(|error| format!("{error:#}")),
            };
            match (
                std::mem::replace(&mut *self.outage.lock(), trouble.clone()),
                trouble,
            ) {
                (None, Some(cause)) => {
                    tracing::error!("cannot use the store, so jobs wait for it: {cause}")
                }
                (Some(_), None) => tracing::info!("the store is back"),
                _ => {}
            }
            sleep(if self.is_remote() {
                STORE_PULSE
            } else {
                CHORE_PERIOD
            })
            .await;
        }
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
                self.count_new_output(owner).await;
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

    async fn list_all(&self) -> io::Result<Vec<JobId>> {
        self.list_parts().await?;
        Ok(self.list_jobs().await?.into_iter().collect())
    }

    /// Keeps jobs' stored bytes current between visits, without asking the store.
    async fn count_new_output(&self, owner: &Handle) {
        let logs = self.logs.all().into_iter();
        let grown = logs.map(|logs| (logs.id, logs.uncounted.swap(0, SeqCst)));
        let grown: Vec<_> = grown.filter(|(_, bytes)| *bytes > 0).collect();
        if grown.is_empty() {
            return;
        }
        let counted = owner.observe(move |owned| {
            for (id, bytes) in grown {
                if let Ok(before) = owned.core.job(id).map(|job| job.stored_bytes) {
                    owned.core.set_stored_bytes(id, before + bytes);
                }
            }
            Ok(())
        });
        let _ = counted.await;
    }

    /// False if something is still in use.
    async fn visit(self: &Arc<Self>, owner: &Handle, id: JobId) -> io::Result<bool> {
        let Some((job, logs)) = self.ask_for(owner, id).await? else {
            return self.visit_unknown(owner, id).await;
        };
        match &logs {
            Some(logs) if job.state().has_ended() => drop(logs.sync().await?),
            Some(logs) => logs.take_up().await?,
            None => {}
        }
        if is_moving(&job) {
            return Ok(false);
        }
        self.copy_record(&job).await?;
        let names = self.blobs.list(&job_key(id, "")).await?;
        let has_checkpoints = names.iter().any(|name| name == "live");
        let is_done = self.clean_checkpoints(owner, &job, has_checkpoints).await?
            & self.clean_files(&job, &names).await?;

        if let Some(logs) = logs {
            logs.uncounted.store(0, SeqCst);
        }
        let bytes = self.measure(id).await? + self.part_bytes(id);
        let counted = owner.observe(move |owned| {
            owned.core.set_stored_bytes(id, bytes);
            Ok(is_done)
        });
        counted.await.map_err(io::Error::other)
    }

    /// A job that cannot run again also lets go of its parts here.
    async fn clean_checkpoints(
        &self,
        owner: &Handle,
        job: &Job,
        has_any: bool,
    ) -> io::Result<bool> {
        let id = job.id;
        if !job.may_run_again() {
            self.parts_of_jobs.lock().remove(&id);
            let is_free = self.checkpoints.forget(id);
            if is_free && has_any {
                self.blobs.remove_all(&job_key(id, "live")).await?;
            }
            return Ok(is_free);
        }
        let is_done = !has_any || (self.checkpoints(id).collect(self.ask_needs(owner, id))).await?;
        // Most such jobs are never resumed, and their lists of chunks would fill the memory.
        if job.state().has_ended() {
            self.checkpoints.forget_if(id, Checkpoints::is_idle);
        }
        Ok(is_done)
    }

    /// Removes the archives that a later attempt has replaced.
    async fn clean_files(&self, job: &Job, names: &[String]) -> io::Result<bool> {
        let is_stale = |attempt| match &job.phase {
            Phase::Ended(end) if !end.resumable => !end.delivered || attempt != job.attempt,
            // It may have been resumed and have ended again since it was asked for.
            _ => attempt < job.attempt,
        };
        let stale = (names.iter()).filter(|name| attempt_of_files(name).is_some_and(is_stale));
        let stale: Vec<String> = stale.map(|name| job_key(job.id, name)).collect();
        if !stale.is_empty() && !self.results.forget(job.id) {
            return Ok(false);
        }
        self.blobs.remove(stale).await.map(|()| true)
    }

    /// Only a job that the database has removed is dead. It may have lost any other.
    async fn visit_unknown(&self, owner: &Handle, id: JobId) -> io::Result<bool> {
        let removed = self.database.removed(id..=id).await;
        if !removed.map_err(io::Error::other)?.is_empty() {
            return self.remove_job(id).await;
        }
        // An admin may have recovered or removed it since the core was asked.
        let is_new = owner.call_for(id, move |owned| {
            owned.core.retire_ids_through(id);
            Ok(owned.core.job(id).is_err() && owned.store.check_is_set_aside(id).is_err())
        });
        if is_new.await.map_err(io::Error::other)?
            && (self.database.removed(id..=id).await).is_ok_and(|it| it.is_empty())
        {
            self.set_aside([id].into(), self.list_parts().await?)
                .await?;
        }
        Ok(true)
    }

    async fn remove_job(&self, id: JobId) -> io::Result<bool> {
        let is_free =
            self.checkpoints.forget(id) && self.results.forget(id) && self.logs.forget(id);
        if is_free {
            let (local, key) = (self.local.clone(), job_key(id, ""));
            self.blobs.remove_all(&key).await?;
            blocking(move || local.remove_all(&key)).await?;
            self.cuts.lock().remove(&id);
            self.forget_record(id);
        }
        Ok(is_free)
    }

    /// With the job's logs, if the disk may have more of them than is durable in the store.
    async fn ask_for(
        &self,
        owner: &Handle,
        id: JobId,
    ) -> io::Result<Option<(Job, Option<Arc<Logs>>)>> {
        let is_cached = self.is_remote() && self.local.size(&job_key(id, ""))?.is_some();
        let asked = owner.call_for(id, move |owned| {
            let (store, job) = (&owned.store, owned.core.job(id).ok());
            let logs = |job| (is_cached.then(|| store.logs(job))).or_else(|| store.logs.get(id));
            Ok(job.map(|job| (job.clone(), logs(job))))
        });
        asked.await.map_err(io::Error::other)
    }

    async fn ask_needs(&self, owner: &Handle, id: JobId) -> io::Result<Option<Needs>> {
        let asked = owner.call_for(id, move |owned| Ok(owned.core.job(id).ok().cloned()));
        let job = asked.await.map_err(io::Error::other)?;
        let Some(job) = job.filter(|job| !is_moving(job)) else {
            return Ok(None);
        };
        self.copy_record(&job).await?;
        Ok(Some(Needs {
            manifests: kept(&job).map(|it| it.manifest).collect(),
            attempt: job.attempt,
            is_placed: job.placed().is_some(),
            committed: job.checkpoint.as_ref().map(|it| (it.attempt, it.serial)),
        }))
    }
}

/// A migration's target may read any checkpoint, and its pause must not grow.
fn is_moving(job: &Job) -> bool {
    job.target().is_some() || job.state() == JobState::Migrating
}
