//! One job's manifests and chunks.
//!
//! Which chunks are stored is known in memory, and each is synced as it comes, so a commit costs
//! the same few writes whatever the checkpoint's size.

mod collection;
mod export;
mod files;

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rove_checkpoint::{Digest, Error, Manifest, is_chunk};
use rove_protocol::{Attempt, JobId};
use tokio::sync::{OnceCell, RwLock};

pub use self::collection::Needs;
pub use self::export::ARCHIVE_END;
pub use self::files::{ContentDigests, SavedFiles};
use super::blobs::Blobs;
use super::chores::Chores;
use super::folder::blocking;
use super::job_key;
use crate::core::{Checkpoint, JobRecord};

/// An attempt, and the serial number of one of its checkpoints.
pub type RoundId = (Attempt, u64);

/// The checkpoints that a job may still need.
pub fn kept(job: &JobRecord) -> impl Iterator<Item = &Checkpoint> {
    let preview = job.target().and_then(|run| run.precopy.preview.as_ref());
    job.checkpoint.iter().chain(&job.fallback).chain(preview)
}

pub struct Checkpoints {
    id: JobId,
    blobs: Arc<Blobs>,
    chores: Arc<Chores>,
    state: Mutex<State>,
    listed: OnceCell<()>,
    /// Read to put a blob, and written to remove some.
    removal: RwLock<()>,
    /// The last round that was committed. Parts that come last together take turns by it.
    pub committed: tokio::sync::Mutex<Option<RoundId>>,
}

#[derive(Default)]
struct State {
    chunks: HashSet<Digest>,
    pins: Vec<Weak<Pin>>,
    /// While a collection runs.
    spared: Option<Vec<Arc<Pin>>>,
    round: Option<Round>,
}

/// The checkpoint that is being uploaded.
struct Round {
    attempt: Attempt,
    /// None until one of its parts has spoken to this server.
    serial: Option<u64>,
    /// It may have begun before this server did, so any chunk may be part of it.
    is_inherited: bool,
    pins: Vec<Arc<Pin>>,
}

pub struct Pin {
    manifest: Option<Digest>,
    /// None for all those of the stored manifest.
    chunks: Option<BTreeSet<Digest>>,
    id: JobId,
    chores: Arc<Chores>,
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.chores.add(self.id);
    }
}

impl Checkpoints {
    pub(super) fn new(id: JobId, blobs: Arc<Blobs>, chores: Arc<Chores>) -> Self {
        let (state, listed, removal, committed) = Default::default();
        Self {
            id,
            blobs,
            chores,
            state,
            listed,
            removal,
            committed,
        }
    }

    /// For an attempt that was on hosts before this server started.
    pub(super) fn inherit(&self, attempt: Attempt) {
        self.state.lock().round = Some(Round {
            attempt,
            serial: None,
            is_inherited: true,
            pins: Vec::new(),
        });
    }

    fn key(&self, name: impl std::fmt::Display) -> String {
        job_key(self.id, format_args!("live/{name}"))
    }

    fn key_of(&self, parent: &str, digest: Digest) -> String {
        self.key(format_args!("{parent}/{digest}"))
    }

    async fn digests(&self, parent: &str) -> io::Result<HashSet<Digest>> {
        let names = self.blobs.list(&self.key(parent)).await?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    async fn list_once(&self) -> io::Result<()> {
        let list = async || {
            let chunks = self.digests("chunks").await?;
            self.state.lock().chunks.extend(chunks);
            io::Result::Ok(())
        };
        self.listed.get_or_try_init(list).await.map(drop)
    }

    /// A pin without `chunks` must be made in the owner's task, for a checkpoint that is kept.
    pub fn pin(&self, manifest: Option<Digest>, chunks: Option<BTreeSet<Digest>>) -> Arc<Pin> {
        let pin = Arc::new(Pin {
            manifest,
            chunks,
            id: self.id,
            chores: self.chores.clone(),
        });
        let mut state = self.state.lock();
        state.pins.retain(|pin| pin.strong_count() > 0);
        state.pins.push(Arc::downgrade(&pin));
        if let Some(spared) = &mut state.spared {
            spared.push(pin.clone());
        }
        pin
    }

    pub async fn missing(&self, pin: &Pin) -> io::Result<Vec<Digest>> {
        self.list_once().await?;
        let (state, wanted) = (self.state.lock(), pin.chunks.iter().flatten());
        let missing = wanted.filter(|digest| !state.chunks.contains(digest));
        Ok(missing.copied().collect())
    }

    /// Keeps a part's chunks until its round is committed or another begins.
    pub fn join_round(&self, (attempt, serial): RoundId, pin: Arc<Pin>) {
        let mut state = self.state.lock();
        if let Some(round) = state.round.as_mut().filter(|it| it.attempt == attempt) {
            round.serial.get_or_insert(serial);
        }
        match &mut state.round {
            Some(round) if (round.attempt, round.serial) >= (attempt, Some(serial)) => {
                round.pins.push(pin);
            }
            round => {
                *round = Some(Round {
                    attempt,
                    serial: Some(serial),
                    is_inherited: false,
                    pins: vec![pin],
                });
                // What failed uploads have left must go, or a disk that was once full stays so.
                self.chores.add(self.id);
            }
        }
    }

    pub fn close_round(&self, (attempt, serial): RoundId) {
        let is_over = |it: &mut Round| (it.attempt, it.serial) <= (attempt, Some(serial));
        self.state.lock().round.take_if(is_over);
    }

    /// False if the bytes are not what the digest names.
    pub async fn put_chunk(&self, digest: Digest, encoded: Bytes) -> io::Result<bool> {
        if !verify(digest, encoded.clone()).await? {
            return Ok(false);
        }
        let (_putting, key) = (self.removal.read().await, self.key_of("chunks", digest));
        self.blobs.put_unsettled(&key, encoded).await?;
        self.state.lock().chunks.insert(digest);
        Ok(true)
    }

    /// The inner error is damage. The job's next checkpoint then sends that chunk again.
    pub async fn chunk(&self, digest: Digest) -> io::Result<Result<Bytes, Error>> {
        let damage = match (self.blobs.get_expected(&self.key_of("chunks", digest))).await? {
            Some(encoded) if verify(digest, encoded.clone()).await? => return Ok(Ok(encoded)),
            Some(_) => Error::DamagedChunk(digest),
            None => Error::MissingChunk(digest),
        };
        self.list_once().await?;
        self.state.lock().chunks.remove(&digest);
        Ok(Err(damage))
    }

    /// The inner error is damage.
    pub async fn manifest(&self, digest: Digest) -> io::Result<Result<(Manifest, Bytes), Error>> {
        let key = self.key_of("manifests", digest);
        let bytes = self.blobs.get_expected(&key).await?.unwrap_or_default();
        blocking(move || Ok(Manifest::from_bytes(&bytes).map(|it| (it, bytes)))).await
    }

    pub(super) async fn has_manifest(&self, digest: Digest) -> io::Result<bool> {
        let size = self.blobs.size(&self.key_of("manifests", digest)).await?;
        Ok(size.is_some())
    }

    /// The stored checkpoints that lack no chunk, oldest first.
    pub(super) async fn whole(&self) -> io::Result<Vec<(Digest, Manifest)>> {
        let (chunks, mut whole) = (self.digests("chunks").await?, Vec::new());
        for digest in self.digests("manifests").await? {
            if let Ok((manifest, _)) = self.manifest(digest).await?
                && manifest.chunks().iter().all(|it| chunks.contains(it))
            {
                whole.push((digest, manifest));
            }
        }
        whole.sort_by_key(|(_, manifest)| manifest.running_time);
        Ok(whole)
    }

    /// No checkpoint is being uploaded, so all that this knows can be read from the store again.
    pub(super) fn is_idle(&self) -> bool {
        self.state.lock().round.is_none()
    }

    /// Makes it durable, with the chunks that have come.
    pub async fn put_manifest(&self, digest: Digest, bytes: Bytes) -> io::Result<()> {
        let _putting = self.removal.read().await;
        let (key, chunks) = (self.key_of("manifests", digest), self.key("chunks"));
        tokio::try_join!(self.blobs.put(&key, bytes), self.blobs.settle(&chunks)).map(drop)
    }

    /// Keeps one part's share of a round, and gives all the shares if it was the last.
    pub async fn put_part(
        &self,
        (attempt, serial): RoundId,
        (part, parts): (usize, usize),
        share: Bytes,
    ) -> io::Result<Option<Vec<Bytes>>> {
        if parts == 1 {
            return Ok(Some(vec![share]));
        }
        // Another part's request will commit it, perhaps to a server that has restarted since.
        let round = self.key(format_args!("rounds/{attempt}-{serial}"));
        self.blobs.put(&format!("{round}/{part}"), share).await?;
        if self.blobs.list(&round).await?.len() < parts {
            return Ok(None);
        }
        let keys: Vec<String> = (0..parts).map(|it| format!("{round}/{it}")).collect();
        let shares = try_join_all(keys.iter().map(|key| self.blobs.get(key))).await?;
        Ok(shares.into_iter().collect())
    }
}

async fn verify(digest: Digest, encoded: Bytes) -> io::Result<bool> {
    blocking(move || Ok(is_chunk(&encoded, &digest))).await
}
