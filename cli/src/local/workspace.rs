//! A job's surroundings: its private work directory, its streams, and where its results go.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rove_engine::{Host, Job, Stdin};
use tempfile::TempDir;

use super::{limits, say};

/// Dropping it removes the work directory.
pub struct Workspace {
    workdir: TempDir,
    output: PathBuf,
    output_was_named: bool,
}

impl Workspace {
    /// Tries the output folder now, rather than after a week's work.
    pub fn new(job_name: &str, output: Option<PathBuf>) -> Result<Workspace> {
        let output_was_named = output.is_some();
        let output = output.unwrap_or_else(|| default_output(job_name));
        if let Err(cause) = try_writing(&output) {
            let problem = format!("cannot write the job's files to {output:?}: {cause}");
            if output_was_named {
                return Err(anyhow!("{problem}; choose another --output"));
            }
            // Many jobs make no files.
            say(format_args!("{problem}; if it makes any, give --output"));
        }
        let workdir = tempfile::Builder::new()
            .prefix("rove-work-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a work directory; set TMPDIR to a writable folder")?;
        Ok(Workspace {
            workdir,
            output,
            output_was_named,
        })
    }

    pub fn workdir(&self) -> &Path {
        self.workdir.path()
    }

    /// The streams are duplicated, which passes by the buffers of Rust's own.
    pub fn host(&self, cores: u32, stdin: Stdin) -> Result<Host> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        Ok(Host {
            workdir: self.workdir().to_owned(),
            cores,
            code_cache: rove_toolchain::cache_dir()
                .ok()
                .map(|cache| cache.join("code")),
            stdin,
            terminal: [stdout.is_terminal(), stderr.is_terminal()],
            stdout: Box::new(stdout),
            stderr: Box::new(stderr),
        })
    }

    /// Hands over the files of a job that has ended. If that fails, the work directory stays.
    pub fn deliver(self, job: &Job) -> Result<()> {
        self.export(job).map_err(|cause| {
            let kept = self.workdir.keep();
            anyhow!("{cause:#}; the job's files are kept in {kept:?}")
        })
    }

    fn export(&self, job: &Job) -> Result<()> {
        let (files, output) = (job.changed_files()?, &self.output);
        if self.output_was_named || !files.is_empty() {
            rove_checkpoint::export(self.workdir(), &files, output)?;
        }
        match files.as_slice() {
            _ if self.output_was_named => {}
            [] => {}
            [file] => say(format_args!("wrote {:?}", output.join(file))),
            _ => say(format_args!("wrote {} files to {output:?}", files.len())),
        }
        if let Some(link) = rove_checkpoint::skipped_links(self.workdir())?.first() {
            say(format_args!(
                "links that lead to no file of the job, such as {link:?}, are not delivered"
            ));
        }
        Ok(())
    }
}

/// `NAME.out`, unless a file has that name, as the module `a.out` does.
fn default_output(job_name: &str) -> PathBuf {
    // The name may come from a checkpoint, so it must not choose the folder.
    let name = job_name.replace(['/', '\0'], "_");
    let usual = PathBuf::from(format!("{name}.out"));
    if usual.is_file() {
        usual.with_extension("out.d")
    } else {
        usual
    }
}

/// Writes in `folder`, or in the nearest folder above it that exists, and leaves nothing.
fn try_writing(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    for ancestor in folder.ancestors() {
        match fs::symlink_metadata(ancestor) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
            Ok(_) if !ancestor.is_dir() => return Err(io::ErrorKind::NotADirectory.into()),
            Ok(_) => return tempfile::tempfile_in(ancestor).map(drop),
        }
    }
    Ok(())
}

pub fn stdin_as_stream() -> Result<Stdin> {
    Ok(Stdin::Stream(io::stdin().as_fd().try_clone_to_owned()?))
}

/// Rove's own stdin. A redirected file is read whole, so that it is part of a checkpoint.
pub fn inherited_stdin(checkpointing: bool) -> Result<Stdin> {
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() == 0 {
        return stdin_as_stream();
    }
    let start = file.stream_position()?;
    let length = metadata.len().saturating_sub(start);
    if length > limits::REDIRECTED_STDIN_BYTES {
        if checkpointing {
            say(
                "standard input is too large to be kept in checkpoints unasked; give it as --stdin",
            );
        }
        return stdin_as_stream();
    }
    let mut bytes = vec![0; length as usize];
    match file.read_exact_at(&mut bytes, start) {
        Ok(()) => Ok(Stdin::Bytes(bytes)),
        // It is open only for writing, or misstates its size. The guest finds out if it reads.
        Err(_) => stdin_as_stream(),
    }
}
