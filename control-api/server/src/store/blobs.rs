//! Named runs of bytes, in a folder or in a bucket. A key is a path with `/` between its parts.
//! A blob is whole or absent, and durable once it is put.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};

use super::bucket::Bucket;
use super::claim;
use super::folder::{Folder, blocking};

pub enum Blobs {
    Folder(Arc<Folder>),
    Bucket(Bucket),
}

pub struct Download {
    pub length: u64,
    pub pieces: BoxStream<'static, io::Result<Bytes>>,
}

impl Blobs {
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Bucket(_))
    }

    pub async fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        match self {
            Self::Folder(folder) => with(folder, key, Folder::get).await,
            Self::Bucket(bucket) => bucket.get(key).await,
        }
    }

    pub async fn size(&self, key: &str) -> io::Result<Option<u64>> {
        match self {
            Self::Folder(folder) => with(folder, key, Folder::size).await,
            Self::Bucket(bucket) => bucket.size(key).await,
        }
    }

    /// A range must not be empty.
    pub async fn open(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Option<Download>> {
        match self {
            Self::Folder(folder) => with(folder, key, |it, key| it.download(key, range)).await,
            Self::Bucket(bucket) => bucket.download(key, range).await,
        }
    }

    pub async fn put(&self, key: &str, bytes: Bytes) -> io::Result<()> {
        self.put_unsettled(key, bytes).await?;
        self.settle(parent(key)).await
    }

    /// A power cut may take the blob away until its parent is settled.
    pub async fn put_unsettled(&self, key: &str, bytes: Bytes) -> io::Result<()> {
        match self {
            Self::Folder(folder) => with(folder, key, move |it, key| it.put(key, &bytes)).await,
            Self::Bucket(bucket) => bucket.put(key, bytes).await,
        }
    }

    pub async fn settle(&self, parent: &str) -> io::Result<()> {
        match self {
            Self::Folder(folder) => with(folder, parent, Folder::settle).await,
            Self::Bucket(_) => Ok(()),
        }
    }

    /// Takes a file from among the uploads, and may move it away.
    pub async fn put_file(&self, key: &str, file: &Path) -> io::Result<()> {
        match self {
            Self::Folder(folder) => {
                let file = file.to_owned();
                with(folder, key, move |it, key| it.take(key, &file)).await?;
            }
            Self::Bucket(bucket) => bucket.put_file(key, file).await?,
        }
        self.settle(parent(key)).await
    }

    /// The names directly under `parent`, of blobs and of further parents.
    pub async fn list(&self, parent: &str) -> io::Result<Vec<String>> {
        match self {
            Self::Folder(folder) => with(folder, parent, Folder::list).await,
            Self::Bucket(bucket) => bucket.list(parent).await,
        }
    }

    /// The last name and the size of each blob at any depth under `parent`.
    pub async fn sizes(&self, parent: &str) -> io::Result<Vec<(String, u64)>> {
        match self {
            Self::Folder(folder) => with(folder, parent, Folder::sizes).await,
            Self::Bucket(bucket) => bucket.sizes(parent).await,
        }
    }

    /// A service that has lost sight of the whole store, and of its claim with it, is away too.
    pub async fn check_presence(&self) -> io::Result<()> {
        let cause = || format!("the store is away: it has no {}", claim::KEY);
        let size = self.size(claim::KEY).await?;
        (size.map(drop)).ok_or_else(|| io::Error::new(io::ErrorKind::NotConnected, cause()))
    }

    /// Like [`Self::get`], for a blob whose absence is damage.
    pub async fn get_expected(&self, key: &str) -> io::Result<Option<Bytes>> {
        if let Some(bytes) = self.get(key).await? {
            return Ok(Some(bytes));
        }
        self.check_presence().await?;
        self.get(key).await
    }

    /// Those that are absent are no error.
    pub async fn remove(&self, keys: Vec<String>) -> io::Result<()> {
        match self {
            _ if keys.is_empty() => Ok(()),
            Self::Folder(folder) => {
                let folder = folder.clone();
                blocking(move || keys.iter().try_for_each(|key| folder.remove(key))).await
            }
            Self::Bucket(bucket) => bucket.remove(keys).await,
        }
    }

    pub async fn remove_all(&self, parent: &str) -> io::Result<()> {
        match self {
            Self::Folder(folder) => with(folder, parent, Folder::remove_all).await,
            Self::Bucket(bucket) => bucket.remove_all(parent).await,
        }
    }
}

async fn with<T: Send + 'static>(
    folder: &Arc<Folder>,
    key: &str,
    work: impl FnOnce(&Folder, &str) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (folder, key) = (folder.clone(), key.to_owned());
    blocking(move || work(&folder, &key)).await
}

fn parent(key: &str) -> &str {
    key.rsplit_once('/').map_or("", |(parent, _)| parent)
}

impl Download {
    pub fn of(bytes: &'static [u8]) -> Self {
        Self {
            length: bytes.len() as u64,
            pieces: stream::iter([Ok(bytes.into())]).boxed(),
        }
    }

    /// Keeps `hold` until the download is over or given up.
    pub(super) fn holding(self, hold: impl Send + 'static) -> Self {
        let pieces = self.pieces.inspect(move |_| {
            let _held = &hold;
        });
        Self {
            length: self.length,
            pieces: pieces.boxed(),
        }
    }
}
