//! A job's logs in a bucket, which cannot append.
//!
//! Each whole block of a log's file is an object that is named by its digest. The object `head`
//! has a line of JSON that lists the blocks, and then the two files' tails. It is written last, so
//! the bucket always has one whole state of the logs.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use rove_checkpoint::Digest;
use rove_protocol::Attempt;
use rove_protocol::rest::Stream;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::{CUT_FILE, Logs};
use crate::logs::Log;
use crate::store::folder::blocking;
use crate::store::{TRANSFERS_AT_ONCE, job_key, lost};

const BLOCK_BYTES: u64 = 1 << 20;
const HEAD: &str = "head";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    cut: u32,
    streams: [Layout; 2],
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Layout {
    blocks: Vec<Digest>,
    tail_bytes: usize,
    /// None if it is empty.
    tail: Option<Digest>,
}

impl Head {
    fn blocks(&self) -> HashSet<Digest> {
        (self.streams.iter().flat_map(|it| &it.blocks).copied()).collect()
    }

    fn bytes(&self) -> u64 {
        let bytes = |it: &Layout| it.blocks.len() as u64 * BLOCK_BYTES + it.tail_bytes as u64;
        self.streams.iter().map(bytes).sum()
    }
}

impl Logs {
    fn key(&self, name: impl std::fmt::Display) -> String {
        job_key(self.id, format_args!("logs/{name}"))
    }

    /// With the tails. A job that has printed nothing need not have one.
    async fn get_head(&self) -> io::Result<(Head, [Bytes; 2])> {
        let key = self.key(HEAD);
        let Some(mut rest) = self.shared.blobs.get(&key).await? else {
            return Ok(Default::default());
        };
        let line = rest.iter().position(|&byte| byte == b'\n');
        let line = rest.split_to(line.ok_or_else(|| damaged(&key))? + 1);
        let head: Head = serde_json::from_slice(&line).map_err(|_| damaged(&key))?;
        let tails = [
            rest.split_to(head.streams[0].tail_bytes.min(rest.len())),
            rest,
        ];
        let is_intact =
            (tails.iter().zip(&head.streams)).all(|(tail, it)| digest_of(tail) == it.tail);
        is_intact
            .then_some((head, tails))
            .ok_or_else(|| damaged(&key))
    }

    /// Gives a folder with the files.
    pub(super) async fn fetch(&self) -> io::Result<TempDir> {
        let (head, tails) = self.get_head().await?;
        let folder = self.shared.local.upload_folder()?;
        for (stream, tail) in Stream::BOTH.into_iter().zip(tails) {
            let get = |digest: Digest| async move {
                let key = self.key(digest);
                let block = self.shared.blobs.get(&key).await?;
                let block = block.ok_or_else(|| lost(&key))?;
                (Digest::of(&block) == digest)
                    .then_some(block)
                    .ok_or_else(|| damaged(&key))
            };
            let digests = head.streams[stream as usize].blocks.clone();
            let mut blocks = stream::iter(digests).map(get).buffered(TRANSFERS_AT_ONCE);
            let path = Log::path_in(folder.path(), stream, self.is_journal);
            let mut file = tokio::fs::File::create(path).await?;
            while let Some(block) = blocks.try_next().await? {
                file.write_all(&block).await?;
            }
            file.write_all(&tail).await?;
            file.flush().await?;
            // After a power cut, what is on the disk is taken for newer than the bucket.
            if head.bytes() > 0 {
                file.sync_all().await?;
            }
        }
        if head.cut > 0 {
            let (folder, cut) = (folder.path().to_owned(), head.cut.to_string());
            let write = move || {
                std::fs::write(folder.join(CUT_FILE), cut)?;
                crate::store::folder::sync(&folder.join(CUT_FILE))
            };
            blocking(write).await?;
        }
        self.bytes.store(head.bytes(), SeqCst);
        Ok(folder)
    }

    pub(super) fn is_shipped(&self) -> bool {
        !self.shared.blobs.is_remote()
            || self.shipped_changes.load(SeqCst) == self.changes.load(SeqCst)
    }

    /// Returns once the bucket has all that the disk has now.
    pub(super) async fn ship(self: &Arc<Self>) -> io::Result<()> {
        let mut shipped = self.shipped.lock().await;
        if self.is_shipped() {
            return Ok(());
        }
        let look = self.with(|logs, open| {
            let file = |log: &mut Log| io::Result::Ok((File::open(log.path())?, log.size()?));
            let [stdout, stderr] = &mut open.streams;
            Ok((
                [file(stdout)?, file(stderr)?],
                open.cut,
                logs.changes.load(SeqCst),
            ))
        });
        // A cut from here on spoils only bytes that it takes away, and the head will predate it.
        let (files, Attempt(cut), changes) = look.await?;
        let (old, has_only_grown) = match shipped.take() {
            Some(head) => (head.clone(), head.cut == cut),
            None => (self.get_head().await?.0, false),
        };
        let mut new = if has_only_grown {
            old.clone()
        } else {
            Head::default()
        };
        new.cut = cut;
        let (stored, mut tails) = (old.blocks(), Vec::new());
        for ((file, size), layout) in files.into_iter().zip(&mut new.streams) {
            tails.extend(self.send_blocks(file.into(), size, layout, &stored).await?);
        }
        if new != old {
            let head = [serde_json::to_vec(&new)?, b"\n".into(), tails].concat();
            self.shared.blobs.put(&self.key(HEAD), head.into()).await?;
            if !has_only_grown {
                self.remove_blocks_but(new.blocks()).await?;
            }
        }
        self.bytes.store(new.bytes(), SeqCst);
        *shipped = Some(new);
        self.shipped_changes.store(changes, SeqCst);
        Ok(())
    }

    /// Adds the blocks that `layout` lacks, and gives the tail.
    async fn send_blocks(
        &self,
        file: Arc<File>,
        size: u64,
        layout: &mut Layout,
        stored: &HashSet<Digest>,
    ) -> io::Result<Vec<u8>> {
        let read = |block: u64| {
            let (file, start) = (file.clone(), block * BLOCK_BYTES);
            blocking(move || {
                let mut bytes = vec![0; (size - start).min(BLOCK_BYTES) as usize];
                file.read_exact_at(&mut bytes, start)?;
                Ok((Digest::of(&bytes), bytes))
            })
        };
        let send = |block: u64| async move {
            let (digest, bytes) = read(block).await?;
            if !stored.contains(&digest) {
                self.shared
                    .blobs
                    .put(&self.key(digest), bytes.into())
                    .await?;
            }
            io::Result::Ok(digest)
        };
        let whole = size / BLOCK_BYTES;
        let sent = stream::iter(layout.blocks.len() as u64..whole).map(send);
        let sent: Vec<Digest> = sent.buffered(TRANSFERS_AT_ONCE).try_collect().await?;
        layout.blocks.extend(sent);
        let (digest, tail) = read(whole).await?;
        (layout.tail_bytes, layout.tail) = (tail.len(), (!tail.is_empty()).then_some(digest));
        Ok(tail)
    }

    async fn remove_blocks_but(&self, needed: HashSet<Digest>) -> io::Result<()> {
        let names = self.shared.blobs.list(&self.key("")).await?;
        let blocks = names.iter().filter_map(|name| name.parse().ok());
        let unused = blocks.filter(|digest: &Digest| !needed.contains(digest));
        let keys = unused.map(|digest| self.key(digest)).collect();
        self.shared.blobs.remove(keys).await
    }
}

fn digest_of(tail: &Bytes) -> Option<Digest> {
    (!tail.is_empty()).then(|| Digest::of(tail))
}

fn damaged(key: &str) -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        format!("{key} in the store is damaged"),
    )
}
