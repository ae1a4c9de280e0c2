//! Modules, standard inputs and archives of inputs. They are named by their content, so the jobs
//! of an array, and any others with the same, share one copy.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rove_checkpoint::Digest;
use rove_protocol::JobId;
use rove_protocol::link::SubmittedFile;
use tokio::sync::RwLock;

use super::blobs::Download;
use super::{Store, lost};
use crate::core::Job;

pub struct SharedPart {
    digest: Digest,
    /// Putting and removing the part take it to write.
    lock: RwLock<()>,
    bytes: AtomicU64,
}

/// Keeps a part from being collected.
pub type PartHold = Arc<SharedPart>;

/// Where one job's part is.
pub struct StoredPart {
    key: String,
    hold: Option<PartHold>,
}

fn key(digest: Digest) -> String {
    format!("parts/{digest}")
}

impl Store {
    fn hold_part(&self, digest: Digest) -> PartHold {
        self.parts.hold(digest, || SharedPart {
            digest,
            lock: RwLock::default(),
            bytes: 0.into(),
        })
    }

    /// Takes a file from among the uploads. It stays while the result, or a job, holds it.
    pub async fn put_part(&self, digest: Digest, file: &Path) -> io::Result<PartHold> {
        let (hold, key) = (self.hold_part(digest), key(digest));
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
    pub fn hold_parts(&self, job: &Job) {
        let parts = job.submission.parts.values();
        let holds = || parts.map(|digest| self.hold_part(*digest)).collect();
        self.parts_of_jobs
            .lock()
            .entry(job.id)
            .or_insert_with(holds);
    }

    /// The sizes of the parts that a job holds.
    pub fn part_sizes(&self, id: JobId) -> Vec<(Digest, u64)> {
        let parts_of_jobs = self.parts_of_jobs.lock();
        let holds = parts_of_jobs.get(&id).into_iter().flatten();
        holds
            .map(|it| (it.digest, it.bytes.load(Relaxed)))
            .collect()
    }

    pub fn part_bytes(&self, id: JobId) -> u64 {
        self.part_sizes(id).iter().map(|(_, bytes)| bytes).sum()
    }

    pub fn part(&self, job: &Job, part: SubmittedFile) -> StoredPart {
        match job.submission.parts.get(&part.to_string()) {
            Some(&digest) => StoredPart {
                key: key(digest),
                hold: Some(self.hold_part(digest)),
            },
            // A job from a database of version 1 has its own.
            None => StoredPart {
                key: format!("jobs/{}/live/{part}", job.id),
                hold: None,
            },
        }
    }

    pub async fn download_part(&self, part: StoredPart) -> io::Result<Download> {
        let download = self.blobs.open(&part.key, None).await?;
        Ok(download.ok_or_else(|| lost(&part.key))?.holding(part.hold))
    }

    /// Holds all that the store has, and so makes known what a crash may have left.
    pub(super) async fn list_parts(&self) -> io::Result<HashMap<Digest, PartHold>> {
        let hold = |(name, bytes): (String, u64)| {
            let hold = self.hold_part(name.parse().ok()?);
            hold.bytes.store(bytes, Relaxed);
            Some((hold.digest, hold))
        };
        let sizes = self.blobs.sizes("parts").await?;
        Ok(sizes.into_iter().filter_map(hold).collect())
    }

    pub(super) async fn collect_parts(&self) -> io::Result<()> {
        for digest in self.parts.unused() {
            let hold = self.hold_part(digest);
            let Ok(writing) = hold.lock.try_write() else {
                continue;
            };
            // Whoever comes after this look waits for the lock, and then finds the part gone.
            let registry_and_this = 2;
            if Arc::strong_count(&hold) == registry_and_this {
                self.blobs.remove(vec![key(digest)]).await?;
                drop(writing);
                drop(hold);
                self.parts.forget(digest);
            }
        }
        Ok(())
    }
}
