//! The blob folder. Every call blocks.
//!
//! ```text
//! uploads/                    what is still arriving
//! jobs/ID/stdout, stderr      the logs; for several ranks, stdout.ranks and stderr.ranks
//! jobs/ID/files-ATTEMPT.tar   the files that the job made
//! jobs/ID/live/               removed when the job ends:
//!     module, stdin, inputs   as submitted
//!     manifests/, chunks/     the newest two checkpoints, by digest
//!     rounds/ATTEMPT-SERIAL/  the members' parts of the next, until all are there
//! ```

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, RwLock};
use rove_checkpoint::{ChunkStore, Digest, Manifest};
use rove_protocol::link::Part;
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, JobId};
use tempfile::{NamedTempFile, TempDir};

use crate::logs::{Lengths, Log};

pub struct Store {
    root: PathBuf,
    checkpoints: Mutex<HashMap<JobId, Arc<RwLock<Checkpoints>>>>,
    /// Of jobs that may still print.
    logs: Mutex<HashMap<JobId, [Arc<Mutex<Log>>; 2]>>,
}

/// One job's. Chunks come and go under the read lock; committing and collecting take the other.
pub struct Checkpoints {
    pub chunks: ChunkStore,
    manifests: PathBuf,
    rounds: PathBuf,
}

impl Store {
    /// Drops the uploads that the last server left unfinished.
    pub fn open(root: PathBuf) -> io::Result<Self> {
        remove_folder(&root.join("uploads"))?;
        fs::create_dir_all(root.join("uploads"))?;
        fs::create_dir_all(root.join("jobs"))?;
        let (checkpoints, logs) = Default::default();
        Ok(Self {
            root,
            checkpoints,
            logs,
        })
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

    fn plain_log(&self, id: JobId, stream: Stream) -> PathBuf {
        self.job(id).join(stream.to_string())
    }

    pub fn log_to_read(&self, id: JobId, stream: Stream) -> Log {
        Log::open(self.plain_log(id, stream))
    }

    pub fn log_to_write(&self, id: JobId, stream: Stream) -> Arc<Mutex<Log>> {
        let open = || Stream::BOTH.map(|stream| Arc::new(self.log_to_read(id, stream).into()));
        self.logs.lock().entry(id).or_insert_with(open)[stream as usize].clone()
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
    pub fn adopt(&self, id: JobId, upload: TempDir, several_ranks: bool) -> io::Result<()> {
        // A server may have died between this and storing the job.
        remove_folder(&self.job(id))?;
        fs::create_dir(self.job(id))?;
        fs::rename(upload.path(), self.live(id))?;
        let _moved = upload.keep();
        for stream in Stream::BOTH {
            Log::create(&self.plain_log(id, stream), several_ranks)?;
        }
        [self.live(id), self.job(id), self.root.join("jobs")]
            .iter()
            .try_for_each(|path| sync(path))
    }

    pub fn keep_files(&self, id: JobId, attempt: Attempt, synced: NamedTempFile) -> io::Result<()> {
        synced.persist(self.files(id, attempt))?;
        sync(&self.job(id))
    }

    pub async fn put_summary(&self, id: JobId, member: usize, bytes: Vec<u8>) -> io::Result<()> {
        let folder = self.job(id).join("summaries");
        fs::create_dir_all(&folder)?;
        put_durably(&folder.join(member.to_string()), &bytes)
    }

    pub async fn summaries(&self, id: JobId) -> io::Result<Vec<(usize, Vec<u8>)>> {
        let mut summaries = Vec::new();
        for entry in fs::read_dir(self.job(id).join("summaries"))
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            if let Ok(member) = entry.file_name().to_string_lossy().parse() {
                summaries.push((member, fs::read(entry.path())?));
            }
        }
        summaries.sort();
        Ok(summaries)
    }

    /// Ranks beyond `lengths` keep nothing.
    pub fn cut_logs(&self, id: JobId, lengths: &[[u64; 2]]) -> io::Result<()> {
        Stream::BOTH.into_iter().try_for_each(|stream| {
            let keep = |rank: u32| {
                lengths
                    .get(rank as usize)
                    .map_or(0, |it| it[stream as usize])
            };
            self.log_to_write(id, stream).lock().cut(keep)
        })
    }

    /// Makes the logs durable, and gives lengths that are.
    pub fn sync_logs(&self, id: JobId) -> io::Result<[Lengths; 2]> {
        let durable = |stream| {
            let log = self.log_to_write(id, stream);
            let lengths = log.lock().lengths()?;
            let path = log.lock().path().to_owned();
            sync(&path).map(|()| lengths)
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
        let rounds = self.live(id).join("rounds");
        tolerate(ErrorKind::AlreadyExists, fs::create_dir(&rounds))?;
        sync(&self.live(id))?;
        let checkpoints = Arc::new(RwLock::new(Checkpoints {
            chunks,
            manifests,
            rounds,
        }));
        open.insert(id, checkpoints.clone());
        Ok(checkpoints)
    }

    /// Removes what only a job that can still run needs.
    pub fn discard(&self, id: JobId) -> io::Result<()> {
        self.logs.lock().remove(&id);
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
        put_durably(&self.manifest_path(digest), bytes)?;
        Ok(digest)
    }

    /// It exists from the first member's upload until the checkpoint is committed or given up.
    pub fn round(&self, attempt: Attempt, serial: u64) -> PathBuf {
        self.rounds.join(format!("{attempt}-{serial}"))
    }

    /// Keeps one member's part of a round, and gives all the parts if it was the last.
    pub fn put_part(
        &self,
        round: &Path,
        (member, members): (usize, usize),
        part: &[u8],
    ) -> Result<Option<Vec<Vec<u8>>>> {
        if members == 1 {
            return Ok(Some(vec![part.into()]));
        }
        // Another member's request will commit it, perhaps to a server that has crashed since.
        self.chunks.sync()?;
        let path = |member: usize| round.join(member.to_string());
        put_durably(&path(member), part)?;
        sync(&self.rounds)?;
        let is_whole = (0..members).all(|member| path(member).exists());
        let read_all = || {
            (0..members)
                .map(|member| fs::read(path(member)))
                .collect::<io::Result<_>>()
        };
        Ok(is_whole.then(read_all).transpose()?)
    }

    /// Removes all but the committed checkpoints and the chunks of the next.
    pub fn collect(&self, committed: &[Digest], next: &Manifest) -> Result<()> {
        let mut keep = next.chunks();
        let committed: Vec<PathBuf> = committed.iter().map(|it| self.manifest_path(*it)).collect();
        for path in &committed {
            keep.extend(Manifest::from_bytes(&fs::read(path)?)?.chunks());
        }
        for entry in fs::read_dir(&self.manifests)? {
            let path = entry?.path();
            if !committed.contains(&path) {
                fs::remove_file(path)?;
            }
        }
        for round in fs::read_dir(&self.rounds)? {
            remove_folder(&round?.path())?;
        }
        Ok(self.chunks.retain(&keep)?)
    }
}

fn put_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    sync(folder)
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
