//! The folder that a job is saved in.

use std::path::{Path, PathBuf};

use anyhow::bail;
use rove_checkpoint::{Directory, Error};

use super::{file_name_of, say};

pub struct Folder {
    job_name: String,
    /// The folder that the user chose. Without one, the run makes its own when it first saves.
    named: Option<PathBuf>,
    directory: Option<Directory>,
}

impl Folder {
    /// Makes nothing yet, so that a short run leaves no trace.
    pub fn own(job_name: &str) -> Folder {
        let folder = Folder {
            job_name: file_name_of(job_name),
            named: None,
            directory: None,
        };
        let usual = folder.own_path(Path::new(""), 1);
        if Directory::open(&usual).is_ok_and(|it| holds_a_checkpoint(&it)) {
            say(format_args!(
                "this job starts anew, and leaves {usual:?} alone; `rove restore` goes on from that"
            ));
        }
        folder
    }

    /// For a new job.
    pub fn claim(job_name: &str, path: &Path) -> anyhow::Result<Folder> {
        let directory = Directory::create(path)?;
        if !directory.sequences()?.is_empty() {
            bail!(
                "{path:?} already holds a checkpoint; go on from it with `rove restore`, \
                 remove it, or choose another folder"
            );
        }
        Ok(Folder::named(job_name, directory))
    }

    pub fn named(job_name: &str, directory: Directory) -> Folder {
        directory.make_private();
        Folder {
            job_name: file_name_of(job_name),
            named: Some(directory.path().into()),
            directory: Some(directory),
        }
    }

    pub fn is_named(&self) -> bool {
        self.named.is_some()
    }

    /// After [`Self::prepare`] has succeeded.
    pub fn directory(&self) -> Option<&Directory> {
        self.directory.as_ref()
    }

    /// Makes the folder if there is none yet, or if someone has removed it.
    pub fn prepare(&mut self) -> Result<(), Error> {
        self.directory.take_if(|directory| directory.is_gone());
        if self.directory.is_none() {
            let again = self.named.as_ref().map(Directory::create_new);
            self.directory = Some(match again {
                Some(Ok(Some(directory))) => directory,
                Some(Err(cause)) if cause.lacks_room() => return Err(cause),
                _ => self.create_own()?,
            });
        }
        Ok(())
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
        say(format_args!(
            "{cause}; the job is saved in {path:?} instead"
        ));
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

    /// The run's own folder, if it has a checkpoint to go on from.
    pub fn own_with_work(&self) -> Option<&Path> {
        let own = self.directory().filter(|_| !self.is_named());
        own.filter(|it| !it.is_gone() && holds_a_checkpoint(it))
            .map(Directory::path)
    }

    /// A folder that the user chose stays.
    pub fn remove_own(self) {
        if let (None, Some(directory)) = (self.named, self.directory) {
            directory.remove().unwrap_or_else(say);
        }
    }
}

/// One that cannot be listed may.
fn holds_a_checkpoint(directory: &Directory) -> bool {
    !directory.sequences().is_ok_and(|all| all.is_empty())
}
