//! The user's cache, and building an entry of it exactly once.

use std::env;
use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

/// `$ROVE_CACHE`, else `$XDG_CACHE_HOME/rove`, else `~/.cache/rove`.
pub fn cache_dir() -> Result<PathBuf> {
    let directory = (env::var_os("ROVE_CACHE").filter(|it| !it.is_empty()))
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("rove")))
        .context("there is no home directory for the cache: set ROVE_CACHE to a folder")?;
    Ok(std::path::absolute(directory)?)
}

/// An entry's name that changes whenever one of `parts` does.
pub fn keyed_name<'a>(prefix: &str, parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("{prefix}-{}", hex::encode(&hash.finalize()[..8]))
}

/// The entry `name`, if the release archive has put it beside the running binary.
fn shipped(name: &str) -> Option<PathBuf> {
    let prefix = env::current_exe().ok()?.parent()?.parent()?.to_owned();
    Some(prefix.join("lib/rove").join(name)).filter(|entry| entry.is_dir())
}

/// Returns the folder of the entry `name`, calling `build` first if it does not exist.
///
/// The entry appears by one rename, so it is whole if it is there. Concurrent callers wait for the
/// first. After a failure or a kill the workshop stays, and the next `build` can go on from it.
pub fn ensure(name: &str, build: impl FnOnce(&Workshop) -> Result<()>) -> Result<PathBuf> {
    if let Some(entry) = shipped(name) {
        return Ok(entry);
    }
    let entry = path_of(name)?;
    if entry.is_dir() {
        return Ok(entry);
    }
    let workshop = lock(name)?;
    if !entry.is_dir() {
        fs::create_dir_all(workshop.product())?;
        build(&workshop)?;
        fs::rename(workshop.product(), &entry)?;
        fs::remove_dir_all(&workshop.directory)?;
    }
    Ok(entry)
}

/// Where the user's own entry `name` is, or would be.
pub fn path_of(name: &str) -> Result<PathBuf> {
    Ok(cache_dir()?.join("toolchain").join(name))
}

/// Adds the files that `build` makes to the entry `name`, which is never whole. Each appears by one rename.
pub fn grow(name: &str, build: impl FnOnce(&Workshop) -> Result<()>) -> Result<()> {
    let (entry, workshop) = (path_of(name)?, lock(name)?);
    if workshop.directory.exists() {
        // An earlier try may have left a file that is cut short.
        fs::remove_dir_all(&workshop.directory)?;
    }
    fs::create_dir_all(workshop.product())?;
    build(&workshop)?;
    fs::create_dir_all(&entry)?;
    for file in fs::read_dir(workshop.product())? {
        let file = file?;
        fs::rename(file.path(), entry.join(file.file_name()))?;
    }
    Ok(fs::remove_dir_all(&workshop.directory)?)
}

/// Waits until no other process is building the entry `name`.
fn lock(name: &str) -> Result<Workshop> {
    let root = path_of("")?;
    let lock = fs::create_dir_all(&root)
        .and_then(|()| {
            let path = root.join(format!("{name}.lock"));
            File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(path)
        })
        .with_context(|| {
            let root = root.display();
            format!("cannot write to the cache {root} (ROVE_CACHE can name another folder)")
        })?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            eprintln!(
                "rove: waiting for another process that is building {}",
                root.join(name).display()
            );
            lock.lock()?;
        }
        Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the cache"),
    }
    Ok(Workshop {
        directory: root.join(format!("{name}.build")),
        lock,
    })
}

/// Where a cache entry is built.
pub struct Workshop {
    directory: PathBuf,
    lock: File,
}

impl Workshop {
    /// What a build may see of the environment. Set-up can start under the user's `make`, whose
    /// `MAKEFLAGS`, `CC` and `CFLAGS` must not reach our own builds.
    const KEPT_VARIABLES: [&str; 4] = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH"];

    /// The variables, by their beginnings, that tell cargo and micromamba how to reach their packages.
    const DOWNLOAD_SETTINGS: [&str; 13] = [
        "CARGO_HOME",
        "CARGO_HTTP_",
        "CARGO_NET_",
        "CARGO_REGISTR",
        "CONDA",
        "CURL_CA_BUNDLE",
        "MAMBA",
        "REQUESTS_CA_BUNDLE",
        "SSL_CERT_",
        "ALL_PROXY",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "NO_PROXY",
    ];

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The folder that becomes the entry.
    pub fn product(&self) -> PathBuf {
        self.directory.join("product")
    }

    /// Adds a file to the product. One that begins as a script can be run.
    pub fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
        let path = self.product().join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, contents)?;
        if contents.starts_with(b"#!") {
            fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// A command that starts in the workshop, with a clean environment.
    pub fn command(&self, program: &Path) -> Command {
        let kept = Self::KEPT_VARIABLES.map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(kept.into_iter().flatten())
            .current_dir(&self.directory);
        command
    }

    /// The same for a program that fetches packages, which keeps the user's settings for that.
    pub fn downloader(&self, program: &Path) -> Command {
        let mut command = self.command(program);
        command.envs(env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            Self::DOWNLOAD_SETTINGS
                .iter()
                .any(|start| name.starts_with(start))
        }));
        command
    }

    /// Runs a command with its output in the log. `task` completes "failed to …".
    pub fn run(&self, task: &str, command: &mut Command) -> Result<()> {
        let path = self.directory.join("build.log");
        let log = File::options().append(true).create(true).open(&path)?;
        // As its stdin the child holds the lock too, so a build that outlives us still excludes others.
        let status = command
            .stdin(self.lock.try_clone()?)
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        if !status.success() {
            bail!(
                "failed to {task}: see {}; a second try goes on from there",
                path.display()
            );
        }
        Ok(())
    }

    /// Runs independent commands as [`Self::for_each`] does.
    pub fn run_all(&self, task: &str, commands: Vec<Command>) -> Result<()> {
        self.for_each(commands, |mut command| self.run(task, &mut command))
    }

    /// Does independent work on all cores, in order, and starts no more once some has failed.
    pub fn for_each<T: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let waiting = Mutex::new(items.into_iter());
        let waiting = || waiting.lock().expect("nothing panics under this lock");
        let work = || loop {
            let Some(item) = waiting().next() else {
                return anyhow::Ok(());
            };
            work(item).inspect_err(|_| *waiting() = Default::default())?;
        };
        let cores = thread::available_parallelism()?.get();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            (workers.into_iter()).try_for_each(|worker| worker.join().expect("a worker panicked"))
        })
    }

    /// Runs `work` unless an earlier try finished it.
    pub fn step(&self, name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let marker = self.directory.join(format!("{name}.done"));
        if !marker.exists() {
            work()?;
            fs::write(marker, "")?;
        }
        Ok(())
    }
}
