//! Modules, standard inputs and archives of inputs. They are named by their content, so the jobs
//! of an array, and any others with the same, share one copy.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rove_checkpoint::Digest;
use rove_protocol::link::Part;
use tokio::sync::RwLock;

use super::blobs::Download;
use super::{Store, lost};
use crate::core::Job;

/// Keeps a part from being collected. Putting and removing it take the lock to write.
pub type PartHold = Arc<RwLock<()>>;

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
        self.parts.hold(digest, RwLock::default)
    }

    /// Takes a file from among the uploads. It stays while the result, or a job, holds it.
    pub async fn put_part(&self, digest: Digest, file: &Path) -> io::Result<PartHold> {
        let (hold, key) = (self.hold_part(digest), key(digest));
        let size = Some(tokio::fs::metadata(file).await?.len());
        let reading = hold.read().await;
        let is_stored = self.blobs.size(&key).await? == size;
        drop(reading);
        if !is_stored {
            let _writing = hold.write().await;
            if self.blobs.size(&key).await? != size {
                self.blobs.put_file(&key, file).await?;
            }
        }
        Ok(hold)
    }

    /// Until the job ends.
    pub fn hold_parts(&self, job: &Job) {
        let parts = job.submission.parts.values();
        let holds = || parts.map(|digest| self.hold_part(*digest)).collect();
        self.parts_of_jobs
            .lock()
            .entry(job.id)
            .or_insert_with(holds);
    }

    pub fn part(&self, job: &Job, part: Part) -> StoredPart {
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

    /// Makes known what a crash may have left.
    pub(super) async fn list_parts(&self) -> io::Result<()> {
        let names = self.blobs.list("parts").await?;
        for digest in names.iter().filter_map(|name| name.parse().ok()) {
            self.hold_part(digest);
        }
        Ok(())
    }

    pub(super) async fn collect_parts(&self) -> io::Result<()> {
        for digest in self.parts.unused() {
            let hold = self.hold_part(digest);
            let Ok(writing) = hold.clone().try_write_owned() else {
                continue;
            };
            // Whoever comes after this look waits for the lock, and then finds the part gone.
            let registry_hold_and_lock = 3;
            if Arc::strong_count(&hold) == registry_hold_and_lock {
                self.blobs.remove(vec![key(digest)]).await?;
                drop((writing, hold));
                self.parts.forget(digest);
            }
        }
        Ok(())
    }
}
