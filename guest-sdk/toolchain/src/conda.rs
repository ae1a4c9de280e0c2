//! Installs conda-forge's packages with micromamba, which knows where they are and verifies them.

use std::env;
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
    request: &[impl AsRef<std::ffi::OsStr>],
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
        // Nothing is to stay behind in the user's home.
        .env("MAMBA_REGISTER_ENVS", "false")
        .env("XDG_CACHE_HOME", workshop.directory().join("cache"));
    if env::var_os("MAMBA_ROOT_PREFIX").is_none() {
        command.env("MAMBA_ROOT_PREFIX", workshop.directory().join("mamba"));
    }
    workshop.run(task, &mut command)
}
