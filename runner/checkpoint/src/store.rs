use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::disk::{self, Disk, Stamp};
use crate::error::{During, Result};
use crate::{Digest, Error, codec, limits};

/// With more new files than this, one sync of the file system beats one sync for each.
const MOST_SEPARATE_SYNCS: usize = 256;

/// A folder of chunks, each in a file that is named by its digest.
///
/// It remembers what it has written and what it has found damaged, so share one value rather than
/// opening the folder again for each call.
pub struct ChunkStore {
    dir: PathBuf,
    pub(crate) disk: Disk,
    seen: Mutex<HashMap<Digest, Seen>>,
    unsynced: Mutex<HashSet<Digest>>,
    /// Held through a sync, so that a second caller cannot return before the first has finished.
    syncing: Mutex<()>,
}

/// What a chunk's file held when it had this stamp.
#[derive(Clone, Copy)]
struct Seen {
    stamp: Stamp,
    sound: bool,
}

impl ChunkStore {
    /// Makes the folder if it is not there.
    pub fn open(dir: impl AsRef<Path>) -> Result<ChunkStore> {
        let dir = dir.as_ref();
        disk::ensure_private(dir)?;
        Ok(ChunkStore::at(dir.to_owned()))
    }

    pub(crate) fn at(dir: PathBuf) -> ChunkStore {
        ChunkStore {
            dir,
            disk: Disk::default(),
            seen: Mutex::default(),
            unsynced: Mutex::default(),
            syncing: Mutex::default(),
        }
    }

    /// For chunks that are on their way elsewhere, and so need never be synced.
    pub fn into_scratch(mut self) -> ChunkStore {
        self.disk.is_scratch = true;
        self
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    fn path_of(&self, digest: &Digest) -> PathBuf {
        self.dir.join(digest.to_string())
    }

    /// `Some` if the file is missing, or is as it was when it was last read or written.
    fn known_soundness(&self, digest: &Digest) -> Option<bool> {
        let Ok(metadata) = fs::metadata(self.path_of(digest)) else {
            return Some(false);
        };
        let seen = *self.seen.lock().get(digest)?;
        (seen.stamp == Stamp::of(&metadata)).then_some(seen.sound)
    }

    /// Whether the chunk is there and intact. A file that this value has not yet read or written,
    /// or that has changed since, is verified first: a crash may have torn it.
    pub fn contains(&self, digest: &Digest) -> bool {
        self.known_soundness(digest).unwrap_or_else(|| {
            let sound = self.read(digest, |_| Ok(())).is_ok();
            if sound {
                // A process that was killed before its sync may have left it.
                self.unsynced.lock().insert(*digest);
            }
            sound
        })
    }

    /// The chunk as it is stored, for sending. It is verified.
    pub fn read_encoded(&self, digest: &Digest) -> Result<Vec<u8>> {
        Ok(self.load(digest, |_| Ok(()))?.0)
    }

    /// Verifies the chunk, and lends its bytes.
    pub(crate) fn read<T>(
        &self,
        digest: &Digest,
        take: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T> {
        Ok(self.load(digest, take)?.1)
    }

    fn load<T>(
        &self,
        digest: &Digest,
        take: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<(Vec<u8>, T)> {
        let path = self.path_of(digest);
        let (encoded, metadata) = match disk::read_bounded(&path, limits::ENCODED_CHUNK_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Error::MissingChunk(*digest));
            }
            result => result.during("read", &path)?,
        };
        let bytes = codec::decode(&encoded, digest);
        let (stamp, sound) = (Stamp::of(&metadata), bytes.is_some());
        self.seen.lock().insert(*digest, Seen { stamp, sound });
        let taken = take(&bytes.ok_or(Error::DamagedChunk(*digest))?)?;
        Ok((encoded, taken))
    }

    /// Stores a chunk that [`Self::read_encoded`] gave elsewhere, if it is what `digest` names.
    /// It is durable after [`Self::sync`].
    pub fn write_encoded(&self, digest: &Digest, encoded: &[u8]) -> Result<()> {
        if !codec::is_chunk(encoded, digest) {
            return Err(Error::DamagedChunk(*digest));
        }
        if self.contains(digest) {
            return Ok(());
        }
        self.write_parts(digest, &[encoded])
    }

    /// Stores `bytes`, whose digest the caller has taken, and gives the size of the file.
    pub(crate) fn write(&self, digest: &Digest, bytes: &[u8]) -> Result<u64> {
        let (tag, payload) = codec::encode(bytes);
        self.write_parts(digest, &[&[tag], &payload])?;
        Ok(payload.len() as u64 + 1)
    }

    fn write_parts(&self, digest: &Digest, parts: &[&[u8]]) -> Result<()> {
        let stamp = self.disk.replace(&self.path_of(digest), parts, false)?;
        self.unsynced.lock().insert(*digest);
        let sound = true;
        self.seen.lock().insert(*digest, Seen { stamp, sound });
        Ok(())
    }

    /// Makes every chunk durable that was written through this value.
    pub fn sync(&self) -> Result<()> {
        let _alone = self.syncing.lock();
        let pending = std::mem::take(&mut *self.unsynced.lock());
        let synced = self.sync_files(&pending);
        if synced.is_err() {
            // The kernel reports a lost write once, and then passes its cached pages off as clean.
            let mut seen = self.seen.lock();
            for digest in &pending {
                seen.entry(*digest).and_modify(|seen| seen.sound = false);
            }
        }
        synced
    }

    fn sync_files(&self, digests: &HashSet<Digest>) -> Result<()> {
        if digests.is_empty() || self.disk.is_scratch {
            return Ok(());
        }
        if digests.len() > MOST_SEPARATE_SYNCS {
            return self.disk.sync_file_system(&self.dir);
        }
        digests
            .par_iter()
            .try_for_each(|digest| match self.disk.sync(&self.path_of(digest)) {
                Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(()),
                result => result,
            })?;
        self.disk.sync(&self.dir)
    }

    /// Removes every chunk but `keep`, and what interrupted writes left. No write may be under way.
    pub fn retain(&self, keep: &BTreeSet<Digest>) -> Result<()> {
        let names = disk::names_in(&self.dir)?;
        names.par_iter().with_min_len(64).try_for_each(|name| {
            match name.to_str().and_then(|name| name.parse().ok()) {
                Some(digest) if !keep.contains(&digest) => self.remove(&digest),
                None if disk::is_partial(name) => self.disk.remove(&self.dir.join(name)),
                _ => Ok(()),
            }
        })
    }

    pub(crate) fn remove(&self, digest: &Digest) -> Result<()> {
        self.seen.lock().remove(digest);
        self.unsynced.lock().remove(digest);
        self.disk.remove(&self.path_of(digest))
    }

    /// The size of a chunk as it is stored, if it is there.
    pub fn encoded_size(&self, digest: &Digest) -> Option<u64> {
        Some(fs::metadata(self.path_of(digest)).ok()?.len())
    }
}
