//! Jobs that the store has, and that the database neither knows nor has removed. They stay as
//! they are until an admin recovers or removes them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rove_checkpoint::{Digest, Manifest};
use rove_protocol::link::SubmittedFile;
use rove_protocol::rest::Stream;
use rove_protocol::storage::SetAsideJob;
use rove_protocol::{Code, JobId, JobSpec, Problem};

use super::parts::PartHold;
use super::recovery::name_jobs;
use super::{Store, TRANSFERS_AT_ONCE, job_key};
use crate::core::{Core, Findings, Job, Submission};
use crate::logs::Log;

#[derive(Default)]
pub struct SetAside {
    jobs: BTreeMap<JobId, SetAsideJob>,
    /// Any part that the store had when they were found may be one of theirs.
    parts: HashMap<Digest, PartHold>,
    /// Retention counts from then, or an old job would go as soon as it is back.
    pub(super) recovered: HashMap<JobId, Timestamp>,
}

/// What makes a job of one that is set aside.
pub struct Recovery {
    id: JobId,
    origin: Origin,
    findings: Findings,
}

enum Origin {
    Record(Box<Job>),
    /// The store has no record, so this is what its blobs tell.
    Guess(Box<Submission>),
}

impl Store {
    pub(super) async fn set_aside(
        &self,
        ids: BTreeSet<JobId>,
        parts: HashMap<Digest, PartHold>,
    ) -> io::Result<()> {
        self.set_aside.lock().parts.extend(parts);
        let described = stream::iter(ids.clone()).map(|id| self.describe(id));
        let jobs: Vec<_> = described.buffered(TRANSFERS_AT_ONCE).try_collect().await?;
        (self.set_aside.lock().jobs).extend(jobs.into_iter().map(|job| (job.id, job)));
        if !ids.is_empty() {
            tracing::error!(
                "the store has {}, missing from the database, and set aside: see `rove storage`",
                name_jobs(ids)
            );
        }
        Ok(())
    }

    async fn describe(&self, id: JobId) -> io::Result<SetAsideJob> {
        let job = self.record(id).await?.map(|record| record.job);
        Ok(SetAsideJob {
            id,
            name: job.as_ref().and_then(|job| job.spec().name.clone()),
            state: job.as_ref().map(Job::state),
            owner: job.map(|job| job.submission.owner),
            bytes: self.measure(id).await?,
        })
    }

    pub fn set_aside_jobs(&self) -> Vec<SetAsideJob> {
        self.set_aside.lock().jobs.values().cloned().collect()
    }

    pub fn check_is_set_aside(&self, id: JobId) -> Result<(), Problem> {
        match self.set_aside.lock().jobs.contains_key(&id) {
            true => Ok(()),
            false => {
                Err(Code::NoSuchJob
                    .because(format!("job {id} is not set aside: see `rove storage`")))
            }
        }
    }

    /// `finder` comes to own a job whose owner is not known.
    pub async fn prepare_recovery(
        self: &Arc<Self>,
        id: JobId,
        finder: &str,
    ) -> io::Result<Recovery> {
        let (origin, findings) = match self.record(id).await? {
            Some(record) => {
                let job = self.take_up(record);
                let findings = self.examine(&job).await?;
                (Origin::Record(job.into()), findings)
            }
            None => {
                let checkpoints = self.checkpoints(id).whole().await?;
                let submission = self.guess(id, finder, checkpoints.last().map(|it| &it.1));
                let logs = self.hold_logs(id, submission.may_have_several_ranks());
                let (cut, _) = logs.extent().await?;
                let findings = Findings {
                    attempt: Some(self.attempt_with_files(id).await?.max(cut)),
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

    fn guess(&self, id: JobId, finder: &str, manifest: Option<&Manifest>) -> Submission {
        let settings = manifest.map(|manifest| &manifest.settings);
        let journal = Log::path_in(&self.local.path(&job_key(id, "")), Stream::Stdout, true);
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
    pub fn recover(&self, core: &mut Core, recovery: Recovery) -> Result<(), Problem> {
        let id = recovery.id;
        self.check_is_set_aside(id)?;
        match recovery.origin {
            Origin::Record(job) => core.reinstate(*job),
            Origin::Guess(submission) => core.reinstate_unrecorded(id, *submission),
        }
        core.catch_up(id, recovery.findings);
        let job = core.job(id)?;
        if job.may_run_again() {
            self.hold_parts(job);
        }
        (self.set_aside.lock().recovered).insert(id, Timestamp::now());
        self.strike_off(id);
        Ok(())
    }

    /// Only in the owner's task.
    pub fn remove_set_aside(&self, core: &mut Core, id: JobId) -> Result<(), Problem> {
        self.check_is_set_aside(id)?;
        core.remove_unknown(id);
        self.strike_off(id);
        Ok(())
    }

    fn strike_off(&self, id: JobId) {
        let mut set_aside = self.set_aside.lock();
        set_aside.jobs.remove(&id);
        if set_aside.jobs.is_empty() {
            set_aside.parts.clear();
        }
    }
}
