use std::borrow::Borrow;
use std::collections::hash_map::Entry as Slot;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, MetadataExt};
use parking_lot::{Mutex, MutexGuard};
use rayon::prelude::*;
use rove_memory::Mappings;

use crate::directory::History;
use crate::disk::Stamp;
use crate::error::{During, Result};
use crate::limits::CHUNK_BYTES;
use crate::pages;
use crate::{
    Blob, Chunk, ChunkStore, Committed, Digest, Directory, Entry, EntryKind, Error, FileTree,
    Manifest, RawPath, workdir,
};

/// File times are coarse, so a file that changed more recently could change again under one stamp.
pub(crate) const STAMP_SETTLES: Duration = Duration::from_secs(3);

/// One checkpoint being written. Dropped without a commit, it takes its chunks away again, so
/// that a full disk is not left full.
pub struct Writer<'a> {
    directory: &'a Directory,
    history: MutexGuard<'a, History>,
    sink: Sink<'a>,
    pub(crate) mappings: Mappings,
}

/// The part of a writer that its threads share.
struct Sink<'a> {
    store: &'a ChunkStore,
    /// Chunks that one of the threads has taken care of.
    claimed: Mutex<HashSet<Digest>>,
    added: Mutex<Vec<Digest>>,
    bytes_written: AtomicU64,
    next_history: Mutex<History>,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(directory: &'a Directory) -> Writer<'a> {
        Writer {
            directory,
            history: directory.history.lock(),
            mappings: Mappings::default(),
            sink: Sink {
                store: &directory.chunks,
                claimed: Mutex::default(),
                added: Mutex::default(),
                bytes_written: AtomicU64::new(0),
                next_history: Mutex::default(),
            },
        }
    }

    /// Stores `bytes` in parallel, without copying them. Zeros and known chunks are not written.
    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Blob> {
        let (sink, windows) = (&self.sink, bytes.par_chunks(CHUNK_BYTES).enumerate());
        let chunks = windows.filter_map(|(index, window)| {
            sink.put_window((index * CHUNK_BYTES) as u64, window)
                .transpose()
        });
        Ok(Blob {
            length: bytes.len() as u64,
            chunks: chunks.collect::<Result<_>>()?,
        })
    }

    /// Stores at most a chunk's bytes, which lie at `offset` of their blob.
    pub(crate) fn put_window(&self, offset: usize, window: &[u8]) -> Result<Option<Chunk>> {
        self.sink.put_window(offset as u64, window)
    }

    pub(crate) fn has(&self, chunk: &Chunk) -> bool {
        self.sink.store.contains(&chunk.digest)
    }

    pub(crate) fn bytes_written(&self) -> u64 {
        self.sink.bytes_written.load(Ordering::Relaxed)
    }

    /// Stores the files that have lately been left alone, while the folder is in use, so that
    /// [`Self::put_tree`] need not read them. Whatever goes wrong is left for that too.
    pub fn copy_tree_ahead(&mut self, dir: impl AsRef<Path>, enough: &dyn Fn() -> bool) {
        let (false, Ok(root)) = (enough(), workdir::open(dir.as_ref())) else {
            return;
        };
        for (path, metadata) in workdir::walk(&root).unwrap_or_default() {
            if metadata.is_file()
                && has_settled(metadata.ctime())
                && !enough()
                && let Ok(file) = workdir::open_file(&root, &path)
            {
                let _ = self.sink.put_file(&file, &path, &self.history);
            }
        }
        let stored = std::mem::take(self.sink.next_history.get_mut());
        self.history.extend(stored);
    }

    /// Stores a file that is open for reading. Its holes are not read, and its offset is kept.
    pub fn put_file(&self, file: &File) -> Result<Blob> {
        self.sink
            .put_file(file, Path::new("an open file"), &self.history)
    }

    /// Stores everything in the folder. Nothing may change it meanwhile.
    pub fn put_tree(&self, dir: impl AsRef<Path>) -> Result<FileTree> {
        let root = workdir::open(dir.as_ref())?;
        let mut entries = list(&root)?;
        let (sink, history) = (&self.sink, &*self.history);
        entries.par_iter_mut().try_for_each(|entry| {
            if let EntryKind::File { content } = &mut entry.kind {
                let path = entry.path.as_path();
                *content = sink.put_file(&workdir::open_file(&root, path)?, path, history)?;
            }
            Ok(())
        })?;
        let modified = workdir::modified(&root.dir_metadata().during("examine", dir)?);
        Ok(FileTree { modified, entries })
    }

    /// Makes `manifest` the folder's newest checkpoint, durably and all at once.
    pub fn commit(mut self, manifest: impl Borrow<Manifest>) -> Result<Committed> {
        let mut committed = self.directory.publish(manifest.borrow())?;
        self.sink.added.get_mut().clear();
        *self.history = std::mem::take(self.sink.next_history.get_mut());
        committed.bytes_written += *self.sink.bytes_written.get_mut();
        self.directory
            .settle(committed.sequence, manifest.borrow())?;
        Ok(committed)
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        for digest in self.sink.added.get_mut() {
            let _ = self.sink.store.remove(digest);
        }
    }
}

impl Sink<'_> {
    fn put_window(&self, offset: u64, window: &[u8]) -> Result<Option<Chunk>> {
        let Some(data) = pages::trim_zeros(window.into()) else {
            return Ok(None);
        };
        let (offset, bytes) = (offset + data.start as u64, &window[data]);
        let digest = Digest::of(bytes);
        let first = self.claimed.lock().insert(digest);
        if first && !self.store.contains(&digest) {
            // A file that is being repaired may belong to an earlier checkpoint, so it must stay.
            if self.store.encoded_size(&digest).is_none() {
                self.added.lock().push(digest);
            }
            let written = self.store.write(&digest, bytes);
            let size = written.inspect_err(|_| _ = self.claimed.lock().remove(&digest))?;
            self.bytes_written.fetch_add(size, Ordering::Relaxed);
        }
        let length = bytes.len() as u32;
        Ok(Some(Chunk {
            offset,
            length,
            digest,
        }))
    }

    fn put_file(&self, file: &File, name: &Path, history: &History) -> Result<Blob> {
        let metadata = file.metadata().during("examine", name)?;
        let stamp = Stamp::of(&metadata);
        let settled = has_settled(stamp.changed.0);
        let blob = match history.get(&stamp) {
            Some(blob) if blob.chunks.iter().all(|c| self.store.contains(&c.digest)) => {
                blob.clone()
            }
            _ => self.read_file(file, name, metadata.len())?,
        };
        if settled {
            self.next_history.lock().insert(stamp, blob.clone());
        }
        Ok(blob)
    }

    fn read_file(&self, file: &File, name: &Path, length: u64) -> Result<Blob> {
        const WINDOW: u64 = CHUNK_BYTES as u64;
        let extents = pages::data_extents(file, length).during("read", name)?;
        let mut windows: Vec<u64> = (extents.iter())
            .flat_map(|extent| extent.start / WINDOW..extent.end.div_ceil(WINDOW))
            .collect();
        windows.dedup();
        let chunks = windows.par_iter().map_init(Vec::new, |buffer, index| {
            let offset = index * WINDOW;
            buffer.resize((length - offset).min(WINDOW) as usize, 0);
            file.read_exact_at(buffer, offset).during("read", name)?;
            self.put_window(offset, buffer)
        });
        let chunks = chunks
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        Ok(Blob { length, chunks })
    }
}

fn has_settled(changed_seconds: i64) -> bool {
    (SystemTime::now() - STAMP_SETTLES)
        .duration_since(SystemTime::UNIX_EPOCH)
        .is_ok_and(|limit| changed_seconds < limit.as_secs() as i64)
}

/// The entries of a folder, with the contents of its files still empty.
fn list(root: &Dir) -> Result<Vec<Entry>> {
    let mut first_names: HashMap<u64, PathBuf> = HashMap::new();
    let mut entries = Vec::new();
    for (path, metadata) in workdir::walk(root)? {
        let mut linked_to = None;
        if !metadata.is_dir() && metadata.nlink() > 1 {
            match first_names.entry(metadata.ino()) {
                Slot::Occupied(first) => linked_to = Some(RawPath::new(first.get())),
                Slot::Vacant(slot) => _ = slot.insert(path.clone()),
            }
        }
        let kind = match linked_to {
            Some(to) => EntryKind::HardLink { to },
            None if metadata.is_dir() => EntryKind::Folder,
            None if metadata.is_file() => EntryKind::File {
                content: Blob::default(),
            },
            None if metadata.is_symlink() => EntryKind::SymbolicLink {
                target: RawPath::new(root.read_link_contents(&path).during("read", &path)?),
            },
            None => return Err(Error::SpecialFile(path)),
        };
        let (path, modified) = (RawPath::new(path), workdir::modified(&metadata));
        entries.push(Entry {
            path,
            modified,
            kind,
        });
    }
    Ok(entries)
}
