//! Sends on what a runner prints. The runner writes to files, so it never waits for the server.

use std::convert::Infallible;
use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use rove_protocol::limits::MAX_LOG_PIECE_BYTES;
use rove_protocol::rest::Stream;

use crate::api::Api;
use crate::folder::Folder;
use crate::limits::SPOOL_PERIOD;

pub struct Spool {
    api: Api,
    tails: [Tail; 2],
}

/// The part of a log that this run writes.
struct Tail {
    stream: Stream,
    file: File,
    /// Where in the log the file begins.
    start: u64,
}

impl Spool {
    pub fn create(api: Api, folder: &Folder, starts: [u64; 2]) -> Result<Self> {
        let tail = |stream, start| {
            let file = File::create_new(folder.spool(stream));
            file.map(|file| Tail {
                stream,
                file,
                start,
            })
        };
        let tails = [
            tail(Stream::Stdout, starts[0])?,
            tail(Stream::Stderr, starts[1])?,
        ];
        Ok(Self { api, tails })
    }

    /// Sends output as it comes.
    pub async fn stream(&self) -> Result<Infallible> {
        let mut stored = self.tails.each_ref().map(|tail| tail.start);
        loop {
            tokio::time::sleep(SPOOL_PERIOD).await;
            for (tail, stored) in self.tails.iter().zip(&mut stored) {
                let end = tail.end()?;
                while *stored < end {
                    *stored = self.send_piece(tail, *stored, end).await?;
                }
            }
        }
    }

    /// Returns once the server has all that has been printed by now.
    pub async fn flush(&self) -> Result<()> {
        for tail in &self.tails {
            // An empty piece asks where the server is: after a crash it may have less than it took.
            let end = tail.end()?;
            let mut stored = self.send_piece(tail, end, end).await?;
            while stored < end {
                stored = self.send_piece(tail, stored, end).await?;
            }
        }
        Ok(())
    }

    /// Gives the length of the server's log. The server skips what it has already.
    async fn send_piece(&self, tail: &Tail, offset: u64, end: u64) -> Result<u64> {
        let stream = tail.stream;
        ensure!(
            offset >= tail.start,
            "the server has lost part of the job's {stream}"
        );
        let mut piece = vec![0; (end - offset).min(MAX_LOG_PIECE_BYTES as u64) as usize];
        tail.file.read_exact_at(&mut piece, offset - tail.start)?;
        let path = format!("/logs/{stream}/{offset}");
        let sent = self.api.ask(Method::PUT, &path, piece).await;
        sent.with_context(|| format!("cannot send the job's {stream}"))
    }
}

impl Tail {
    fn end(&self) -> Result<u64> {
        Ok(self.start + self.file.metadata()?.len())
    }
}
