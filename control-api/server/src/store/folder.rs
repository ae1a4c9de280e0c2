//! Files on the server's disk: the store itself, or what is on its way to or from a bucket.
//! Every method blocks.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::blobs::Download;

pub const PIECE_BYTES: usize = 256 << 10;
const UPLOADS: &str = "uploads";

pub struct Folder {
    root: PathBuf,
    /// So nobody uses a folder before its maker has made it durable.
    making: Mutex<()>,
}

impl Folder {
    /// Drops the uploads that the last server left unfinished.
    pub fn open(root: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(root.join("jobs"))?;
        found(fs::remove_dir_all(root.join(UPLOADS)))?;
        fs::create_dir(root.join(UPLOADS))?;
        let making = Mutex::default();
        Ok(Self { root, making })
    }

    pub fn path(&self, key: &str) -> PathBuf {
        self.root.join(key)
    }

    pub fn upload_folder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.path(UPLOADS))
    }

    pub fn upload_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.path(UPLOADS))
    }

    pub fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        found(fs::read(self.path(key)).map(Bytes::from))
    }

    pub fn size(&self, key: &str) -> io::Result<Option<u64>> {
        found(fs::metadata(self.path(key)).map(|metadata| metadata.len()))
    }

    pub fn download(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Option<Download>> {
        let Some(mut file) = found(File::open(self.path(key)))? else {
            return Ok(None);
        };
        let range = range.unwrap_or(0..file.metadata()?.len());
        file.seek(SeekFrom::Start(range.start))?;
        let length = range.end - range.start;
        let file = tokio::fs::File::from_std(file).take(length);
        let pieces = ReaderStream::with_capacity(file, PIECE_BYTES).boxed();
        Ok(Some(Download { length, pieces }))
    }

    pub fn put(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.upload_file()?;
        file.as_file_mut().write_all(bytes)?;
        self.take(key, file.path())?;
        file.disable_cleanup(true);
        Ok(())
    }

    /// The content is synced before it gets its name, so no crash leaves a torn blob.
    pub fn take(&self, key: &str, file: &Path) -> io::Result<()> {
        sync(file)?;
        let path = self.path(key);
        self.make_parents(&path)?;
        fs::rename(file, path)
    }

    fn make_parents(&self, path: &Path) -> io::Result<()> {
        let _alone = self.making.lock();
        let absent: Vec<&Path> = (path.ancestors().skip(1))
            .take_while(|folder| *folder != self.root && !folder.is_dir())
            .collect();
        let Some(parent) = absent.first() else {
            return Ok(());
        };
        fs::create_dir_all(parent)?;
        (absent.iter().filter_map(|folder| folder.parent())).try_for_each(sync)
    }

    pub fn settle(&self, parent: &str) -> io::Result<()> {
        found(sync(&self.path(parent))).map(drop)
    }

    pub fn list(&self, parent: &str) -> io::Result<Vec<String>> {
        let entries = found(fs::read_dir(self.path(parent)))?.into_iter();
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        entries.flatten().map(|entry| entry.map(name)).collect()
    }

    pub fn remove(&self, key: &str) -> io::Result<()> {
        found(fs::remove_file(self.path(key))).map(drop)
    }

    /// All at once, so that a crash leaves no half of it in place.
    pub fn remove_all(&self, parent: &str) -> io::Result<()> {
        let path = self.path(parent);
        if !path.exists() {
            return Ok(());
        }
        match self.upload_folder() {
            Ok(bin) if fs::rename(&path, bin.path()).is_ok() => bin.close(),
            // A disk may be too full even for that.
            _ => found(fs::remove_dir_all(path)).map(drop),
        }
    }
}

pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// It runs to its end even if the caller stops waiting.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
