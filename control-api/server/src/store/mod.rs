//! All that is too large for the database, in a folder or a bucket, as `docs/storage.md` lays it out.
//!
//! The owner's task hands out holds on a job's logs, files and checkpoints, in one step with its
//! check of the job, and does no I/O. The janitor removes only what nobody holds, and what the
//! database says is no longer needed.

mod address;
mod blobs;
mod bucket;
mod checkpoints;
mod chores;
mod claim;
mod folder;
mod logs;
mod records;
pub mod recovery;
mod registry;
mod results;
mod set_aside;
mod submitted;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use rove_protocol::{JobId, rest};
use tempfile::{NamedTempFile, TempDir};
use tokio::time::sleep;

pub use self::address::StoreAddress;
use self::blobs::Blobs;
pub use self::blobs::Download;
use self::bucket::Bucket;
use self::checkpoints::ContentDigests;
pub use self::checkpoints::{ARCHIVE_END, Checkpoints, Needs, Pin, RoundId, SavedFiles, kept};
use self::chores::Chores;
use self::claim::{Claim, Claimant};
use self::folder::Folder;
pub use self::folder::{PIECE_BYTES, free_bytes};
use self::logs::LogCache;
pub use self::logs::{Logs, Text};
use self::records::Records;
use self::registry::Registry;
use self::results::Results;
pub use self::results::{Entry, Files};
use self::set_aside::SetAside;
use self::submitted::SubmittedFiles;
use crate::core::JobRecord;
use crate::database::{Database, Fact};
use crate::exclusion::lock_file;
use crate::limits::{CHORE_PERIOD, STORE_PULSE};
use crate::logs::Cut;

pub const TRANSFERS_AT_ONCE: usize = 8;
/// In the cache: the start of a server that last used it.
const CACHE_OWNER: &str = "server";

pub struct StoreSettings {
    /// By default a folder in the data folder.
    pub address: Option<StoreAddress>,
    /// Without keys, ask the cloud for those of this machine or container.
    pub instance_credentials: bool,
    pub cache_bytes: u64,
    /// How long the bucket may take and give nothing before a request to it fails.
    pub silence: Duration,
    /// How long a job is kept after its end. By default, until it is removed.
    pub retention: Option<Duration>,
    /// The claim on the store that this server may override, as its refusal has named it.
    pub takes_over: Option<String>,
}

pub struct Store {
    pub submitted: SubmittedFiles,
    pub logs: LogCache,
    pub results: Results,
    pub records: Records,
    pub set_aside: SetAside,
    pub content_digests: ContentDigests,
    pub chores: Arc<Chores>,
    pub retention: Option<Duration>,
    checkpoints: Registry<JobId, Checkpoints>,
    blobs: Arc<Blobs>,
    /// The store itself, or the cache of a bucket.
    local: Arc<Folder>,
    claim: Claim,
    _lock: Option<File>,
    /// Why the store could not be used at the last look.
    outage: Mutex<Option<String>>,
}

impl Store {
    pub async fn open(
        address: &StoreAddress,
        data: &Path,
        settings: &StoreSettings,
        database: &Database,
    ) -> Result<Arc<Self>> {
        let (blobs, local, lock) = match address {
            StoreAddress::Folder(root) => {
                // It may be a mount point with nothing on it, where nothing must be written.
                if let Some(known) = database.fact(Fact::Store).await?
                    && !root.join(claim::KEY).try_exists()?
                {
                    bail!(claim::elsewhere(&known));
                }
                DirBuilder::new().recursive(true).mode(0o700).create(root)?;
                refuse_foreign(root)?;
                let lock = lock_file(&root.join("lock"))?;
                let taken =
                    "another server is using it: stop that one, or name another with --store";
                let lock = lock.context(taken)?;
                let folder = Arc::new(Folder::open(root.clone())?);
                (Blobs::Folder(folder.clone()), folder, Some(lock))
            }
            StoreAddress::Bucket(bucket) => {
                let bucket = Bucket::new(bucket, settings)?;
                let cache = Folder::open(data.join("cache")).context("cannot make its cache")?;
                (Blobs::Bucket(bucket), Arc::new(cache), None)
            }
        };
        let claimant = Claimant {
            database,
            data,
            place: &address.to_string(),
            takes_over: settings.takes_over.as_deref(),
        };
        let (claim, before) = Claim::take(&blobs, claimant).await?;
        if let Blobs::Bucket(_) = blobs {
            // If a server has run elsewhere in between, the bucket is newer than the cache.
            if local.get(CACHE_OWNER)? != before.map(|claim| claim.server.into()) {
                local.remove_all("jobs")?;
                std::fs::create_dir(local.path("jobs"))?;
            }
            local.put(CACHE_OWNER, claim.server.as_bytes())?;
            local.mark_by(CACHE_OWNER);
        } else {
            local.mark_by(claim::KEY);
        }
        let blobs = Arc::new(blobs);
        let logs = LogCache::new(blobs.clone(), local.clone(), settings.cache_bytes);
        for (id, cut) in database.cuts().await? {
            logs.set_cut(id, Some(cut));
        }
        let (set_aside, content_digests, chores, checkpoints, outage) = Default::default();
        Ok(Arc::new(Self {
            submitted: SubmittedFiles::new(blobs.clone()),
            logs,
            results: Results::new(blobs.clone()),
            records: Records::new(blobs.clone()),
            set_aside,
            content_digests,
            chores,
            retention: settings.retention,
            checkpoints,
            blobs,
            local,
            claim,
            _lock: lock,
            outage,
        }))
    }

    /// Returns when another server has taken the store. Meanwhile it notes when that is away.
    pub async fn watch_claim(&self) {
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
            let is_remote = self.blobs.is_remote();
            sleep(if is_remote { STORE_PULSE } else { CHORE_PERIOD }).await;
        }
    }

    /// Only once nothing here writes to the store any more.
    pub async fn concede(&self, database: &Database) {
        self.claim.concede(database).await;
    }

    /// Fails while the store is away.
    pub async fn check_presence(&self) -> io::Result<()> {
        self.blobs.check_presence().await
    }

    /// Adds to a job's view. One that is starting, saving or moving may be waiting for the store.
    pub fn explain(&self, job: &JobRecord, mut view: rest::Job) -> rest::Job {
        if let (Some(reason), Some(_)) = (&mut view.reason, job.placed())
            && let Some(cause) = &*self.outage.lock()
        {
            *reason += &format!("; {cause}");
        }
        view
    }

    /// On the disk where uploads and logs arrive.
    pub fn free_bytes(&self) -> io::Result<u64> {
        self.local
            .while_present(|| free_bytes(&self.local.path("")))
    }

    pub fn upload_folder(&self) -> io::Result<TempDir> {
        self.local.upload_folder()
    }

    pub fn upload_file(&self) -> io::Result<NamedTempFile> {
        self.local.upload_file()
    }

    /// Only in the owner's task or the janitor's, and for a job that may run again.
    pub fn checkpoints(&self, id: JobId) -> Arc<Checkpoints> {
        let new = || Checkpoints::new(id, self.blobs.clone(), self.chores.clone());
        self.checkpoints.hold(id, new)
    }

    /// For each job that may run again, before any chore is done.
    fn adopt(&self, job: &JobRecord) {
        self.submitted.hold_for(job);
        if job.placed().is_some() {
            self.checkpoints(job.id).inherit(job.attempt);
        }
    }

    /// Once the database has it.
    pub fn note_cut(&self, id: JobId, cut: Cut) {
        self.logs.set_cut(id, Some(cut));
        self.chores.add(id);
    }

    /// Once the database has a change that the janitor must follow, with the job as it is now.
    pub fn note_change(&self, job: &JobRecord) {
        if let Some(logs) = self.logs.if_open(job.id) {
            logs.follow_state(job);
        }
        self.chores.add(job.id);
    }

    /// Once the database has it.
    pub fn note_removal(&self, id: JobId) {
        self.submitted.release(id);
        if let Some(logs) = self.logs.if_open(id) {
            logs.seal();
        }
        self.chores.add(id);
    }

    /// Takes a job as the database has it.
    pub async fn copy_record(&self, job: &JobRecord) -> io::Result<()> {
        self.records.put(job, || self.logs.cut(job.id)).await
    }

    /// Whether the disk has a copy of the logs, which may be ahead of the bucket.
    pub fn has_cached_logs(&self, id: JobId) -> io::Result<bool> {
        Ok(self.blobs.is_remote() && self.local.size(&job_key(id, ""))?.is_some())
    }

    /// Removes what the job no longer needs. False if some of that is still in use.
    pub async fn clean(
        &self,
        job: &JobRecord,
        ask: impl Future<Output = io::Result<Option<Needs>>>,
    ) -> io::Result<bool> {
        self.copy_record(job).await?;
        let names = self.blobs.list(&job_key(job.id, "")).await?;
        let has_checkpoints = names.iter().any(|name| name == "live");
        Ok(self.clean_checkpoints(job, has_checkpoints, ask).await?
            & self.results.remove_stale(job, &names).await?)
    }

    /// A job that cannot run again also lets go of its submitted files here.
    async fn clean_checkpoints(
        &self,
        job: &JobRecord,
        has_any: bool,
        ask: impl Future<Output = io::Result<Option<Needs>>>,
    ) -> io::Result<bool> {
        let id = job.id;
        if !job.may_run_again() {
            self.submitted.release(id);
            let is_free = self.checkpoints.forget(id);
            if is_free && has_any {
                self.blobs.remove_all(&job_key(id, "live")).await?;
            }
            return Ok(is_free);
        }
        let is_done = !has_any || (self.checkpoints(id).collect(ask)).await?;
        // Most such jobs are never resumed, and their lists of chunks would fill the memory.
        if job.state().has_ended() {
            self.checkpoints.forget_if(id, Checkpoints::is_idle);
        }
        Ok(is_done)
    }

    /// False if something is still in use.
    pub async fn remove_job(&self, id: JobId) -> io::Result<bool> {
        let is_free = self.checkpoints.forget(id)
            && self.results.in_use.forget(id)
            && self.logs.open.forget(id);
        if is_free {
            let (local, key) = (self.local.clone(), job_key(id, ""));
            self.blobs.remove_all(&key).await?;
            folder::blocking(move || local.remove_all(&key)).await?;
            self.logs.set_cut(id, None);
            self.records.forget(id);
        }
        Ok(is_free)
    }

    /// Every job that has anything in the store or the cache.
    pub async fn list_jobs(&self) -> io::Result<BTreeSet<JobId>> {
        let local = self.local.clone();
        let mut names = folder::blocking(move || local.list("jobs")).await?;
        names.extend(self.blobs.list("jobs").await?);
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// All that the store has of a job, but for its submitted files.
    pub async fn measure(&self, id: JobId) -> io::Result<u64> {
        let sizes = self.blobs.sizes(&job_key(id, "")).await?;
        Ok(sizes.iter().map(|(_, bytes)| bytes).sum())
    }
}

/// Opening a folder empties its `uploads`, so it must be no folder of the user's own.
fn refuse_foreign(root: &Path) -> Result<()> {
    let names = std::fs::read_dir(root)?.map(|entry| Ok(entry?.file_name()));
    let names: Vec<_> = names.collect::<io::Result<_>>()?;
    let has = |name: &str| names.iter().any(|it| it == name);
    let is_ours = |name: &OsString| {
        ["jobs", "uploads", "lock", "lost+found"]
            .iter()
            .any(|it| name == it)
    };
    anyhow::ensure!(
        has(claim::KEY) || names.iter().all(is_ours) && (has("jobs") || !has("uploads")),
        "it holds other files: name a new or empty folder with --store"
    );
    Ok(())
}

/// With an empty name, the parent of all that the job has.
fn job_key(id: JobId, name: impl Display) -> String {
    format!("jobs/{id}/{name}")
}

fn lost(key: &str) -> io::Error {
    io::Error::other(format!("{key} is missing from the store"))
}
