//! A job's surroundings: its private work directory, and where its results go.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rove_engine::{HostResources, Job, Stdin};

use super::signals::{INTERRUPT, Requests, STOP};
use super::workdir::Workdir;
use super::{Options, file_name_of, streams};
use crate::limits::SIGNAL_POLL;
use crate::retry::Retry;

/// Dropping it removes the work directory.
pub struct Workspace<'a> {
    options: &'a Options,
    workdir: Workdir,
    output: PathBuf,
    is_delivered: bool,
}

impl<'a> Workspace<'a> {
    /// Tries the output folder now, rather than after a week's work.
    pub fn new(job_name: &str, options: &'a Options) -> Result<Self> {
        let output = options
            .output
            .clone()
            .unwrap_or_else(|| default_output(job_name));
        if let Err(cause) = try_writing(&output) {
            let problem = format!("cannot write the job's files to {output:?}: {cause}");
            if options.output.is_some() {
                return Err(anyhow!("{problem}; choose another --output"));
            }
            // Many jobs make no files.
            (options.say)(&format!("{problem}; if it makes any, give --output"));
        }
        let workdir = Workdir::new()
            .context("cannot make a work directory; set TMPDIR to a writable folder")?;
        Ok(Workspace {
            workdir,
            output,
            options,
            is_delivered: false,
        })
    }

    pub fn host(
        &self,
        cores: u32,
        stdin: Stdin,
        requests: &Arc<Requests>,
    ) -> Result<HostResources> {
        Ok(HostResources {
            workdir: rove_engine::Workdir::Private(self.workdir.path().to_owned()),
            cores,
            code_cache: self.options.code_cache.clone(),
            stdin,
            terminal: [io::stdout().is_terminal(), io::stderr().is_terminal()],
            outputs: Box::new(streams::outputs(requests)?),
            group: None,
        })
    }

    pub fn workdir(&self) -> &Path {
        self.workdir.path()
    }

    /// Hands over the files of a job that has ended, unless that has been done.
    pub fn deliver(&mut self, job: &Job) -> Result<()> {
        if !self.is_delivered {
            self.export(job)?;
            self.is_delivered = true;
        }
        Ok(())
    }

    /// Likewise, but it waits out a full disk, until a signal comes.
    pub fn deliver_when_there_is_room(&mut self, job: &Job, requests: &Requests) -> Result<()> {
        let lacks_room = |cause: &anyhow::Error| {
            (cause.downcast_ref()).is_some_and(rove_checkpoint::Error::lacks_room)
        };
        let mut delivered = self.deliver(job);
        if let Some(cause) = delivered.as_ref().err().filter(|it| lacks_room(it)) {
            (self.options.say)(&format!("{cause}; waiting for room, until Ctrl-C"));
        }
        let mut retry = Retry::new();
        retry.schedule();
        while delivered.as_ref().is_err_and(lacks_room) && !requests.take(STOP | INTERRUPT) {
            std::thread::sleep(SIGNAL_POLL);
            if retry.take_due() {
                delivered = self.deliver(job);
                retry.schedule();
            }
        }
        delivered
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
        let (was_named, say) = (self.options.output.is_some(), self.options.say);
        if was_named || !files.is_empty() {
            rove_checkpoint::export(self.workdir.path(), &files, output)?;
        }
        match files.as_slice() {
            _ if was_named => {}
            [] => {}
            [file] => say(&format!("wrote {:?}", output.join(&file.path))),
            _ => say(&format!("wrote {} files to {output:?}", files.len())),
        }
        if let Some(link) = rove_checkpoint::skipped_links(self.workdir.path())?.first() {
            say(&format!(
                "links that lead to no file of the job, such as {link:?}, are not delivered"
            ));
        }
        Ok(())
    }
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
