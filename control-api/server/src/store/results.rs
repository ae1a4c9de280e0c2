//! What a job leaves besides its logs: the files that it made, and its summaries.

use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use rove_protocol::{Attempt, JobId};
use serde::{Deserialize, Serialize};

use super::blobs::{Blobs, Download};
use super::folder::blocking;
use super::registry::Registry;
use super::{TRANSFERS_AT_ONCE, job_key, lost};
use crate::core::{JobRecord, Phase};

/// One attempt's archive, if it has one. `rm` removes nothing of the job while this is held.
pub struct Files {
    blobs: Arc<Blobs>,
    archive: String,
    index: String,
    hold: Arc<()>,
}

/// A file in the archive. The index holds these as JSON, so that a bucket need not be scanned.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    path: String,
    /// If `path` cannot hold them, since they are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path_bytes: Option<Vec<u8>>,
    start: u64,
    pub size: u64,
}

impl Entry {
    pub fn path(&self) -> &[u8] {
        self.path_bytes.as_deref().unwrap_or(self.path.as_bytes())
    }
}

impl From<rove_archive::Member> for Entry {
    fn from(member: rove_archive::Member) -> Self {
        Self {
            path: member.path.to_string_lossy().into(),
            path_bytes: (member.path.into_os_string().into_string().err()).map(|it| it.into_vec()),
            start: member.start,
            size: member.size,
        }
    }
}

/// The attempt whose archive or index a job's blob is.
fn attempt_of_files(name: &str) -> Option<Attempt> {
    let (attempt, _) = name.strip_prefix("files-")?.split_once('.')?;
    attempt.parse().ok().map(Attempt)
}

impl Files {
    /// Takes an archive from among the uploads.
    pub async fn put(&self, archive: &Path, entries: &[Entry]) -> io::Result<()> {
        let (blobs, index) = (&self.blobs, serde_json::to_vec(entries)?);
        tokio::try_join!(
            blobs.put(&self.index, index.into()),
            blobs.put_file(&self.archive, archive)
        )
        .map(drop)
    }

    pub async fn are_stored(&self) -> io::Result<bool> {
        let blobs = &self.blobs;
        let (archive, index) =
            tokio::try_join!(blobs.size(&self.archive), blobs.size(&self.index))?;
        Ok(archive.and(index).is_some())
    }

    pub async fn entries(&self) -> io::Result<Vec<Entry>> {
        let index = self.blobs.get(&self.index).await?;
        blocking(move || Ok(index.map_or(Ok(Vec::new()), |it| serde_json::from_slice(&it))?)).await
    }

    pub async fn download(self, entry: &Entry) -> io::Result<Download> {
        if entry.size == 0 {
            return Ok(Download::of(&[]));
        }
        let range = entry.start..entry.start + entry.size;
        let download = self.blobs.open(&self.archive, Some(range)).await?;
        Ok((download.ok_or_else(|| lost(&self.archive))?).holding(self.hold))
    }

    pub async fn download_all(self) -> io::Result<Option<Download>> {
        match self.blobs.open(&self.archive, None).await? {
            Some(download) => Ok(Some(download.holding(self.hold))),
            None if self.entries().await?.is_empty() => Ok(None),
            None => Err(lost(&self.archive)),
        }
    }
}

pub struct Results {
    blobs: Arc<Blobs>,
    pub(super) in_use: Registry<JobId, ()>,
}

impl Results {
    pub(super) fn new(blobs: Arc<Blobs>) -> Self {
        let in_use = Registry::default();
        Self { blobs, in_use }
    }

    pub fn forget_unused(&self) {
        for id in self.in_use.unused() {
            self.in_use.forget(id);
        }
    }

    /// Removes the archives that a later attempt has replaced.
    pub(super) async fn remove_stale(&self, job: &JobRecord, names: &[String]) -> io::Result<bool> {
        let is_stale = |attempt| match &job.phase {
            Phase::Ended(end) if !end.resumable => !end.delivered || attempt != job.attempt,
            // It may have been resumed and have ended again since it was asked for.
            _ => attempt < job.attempt,
        };
        let stale = (names.iter()).filter(|name| attempt_of_files(name).is_some_and(is_stale));
        let stale: Vec<String> = stale.map(|name| job_key(job.id, name)).collect();
        if !stale.is_empty() && !self.in_use.forget(job.id) {
            return Ok(false);
        }
        self.blobs.remove(stale).await.map(|()| true)
    }

    /// The newest, or else the first.
    pub(super) async fn last_attempt(&self, id: JobId) -> io::Result<Attempt> {
        let names = self.blobs.list(&job_key(id, "")).await?;
        let attempts = names.iter().filter_map(|name| attempt_of_files(name));
        Ok(attempts.max().unwrap_or(Attempt::FIRST))
    }

    pub fn files(&self, id: JobId, attempt: Attempt) -> Files {
        Files {
            blobs: self.blobs.clone(),
            archive: job_key(id, format_args!("files-{attempt}.tar")),
            index: job_key(id, format_args!("files-{attempt}.json")),
            hold: self.in_use.hold(id, || ()),
        }
    }

    /// Replaces the part's last one.
    pub async fn put_summary(&self, id: JobId, part: usize, bytes: Vec<u8>) -> io::Result<()> {
        let _hold = self.in_use.hold(id, || ());
        let key = job_key(id, format_args!("summaries/{part}"));
        self.blobs.put(&key, bytes.into()).await
    }

    /// In the order of their parts.
    pub async fn summaries(&self, id: JobId) -> io::Result<Vec<(usize, Vec<u8>)>> {
        let _hold = self.in_use.hold(id, || ());
        let names = self.blobs.list(&job_key(id, "summaries")).await?;
        let mut parts: Vec<usize> = names.iter().filter_map(|it| it.parse().ok()).collect();
        parts.sort_unstable();
        let read = |part: usize| async move {
            let key = job_key(id, format_args!("summaries/{part}"));
            let bytes = self.blobs.get(&key).await?;
            Ok((part, bytes.ok_or_else(|| lost(&key))?.into()))
        };
        let summaries = stream::iter(parts).map(read).buffered(TRANSFERS_AT_ONCE);
        summaries.try_collect().await
    }
}
