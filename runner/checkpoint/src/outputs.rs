//! Takes a job's results from its work directory. Outputs are plain files: a link to a file of the
//! work directory is delivered as a copy, and no other link is delivered at all.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rayon::prelude::*;
use rove_abi::files::FILE_MODE;

use crate::disk::PARTIAL_PREFIX;
use crate::error::{During, Result};
use crate::inputs::{digest_of, readable_files};
use crate::{Inputs, workdir};

/// A file to deliver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub path: PathBuf,
    /// As the job sees it. The file in the work directory has another.
    pub mode: u32,
}

impl Output {
    /// What its copy is made with, before the user's umask. It is never setuid, and its owner can
    /// always read and replace it. A job that has not chosen a mode leaves all to the umask.
    fn permissions(&self) -> u32 {
        match self.mode {
            FILE_MODE => workdir::PLAIN_FILE,
            chosen => chosen & 0o777 | 0o600,
        }
    }
}

/// The files that the job made, or whose content it changed: relative to `workdir`, and sorted.
pub fn changed_files(workdir: &Path, inputs: &Inputs) -> Result<Vec<PathBuf>> {
    let root = workdir::open(workdir)?;
    let before: HashMap<_, _> = inputs.files.iter().map(|f| (f.path.as_path(), f)).collect();
    let (files, _) = readable_files(&root)?;
    let changed = files.into_par_iter().map(|(path, length)| {
        let same = match before.get(path.as_path()) {
            Some(input) if input.length == length => input.digest == digest_of(&root, &path)?,
            _ => false,
        };
        Ok((!same).then_some(path))
    });
    changed.filter_map(Result::transpose).collect()
}

/// The links that are not outputs, because they lead out, to a folder or to nothing.
pub fn skipped_links(workdir: &Path) -> Result<Vec<PathBuf>> {
    Ok(readable_files(&workdir::open(workdir)?)?.1)
}

/// Opens one of [`changed_files`] for reading, never through a link that leads out.
pub fn open_output(workdir: &Path, path: &Path) -> Result<File> {
    workdir::open_file(&workdir::open(workdir)?, path)
}

/// Copies `files` from `workdir` to the same paths under `output`, which is made if need be.
/// Each file appears whole or not at all, and no link in either folder is followed out of it.
pub fn export(workdir: &Path, files: &[Output], output: &Path) -> Result<()> {
    let root = workdir::open(workdir)?;
    fs::create_dir_all(output).during("create", output)?;
    let target = workdir::open(output)?;
    for it in files {
        let file = workdir::open_file(&root, &it.path)?;
        deliver(&file, &target, it).during("write", output.join(&it.path))?;
    }
    Ok(())
}

fn deliver(file: &File, target: &Dir, output: &Output) -> io::Result<()> {
    let path = &output.path;
    if let Some(folder) = path.parent() {
        target.create_dir_all(folder)?;
    }
    let partial = path.with_file_name(format!("{PARTIAL_PREFIX}{}", std::process::id()));
    let _ = target.remove_file(&partial);
    let copy = workdir::create_file(target, &partial, output.permissions())?;
    workdir::copy_file(file, &copy)
        .and_then(|()| target.rename(&partial, target, path))
        .inspect_err(|_| drop(target.remove_file(&partial)))
}
