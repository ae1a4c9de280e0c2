//! Access to a folder that never leaves it, whatever links it holds.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{AtFlags, Timespec, Timestamps};

use crate::error::{During, Result};
use crate::{Timestamp, pages};

/// The permissions of a file that is no program, before the umask.
pub(crate) const PLAIN_FILE: u32 = 0o666;

pub(crate) fn open(path: &Path) -> Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority()).during("open", path)
}

/// Everything under `root`, in order of path, so each folder comes before its content.
/// Links are not followed.
pub(crate) fn walk(root: &Dir) -> Result<Vec<(PathBuf, Metadata)>> {
    Ok(walk_within(root, usize::MAX)?.unwrap_or_default())
}

/// Likewise, but `None` as soon as it meets folders that are more than `most` deep.
pub(crate) fn walk_within(root: &Dir, most: usize) -> Result<Option<Vec<(PathBuf, Metadata)>>> {
    let mut found = Vec::new();
    let mut folders = vec![(PathBuf::new(), 0)];
    while let Some((folder, depth)) = folders.pop() {
        if depth > most {
            return Ok(None);
        }
        let nameable = Path::new(".").join(&folder);
        for entry in root.read_dir(&nameable).during("list", &nameable)? {
            let entry = entry.during("list", &nameable)?;
            let path = folder.join(entry.file_name());
            let metadata = entry.metadata().during("examine", &path)?;
            if metadata.is_dir() {
                folders.push((path.clone(), depth + 1));
            }
            found.push((path, metadata));
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(Some(found))
}

pub(crate) fn open_file(root: &Dir, path: &Path) -> Result<File> {
    Ok(root.open(path).during("read", path)?.into_std())
}

pub(crate) fn create_file(root: &Dir, path: &Path, permissions: u32) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(permissions);
    Ok(root.open_with(path, &options)?.into_std())
}

/// Whether a path is in the guests' `/tmp`, which is saved, but holds no outputs.
pub(crate) fn is_temporary(path: &Path) -> bool {
    path.starts_with(rove_abi::files::TEMPORARY_FOLDER)
}

pub(crate) fn modified(metadata: &Metadata) -> Timestamp {
    Timestamp {
        secs: metadata.mtime(),
        nanos: metadata.mtime_nsec() as u32,
    }
}

/// The caller knows that no folder of `path` is a link. Its last name is not followed.
pub(crate) fn set_modified(root: &Dir, path: &Path, time: Timestamp) -> Result<()> {
    let time = Timespec {
        tv_sec: time.secs,
        tv_nsec: time.nanos.into(),
    };
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    rustix::fs::utimensat(root, path, &times, AtFlags::SYMLINK_NOFOLLOW)
        .during("set the time of", path)
}

/// Copies a file's content and modification time into an empty one. Holes stay holes.
pub(crate) fn copy_file(mut from: &File, mut to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    for extent in pages::data_extents(from, metadata.len())? {
        from.seek(SeekFrom::Start(extent.start))?;
        to.seek(SeekFrom::Start(extent.start))?;
        io::copy(&mut from.take(extent.end - extent.start), &mut to)?;
    }
    to.set_len(metadata.len())?;
    // Some shared file systems let only a file's owner set its time, and map every writer to another.
    let _ = to.set_modified(metadata.modified()?);
    Ok(())
}
