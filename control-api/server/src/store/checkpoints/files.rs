//! The files that a job had made or changed when a checkpoint was taken, read from its chunks.

use std::collections::HashMap;
use std::io;
use std::iter;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use rove_checkpoint::{Blob, Chunk, Digest, Error, Manifest, SavedFile, decode_chunk};
use sha2::{Digest as _, Sha256};

use super::export::tar_entry;
use super::{ARCHIVE_END, Checkpoints, Pin};
use crate::store::folder::blocking;
use crate::store::{Download, TRANSFERS_AT_ONCE};

static ZEROS: [u8; 256 << 10] = [0; _];
const TAR_BLOCK: u64 = 512;
const REMEMBERED_CONTENTS: usize = 1 << 16;

/// The SHA-256 of files that may be unchanged inputs, by a digest of their lists of chunks. So a
/// large input is read once, and not whenever a job's files are listed.
#[derive(Default)]
pub struct ContentDigests(Mutex<HashMap<Digest, [u8; 32]>>);

pub struct SavedFiles {
    reader: Reader,
    pub files: Vec<SavedFile>,
}

#[derive(Clone)]
struct Reader {
    checkpoints: Arc<Checkpoints>,
    _pin: Arc<Pin>,
}

enum Piece {
    Ready(Bytes),
    Stored(Chunk),
}

impl SavedFiles {
    pub async fn read(
        checkpoints: Arc<Checkpoints>,
        pin: Arc<Pin>,
        manifest: Manifest,
        known: &ContentDigests,
    ) -> io::Result<Self> {
        let reader = Reader {
            checkpoints,
            _pin: pin,
        };
        let mut files = Vec::new();
        for file in blocking(move || Ok(manifest.saved_files())).await? {
            let is_unchanged = match file.input {
                Some(input) => reader.digest(&file.content, known).await? == *input.as_bytes(),
                None => false,
            };
            if !is_unchanged {
                files.push(file);
            }
        }
        Ok(Self { reader, files })
    }

    pub fn download(mut self, index: usize) -> Download {
        let content = self.files.swap_remove(index).content;
        self.reader.download(content.length, pieces_of(content))
    }

    /// As a tar archive.
    pub fn download_all(self) -> io::Result<Download> {
        let (mut length, mut members) = (ARCHIVE_END.len() as u64, Vec::new());
        for file in self.files {
            let (size, modified) = (file.content.length, file.modified.secs.try_into());
            let header = tar_entry(file.path.as_path(), size, modified.unwrap_or(0), &[])?;
            let padding = size.next_multiple_of(TAR_BLOCK) - size;
            length = length.saturating_add(header.len() as u64 + size + padding);
            let content = pieces_of(file.content).chain(zeros(padding));
            members.push(iter::once(Piece::Ready(header)).chain(content));
        }
        let end = Piece::Ready(Bytes::from_static(&ARCHIVE_END));
        let pieces = members.into_iter().flatten().chain([end]);
        Ok(self.reader.download(length, pieces))
    }
}

impl Reader {
    /// A damaged chunk breaks the stream.
    fn download(
        self,
        length: u64,
        pieces: impl Iterator<Item = Piece> + Send + 'static,
    ) -> Download {
        let read = move |piece| {
            // A request to the bucket that nobody polls while the client pauses would time out.
            let reading = tokio::spawn(self.clone().read(piece));
            async move { reading.await? }
        };
        let pieces = stream::iter(pieces).map(read).buffered(TRANSFERS_AT_ONCE);
        Download {
            length,
            pieces: pieces.boxed(),
        }
    }

    async fn read(self, piece: Piece) -> io::Result<Bytes> {
        let Chunk { digest, length, .. } = match piece {
            Piece::Ready(bytes) => return Ok(bytes),
            Piece::Stored(chunk) => chunk,
        };
        let encoded = (self.checkpoints.chunk(digest).await?).map_err(io::Error::other)?;
        let bytes = blocking(move || Ok(decode_chunk(&encoded, &digest))).await?;
        let bytes = bytes.filter(|bytes| bytes.len() == length as usize);
        (bytes.map(Bytes::from)).ok_or_else(|| io::Error::other(Error::DamagedChunk(digest)))
    }

    async fn digest(&self, content: &Blob, known: &ContentDigests) -> io::Result<[u8; 32]> {
        if let [only] = content.chunks[..]
            && u64::from(only.length) == content.length
        {
            return Ok(*only.digest.as_bytes());
        }
        let key = Digest::of(&serde_json::to_vec(content)?);
        if let Some(digest) = known.0.lock().get(&key) {
            return Ok(*digest);
        }
        let download = (self.clone()).download(content.length, pieces_of(content.clone()));
        let add = |hasher: Sha256, piece: Bytes| blocking(move || Ok(hasher.chain_update(piece)));
        let digest = download.pieces.try_fold(Sha256::new(), add).await?;
        let (digest, mut known) = (digest.finalize().into(), known.0.lock());
        if known.len() >= REMEMBERED_CONTENTS {
            known.clear();
        }
        known.insert(key, digest);
        Ok(digest)
    }
}

/// Its chunks, and the zeros between them.
fn pieces_of(blob: Blob) -> impl Iterator<Item = Piece> + Send {
    let end_of = |chunk: &Chunk| chunk.offset + u64::from(chunk.length);
    let tail = blob.length - blob.chunks.last().map_or(0, end_of);
    let mut end = 0;
    let chunks = blob.chunks.into_iter().flat_map(move |chunk| {
        let gap = chunk.offset - std::mem::replace(&mut end, end_of(&chunk));
        zeros(gap).chain([Piece::Stored(chunk)])
    });
    chunks.chain(zeros(tail))
}

fn zeros(count: u64) -> impl Iterator<Item = Piece> + Send {
    (0..count).step_by(ZEROS.len()).map(move |start| {
        let length = (count - start).min(ZEROS.len() as u64);
        Piece::Ready(Bytes::from_static(&ZEROS[..length as usize]))
    })
}
