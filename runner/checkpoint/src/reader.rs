//! Turns blobs back into bytes and files. Every chunk is verified as it is read.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use cap_std::fs::OpenOptions;
use rayon::prelude::*;
use rove_memory::Span;

use crate::error::{During, Result};
use crate::{Blob, Chunk, Digest, Directory, EntryKind, Error, FileTree, Manifest};
use crate::{limits, pages, workdir};

impl Directory {
    pub(crate) fn read_chunk(
        &self,
        chunk: &Chunk,
        take: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.chunks.read(&chunk.digest, |bytes| {
            if bytes.len() != chunk.length as usize {
                return Err(Error::ManifestInvalid(format!(
                    "chunk {} has {} bytes, not {}",
                    chunk.digest,
                    bytes.len(),
                    chunk.length
                )));
            }
            self.lengths_read.lock().insert(chunk.digest, chunk.length);
            take(bytes)
        })
    }

    /// Fills the start of `zeroed`. The blob's zero pages are not written, so they cost no memory.
    pub fn read_into(&self, blob: &Blob, zeroed: Span) -> Result<()> {
        blob.validate("a blob", zeroed.len() as u64)?;
        blob.chunks.par_iter().try_for_each(|chunk| {
            self.read_chunk(chunk, |bytes| {
                for run in pages::data_runs(bytes.into()) {
                    let target = within(zeroed, chunk, &run);
                    target.populate();
                    target.copy_from(&bytes[run]);
                }
                Ok(())
            })
        })
    }

    /// Turns `memory`, which holds `old` and zeros after it, into `new`. Only what differs is read.
    pub fn read_changes(&self, old: &Blob, new: &Blob, memory: Span) -> Result<()> {
        old.validate("a blob", memory.len() as u64)?;
        let only_in = |blob: &Blob, other: &Blob| {
            let mut chunks = blob.chunks.clone();
            chunks.retain(|chunk| {
                let found = other
                    .chunks
                    .binary_search_by_key(&chunk.offset, |it| it.offset);
                found.map_or(true, |index| other.chunks[index] != *chunk)
            });
            Blob { chunks, ..*blob }
        };
        new.validate("a blob", memory.len() as u64)?;
        for chunk in only_in(old, new).chunks {
            let bytes = within(memory, &chunk, &(0..chunk.length as usize));
            for run in pages::data_runs(bytes.into()) {
                within(memory, &chunk, &run).fill(0);
            }
        }
        self.read_into(&only_in(new, old), memory)
    }

    pub fn read_vec(&self, blob: &Blob) -> Result<Vec<u8>> {
        blob.validate("a blob", limits::BUFFER_BYTES)?;
        let mut bytes = vec![0; blob.length as usize];
        self.read_into(blob, bytes.as_mut_slice().into())?;
        Ok(bytes)
    }

    /// The job's module, checked against its digest.
    pub fn read_module(&self, manifest: &Manifest) -> Result<Vec<u8>> {
        let module = self.read_vec(&manifest.module)?;
        if Digest::of(&module) != manifest.module_digest {
            let flaw = "the module does not match its digest";
            return Err(Error::ManifestInvalid(flaw.into()));
        }
        Ok(module)
    }

    /// Fills an empty file, leaving holes for the zeros. The file's offset does not move.
    pub fn read_to_file(&self, blob: &Blob, file: &File) -> Result<()> {
        self.fill_file(blob, file, Path::new("an open file"))
    }

    fn fill_file(&self, blob: &Blob, file: &File, name: &Path) -> Result<()> {
        blob.validate("a file", limits::FILE_BYTES)?;
        file.set_len(blob.length).during("restore", name)?;
        blob.chunks.par_iter().try_for_each(|chunk| {
            self.read_chunk(chunk, |bytes| {
                pages::data_runs(bytes.into())
                    .into_iter()
                    .try_for_each(|run| {
                        let offset = chunk.offset + run.start as u64;
                        file.write_all_at(&bytes[run], offset)
                            .during("restore", name)
                    })
            })
        })
    }

    /// Fills an empty folder. Nothing that exists is overwritten.
    pub fn restore_tree(&self, tree: &FileTree, dir: impl AsRef<Path>) -> Result<()> {
        tree.validate()?;
        let root = workdir::open(dir.as_ref())?;
        for entry in &tree.entries {
            if entry.kind == EntryKind::Folder {
                let path = entry.path.as_path();
                root.create_dir(path).during("restore", path)?;
            }
        }
        tree.entries.par_iter().try_for_each(|entry| {
            let (EntryKind::File { content }, path) = (&entry.kind, entry.path.as_path()) else {
                return Ok(());
            };
            let file = root.open_with(path, OpenOptions::new().write(true).create_new(true));
            self.fill_file(content, &file.during("restore", path)?.into_std(), path)
        })?;
        for entry in &tree.entries {
            let path = entry.path.as_path();
            match &entry.kind {
                EntryKind::SymbolicLink { target } => root.symlink_contents(target.as_path(), path),
                EntryKind::HardLink { to } => root.hard_link(to.as_path(), &root, path),
                EntryKind::Folder | EntryKind::File { .. } => Ok(()),
            }
            .during("restore", path)?;
        }
        // Last, since making an entry touches its folder.
        for entry in &tree.entries {
            workdir::set_modified(&root, entry.path.as_path(), entry.modified)?;
        }
        workdir::set_modified(&root, Path::new("."), tree.modified)
    }
}

/// Where a run of a chunk's bytes lies in the memory that holds its blob.
fn within<'a>(memory: Span<'a>, chunk: &Chunk, run: &Range<usize>) -> Span<'a> {
    let rest = memory.split_at(chunk.offset as usize + run.start).1;
    rest.split_at(run.len()).0
}
