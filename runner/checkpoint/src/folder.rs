//! What is done to a checkpoint folder as a whole: finding, sending, hiding and removing it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::directory::{CHUNKS, is_ours, manifest_name, sequence_of};
use crate::disk::{self, FILE_MODE, FOLDER_MODE};
use crate::error::{During, Result};
use crate::{Directory, Manifest};

impl Directory {
    /// The folders in which `files` have a manifest.
    pub fn among(files: &[PathBuf]) -> Vec<&Path> {
        let is_manifest = |file: &&PathBuf| file.file_name().and_then(sequence_of).is_some();
        let manifests = files.iter().filter(is_manifest);
        let mut folders: Vec<&Path> = manifests.filter_map(|file| file.parent()).collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    /// The paths and contents of a folder that holds only `manifest`, as its first checkpoint.
    /// The manifest comes last, so that a part of them is no checkpoint.
    pub fn files_of(
        &self,
        manifest: &Manifest,
    ) -> impl Iterator<Item = Result<(PathBuf, Vec<u8>)>> {
        let chunks = manifest.chunks().into_iter().map(|digest| {
            let path = Path::new(CHUNKS).join(digest.to_string());
            Ok((path, self.chunks.read_encoded(&digest)?))
        });
        chunks.chain([Ok((manifest_name(1).into(), manifest.to_bytes()))])
    }

    /// For a folder that was made by other means. One that holds other files too stays open to
    /// others, but its checkpoints do not. Failures are ignored: some file systems have no modes.
    pub fn make_private(&self) {
        let restrict = |path: &Path| {
            let mode = match fs::symlink_metadata(path) {
                Ok(found) if found.permissions().mode() & 0o077 == 0 => return,
                Ok(found) if found.is_dir() => FOLDER_MODE,
                Ok(found) if found.is_file() => FILE_MODE,
                _ => return,
            };
            let _ = fs::set_permissions(path, Permissions::from_mode(mode));
        };
        let (folder, chunks) = (self.path(), self.chunks.path());
        let names = disk::names_in(folder).unwrap_or_default();
        if names.iter().all(|name| is_ours(name)) {
            restrict(&folder.join("."));
        }
        for name in names.iter().filter(|name| is_ours(name)) {
            restrict(&folder.join(name));
        }
        if !chunks.is_symlink() {
            for name in disk::names_in(chunks).unwrap_or_default() {
                restrict(&chunks.join(name));
            }
        }
    }

    /// Removes the checkpoints, and the folder unless someone has put other files in it.
    pub fn remove(&self) -> Result<()> {
        if self.is_gone() {
            return Ok(());
        }
        let folder = self.path();
        for name in disk::names_in(folder)? {
            if is_ours(&name) && name != CHUNKS {
                self.chunks.disk.remove(&folder.join(name))?;
            }
        }
        self.chunks.retain(&Default::default())?;
        match fs::remove_dir(self.chunks.path()).and_then(|()| fs::remove_dir(folder)) {
            Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed.during("remove", folder),
        }
    }
}
