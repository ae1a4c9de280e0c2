//! Compares the database with the store at the server's start. The database is behind if it is a
//! backup, or has lost its last changes; the store then knows better, and nothing in it may go.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rove_checkpoint::{Digest, Manifest};
use rove_protocol::link::SubmittedFile;
use rove_protocol::rest::Stream;
use rove_protocol::storage::SetAsideJob;
use rove_protocol::{JobId, JobSpec, Problem};

use super::records::Record;
use super::submitted::FileHold;
use super::{Store, TRANSFERS_AT_ONCE, job_key, kept};
use crate::core::{Core, Findings, JobRecord, Submission};
use crate::database::Database;
use crate::logs::{Log, is_logged};

/// What makes a job of one that is set aside.
pub struct Recovery {
    id: JobId,
    origin: Origin,
    findings: Findings,
}

enum Origin {
    Record(Box<JobRecord>),
    /// The store has no record, so this is what its blobs tell.
    Guess(Box<Submission>),
}

/// Gives the core, with the jobs of the database as the store last knew them.
pub async fn load_core(store: &Store, database: &Database, lease: Duration) -> Result<Core> {
    let read = async { tokio::try_join!(database.jobs(), database.ledger()) };
    let (mut jobs, ledger) = read.await.context("cannot read the database")?;
    let read = async {
        tokio::try_join!(
            store.list_jobs(),
            store.submitted.list(),
            store.records.last_id()
        )
    };
    let (stored, parts, last_id) = read.await.context("cannot read the store")?;

    let have_run = (jobs.iter()).filter(|job| job.started.is_some() && job.state().has_ended());
    let gone = Vec::from_iter(have_run.map(|job| job.id).filter(|id| !stored.contains(id)));
    if !gone.is_empty() {
        tracing::error!(
            "the store has nothing of {}, so logs and files are missing: either `rove rm` \
             came after the database was copied, or the store is an older copy",
            name_jobs(gone)
        );
    }
    let open = jobs.iter_mut().filter(|job| job.may_run_again());
    let compared = stream::iter(open).map(|job| compare(store, job, &stored, &parts));
    let findings = compared.buffered(4 * TRANSFERS_AT_ONCE).try_collect().await;
    let findings: Vec<_> = findings.context("cannot read the store")?;
    let mut core = Core::new(jobs, ledger, lease, Timestamp::now());
    let open = core.jobs().iter().filter(|job| job.may_run_again());
    for id in Vec::from_iter(open.inspect(|job| store.adopt(job)).map(|job| job.id)) {
        core.set_stored_bytes(id, store.submitted.bytes(id));
    }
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
    account_for_ids(store, database, &mut core, stored, last_id, parts).await?;
    Ok(core)
}

/// Sets aside the jobs that only the store has, and gives no id out twice.
async fn account_for_ids(
    store: &Store,
    database: &Database,
    core: &mut Core,
    mut unknown: BTreeSet<JobId>,
    last_id: u64,
    parts: HashMap<Digest, FileHold>,
) -> Result<()> {
    let next_id = core.jobs().next_id().0;
    let last_id = last_id.max(unknown.last().map_or(0, |id| id.0));
    unknown.retain(|&id| core.job(id).is_err());
    if let (Some(&first), Some(&last)) = (unknown.first(), unknown.last()) {
        unknown = &unknown - &database.removed(first..=last).await?;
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
        set_aside(store, unknown, parts).await?;
    }
    store.records.note_id(JobId(core.jobs().next_id().0 - 1));
    Ok(())
}

/// Replaces the job by the store's copy if that is newer, and says what else the store has.
async fn compare(
    store: &Store,
    job: &mut JobRecord,
    stored: &BTreeSet<JobId>,
    parts: &HashMap<Digest, FileHold>,
) -> io::Result<Option<(JobId, Findings)>> {
    let (id, listed_checkpoints) = (job.id, job.checkpoints);
    let record = match stored.contains(&id) {
        true => store.records.get(id).await?,
        false => None,
    };
    let (has_record, mut was_behind) = (record.is_some(), false);
    if let Some(record) = record.filter(|it| it.job.events > job.events) {
        (*job, was_behind) = (take_up(store, record), true);
    }
    let is_in_doubt = stored.contains(&id)
        && (was_behind || !has_record || lacks_checkpoint_of(store, job).await?);
    // With a record, the job has not been removed, and equal uploads would mend it.
    let mut own_parts = job.submission.parts.values();
    let lacks_parts = !has_record && !own_parts.all(|it| parts.contains_key(it));
    let findings = match is_in_doubt {
        true => examine(store, job).await,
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
fn take_up(store: &Store, Record { job, cut }: Record) -> JobRecord {
    if cut.is_some() {
        store.logs.set_cut(job.id, cut);
    }
    job
}

async fn lacks_checkpoint_of(store: &Store, job: &JobRecord) -> io::Result<bool> {
    match &job.checkpoint {
        Some(it) => Ok(!store.checkpoints(job.id).has_manifest(it.manifest).await?),
        None => Ok(false),
    }
}

/// Looks for work that is newer than the job's record.
async fn examine(store: &Store, job: &JobRecord) -> io::Result<Findings> {
    if !job.may_run_again() {
        return Ok(Findings::default());
    }
    let (cut, lengths) = store.logs.of(job).extent().await?;
    let mut whole = store.checkpoints(job.id).whole().await?;
    // If its own has gone, any other is better than none.
    if !lacks_checkpoint_of(store, job).await? {
        let own = job.checkpoint.as_ref();
        let is_newer = |(digest, manifest): &(Digest, Manifest)| {
            let seconds = manifest.running_time.as_secs_f64();
            !kept(job).any(|it| it.manifest == *digest)
                && own.is_none_or(|own| seconds >= own.usage.running_seconds)
        };
        whole.retain(|it| is_newer(it) && is_logged(&it.1.ranks, &lengths));
    }
    Ok(Findings {
        attempt: Some(store.results.last_attempt(job.id).await?.max(cut)),
        has_printed: lengths.iter().flatten().any(|(_, length)| *length > 0),
        checkpoints: whole,
        ..Findings::default()
    })
}

async fn set_aside(
    store: &Store,
    ids: BTreeSet<JobId>,
    parts: HashMap<Digest, FileHold>,
) -> io::Result<()> {
    store.set_aside.keep_files(parts);
    let described = stream::iter(ids.clone()).map(|id| describe(store, id));
    let jobs: Vec<_> = described.buffered(TRANSFERS_AT_ONCE).try_collect().await?;
    store.set_aside.add(jobs);
    if !ids.is_empty() {
        tracing::error!(
            "the store has {}, missing from the database, and set aside: see `rove storage`",
            name_jobs(ids)
        );
    }
    Ok(())
}

async fn describe(store: &Store, id: JobId) -> io::Result<SetAsideJob> {
    let job = store.records.get(id).await?.map(|record| record.job);
    Ok(SetAsideJob {
        id,
        name: job.as_ref().and_then(|job| job.spec().name.clone()),
        state: job.as_ref().map(JobRecord::state),
        owner: job.map(|job| job.submission.owner),
        bytes: store.measure(id).await?,
    })
}

/// `finder` comes to own a job whose owner is not known.
pub async fn prepare_recovery(store: &Store, id: JobId, finder: &str) -> io::Result<Recovery> {
    let (origin, findings) = match store.records.get(id).await? {
        Some(record) => {
            let job = take_up(store, record);
            let findings = examine(store, &job).await?;
            (Origin::Record(job.into()), findings)
        }
        None => {
            let checkpoints = store.checkpoints(id).whole().await?;
            let submission = guess(store, id, finder, checkpoints.last().map(|it| &it.1));
            let logs = store.logs.hold(id, submission.may_have_several_ranks());
            let (cut, _) = logs.extent().await?;
            let findings = Findings {
                attempt: Some(store.results.last_attempt(id).await?.max(cut)),
                checkpoints,
                ..Findings::default()
            };
            (Origin::Guess(submission.into()), findings)
        }
    };
    Ok(Recovery {
        id,
        origin,
        findings,
    })
}

fn guess(store: &Store, id: JobId, finder: &str, manifest: Option<&Manifest>) -> Submission {
    let settings = manifest.map(|manifest| &manifest.settings);
    let journal = Log::path_in(&store.local.path(&job_key(id, "")), Stream::Stdout, true);
    let module = manifest.map(|it| (SubmittedFile::Module.to_string(), it.module_digest));
    Submission {
        owner: finder.into(),
        spec: JobSpec {
            name: Some(settings.map_or("recovered", |it| &it.name).into()),
            ranks: settings.map(|it| it.ranks),
            threads: settings.map(|it| it.threads),
            memory: settings.and_then(|it| it.memory_limit),
            time: settings.and_then(|it| it.time_limit),
            every: settings.and_then(|it| it.every),
            ..JobSpec::default()
        },
        // It decides in which form the logs are read.
        malleable: settings.is_none_or(|it| it.ranks == 1) && journal.exists(),
        parts: module.into_iter().collect(),
        ..Submission::default()
    }
}

/// Only in the owner's task.
pub fn recover(store: &Store, core: &mut Core, recovery: Recovery) -> Result<(), Problem> {
    let id = recovery.id;
    store.set_aside.check(id)?;
    match recovery.origin {
        Origin::Record(job) => core.reinstate(*job),
        Origin::Guess(submission) => core.reinstate_unrecorded(id, *submission),
    }
    core.catch_up(id, recovery.findings);
    let job = core.job(id)?;
    if job.may_run_again() {
        store.submitted.hold_for(job);
    }
    store.set_aside.note_recovery(id);
    Ok(())
}

/// For a job that the database neither knows nor has removed.
pub async fn set_aside_one(store: &Store, id: JobId) -> io::Result<()> {
    set_aside(store, [id].into(), store.submitted.list().await?).await
}

/// Such as "jobs 3,7-12", of ids in rising order.
fn name_jobs(ids: impl IntoIterator<Item = JobId>) -> String {
    rove_units::name_numbers("job", ids.into_iter().map(|id| id.0))
}
