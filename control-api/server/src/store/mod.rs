//! All that is too large for the database, in a folder or a bucket, as `docs/storage.md` lays it out.
//!
//! The owner's task hands out holds on a job's logs, files and checkpoints, in one step with its
//! check of the job, and does no I/O. The janitor removes only what nobody holds, and what the
//! database says is no longer needed.

mod address;
mod blobs;
mod bucket;
mod checkpoints;
mod claim;
mod folder;
mod janitor;
mod logs;
mod parts;
mod records;
mod recovery;
mod registry;
mod results;
mod retention;
mod set_aside;

use std::collections::{BTreeSet, HashMap};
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
use rove_checkpoint::Digest;
use rove_protocol::{JobId, rest};
use tempfile::{NamedTempFile, TempDir};

pub use self::address::StoreAddress;
use self::blobs::Blobs;
pub use self::blobs::Download;
use self::bucket::Bucket;
use self::checkpoints::ContentDigests;
pub use self::checkpoints::{ARCHIVE_END, Checkpoints, Pin, RoundId, SavedFiles, kept};
use self::claim::{Claim, Claimant};
use self::folder::Folder;
pub use self::folder::PIECE_BYTES;
use self::janitor::Chores;
pub use self::logs::{Logs, Text};
use self::parts::{PartHold, SharedPart};
use self::records::Records;
use self::registry::Registry;
pub use self::results::{Entry, Files};
use self::set_aside::SetAside;
use crate::core::Job;
use crate::database::{Database, Fact};
use crate::logs::Cut;
use crate::storage::{Settings, free_bytes, lock_file};

pub const TRANSFERS_AT_ONCE: usize = 8;
/// In the cache: the start of a server that last used it.
const CACHE_OWNER: &str = "server";

pub struct Store {
    blobs: Arc<Blobs>,
    /// The store itself, or the cache of a bucket.
    local: Arc<Folder>,
    database: Database,
    cache_bytes: u64,
    pub retention: Option<Duration>,
    claim: Claim,
    _lock: Option<File>,
    chores: Arc<Chores>,
    parts: Registry<Digest, SharedPart>,
    parts_of_jobs: Mutex<HashMap<JobId, Vec<PartHold>>>,
    checkpoints: Registry<JobId, Checkpoints>,
    results: Registry<JobId, ()>,
    logs: Registry<JobId, Logs>,
    cuts: Mutex<HashMap<JobId, Arc<Cut>>>,
    /// Why the store could not be used at the last look.
    outage: Mutex<Option<String>>,
    records: Records,
    set_aside: Mutex<SetAside>,
    pub content_digests: ContentDigests,
}

impl Store {
    pub async fn open(
        address: &StoreAddress,
        data: &Path,
        settings: &Settings,
        database: &Database,
    ) -> Result<Self> {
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
        let cuts = database.cuts().await?.into_iter();
        let (chores, parts, parts_of_jobs, checkpoints, results, logs) = Default::default();
        let (outage, records, set_aside, content_digests) = Default::default();
        Ok(Self {
            blobs: Arc::new(blobs),
            local,
            database: database.clone(),
            cache_bytes: settings.cache_bytes,
            retention: settings.retention,
            claim,
            _lock: lock,
            chores,
            parts,
            parts_of_jobs,
            checkpoints,
            results,
            logs,
            cuts: Mutex::new(cuts.map(|(id, cut)| (id, Arc::new(cut))).collect()),
            outage,
            records,
            set_aside,
            content_digests,
        })
    }

    fn is_remote(&self) -> bool {
        matches!(*self.blobs, Blobs::Bucket(_))
    }

    /// Fails while the store is away.
    pub async fn check_presence(&self) -> io::Result<()> {
        self.blobs.check_presence().await
    }

    /// Adds to a job's view. One that is starting, saving or moving may be waiting for the store.
    pub fn explain(&self, job: &Job, mut view: rest::Job) -> rest::Job {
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
    fn adopt(&self, job: &Job) {
        self.hold_parts(job);
        if job.placed().is_some() {
            self.checkpoints(job.id).inherit(job.attempt);
        }
    }

    /// Once the database has it.
    pub fn note_cut(&self, id: JobId, cut: Cut) {
        self.cuts.lock().insert(id, Arc::new(cut));
        self.chores.add(id);
    }

    /// Once the database has a change that the janitor must follow, with the job as it is now.
    pub fn note_change(&self, job: &Job) {
        if let Some(logs) = self.logs.get(job.id) {
            logs.follow_state(job);
        }
        self.chores.add(job.id);
    }

    /// Once the database has it.
    pub fn note_removal(&self, id: JobId) {
        self.parts_of_jobs.lock().remove(&id);
        if let Some(logs) = self.logs.get(id) {
            logs.seal();
        }
        self.chores.add(id);
    }

    /// Every job that has anything in the store or the cache.
    async fn list_jobs(&self) -> io::Result<BTreeSet<JobId>> {
        let local = self.local.clone();
        let mut names = folder::blocking(move || local.list("jobs")).await?;
        names.extend(self.blobs.list("jobs").await?);
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// All that the store has of a job, but for its parts.
    async fn measure(&self, id: JobId) -> io::Result<u64> {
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
