//! Fills a work directory, and records what it held before the job ran.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{During, Result};
use crate::{Digest, Error, RawPath, limits, workdir};

/// The files of a work directory at the job's very start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) files: Vec<Input>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) path: RawPath,
    pub(crate) length: u64,
    pub(crate) digest: Digest,
}

/// Copies each file or folder into `workdir` under its last name. A path that has none, such as
/// `.`, gives its content. A link within a folder stays a link, and is refused if it leads out.
/// Each copy has the modification time of its original, and is executable if that is.
pub fn copy_inputs(paths: &[PathBuf], workdir: &Path) -> Result<()> {
    let target = workdir::open(workdir)?;
    let mut links = Vec::new();
    for source in paths {
        let name = Path::new(source.file_name().unwrap_or_default());
        let metadata = fs::metadata(source).during("read the input", source)?;
        if metadata.is_dir() {
            copy_folder(source, &target, name, &mut links)?;
        } else if metadata.is_file() {
            let file = File::open(source).during("read the input", source)?;
            created(copy_to(&file, &target, name), name)?;
        } else {
            return Err(Error::SpecialFile(source.clone()));
        }
    }
    // Only now, since a link may lead from one input to another.
    for (copy, original) in links {
        if matches!(target.metadata(&copy), Err(e) if e.kind() == ErrorKind::PermissionDenied) {
            return Err(Error::LinkLeadsOut(original));
        }
    }
    Ok(())
}

fn copy_folder(
    source: &Path,
    target: &Dir,
    name: &Path,
    links: &mut Vec<(PathBuf, PathBuf)>,
) -> Result<()> {
    let folder = workdir::open(source)?;
    let found = workdir::walk_within(&folder, limits::INPUT_DEPTH - name.iter().count())?;
    let found = found.ok_or_else(|| Error::TooDeep(source.into()))?;
    let mut times = Vec::new();
    if !name.as_os_str().is_empty() {
        created(target.create_dir(name), name)?;
        let metadata = folder.dir_metadata().during("examine", source)?;
        times.push((name.to_owned(), workdir::modified(&metadata)));
    }
    for (path, metadata) in found {
        let (copy, original) = (name.join(&path), source.join(&path));
        if !metadata.is_file() {
            times.push((copy.clone(), workdir::modified(&metadata)));
        }
        if metadata.is_dir() {
            created(target.create_dir(&copy), &copy)?;
        } else if metadata.is_file() {
            let file = folder.open(&path).during("read the input", &original)?;
            created(copy_to(&file.into_std(), target, &copy), &copy)?;
        } else if metadata.is_symlink() {
            let leads_to = folder.read_link_contents(&path).during("read", &original)?;
            created(target.symlink_contents(leads_to, &copy), &copy)?;
            links.push((copy, original));
        } else {
            return Err(Error::SpecialFile(original));
        }
    }
    // Last, since making an entry touches its folder. As with files, some file systems refuse.
    for (copy, time) in times {
        let _ = workdir::set_modified(target, &copy, time);
    }
    Ok(())
}

fn copy_to(file: &File, target: &Dir, path: &Path) -> io::Result<()> {
    let permissions = workdir::PLAIN_FILE | (file.metadata()?.mode() & 0o111);
    workdir::copy_file(file, &workdir::create_file(target, path, permissions)?)
}

fn created(result: io::Result<()>, path: &Path) -> Result<()> {
    match result {
        Err(e) if e.kind() == ErrorKind::AlreadyExists => Err(Error::DuplicateInput(path.into())),
        result => result.during("copy the input", path),
    }
}

/// Records the files of `workdir`, for [`crate::changed_files`].
pub fn fingerprint(workdir: &Path) -> Result<Inputs> {
    let root = workdir::open(workdir)?;
    let (readable, _) = readable_files(&root)?;
    let files = readable.par_iter().map(|(path, length)| {
        Ok(Input {
            path: RawPath::new(path),
            length: *length,
            digest: digest_of(&root, path)?,
        })
    });
    let files = files.collect::<Result<_>>()?;
    Ok(Inputs { files })
}

/// A path that reads as a file, and its length.
type Readable = (PathBuf, u64);

/// The files, with the links that lead to one within `root`; and apart from them, all other links.
/// The guests' `/tmp` is left out.
pub(crate) fn readable_files(root: &Dir) -> Result<(Vec<Readable>, Vec<PathBuf>)> {
    let (mut files, mut other_links) = (Vec::new(), Vec::new());
    for (path, metadata) in workdir::walk(root)? {
        if workdir::is_temporary(&path) {
            continue;
        } else if metadata.is_file() {
            files.push((path, metadata.len()));
        } else if metadata.is_symlink() {
            match root.metadata(&path) {
                Ok(target) if target.is_file() => files.push((path, target.len())),
                _ => other_links.push(path),
            }
        }
    }
    Ok((files, other_links))
}

pub(crate) fn digest_of(root: &Dir, path: &Path) -> Result<Digest> {
    Digest::of_reader(workdir::open_file(root, path)?).during("read", path)
}
