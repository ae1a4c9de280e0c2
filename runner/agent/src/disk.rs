//! Measures a job's files, and removes them. A guest shapes these trees, so nothing
//! here recurses or follows a link.

use std::collections::HashSet;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use parking_lot::Mutex;
use rove_protocol::link::Finish;

use crate::folder::Folder;
use crate::limits::{DISK_PERIOD, DISK_REST_RATIO, LEAST_FILE_BYTES};

/// Keeps `seen` at the size of the job's files. Returns only if they cannot be measured, and so not
/// saved either, with the result that the job is to have.
pub async fn measure(folder: &Folder, runner: Option<u32>, seen: &Mutex<Option<u64>>) -> Finish {
    loop {
        let (work, start) = (folder.work(), Instant::now());
        match tokio::task::spawn_blocking(move || used_bytes(&work, runner)).await {
            Ok(None) => return Finish::failed("its folders lie deeper than a path can name"),
            Ok(bytes) => *seen.lock() = bytes,
            Err(_) => {}
        }
        tokio::time::sleep(DISK_PERIOD.max(start.elapsed() * DISK_REST_RATIO)).await;
    }
}

/// With the files that the runner keeps open after they were unlinked. None if some cannot be named.
fn used_bytes(work: &Path, runner: Option<u32>) -> Option<u64> {
    let (mut bytes, mut counted) = (0, HashSet::new());
    let mut count = |file: &Metadata| {
        // A file that moves while the tree is read is met twice, like one with two names.
        if counted.insert(file.ino()) {
            bytes += (file.blocks() * 512).max(LEAST_FILE_BYTES);
        }
    };
    let mut folders = vec![work.to_owned()];
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::InvalidFilename => return None,
            entries => entries.into_iter().flatten().flatten(),
        };
        for entry in entries {
            let Ok(file) = entry.metadata() else { continue };
            count(&file);
            folders.extend(file.is_dir().then(|| entry.path()));
        }
    }
    let device = fs::metadata(work).map(|work| work.dev()).ok();
    let open = runner.and_then(|pid| fs::read_dir(format!("/proc/{pid}/fd")).ok());
    (open.into_iter().flatten().flatten())
        .filter_map(|descriptor| fs::metadata(descriptor.path()).ok())
        .filter(|file| file.nlink() == 0 && Some(file.dev()) == device)
        .for_each(|file| count(&file));
    Some(bytes)
}

/// Removes whatever is at `path`, as far as it can, whatever its depth and permissions.
pub fn remove(path: &Path) {
    if let Err(error) = remove_tree(path)
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!("cannot remove {path:?}: {error}");
    }
}

/// Folders are lifted to the top before they are emptied, which keeps every path short.
fn remove_tree(top: &Path) -> io::Result<()> {
    if !open_if_folder(top)? {
        return fs::remove_file(top);
    }
    let mut names = (0_u64..).map(|number| top.join(format!("removed-{number}")));
    let mut left: Vec<PathBuf> = entries(top)?;
    let mut remove_one = |path: &Path, left: &mut Vec<PathBuf>| {
        if !open_if_folder(path)? {
            return fs::remove_file(path);
        }
        for inner in entries(path)? {
            if open_if_folder(&inner)? {
                let lifted = names.find(|name| name.symlink_metadata().is_err());
                let lifted = lifted.expect("the names never run out");
                fs::rename(inner, &lifted)?;
                left.push(lifted);
            } else {
                fs::remove_file(inner)?;
            }
        }
        fs::remove_dir(path)
    };
    while let Some(path) = left.pop() {
        // One that stays must not keep the rest, and shows when the top is removed.
        let _ = remove_one(&path, &mut left);
    }
    fs::remove_dir(top)
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    (fs::read_dir(folder)?.map(|entry| Ok(entry?.path()))).collect()
}

fn open_if_folder(path: &Path) -> io::Result<bool> {
    let file = path.symlink_metadata()?;
    if file.is_dir() && file.mode() & 0o700 != 0o700 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(file.is_dir())
}
