//! Modules, standard inputs and archives of inputs. They are named by their content, so the jobs
//! of an array, and any others with the same, share one copy.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rove_checkpoint::Digest;
use rove_protocol::JobId;
use rove_protocol::link::SubmittedFile;
use tokio::sync::RwLock;

use super::blobs::{Blobs, Download};
use super::lost;
use super::registry::Registry;
use crate::core::JobRecord;

pub struct SharedFile {
    digest: Digest,
    /// Putting and removing the file take it to write.
    lock: RwLock<()>,
    bytes: AtomicU64,
}

/// Keeps a file from being collected.
pub type FileHold = Arc<SharedFile>;

fn key(digest: Digest) -> String {
    format!("parts/{digest}")
}

pub struct SubmittedFiles {
    blobs: Arc<Blobs>,
    all: Registry<Digest, SharedFile>,
    of_jobs: Mutex<HashMap<JobId, Vec<FileHold>>>,
}

impl SubmittedFiles {
    pub(super) fn new(blobs: Arc<Blobs>) -> Self {
        let (all, of_jobs) = Default::default();
        Self {
            blobs,
            all,
            of_jobs,
        }
    }

    fn hold(&self, digest: Digest) -> FileHold {
        self.all.hold(digest, || SharedFile {
            digest,
            lock: RwLock::default(),
            bytes: 0.into(),
        })
    }

    /// Takes a file from among the uploads. It stays while the result, or a job, holds it.
    pub async fn put(&self, digest: Digest, file: &Path) -> io::Result<FileHold> {
        let (hold, key) = (self.hold(digest), key(digest));
        let size = tokio::fs::metadata(file).await?.len();
        let reading = hold.lock.read().await;
        let is_stored = self.blobs.size(&key).await? == Some(size);
        drop(reading);
        if !is_stored {
            let _writing = hold.lock.write().await;
            if self.blobs.size(&key).await? != Some(size) {
                self.blobs.put_file(&key, file).await?;
            }
        }
        hold.bytes.store(size, Relaxed);
        Ok(hold)
    }

    /// Until the janitor finds that the job cannot run again.
    pub fn hold_for(&self, job: &JobRecord) {
        let parts = job.submission.parts.values();
        let holds = || parts.map(|digest| self.hold(*digest)).collect();
        self.of_jobs.lock().entry(job.id).or_insert_with(holds);
    }

    pub fn release(&self, id: JobId) {
        self.of_jobs.lock().remove(&id);
    }

    /// The sizes of the files that a job holds.
    pub fn sizes(&self, id: JobId) -> Vec<(Digest, u64)> {
        let of_jobs = self.of_jobs.lock();
        let holds = of_jobs.get(&id).into_iter().flatten();
        holds
            .map(|it| (it.digest, it.bytes.load(Relaxed)))
            .collect()
    }

    pub fn bytes(&self, id: JobId) -> u64 {
        self.sizes(id).iter().map(|(_, bytes)| bytes).sum()
    }

    pub fn of(&self, job: &JobRecord, name: SubmittedFile) -> io::Result<FileHold> {
        let digest = job.submission.parts.get(&name.to_string());
        let digest = digest.ok_or_else(|| lost(&format!("job {}'s {name}", job.id)))?;
        Ok(self.hold(*digest))
    }

    pub async fn download(&self, file: FileHold) -> io::Result<Download> {
        let key = key(file.digest);
        let download = self.blobs.open(&key, None).await?;
        Ok(download.ok_or_else(|| lost(&key))?.holding(file))
    }

    /// Holds all that the store has, and so makes known what a crash may have left.
    pub async fn list(&self) -> io::Result<HashMap<Digest, FileHold>> {
        let hold = |(name, bytes): (String, u64)| {
            let hold = self.hold(name.parse().ok()?);
            hold.bytes.store(bytes, Relaxed);
            Some((hold.digest, hold))
        };
        let sizes = self.blobs.sizes("parts").await?;
        Ok(sizes.into_iter().filter_map(hold).collect())
    }

    pub async fn collect(&self) -> io::Result<()> {
        for digest in self.all.unused() {
            let hold = self.hold(digest);
            let Ok(writing) = hold.lock.try_write() else {
                continue;
            };
            // Whoever comes after this look waits for the lock, and then finds the file gone.
            let registry_and_this = 2;
            if Arc::strong_count(&hold) == registry_and_this {
                self.blobs.remove(vec![key(digest)]).await?;
                drop(writing);
                drop(hold);
                self.all.forget(digest);
            }
        }
        Ok(())
    }
}
