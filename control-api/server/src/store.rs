//! The blob folder. Every call blocks.
//!
//! ```text
//! uploads/                    what is still arriving
//! jobs/ID/stdout, stderr      the logs
//! jobs/ID/files-ATTEMPT.tar   the files that the job made
//! jobs/ID/live/               removed when the job ends:
//!     module, stdin, inputs   as submitted
//!     manifests/, chunks/     the newest checkpoint, by digest
//! ```

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, RwLock};
use rove_checkpoint::{ChunkStore, Digest, Manifest};
use rove_protocol::link::Part;
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, JobId};
use tempfile::{NamedTempFile, TempDir};

pub struct Store {
    root: PathBuf,
    checkpoints: Mutex<HashMap<JobId, Arc<RwLock<Checkpoints>>>>,
}

/// One job's. Chunks come and go under the read lock; committing and collecting take the other.
pub struct Checkpoints {
    pub chunks: ChunkStore,
    manifests: PathBuf,
}

impl Store {
    /// Drops the uploads that the last server left unfinished.
    pub fn open(root: PathBuf) -> io::Result<Self> {
        remove_folder(&root.join("uploads"))?;
        fs::create_dir_all(root.join("uploads"))?;
        fs::create_dir_all(root.join("jobs"))?;
        let checkpoints = Mutex::default();
        Ok(Self { root, checkpoints })
    }

    fn job(&self, id: JobId) -> PathBuf {
        self.root.join("jobs").join(id.to_string())
    }

    fn live(&self, id: JobId) -> PathBuf {
        self.job(id).join("live")
    }

    pub fn part(&self, id: JobId, part: Part) -> PathBuf {
        self.live(id).join(part.to_string())
    }

    pub fn log(&self, id: JobId, stream: Stream) -> PathBuf {
        self.job(id).join(stream.to_string())
    }

    pub fn files(&self, id: JobId, attempt: Attempt) -> PathBuf {
        self.job(id).join(format!("files-{attempt}.tar"))
    }

    pub fn upload_folder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.root.join("uploads"))
    }

    pub fn upload_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.root.join("uploads"))
    }

    /// Makes a folder of synced parts the files of a new job.
    pub fn adopt(&self, id: JobId, upload: TempDir) -> io::Result<()> {
        // A server may have died between this and storing the job.
        remove_folder(&self.job(id))?;
        fs::create_dir(self.job(id))?;
        fs::rename(upload.path(), self.live(id))?;
        let _moved = upload.keep();
        for stream in Stream::BOTH {
            File::create(self.log(id, stream))?;
        }
        [self.live(id), self.job(id), self.root.join("jobs")]
            .iter()
            .try_for_each(|path| sync(path))
    }

    pub fn keep_files(&self, id: JobId, attempt: Attempt, synced: NamedTempFile) -> io::Result<()> {
        synced.persist(self.files(id, attempt))?;
        sync(&self.job(id))
    }

    pub fn log_length(&self, id: JobId, stream: Stream) -> io::Result<u64> {
        Ok(fs::metadata(self.log(id, stream))?.len())
    }

    /// Adds those of `bytes` that follow on the log's end, and gives its length.
    pub fn append(&self, id: JobId, stream: Stream, offset: u64, bytes: &[u8]) -> io::Result<u64> {
        let file = OpenOptions::new().write(true).open(self.log(id, stream))?;
        let length = file.metadata()?.len();
        let known = length
            .checked_sub(offset)
            .and_then(|known| usize::try_from(known).ok());
        let new = known
            .and_then(|known| bytes.get(known..))
            .unwrap_or_default();
        file.write_all_at(new, length)?;
        Ok(length + new.len() as u64)
    }

    pub fn cut_logs(&self, id: JobId, lengths: [u64; 2]) -> io::Result<()> {
        for (stream, length) in Stream::BOTH.into_iter().zip(lengths) {
            // A log that has gone missing is its own job's trouble, not the server's.
            if self.log_length(id, stream).is_ok_and(|now| now > length) {
                let file = OpenOptions::new().write(true).open(self.log(id, stream))?;
                file.set_len(length)?;
                file.sync_all()?;
            }
        }
        Ok(())
    }

    /// Makes the logs durable, and gives lengths that are.
    pub fn sync_logs(&self, id: JobId) -> io::Result<[u64; 2]> {
        let durable = |stream| {
            let length = self.log_length(id, stream)?;
            sync(&self.log(id, stream)).map(|()| length)
        };
        Ok([durable(Stream::Stdout)?, durable(Stream::Stderr)?])
    }

    pub fn checkpoints(&self, id: JobId) -> Result<Arc<RwLock<Checkpoints>>> {
        let mut open = self.checkpoints.lock();
        if let Some(checkpoints) = open.get(&id) {
            return Ok(checkpoints.clone());
        }
        let manifests = self.live(id).join("manifests");
        // Not `create_dir_all`, which would bring back what was discarded.
        tolerate(ErrorKind::AlreadyExists, fs::create_dir(&manifests))?;
        let chunks = ChunkStore::open(self.live(id).join("chunks"))?;
        sync(&self.live(id))?;
        let checkpoints = Arc::new(RwLock::new(Checkpoints { chunks, manifests }));
        open.insert(id, checkpoints.clone());
        Ok(checkpoints)
    }

    /// Removes what only a job that can still run needs.
    pub fn discard(&self, id: JobId) -> io::Result<()> {
        if !self.live(id).exists() {
            return Ok(());
        }
        let bin = self.upload_folder()?;
        let mut open = self.checkpoints.lock();
        open.remove(&id);
        fs::rename(self.live(id), bin.path().join("live"))?;
        drop(open);
        bin.close()
    }
}

impl Checkpoints {
    pub fn manifest_path(&self, digest: Digest) -> PathBuf {
        self.manifests.join(digest.to_string())
    }

    pub fn missing(&self, manifest: &Manifest) -> Vec<Digest> {
        let chunks = manifest.chunks().into_iter();
        chunks
            .filter(|digest| !self.chunks.contains(digest))
            .collect()
    }

    /// Makes the chunks durable, and then the manifest.
    pub fn put_manifest(&self, bytes: &[u8]) -> Result<Digest> {
        self.chunks.sync()?;
        let digest = Digest::of(bytes);
        let mut file = NamedTempFile::new_in(&self.manifests)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.manifest_path(digest))?;
        sync(&self.manifests)?;
        Ok(digest)
    }

    /// Removes all but the committed checkpoint and the chunks of the next.
    pub fn collect(&self, committed: Option<Digest>, next: &Manifest) -> Result<()> {
        let mut keep = next.chunks();
        let committed = committed.map(|digest| self.manifest_path(digest));
        if let Some(path) = &committed {
            keep.extend(Manifest::from_bytes(&fs::read(path)?)?.chunks());
        }
        for entry in fs::read_dir(&self.manifests)? {
            let path = entry?.path();
            if Some(&path) != committed.as_ref() {
                fs::remove_file(path)?;
            }
        }
        Ok(self.chunks.retain(&keep)?)
    }
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn remove_folder(path: &Path) -> io::Result<()> {
    tolerate(ErrorKind::NotFound, fs::remove_dir_all(path))
}

fn tolerate(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == kind => Ok(()),
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_and_early_pieces_of_a_log_do_no_harm() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().into()).unwrap();
        let id = JobId(1);
        store.adopt(id, store.upload_folder().unwrap()).unwrap();
        let append = |offset, text: &str| store.append(id, Stream::Stdout, offset, text.as_bytes());
        assert_eq!(append(0, "abc").unwrap(), 3);
        assert_eq!(append(0, "ab").unwrap(), 3);
        assert_eq!(append(1, "bcde").unwrap(), 5);
        assert_eq!(append(9, "gap").unwrap(), 5);
        store.cut_logs(id, [4, 7]).unwrap();
        assert_eq!(append(4, "E").unwrap(), 5);
        assert_eq!(fs::read(store.log(id, Stream::Stdout)).unwrap(), b"abcdE");
        assert_eq!(store.sync_logs(id).unwrap(), [5, 0]);
    }
}
