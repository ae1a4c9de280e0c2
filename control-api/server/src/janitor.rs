//! The store's work in the background. It asks the core what each job needs, so after a crash it
//! finds whatever is left to do. A failure only costs space, and is tried again.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use rove_protocol::rest::JobState;
use rove_protocol::{JobId, Problem};
use rove_units::format_duration;
use tokio::time::{sleep, timeout};

use crate::core::Job;
use crate::database::Database;
use crate::exclusion::Superseded;
use crate::limits::{CHORE_PERIOD, RETENTION_PERIOD, SWEEP_PERIOD};
use crate::owner::{Handle, Owned};
use crate::store::{Logs, Needs, Store, TRANSFERS_AT_ONCE, kept, recovery};

/// So a sweep does not hold up what has just become due.
const SWEPT_AT_ONCE: usize = 64;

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

pub struct Janitor {
    pub store: Arc<Store>,
    pub database: Database,
    pub owner: Handle,
}

impl Janitor {
    /// Ends only if another server takes the store.
    pub async fn run(self) -> Superseded {
        let store = &self.store;
        let look_after_logs = async {
            let mut complaint = Complaint::default();
            loop {
                sleep(CHORE_PERIOD).await;
                complaint.note("store new output", store.logs.ship().await);
                complaint.note("store the last id", store.records.store_last_id().await);
                complaint.note("make room in the cache", store.logs.evict().await);
            }
        };
        tokio::select! {
            () = look_after_logs => {}
            () = self.clean_up() => {}
            () = self.apply_retention() => {}
            () = store.watch_claim() => {}
        }
        store.concede(&self.database).await;
        Superseded("store")
    }

    /// Removes jobs some time after their end, if the operator has asked for that. It never returns.
    async fn apply_retention(&self) {
        let Some(retention) = self.store.retention else {
            return std::future::pending().await;
        };
        loop {
            sleep((retention / 10).clamp(CHORE_PERIOD, RETENTION_PERIOD)).await;
            // While the database is away, they stay until the next look.
            let removed = self
                .owner
                .call(move |owned| remove_expired(owned, retention));
            for id in removed.await.unwrap_or_default() {
                let retention = format_duration(retention);
                tracing::info!(job = %id, "removed, {retention} after its end (--retention)");
            }
        }
    }

    async fn clean_up(&self) {
        let store = &self.store;
        let (mut unswept, mut next_sweep) = (Vec::new(), Instant::now());
        let (mut put_off, mut next_try) = (BTreeSet::new(), Instant::now());
        let mut complaint = Complaint::default();
        loop {
            let mut due = store.chores.take();
            if Instant::now() >= next_try {
                due.append(&mut put_off);
                if Instant::now() >= next_sweep {
                    let listed =
                        async { store.submitted.list().await.and(store.list_jobs().await) };
                    let listed = listed.await.map(|ids| {
                        (unswept, next_sweep) =
                            (Vec::from_iter(ids), Instant::now() + SWEEP_PERIOD);
                    });
                    complaint.note("list the store", listed);
                }
                complaint.note("remove unused uploads", store.submitted.collect().await);
                store.results.forget_unused();
                self.count_new_output().await;
                next_try = Instant::now() + CHORE_PERIOD;
            }
            due.extend(unswept.drain(unswept.len().saturating_sub(SWEPT_AT_ONCE)..));
            let visit = |id: JobId| async move { (id, self.visit(id).await) };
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
                let _ = timeout(CHORE_PERIOD, store.chores.until_added()).await;
            }
        }
    }

    /// Keeps jobs' stored bytes current between visits, without asking the store.
    async fn count_new_output(&self) {
        let grown = self.store.logs.take_growth();
        if grown.is_empty() {
            return;
        }
        let counted = self.owner.observe(move |owned| {
            for (id, bytes) in grown {
                if let Ok(before) = owned.core.job(id).map(|job| job.stored_bytes()) {
                    owned.core.set_stored_bytes(id, before + bytes);
                }
            }
            Ok(())
        });
        let _ = counted.await;
    }

    /// False if something is still in use.
    async fn visit(&self, id: JobId) -> io::Result<bool> {
        let store = &self.store;
        let Some((job, logs)) = self.ask_for(id).await? else {
            return self.visit_unknown(id).await;
        };
        match &logs {
            Some(logs) if job.state().has_ended() => drop(logs.sync().await?),
            Some(logs) => logs.take_up().await?,
            None => {}
        }
        if is_moving(&job) {
            return Ok(false);
        }
        let is_done = store.clean(&job, self.ask_needs(id)).await?;

        if let Some(logs) = logs {
            logs.take_uncounted();
        }
        let bytes = store.measure(id).await? + store.submitted.bytes(id);
        let counted = self.owner.observe(move |owned| {
            owned.core.set_stored_bytes(id, bytes);
            Ok(is_done)
        });
        counted.await.map_err(io::Error::other)
    }

    /// Only a job that the database has removed is dead. It may have lost any other.
    async fn visit_unknown(&self, id: JobId) -> io::Result<bool> {
        let removed = self.database.removed(id..=id).await;
        if !removed.map_err(io::Error::other)?.is_empty() {
            return self.store.remove_job(id).await;
        }
        // An admin may have recovered or removed it since the core was asked.
        let is_new = self.owner.call_for(id, move |owned| {
            owned.core.retire_ids_through(id);
            Ok(owned.core.job(id).is_err() && owned.store.set_aside.check(id).is_err())
        });
        if is_new.await.map_err(io::Error::other)?
            && (self.database.removed(id..=id).await).is_ok_and(|it| it.is_empty())
        {
            recovery::set_aside_one(&self.store, id).await?;
        }
        Ok(true)
    }

    /// With the job's logs, if the disk may have more of them than is durable in the store.
    async fn ask_for(&self, id: JobId) -> io::Result<Option<(Job, Option<Arc<Logs>>)>> {
        let is_cached = self.store.has_cached_logs(id)?;
        let asked = self.owner.call_for(id, move |owned| {
            let (cache, job) = (&owned.store.logs, owned.core.job(id).ok());
            let logs = |job| (is_cached.then(|| cache.of(job))).or_else(|| cache.if_open(id));
            Ok(job.map(|job| (job.clone(), logs(job))))
        });
        asked.await.map_err(io::Error::other)
    }

    async fn ask_needs(&self, id: JobId) -> io::Result<Option<Needs>> {
        let asked = self
            .owner
            .call_for(id, move |owned| Ok(owned.core.job(id).ok().cloned()));
        let job = asked.await.map_err(io::Error::other)?;
        let Some(job) = job.filter(|job| !is_moving(job)) else {
            return Ok(None);
        };
        self.store.copy_record(&job).await?;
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
    job.state() == JobState::Migrating
}

fn remove_expired(owned: &mut Owned, retention: Duration) -> Result<Vec<JobId>, Problem> {
    let now = Timestamp::now();
    let is_old =
        |time| Duration::try_from(now.duration_since(time)).is_ok_and(|it| it >= retention);
    let recovered = owned.store.set_aside.lately_recovered(is_old);
    let jobs = owned.core.jobs().iter();
    let old = jobs.filter(|job| job.end().is_some_and(|end| is_old(end.time)));
    let expired = Vec::from_iter(old.map(|job| job.id).filter(|id| !recovered.contains(id)));
    expired.iter().try_for_each(|&id| owned.core.remove(id))?;
    Ok(expired)
}
