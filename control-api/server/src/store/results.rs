//! What a job leaves besides its logs: the files that it made, and its summaries.

use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use rove_protocol::{Attempt, JobId, archive};
use serde::{Deserialize, Serialize};

use super::blobs::Download;
use super::folder::blocking;
use super::{Store, TRANSFERS_AT_ONCE, job_key, lost};

/// One attempt's archive, if it has one. `rm` removes nothing of the job while this is held.
pub struct Files {
    store: Arc<Store>,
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

impl From<archive::Member> for Entry {
    fn from(member: archive::Member) -> Self {
        Self {
            path: member.path.to_string_lossy().into(),
            path_bytes: (member.path.into_os_string().into_string().err()).map(|it| it.into_vec()),
            start: member.start,
            size: member.size,
        }
    }
}

/// The attempt whose archive or index a job's blob is.
pub(super) fn attempt_of_files(name: &str) -> Option<Attempt> {
    let (attempt, _) = name.strip_prefix("files-")?.split_once('.')?;
    attempt.parse().ok().map(Attempt)
}

impl Files {
    /// Takes an archive from among the uploads.
    pub async fn put(&self, archive: &Path, entries: &[Entry]) -> io::Result<()> {
        let (blobs, index) = (&self.store.blobs, serde_json::to_vec(entries)?);
        tokio::try_join!(
            blobs.put(&self.index, index.into()),
            blobs.put_file(&self.archive, archive)
        )
        .map(drop)
    }

    pub async fn are_stored(&self) -> io::Result<bool> {
        let blobs = &self.store.blobs;
        let (archive, index) =
            tokio::try_join!(blobs.size(&self.archive), blobs.size(&self.index))?;
        Ok(archive.and(index).is_some())
    }

    pub async fn entries(&self) -> io::Result<Vec<Entry>> {
        let index = self.store.blobs.get(&self.index).await?;
        let archive = self.store.local.path(&self.archive);
        blocking(move || match index {
            Some(index) => Ok(serde_json::from_slice(&index)?),
            // A job from a database of version 1 has no index.
            None if archive.exists() => {
                let members = archive::list_files(std::fs::File::open(archive)?);
                let members = members.map_err(io::Error::other)?;
                Ok(members.into_iter().map(Entry::from).collect())
            }
            None => Ok(Vec::new()),
        })
        .await
    }

    pub async fn download(self, entry: &Entry) -> io::Result<Download> {
        if entry.size == 0 {
            return Ok(Download::of(&[]));
        }
        let range = entry.start..entry.start + entry.size;
        let download = self.store.blobs.open(&self.archive, Some(range)).await?;
        Ok((download.ok_or_else(|| lost(&self.archive))?).holding(self.hold))
    }

    pub async fn download_all(self) -> io::Result<Option<Download>> {
        match self.store.blobs.open(&self.archive, None).await? {
            Some(download) => Ok(Some(download.holding(self.hold))),
            None if self.entries().await?.is_empty() => Ok(None),
            None => Err(lost(&self.archive)),
        }
    }
}

impl Store {
    pub fn files(self: &Arc<Self>, id: JobId, attempt: Attempt) -> Files {
        Files {
            store: self.clone(),
            archive: job_key(id, format_args!("files-{attempt}.tar")),
            index: job_key(id, format_args!("files-{attempt}.json")),
            hold: self.results.hold(id, || ()),
        }
    }

    /// Replaces the part's last one.
    pub async fn put_summary(&self, id: JobId, part: usize, bytes: Vec<u8>) -> io::Result<()> {
        let _hold = self.results.hold(id, || ());
        let key = job_key(id, format_args!("summaries/{part}"));
        self.blobs.put(&key, bytes.into()).await
    }

    /// In the order of their parts.
    pub async fn summaries(&self, id: JobId) -> io::Result<Vec<(usize, Vec<u8>)>> {
        let _hold = self.results.hold(id, || ());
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
