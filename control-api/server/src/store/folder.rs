//! Files on the server's disk: the store itself, or what is on its way to or from a bucket.
//! Every method blocks.
//!
//! The folder can be away for a while, as when it is unmounted. Its marker file tells that from a
//! missing blob, and every method then fails with the kind `NotConnected` and changes nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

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
    marker: OnceLock<PathBuf>,
    /// So nobody uses a folder before its maker has made it durable.
    making: Mutex<()>,
}

impl Folder {
    /// Drops the uploads that the last server left unfinished.
    pub fn open(root: PathBuf) -> io::Result<Self> {
        let (marker, making) = Default::default();
        let folder = Self {
            root,
            marker,
            making,
        };
        fs::create_dir_all(folder.path("jobs"))?;
        folder.found(|| fs::remove_dir_all(folder.path(UPLOADS)))?;
        fs::create_dir(folder.path(UPLOADS))?;
        Ok(folder)
    }

    /// From now on, the folder is away whenever this blob is.
    pub fn mark_by(&self, key: &str) {
        self.marker.get_or_init(|| self.path(key));
    }

    fn check_presence(&self) -> io::Result<()> {
        let marker = self.marker.get().map(fs::metadata).transpose();
        marker.map(drop).map_err(|error| {
            let cause = format!("the folder of the server's store is away: {error}");
            io::Error::new(ErrorKind::NotConnected, cause)
        })
    }

    /// Works on the folder's files, and blames a failure on its absence if it has gone meanwhile.
    pub fn while_present<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.check_presence()?;
        work().map_err(|error| self.check_presence().err().unwrap_or(error))
    }

    /// Looks twice before it gives none, since the folder may have come back just after one look.
    fn found<T>(&self, look: impl Fn() -> io::Result<T>) -> io::Result<Option<T>> {
        for _ in 0..2 {
            match self.while_present(&look) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    pub fn path(&self, key: &str) -> PathBuf {
        self.root.join(key)
    }

    pub fn upload_folder(&self) -> io::Result<TempDir> {
        self.while_present(|| tempfile::tempdir_in(self.path(UPLOADS)))
    }

    pub fn upload_file(&self) -> io::Result<NamedTempFile> {
        self.while_present(|| NamedTempFile::new_in(self.path(UPLOADS)))
    }

    pub fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        self.found(|| fs::read(self.path(key)).map(Bytes::from))
    }

    pub fn size(&self, key: &str) -> io::Result<Option<u64>> {
        self.found(|| fs::metadata(self.path(key)).map(|metadata| metadata.len()))
    }

    pub fn download(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Option<Download>> {
        let Some(mut file) = self.found(|| File::open(self.path(key)))? else {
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
        self.while_present(|| sync(file))?;
        let path = self.path(key);
        self.make_folder(path.parent().unwrap_or(&self.root))?;
        self.while_present(|| fs::rename(file, path))
    }

    /// Makes a folder within this one, and those above it, durably.
    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        let _alone = self.making.lock();
        let absent: Vec<&Path> = (path.ancestors())
            .take_while(|folder| *folder != self.root && !folder.is_dir())
            .collect();
        // One at a time, so that none is made where the root has gone.
        for folder in absent.into_iter().rev() {
            self.while_present(|| match fs::create_dir(folder) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                _ => folder.parent().map_or(Ok(()), sync),
            })?;
        }
        Ok(())
    }

    pub fn settle(&self, parent: &str) -> io::Result<()> {
        self.found(|| sync(&self.path(parent))).map(drop)
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
        let entries = self.found(|| fs::read_dir(folder)?.collect())?;
        Ok(entries.unwrap_or_default())
    }

    pub fn list(&self, parent: &str) -> io::Result<Vec<String>> {
        let name = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        Ok(self.entries(&self.path(parent))?.iter().map(name).collect())
    }

    pub fn sizes(&self, parent: &str) -> io::Result<Vec<(String, u64)>> {
        let (mut sizes, mut folders) = (Vec::new(), vec![self.path(parent)]);
        while let Some(folder) = folders.pop() {
            for entry in self.entries(&folder)? {
                // One that was removed meanwhile is left out.
                match entry.metadata() {
                    Ok(metadata) if metadata.is_dir() => folders.push(entry.path()),
                    Ok(metadata) => {
                        sizes.push((entry.file_name().to_string_lossy().into(), metadata.len()));
                    }
                    Err(error) if error.kind() == ErrorKind::NotFound => self.check_presence()?,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(sizes)
    }

    pub fn remove(&self, key: &str) -> io::Result<()> {
        self.found(|| fs::remove_file(self.path(key))).map(drop)
    }

    /// All at once, so that a crash leaves no half of it in place.
    pub fn remove_all(&self, parent: &str) -> io::Result<()> {
        if self.size(parent)?.is_none() {
            return Ok(());
        }
        let path = self.path(parent);
        match self.upload_folder() {
            Ok(bin) if fs::rename(&path, bin.path()).is_ok() => bin.close(),
            // A disk may be too full even for that.
            _ => self.found(|| fs::remove_dir_all(&path)).map(drop),
        }
    }
}

pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// It runs to its end even if the caller stops waiting.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// On the disk that has `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
