//! Installs conda-forge's packages with micromamba, which knows where they are and verifies them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cache::Workshop;
use crate::process::find_on_path;
use crate::sources;

/// The user's own micromamba, or else a pinned one.
pub fn micromamba() -> Result<PathBuf> {
    find_on_path("micromamba").map_or_else(sources::micromamba, Ok)
}

/// Makes `prefix` anew. `request` names the packages, and `task` completes "failed to …".
pub fn install(
    workshop: &Workshop,
    task: &str,
    micromamba: &Path,
    prefix: &Path,
    request: &[impl AsRef<OsStr>],
) -> Result<()> {
    // What an interrupted try has left would be refused.
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let mut command = workshop.downloader(micromamba);
    command
        .args([
            "create",
            "--yes",
            "--override-channels",
            "--channel=conda-forge",
            "--prefix",
        ])
        .arg(prefix)
        .args(request)
        // The packages and their index are to go with the workshop.
        .env("CONDA_PKGS_DIRS", workshop.directory().join("packages"))
        .env("XDG_CACHE_HOME", workshop.directory().join("cache"));
    workshop.run(task, &mut command)
}
