//! Compares the database with the store at the server's start. The database is behind if it is a
//! backup, or has lost its last changes; the store then knows better, and nothing in it may go.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rove_checkpoint::{Digest, Manifest};
use rove_protocol::{Attempt, JobId};

use super::parts::PartHold;
use super::records::Record;
use super::results::attempt_of_files;
use super::{Store, TRANSFERS_AT_ONCE, job_key, kept};
use crate::core::{Core, Findings, Job};
use crate::logs::Lengths;

impl Store {
    /// Gives the core, with the jobs of the database as the store last knew them.
    pub async fn load_core(self: &Arc<Self>, lease: Duration) -> Result<Core> {
        let read = async { tokio::try_join!(self.database.jobs(), self.database.ledger()) };
        let (mut jobs, ledger) = read.await.context("cannot read the database")?;
        let read = async { tokio::try_join!(self.list_jobs(), self.list_parts(), self.last_id()) };
        let (stored, parts, last_id) = read.await.context("cannot read the store")?;

        let is_gone = |job: &&Job| job.started.is_some() && !stored.contains(&job.id);
        let gone = jobs
            .iter()
            .filter(|job| job.state().has_ended())
            .filter(is_gone);
        let gone: Vec<JobId> = gone.map(|job| job.id).collect();
        if !gone.is_empty() {
            tracing::error!(
                "the store has nothing of {}, so logs and files are missing: either `rove rm` \
                 came after the database was copied, or the store is an older copy",
                name_jobs(gone)
            );
        }
        let open = jobs.iter_mut().filter(|job| job.may_run_again());
        let compared = stream::iter(open).map(|job| self.compare(job, &stored, &parts));
        let findings = compared.buffered(4 * TRANSFERS_AT_ONCE).try_collect().await;
        let findings: Vec<_> = findings.context("cannot read the store")?;
        for job in jobs.iter_mut().filter(|job| job.may_run_again()) {
            self.adopt(job);
            job.stored_bytes = self.part_bytes(job.id);
        }
        let mut core = Core::new(jobs, lease, Timestamp::now()).with_ledger(ledger);
        let behind: Vec<JobId> = (findings.into_iter().flatten())
            .filter_map(|(id, findings)| core.catch_up(id, findings).then_some(id))
            .collect();
        if !behind.is_empty() {
            tracing::error!(
                "the database was behind the store on {}, which the store has brought up to \
                 date: see `rove status`",
                name_jobs(behind)
            );
        }
        self.account_for_ids(&mut core, stored, last_id, parts)
            .await?;
        Ok(core)
    }

    /// Sets aside the jobs that only the store has, and gives no id out twice.
    async fn account_for_ids(
        &self,
        core: &mut Core,
        mut unknown: BTreeSet<JobId>,
        last_id: u64,
        parts: HashMap<Digest, PartHold>,
    ) -> Result<()> {
        let next_id = core.next_id().0;
        let last_id = last_id.max(unknown.last().map_or(0, |id| id.0));
        unknown.retain(|&id| core.job(id).is_err());
        if let (Some(&first), Some(&last)) = (unknown.first(), unknown.last()) {
            unknown = &unknown - &self.database.removed(first..=last).await?;
        }
        if last_id >= next_id {
            core.retire_ids_through(JobId(last_id));
            tracing::error!(
                "the database is behind the store: {} missing from it, and will not be given out again",
                match last_id == next_id {
                    true => format!("the id {last_id} is"),
                    false => format!("the ids {next_id}-{last_id} are"),
                }
            );
        }
        if last_id >= next_id || !unknown.is_empty() {
            self.set_aside(unknown, parts).await?;
        }
        self.note_id(JobId(core.next_id().0 - 1));
        Ok(())
    }

    /// Replaces the job by the store's copy if that is newer, and says what else the store has.
    async fn compare(
        self: &Arc<Self>,
        job: &mut Job,
        stored: &BTreeSet<JobId>,
        parts: &HashMap<Digest, PartHold>,
    ) -> io::Result<Option<(JobId, Findings)>> {
        let (id, listed_checkpoints) = (job.id, job.checkpoints);
        let record = match stored.contains(&id) {
            true => self.record(id).await?,
            false => None,
        };
        let (has_record, mut was_behind) = (record.is_some(), false);
        if let Some(record) = record.filter(|it| it.job.events > job.events) {
            (*job, was_behind) = (self.take_up(record), true);
        }
        let is_in_doubt = stored.contains(&id)
            && (was_behind || !has_record || self.lacks_checkpoint_of(job).await?);
        // With a record, the job has not been removed, and equal uploads would mend it.
        let mut own_parts = job.submission.parts.values();
        let lacks_parts = !has_record && !own_parts.all(|it| parts.contains_key(it));
        let findings = match is_in_doubt {
            true => self.examine(job).await,
            false if lacks_parts => Ok(Findings::default()),
            false => return Ok(None),
        };
        let findings = findings.or_else(|error| match error.kind() {
            ErrorKind::NotConnected => Err(error),
            // Damage to one job must not keep the server from starting.
            _ => {
                tracing::error!(job = %id, "cannot compare it with the store: {error}");
                Ok(Findings::default())
            }
        });
        let findings = Findings {
            was_behind,
            listed_checkpoints,
            lacks_parts,
            ..findings?
        };
        Ok(Some((id, findings)))
    }

    /// Gives the record's job. Its logs get their cut when they are next opened.
    pub(super) fn take_up(&self, Record { job, cut }: Record) -> Job {
        if let Some(cut) = cut {
            self.cuts.lock().insert(job.id, cut.into());
        }
        job
    }

    async fn lacks_checkpoint_of(&self, job: &Job) -> io::Result<bool> {
        match &job.checkpoint {
            Some(it) => Ok(!self.checkpoints(job.id).has_manifest(it.manifest).await?),
            None => Ok(false),
        }
    }

    /// Looks for work that is newer than the job's record.
    pub(super) async fn examine(self: &Arc<Self>, job: &Job) -> io::Result<Findings> {
        if !job.may_run_again() {
            return Ok(Findings::default());
        }
        let (cut, lengths) = self.logs(job).extent().await?;
        let mut whole = self.checkpoints(job.id).whole().await?;
        // If its own has gone, any other is better than none.
        if !self.lacks_checkpoint_of(job).await? {
            let own = job.checkpoint.as_ref();
            let is_newer = |(digest, manifest): &(Digest, Manifest)| {
                let seconds = manifest.running_time.as_secs_f64();
                !kept(job).any(|it| it.manifest == *digest)
                    && own.is_none_or(|own| seconds >= own.usage.running_seconds)
            };
            whole.retain(|it| is_newer(it) && is_logged(&it.1, &lengths));
        }
        Ok(Findings {
            attempt: Some(self.attempt_with_files(job.id).await?.max(cut)),
            has_printed: lengths.iter().flatten().any(|(_, length)| *length > 0),
            checkpoints: whole,
            ..Findings::default()
        })
    }

    /// The newest, or else the first.
    pub(super) async fn attempt_with_files(&self, id: JobId) -> io::Result<Attempt> {
        let names = self.blobs.list(&job_key(id, "")).await?;
        let attempts = names.iter().filter_map(|name| attempt_of_files(name));
        Ok(attempts.max().unwrap_or(Attempt::FIRST))
    }
}

/// Whether the logs reach as far as the checkpoint, so that the job can go on from it.
fn is_logged(manifest: &Manifest, lengths: &[Lengths; 2]) -> bool {
    (0..).zip(&manifest.ranks).all(|(index, rank)| {
        let mut streams = lengths.iter().zip(rank.output);
        streams.all(|(lengths, needed)| needed <= lengths.get(&index).copied().unwrap_or(0))
    })
}

/// Such as "jobs 3,7-12", of ids in rising order.
pub(super) fn name_jobs(ids: impl IntoIterator<Item = JobId>) -> String {
    rove_units::name_numbers("job", ids.into_iter().map(|id| id.0))
}
