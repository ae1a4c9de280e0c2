//! The files of a checkpoint, as [`crate::changed_files`] would find them in its work directory.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::{Blob, Digest, Entry, EntryKind, Manifest, RawPath, Timestamp, workdir};

/// As many as Linux follows in one path.
const MOST_LINKS: u32 = 40;

/// A file, or a link that leads to one within the work directory.
pub struct SavedFile {
    pub path: RawPath,
    pub modified: Timestamp,
    pub content: Blob,
    /// Of the input that had this path and length. The file is an output unless it matches that.
    pub input: Option<Digest>,
}

struct Tree<'a>(HashMap<&'a Path, &'a Entry>);

impl Manifest {
    /// In the order of their paths.
    pub fn saved_files(&self) -> Vec<SavedFile> {
        let entries = &self.files.entries;
        let tree = Tree(entries.iter().map(|it| (it.path.as_path(), it)).collect());
        let inputs = self.inputs.files.iter();
        let inputs: HashMap<_, _> = inputs.map(|it| (it.path.as_path(), it)).collect();
        let file = |entry: &Entry| {
            let path = entry.path.as_path();
            let target =
                tree.follow(path.parent()?.into(), Path::new(path.file_name()?), &mut 0)?;
            let target = tree.entry(&target)?;
            let EntryKind::File { content } = &target.kind else {
                return None;
            };
            let input = inputs.get(path).filter(|it| it.length == content.length);
            Some(SavedFile {
                path: entry.path.clone(),
                modified: target.modified,
                content: content.clone(),
                input: input.map(|it| it.digest),
            })
        };
        let lasting = (entries.iter()).filter(|it| !workdir::is_temporary(it.path.as_path()));
        let mut files: Vec<SavedFile> = lasting.filter_map(file).collect();
        files.sort_by(|a, b| a.path.as_path().cmp(b.path.as_path()));
        files
    }
}

impl Tree<'_> {
    /// For a hard link, what it links to.
    fn entry(&self, path: &Path) -> Option<&Entry> {
        let entry = self.0.get(path)?;
        match &entry.kind {
            EntryKind::HardLink { to } => self.0.get(to.as_path()).copied(),
            _ => Some(entry),
        }
    }

    /// Where `path` leads from the folder `at`, unless it leads out, to nothing, or in a circle.
    fn follow(&self, mut at: PathBuf, path: &Path, links: &mut u32) -> Option<PathBuf> {
        for part in path.components() {
            if self
                .entry(&at)
                .is_some_and(|it| it.kind != EntryKind::Folder)
            {
                return None;
            }
            match part {
                Component::CurDir => {}
                Component::ParentDir => at = at.parent()?.into(),
                Component::Normal(name) => match &self.entry(&at.join(name))?.kind {
                    EntryKind::SymbolicLink { .. } if *links == MOST_LINKS => return None,
                    EntryKind::SymbolicLink { target } => {
                        *links += 1;
                        at = self.follow(at, target.as_path(), links)?;
                    }
                    _ => at.push(name),
                },
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(at)
    }
}
