//! What a runner prints, and sending it on. All its ranks write to one file for each descriptor, so
//! it never waits for the server, and any number of ranks costs the same few requests.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use rove_abi::Rank;
use rove_protocol::limits::MAX_LOG_PIECE_BYTES;
use rove_protocol::output::{MOST_PIECE_BYTES, Piece};
use rove_protocol::rest::Stream;

use crate::api::Api;
use crate::folder::Folder;
use crate::limits::SPOOL_PERIOD;

/// The runner's end of a file, with the length of its whole pieces.
#[derive(Clone)]
pub struct SpoolWriter(Arc<parking_lot::Mutex<(File, u64)>>);

struct RankOutput {
    spool: SpoolWriter,
    rank: Rank,
    offset: u64,
    buffer: Vec<u8>,
}

impl SpoolWriter {
    pub fn open(folder: &Folder, stream: Stream) -> io::Result<Self> {
        let file = File::options().write(true).open(folder.spool(stream))?;
        Ok(Self(Arc::new((file, 0).into())))
    }

    /// For a rank that has printed `offset` bytes before this run.
    pub fn for_rank(&self, rank: Rank, offset: u64) -> Box<dyn Write + Send> {
        Box::new(RankOutput {
            spool: self.clone(),
            rank,
            offset,
            buffer: Vec::new(),
        })
    }
}

impl Write for RankOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = Piece {
            rank: self.rank.0,
            offset: self.offset,
            bytes: &bytes[..bytes.len().min(MOST_PIECE_BYTES)],
        };
        self.buffer.clear();
        piece.write_to(&mut self.buffer);
        let (file, length) = &mut *self.spool.0.lock();
        // Half a piece, as on a full disk, would garble all that follow.
        (file.write_all_at(&self.buffer, *length)).inspect_err(|_| drop(file.set_len(*length)))?;
        *length += self.buffer.len() as u64;
        self.offset = piece.end();
        Ok(piece.bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Spool {
    readers: [tokio::sync::Mutex<SpoolReader>; 2],
}

/// The agent's end of a file.
struct SpoolReader {
    api: Api,
    stream: Stream,
    file: File,
    /// How much of the file the server has taken.
    sent: u64,
    /// By rank, the length of its log so far.
    ends: BTreeMap<u32, u64>,
}

impl Spool {
    pub fn create(api: &Api, folder: &Folder) -> Result<Self> {
        let reader = |stream| {
            File::create_new(folder.spool(stream)).map(|file| SpoolReader {
                api: api.clone(),
                stream,
                file,
                sent: 0,
                ends: BTreeMap::new(),
            })
        };
        let readers = [
            reader(Stream::Stdout)?.into(),
            reader(Stream::Stderr)?.into(),
        ];
        Ok(Self { readers })
    }

    /// Sends output as it comes.
    pub async fn stream(&self) -> Result<Infallible> {
        loop {
            tokio::time::sleep(SPOOL_PERIOD).await;
            for reader in &self.readers {
                reader.lock().await.send(false).await?;
            }
        }
    }

    /// For each stream and by rank, what the server has been sent.
    pub async fn lengths(&self) -> [BTreeMap<u32, u64>; 2] {
        let [stdout, stderr] = &self.readers;
        [
            stdout.lock().await.ends.clone(),
            stderr.lock().await.ends.clone(),
        ]
    }

    /// Returns once the server has all that has been printed by now.
    pub async fn flush(&self) -> Result<()> {
        for reader in &self.readers {
            reader.lock().await.send(true).await?;
        }
        Ok(())
    }
}

impl SpoolReader {
    /// After a crash the server may have less than it took. Then it gets the whole file again, and
    /// skips what it has.
    async fn send(&mut self, confirm: bool) -> Result<()> {
        if !self.send_rest(confirm).await? {
            self.sent = 0;
            let stream = self.stream;
            let is_whole = self.send_rest(confirm).await?;
            ensure!(is_whole, "the server has lost part of the job's {stream}");
        }
        Ok(())
    }

    /// False if the server lacks something earlier.
    async fn send_rest(&mut self, confirm: bool) -> Result<bool> {
        let end = self.file.metadata()?.len();
        loop {
            let most = end
                .saturating_sub(self.sent)
                .min(MAX_LOG_PIECE_BYTES as u64);
            let mut batch = vec![0; most as usize];
            let read = self.file.read_at(&mut batch, self.sent)?;
            let mut rest = &batch[..read];
            while let Some(piece) = Piece::take(&mut rest) {
                self.ends.insert(piece.rank, piece.end());
            }
            let whole = read - rest.len();
            if whole == 0 {
                break;
            }
            batch.truncate(whole);
            if !self.put(batch).await? {
                return Ok(false);
            }
            self.sent += whole as u64;
        }
        if !confirm {
            return Ok(true);
        }
        // An empty piece follows on only if the server has all before it.
        let (mut probes, bytes) = (Vec::new(), &[]);
        for (&rank, &offset) in &self.ends {
            Piece {
                rank,
                offset,
                bytes,
            }
            .write_to(&mut probes);
        }
        self.put(probes).await
    }

    async fn put(&self, pieces: Vec<u8>) -> Result<bool> {
        let (stream, path) = (self.stream, format!("/logs/{}", self.stream));
        let follows_on = self.api.ask(Method::PUT, &path, pieces).await;
        follows_on.with_context(|| format!("cannot send the job's {stream}"))
    }
}
