//! Work directories in the temporary folder.
//!
//! A job holds a lock on its own, which ends with the process, so one that can be locked was left
//! by a job that was killed. The name says which running kernel has the lock: on a shared file
//! system, another machine's may not be seen.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const IN_USE: &str = "rove-work-";
const KEPT: &str = "rove-kept-";

/// Dropping it removes the folder.
pub struct Workdir {
    folder: TempDir,
    _lock: File,
}

impl Workdir {
    /// First removes those that killed jobs have left, since this job may need their room.
    pub fn new() -> io::Result<Workdir> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let prefix = format!("{IN_USE}{}-", boot.get(..8).unwrap_or_default());
        if !boot.is_empty() {
            remove_abandoned(&prefix);
        }
        loop {
            let folder = tempfile::Builder::new()
                .prefix(&prefix)
                .permissions(Permissions::from_mode(0o700))
                .tempdir()?;
            // Until it is locked, another run may take it for abandoned.
            let lock = match open_folder(folder.path()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            // Where this fails, so does any other run's attempt, which then removes nothing.
            let _ = lock.lock();
            if folder.path().exists() {
                return Ok(Workdir {
                    folder,
                    _lock: lock,
                });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves the folder for the user, under a name that no later run removes.
    pub fn keep(self) -> PathBuf {
        let path = self.folder.keep();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let kept = path.with_file_name(name.replacen(IN_USE, KEPT, 1));
        fs::rename(&path, &kept).map_or(path, |()| kept)
    }
}

fn open_folder(path: &Path) -> io::Result<File> {
    let flags = libc::O_DIRECTORY | libc::O_NOFOLLOW;
    File::options().read(true).custom_flags(flags).open(path)
}

/// Whatever cannot be removed now is left for the next run.
fn remove_abandoned(prefix: &str) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(std::env::temp_dir())
        .into_iter()
        .flatten()
        .flatten()
    {
        if entry.file_name().to_string_lossy().starts_with(prefix)
            && let Ok(folder) = open_folder(&entry.path())
            && folder.metadata().is_ok_and(|found| found.uid() == user)
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
