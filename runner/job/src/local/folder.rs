//! The folder that a job is saved in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use rove_checkpoint::{Directory, Error};

use super::{Say, file_name_of};

pub struct Folder {
    job_name: String,
    /// The folder that the user chose. Without one, the run makes its own when it first saves.
    named: Option<PathBuf>,
    directory: Option<Arc<Directory>>,
    say: Say,
}

impl Folder {
    /// Makes nothing yet, so that a short run leaves no trace.
    pub fn own(job_name: &str, say: Say) -> Folder {
        let folder = Folder {
            job_name: file_name_of(job_name),
            named: None,
            directory: None,
            say,
        };
        let usual = folder.own_path(Path::new(""), 1);
        if Directory::open(&usual).is_ok_and(|it| holds_a_checkpoint(&it)) {
            say(&format!(
                "this job starts anew, and leaves {usual:?} alone; `rove restore` goes on from that"
            ));
        }
        folder
    }

    /// For a new job.
    pub fn claim(job_name: &str, path: &Path, say: Say) -> anyhow::Result<Folder> {
        let directory = Directory::create(path)?;
        if !directory.sequences()?.is_empty() {
            bail!(
                "{path:?} already holds a checkpoint; go on from it with `rove restore`, \
                 remove it, or choose another folder"
            );
        }
        Ok(Folder::named(job_name, directory, say))
    }

    pub fn named(job_name: &str, directory: Directory, say: Say) -> Folder {
        directory.make_private();
        Folder {
            job_name: file_name_of(job_name),
            named: Some(directory.path().into()),
            directory: Some(Arc::new(directory)),
            say,
        }
    }

    pub fn is_named(&self) -> bool {
        self.named.is_some()
    }

    /// After [`Self::prepare`] has succeeded.
    pub fn path(&self) -> Option<&Path> {
        self.directory.as_deref().map(Directory::path)
    }

    /// Makes the folder if there is none yet, or if someone has removed it.
    pub fn prepare(&mut self) -> Result<Arc<Directory>, Error> {
        let directory = match self.directory.take().filter(|it| !it.is_gone()) {
            Some(directory) => directory,
            None => Arc::new(match self.named.as_ref().map(Directory::create_new) {
                Some(Ok(Some(directory))) => directory,
                Some(Err(cause)) if cause.lacks_room() => return Err(cause),
                _ => self.create_own()?,
            }),
        };
        Ok(self.directory.insert(directory).clone())
    }

    /// In the current folder, or else in the first of the others that can be written.
    fn create_own(&self) -> Result<Directory, Error> {
        let cause = match self.create_in(Path::new("")) {
            Err(cause) if !cause.lacks_room() => cause,
            result => return result,
        };
        let state = dirs::state_dir()
            .map(|state| state.join("rove"))
            .filter(|state| std::fs::create_dir_all(state).is_ok());
        let mut others = state.into_iter().chain([std::env::temp_dir()]);
        let Some(directory) = others.find_map(|parent| self.create_in(&parent).ok()) else {
            return Err(cause);
        };
        let path = directory.path();
        (self.say)(&format!("{cause}; the job is saved in {path:?} instead"));
        Ok(directory)
    }

    /// Under the first name that is free, since any other may be another run's.
    fn create_in(&self, parent: &Path) -> Result<Directory, Error> {
        let mut number = 1;
        loop {
            match Directory::create_new(self.own_path(parent, number))? {
                Some(directory) => return Ok(directory),
                None => number += 1,
            }
        }
    }

    fn own_path(&self, parent: &Path, number: u64) -> PathBuf {
        parent.join(match number {
            1 => format!("{}.checkpoint", self.job_name),
            _ => format!("{}.{number}.checkpoint", self.job_name),
        })
    }

    /// Removes the run's own folder, unless it has work to go on from. One that the user chose stays.
    pub fn close(self, is_work_done: impl FnOnce() -> bool) {
        let (None, Some(directory)) = (self.named, self.directory) else {
            return;
        };
        if !directory.is_gone() && holds_a_checkpoint(&directory) && !is_work_done() {
            let path = directory.path();
            (self.say)(&format!(
                "the job's last checkpoint stays in {path:?}, for `rove restore`"
            ));
        } else if let Err(cause) = directory.remove() {
            (self.say)(&cause.to_string());
        }
    }
}

/// One that cannot be listed may.
fn holds_a_checkpoint(directory: &Directory) -> bool {
    !directory.sequences().is_ok_and(|all| all.is_empty())
}
