//! All that is too large for the database, in a folder or a bucket, as `docs/storage.md` lays it out.
//!
//! The owner's task hands out holds on a job's logs, files and checkpoints, in one step with its
//! check of the job, and does no I/O. The janitor removes only what nobody holds.

mod address;
mod blobs;
mod bucket;
mod checkpoints;
mod claim;
mod folder;
mod janitor;
mod logs;
mod parts;
mod registry;
mod results;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rove_checkpoint::Digest;
use rove_protocol::JobId;
use tempfile::{NamedTempFile, TempDir};

pub use self::address::StoreAddress;
use self::blobs::Blobs;
pub use self::blobs::Download;
use self::bucket::Bucket;
pub use self::checkpoints::{ARCHIVE_END, Checkpoints, RoundId, kept};
use self::claim::Claim;
use self::folder::Folder;
pub use self::folder::PIECE_BYTES;
use self::janitor::Chores;
pub use self::logs::{Logs, Text};
use self::parts::PartHold;
use self::registry::Registry;
pub use self::results::{Entry, Files};
use crate::core::Job;
use crate::database::Database;
use crate::logs::Cut;
use crate::storage::{Settings, lock_file};

pub const TRANSFERS_AT_ONCE: usize = 8;
/// In the cache: the start of a server that last used it.
const CACHE_OWNER: &str = "server";

pub struct Store {
    blobs: Arc<Blobs>,
    /// The store itself, or the cache of a bucket.
    local: Arc<Folder>,
    cache_bytes: u64,
    claim: Claim,
    _lock: Option<File>,
    chores: Arc<Chores>,
    parts: Registry<Digest, tokio::sync::RwLock<()>>,
    parts_of_jobs: Mutex<HashMap<JobId, Vec<PartHold>>>,
    checkpoints: Registry<JobId, Checkpoints>,
    results: Registry<JobId, ()>,
    logs: Registry<JobId, Logs>,
    cuts: Mutex<HashMap<JobId, Arc<Cut>>>,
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
                let bucket = Bucket::new(bucket, settings.instance_credentials)?;
                let cache = Folder::open(data.join("cache")).context("cannot make its cache")?;
                (Blobs::Bucket(bucket), Arc::new(cache), None)
            }
        };
        let (claim, before) = Claim::take(&blobs, database, &address.to_string()).await?;
        if let Blobs::Bucket(_) = blobs {
            // If a server has run elsewhere in between, the bucket is newer than the cache.
            if local.get(CACHE_OWNER)? != before.map(|claim| claim.server.into()) {
                local.remove_all("jobs")?;
                std::fs::create_dir(local.path("jobs"))?;
            }
            local.put(CACHE_OWNER, claim.server.as_bytes())?;
        }
        let cuts = database.cuts().await?.into_iter();
        let (chores, parts, parts_of_jobs, checkpoints, results, logs) = Default::default();
        Ok(Self {
            blobs: Arc::new(blobs),
            local,
            cache_bytes: settings.cache_bytes,
            claim,
            _lock: lock,
            chores,
            parts,
            parts_of_jobs,
            checkpoints,
            results,
            logs,
            cuts: Mutex::new(cuts.map(|(id, cut)| (id, Arc::new(cut))).collect()),
        })
    }

    fn is_remote(&self) -> bool {
        matches!(*self.blobs, Blobs::Bucket(_))
    }

    pub fn upload_folder(&self) -> io::Result<TempDir> {
        self.local.upload_folder()
    }

    pub fn upload_file(&self) -> io::Result<NamedTempFile> {
        self.local.upload_file()
    }

    /// Only in the owner's task, and for a job that has not ended.
    pub fn checkpoints(&self, id: JobId) -> Arc<Checkpoints> {
        let new = || Checkpoints::new(id, self.blobs.clone(), self.chores.clone());
        self.checkpoints.hold(id, new)
    }

    /// For each job that has not ended, before any chore is done.
    pub fn adopt(&self, job: &Job) {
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

    /// Once the database has the job's end, or its removal.
    pub fn note_end(&self, id: JobId) {
        self.parts_of_jobs.lock().remove(&id);
        if let Some(logs) = self.logs.get(id) {
            logs.seal();
        }
        self.chores.add(id);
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
