//! Every change to a checkpoint folder goes through [`Disk`], so that tests can stop at each.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::OFlags;

use crate::error::{During, Result};

/// Files that are still being written. One that a kill left behind is collected later.
pub(crate) const PARTIAL_PREFIX: &str = ".partial-";
/// A checkpoint holds a job's variables, memory and files, so only its user may read it.
pub(crate) const FILE_MODE: u32 = 0o600;
pub(crate) const FOLDER_MODE: u32 = 0o700;

#[derive(Clone, Default)]
pub(crate) struct Disk {
    /// Nothing in it has to survive the machine.
    pub(crate) is_scratch: bool,
    #[cfg(test)]
    pub(crate) fault: Option<std::sync::Arc<dyn Fn(Step) -> bool + Send + Sync>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Write,
    Sync,
    Rename,
    Remove,
}

impl Disk {
    fn attempt<T>(&self, _step: Step, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        #[cfg(test)]
        if self.fault.as_ref().is_some_and(|fails| fails(_step)) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        change()
    }

    /// Writes `parts` beside `path` and renames the result. No file is ever changed in place, so a
    /// copy of the folder that is made of hard links stays apart from its original.
    pub(crate) fn replace(&self, path: &Path, parts: &[&[u8]], durable: bool) -> Result<Stamp> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut new_file = File::options();
        new_file.write(true).create_new(true).mode(FILE_MODE);
        let (mut file, partial) = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .disable_cleanup(true)
            .make_in(folder, |path| new_file.open(path))
            .during("write in", folder)?
            .into_parts();
        let written = (|| {
            for part in parts {
                self.attempt(Step::Write, || file.write_all(part))?;
            }
            match durable {
                _ if self.is_scratch => {}
                true => self.attempt(Step::Sync, || file.sync_all())?,
                false => start_writeback(&file),
            }
            self.attempt(Step::Rename, || fs::rename(&partial, path))?;
            file.metadata()
        })();
        if written.is_err() {
            let _ = self.remove(&partial);
        }
        Ok(Stamp::of(&written.during("write", path)?))
    }

    /// Makes a file's content, or a folder's names, durable.
    pub(crate) fn sync(&self, path: &Path) -> Result<()> {
        if self.is_scratch {
            return Ok(());
        }
        self.attempt(Step::Sync, || File::open(path)?.sync_all())
            .during("sync", path)
    }

    pub(crate) fn sync_file_system(&self, path: &Path) -> Result<()> {
        self.attempt(Step::Sync, || Ok(rustix::fs::syncfs(File::open(path)?)?))
            .during("sync", path)
    }

    pub(crate) fn remove(&self, path: &Path) -> Result<()> {
        match self.attempt(Step::Remove, || fs::remove_file(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.during("remove", path),
        }
    }
}

/// Fails if the name is taken.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(FOLDER_MODE).create(folder)
}

/// Leaves a folder that is there as it is. Any folders above it get the usual permissions.
pub(crate) fn ensure_private(folder: &Path) -> Result<()> {
    let above = folder.parent().map_or(Ok(()), fs::create_dir_all);
    match above.and_then(|()| create_private(folder)) {
        Err(_) if folder.is_dir() => Ok(()),
        created => created.during("create", folder),
    }
}

/// Lets the disk work while the next chunks are hashed. It is only a hint: errors come at the sync.
fn start_writeback(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes a descriptor, which `file` keeps open, and no pointer.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Changes whenever a file is written or replaced.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    pub(crate) changed: (i64, i64),
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Stamp {
        Stamp {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// Reads up to `limit` bytes and one more. Anything but a plain file, such as a pipe that would
/// block, reads as empty.
pub(crate) fn read_bounded(path: &Path, limit: usize) -> io::Result<(Vec<u8>, Metadata)> {
    let file = File::options()
        .read(true)
        .custom_flags((OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32)
        .open(path)?;
    let metadata = file.metadata()?;
    let mut bytes = Vec::new();
    if metadata.is_file() {
        let most = limit as u64 + 1;
        bytes.reserve_exact(metadata.len().min(most) as usize);
        file.take(most).read_to_end(&mut bytes)?;
    }
    Ok((bytes, metadata))
}

pub(crate) fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
        .during("list", folder)
}

pub(crate) fn is_partial(name: &OsStr) -> bool {
    name.as_encoded_bytes()
        .starts_with(PARTIAL_PREFIX.as_bytes())
}
