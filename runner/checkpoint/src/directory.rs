use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::disk::{self, Stamp};
use crate::error::{During, Result, check_size};
use crate::{Blob, ChunkStore, Digest, Error, Manifest, Writer, limits};

pub(crate) const CHUNKS: &str = "chunks";
const MANIFEST_PREFIX: &str = "manifest-";
/// A lock outlives its killed owner by a moment.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

/// A self-contained checkpoint folder: the newest checkpoint, the one before it, and their chunks.
pub struct Directory {
    path: PathBuf,
    pub(crate) chunks: ChunkStore,
    /// The folder itself is what is locked, so taking the lock changes nothing in it.
    lock: Mutex<Option<File>>,
    /// Held by whoever is adding a checkpoint.
    pub(crate) history: Mutex<History>,
    /// The chunks that have been read and verified, with their lengths.
    pub(crate) lengths_read: Mutex<HashMap<Digest, u32>>,
    /// The newest checkpoint that is known to be whole. The next commit keeps it.
    fallback: Mutex<Option<(u64, BTreeSet<Digest>)>>,
}

/// The files of the last checkpoint that need not be read again while they keep their stamps.
pub(crate) type History = HashMap<Stamp, Blob>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Committed {
    /// From 1, rising within the folder.
    pub sequence: u64,
    /// Of the manifest and the chunks that were new.
    pub bytes_written: u64,
}

#[derive(Debug)]
pub struct Latest {
    pub manifest: Manifest,
    pub format_version: u32,
    pub sequence: u64,
    /// The modification time of the manifest's file.
    pub written: Option<SystemTime>,
    /// Newer checkpoints that cannot be used, newest first.
    pub passed_over: Vec<PassedOver>,
}

#[derive(Debug)]
pub struct PassedOver {
    pub sequence: u64,
    pub cause: Error,
}

impl Directory {
    /// Makes the folder if need be, and locks it. It may hold checkpoints, but nothing else.
    pub fn create(path: impl AsRef<Path>) -> Result<Directory> {
        let path = path.as_ref();
        disk::ensure_private(path)?;
        let directory = Directory::open(path)?;
        let mut names = disk::names_in(path)?.into_iter();
        if let Some(name) = names.find(|name| !is_ours(name) && name != "lost+found") {
            return Err(directory.foreign(name));
        }
        directory.prepare_to_write()?;
        let mut names = disk::names_in(directory.chunks.path())?.into_iter();
        let is_chunk = |name: &OsStr| name.to_string_lossy().parse::<Digest>().is_ok();
        if let Some(name) = names.find(|name| !is_chunk(name) && !disk::is_partial(name)) {
            return Err(directory.foreign(Path::new(CHUNKS).join(name)));
        }
        // The folder's own name must be durable too, but a parent need not be readable.
        let _ = directory.chunks.disk.sync(&path.join(".."));
        Ok(directory)
    }

    /// Makes the folder and locks it, unless anything has that name already.
    pub fn create_new(path: impl AsRef<Path>) -> Result<Option<Directory>> {
        let path = path.as_ref();
        match disk::create_private(path) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => return Ok(None),
            created => created.during("create", path)?,
        }
        match Directory::create(path) {
            Err(Error::Locked(_)) => Ok(None),
            created => (created.map(Some)).inspect_err(|_| drop(fs::remove_dir(path))),
        }
    }

    /// Opens a folder that exists, and changes nothing. It is locked when it is first written.
    pub fn open(path: impl AsRef<Path>) -> Result<Directory> {
        let path = path.as_ref();
        if !fs::metadata(path).during("open", path)?.is_dir() {
            return Err(Error::NoCheckpoint(path.to_owned()));
        }
        Ok(Directory {
            path: path.to_owned(),
            chunks: ChunkStore::at(path.join(CHUNKS)),
            lock: Mutex::default(),
            history: Mutex::default(),
            lengths_read: Mutex::default(),
            fallback: Mutex::default(),
        })
    }

    /// For checkpoints that are on their way elsewhere, and so need never be synced.
    pub fn into_scratch(self) -> Directory {
        let chunks = self.chunks.into_scratch();
        Directory { chunks, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn chunks(&self) -> &ChunkStore {
        &self.chunks
    }

    /// Keeps other writers out until this value is dropped.
    pub fn lock(&self) -> Result<()> {
        let mut lock = self.lock.lock();
        if lock.is_some() {
            return Ok(());
        }
        let folder = File::open(&self.path).during("open", &self.path)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        // Any other error means a file system without locks, as some clusters mount theirs.
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            if Instant::now() > deadline {
                return Err(Error::Locked(self.path.clone()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        *lock = Some(folder);
        Ok(())
    }

    /// Whether the folder that was locked has since been removed, renamed or replaced.
    pub fn is_gone(&self) -> bool {
        let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        let locked = self.lock.lock().as_ref().map(File::metadata);
        match (locked, fs::metadata(&self.path)) {
            (_, Err(error)) => error.kind() == std::io::ErrorKind::NotFound,
            (Some(Ok(locked)), Ok(named)) => identity(locked) != identity(named),
            _ => false,
        }
    }

    /// Keeps a running job from removing any checkpoint or chunk while the result lives.
    pub fn hold(&self) -> Option<File> {
        let chunks = File::open(self.chunks.path()).ok()?;
        chunks.lock_shared().ok().map(|()| chunks)
    }

    fn prepare_to_write(&self) -> Result<()> {
        self.lock()?;
        let chunks = self.chunks.path();
        match fs::symlink_metadata(chunks) {
            Ok(metadata) if metadata.is_dir() => Ok(()),
            // Through a link, collecting old chunks would harm another checkpoint.
            Ok(_) => Err(self.foreign(CHUNKS)),
            Err(_) => disk::create_private(chunks).during("create", chunks),
        }
    }

    fn foreign(&self, name: impl Into<PathBuf>) -> Error {
        let (dir, name) = (self.path.clone(), name.into());
        Error::ForeignFile { dir, name }
    }

    /// The numbers of the checkpoints in the folder, whole or not, newest first.
    pub fn sequences(&self) -> Result<Vec<u64>> {
        let names = disk::names_in(&self.path)?;
        let mut sequences: Vec<u64> = names.iter().filter_map(|name| sequence_of(name)).collect();
        sequences.sort_unstable_by(|a, b| b.cmp(a));
        Ok(sequences)
    }

    fn manifest_path(&self, sequence: u64) -> PathBuf {
        self.path.join(manifest_name(sequence))
    }

    /// The newest checkpoint whose manifest and chunks all verify.
    /// If there is none, the error is that of the newest.
    pub fn latest(&self) -> Result<Latest> {
        Ok(self.latest_with(|_| Ok(()))?.0)
    }

    /// Likewise, but `read` gets each manifest first. What it reads is verified then, and not again.
    pub fn latest_with<T>(
        &self,
        mut read: impl FnMut(&Manifest) -> Result<T>,
    ) -> Result<(Latest, T)> {
        let _reading = self.hold();
        let mut passed_over = Vec::new();
        for sequence in self.sequences()? {
            let loaded = self.read_manifest(sequence).and_then(|latest| {
                self.lengths_read.lock().clear();
                let taken = read(&latest.manifest)?;
                self.verify_the_rest(&latest.manifest)?;
                Ok((latest, taken))
            });
            match loaded {
                Ok((latest, taken)) => {
                    *self.fallback.lock() = Some((sequence, latest.manifest.chunks()));
                    return Ok((
                        Latest {
                            passed_over,
                            ..latest
                        },
                        taken,
                    ));
                }
                Err(cause) => passed_over.push(PassedOver { sequence, cause }),
            }
        }
        Err(match passed_over.into_iter().next() {
            Some(newest) => newest.cause,
            None => Error::NoCheckpoint(self.path.clone()),
        })
    }

    fn verify_the_rest(&self, manifest: &Manifest) -> Result<()> {
        let read = std::mem::take(&mut *self.lengths_read.lock());
        let chunks = manifest.blobs().flat_map(|blob| &blob.chunks);
        let unread = chunks.filter(|chunk| read.get(&chunk.digest) != Some(&chunk.length));
        let distinct: HashMap<_, _> = unread.map(|c| ((c.digest, c.length), c)).collect();
        distinct
            .into_par_iter()
            .try_for_each(|(_, chunk)| self.read_chunk(chunk, |_| Ok(())))
    }

    fn read_manifest(&self, sequence: u64) -> Result<Latest> {
        let (path, limit) = (self.manifest_path(sequence), limits::MANIFEST_BYTES);
        let size = fs::metadata(&path).during("read", &path)?.len();
        check_size("the manifest", size, limit as u64)?;
        let (bytes, metadata) = disk::read_bounded(&path, limit).during("read", &path)?;
        let (manifest, format_version) = Manifest::with_format_version(&bytes)?;
        Ok(Latest {
            manifest,
            format_version,
            sequence,
            written: metadata.modified().ok(),
            passed_over: Vec::new(),
        })
    }

    /// Begins a checkpoint. A second writer of this value waits for the first.
    pub fn writer(&self) -> Result<Writer<'_>> {
        self.prepare_to_write()?;
        Ok(Writer::new(self))
    }

    /// Makes `manifest` the newest checkpoint, once all its chunks are in [`Self::chunks`].
    pub fn install(&self, manifest: &Manifest) -> Result<Committed> {
        self.writer()?.commit(manifest)
    }

    /// The point of no return is the manifest's rename. All that it names is durable by then.
    pub(crate) fn publish(&self, manifest: &Manifest) -> Result<Committed> {
        manifest.validate()?;
        let bytes = manifest.to_bytes();
        let bytes_written = bytes.len() as u64;
        check_size("the manifest", bytes_written, limits::MANIFEST_BYTES as u64)?;
        let needed = manifest.chunks();
        if let Some(absent) = needed.par_iter().find_first(|d| !self.chunks.contains(d)) {
            return Err(Error::MissingChunk(*absent));
        }
        self.chunks.sync()?;
        let newest = self.sequences()?.first().copied().unwrap_or(0);
        let sequence = newest
            .checked_add(1)
            .ok_or_else(|| self.foreign(manifest_name(newest)))?;
        let path = self.manifest_path(sequence);
        self.chunks.disk.replace(&path, &[&bytes], true)?;
        Ok(Committed {
            sequence,
            bytes_written,
        })
    }

    /// Makes a published checkpoint durable, and then drops all but it and the one before.
    pub(crate) fn settle(&self, sequence: u64, manifest: &Manifest) -> Result<()> {
        self.chunks.disk.sync(&self.path)?;
        let previous = self.fallback.lock().replace((sequence, manifest.chunks()));
        // The checkpoint stands either way, and the next one tries again.
        let _ = self.collect(sequence, manifest.chunks(), previous);
        Ok(())
    }

    fn collect(
        &self,
        newest: u64,
        mut keep: BTreeSet<Digest>,
        previous: Option<(u64, BTreeSet<Digest>)>,
    ) -> Result<()> {
        let no_reader = File::open(self.chunks.path()).during("open", self.chunks.path())?;
        if let Err(TryLockError::WouldBlock) = no_reader.try_lock() {
            return Ok(());
        }
        let mut older = self.sequences()?;
        older.retain(|&sequence| sequence != newest);
        let previous = previous.or_else(|| {
            let readable = |&n: &u64| Some((n, self.read_manifest(n).ok()?.manifest.chunks()));
            older.iter().find_map(readable)
        });
        if let Some((sequence, chunks)) = previous {
            older.retain(|&other| other != sequence);
            keep.extend(chunks);
        }
        for sequence in older {
            self.chunks.disk.remove(&self.manifest_path(sequence))?;
        }
        for name in disk::names_in(&self.path)? {
            if disk::is_partial(&name) {
                self.chunks.disk.remove(&self.path.join(name))?;
            }
        }
        self.chunks.retain(&keep)
    }
}

pub(crate) fn is_ours(name: &OsStr) -> bool {
    name == CHUNKS || disk::is_partial(name) || sequence_of(name).is_some()
}

pub fn manifest_name(sequence: u64) -> String {
    format!("{MANIFEST_PREFIX}{sequence:08}")
}

pub(crate) fn sequence_of(name: &OsStr) -> Option<u64> {
    let sequence = name.to_str()?.strip_prefix(MANIFEST_PREFIX)?.parse().ok()?;
    (name == manifest_name(sequence).as_str()).then_some(sequence)
}
