//! A job's surroundings: its private work directory, and where its results go.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rove_engine::{HostResources, Job, Stdin};

use super::signals::Requests;
use super::workdir::Workdir;
use super::{file_name_of, say, streams};

/// Dropping it removes the work directory.
pub struct Workspace {
    workdir: Workdir,
    output: PathBuf,
    output_was_named: bool,
    is_delivered: bool,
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
        let workdir = Workdir::new()
            .context("cannot make a work directory; set TMPDIR to a writable folder")?;
        Ok(Workspace {
            workdir,
            output,
            output_was_named,
            is_delivered: false,
        })
    }

    pub fn workdir(&self) -> &Path {
        self.workdir.path()
    }

    pub fn host(
        &self,
        cores: u32,
        stdin: Stdin,
        requests: &Arc<Requests>,
    ) -> Result<HostResources> {
        Ok(HostResources {
            workdir: self.workdir().to_owned(),
            cores,
            code_cache: code_cache(),
            stdin,
            terminal: [io::stdout().is_terminal(), io::stderr().is_terminal()],
            outputs: Box::new(streams::outputs(requests)?),
            group: None,
        })
    }

    /// Hands over the files of a job that has ended, unless that has been done.
    pub fn deliver(&mut self, job: &Job) -> Result<()> {
        if !self.is_delivered {
            self.export(job)?;
            self.is_delivered = true;
        }
        Ok(())
    }

    /// Before the job's checkpoints are removed, so that a power cut cannot take both.
    pub fn make_durable(&self) -> io::Result<()> {
        match fs::File::open(&self.output) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            folder => Ok(rustix::fs::syncfs(folder?)?),
        }
    }

    /// Leaves the work directory for the user, since its files could not be delivered.
    pub fn keep(self, cause: anyhow::Error) -> anyhow::Error {
        let kept = self.workdir.keep();
        anyhow!("{cause:#}; the job's files are kept in {kept:?}")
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

pub fn code_cache() -> Option<PathBuf> {
    Some(rove_toolchain::cache_dir().ok()?.join("code"))
}

/// `NAME.out`, unless a file has that name, as the module `a.out` does.
fn default_output(job_name: &str) -> PathBuf {
    let usual = PathBuf::from(format!("{}.out", file_name_of(job_name)));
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
