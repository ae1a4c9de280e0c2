//! Bodies of requests and responses that are too large to hold.

use std::fmt::Display;
use std::io::SeekFrom;
use std::path::Path;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use rove_protocol::{Code, format_duration, format_size};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWrite, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use super::error::Result;
use crate::limits::UPLOAD_IDLE_TIMEOUT;

pub const OCTETS: &str = "application/octet-stream";
pub const PIECE_BYTES: usize = 256 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// How much more of something may be uploaded.
pub struct Allowance {
    what: &'static str,
    limit: u64,
    used: u64,
}

impl Allowance {
    pub fn new(what: &'static str, limit: u64) -> Self {
        Self {
            what,
            limit,
            used: 0,
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.used += bytes as u64;
        if self.used > self.limit {
            let detail = format!("{} may have at most {}", self.what, format_size(self.limit));
            return Err(Code::TooLarge.because(detail).into());
        }
        Ok(())
    }
}

/// Waits for the next step of an upload, but not for ever.
pub async fn patiently<T, E: Display>(
    step: impl Future<Output = std::result::Result<T, E>>,
) -> Result<T> {
    match tokio::time::timeout(UPLOAD_IDLE_TIMEOUT, step).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(Code::BadRequest
            .because(format!("the upload is cut short or malformed: {error}"))
            .into()),
        Err(_) => {
            let idle = format_duration(UPLOAD_IDLE_TIMEOUT);
            Err(Code::TimedOut
                .because(format!("the upload sent nothing for {idle}"))
                .into())
        }
    }
}

/// Copies an upload, and gives its SHA-256.
pub async fn receive<E: Display>(
    from: impl Stream<Item = std::result::Result<Bytes, E>>,
    mut to: impl AsyncWrite + Unpin,
    allowance: &mut Allowance,
) -> Result<[u8; 32]> {
    let mut from = std::pin::pin!(from);
    let mut hasher = Sha256::new();
    while let Some(piece) = patiently(async { from.next().await.transpose() }).await? {
        allowance.spend(piece.len())?;
        hasher.update(&piece);
        to.write_all(&piece).await?;
    }
    to.flush().await?;
    Ok(hasher.finalize().into())
}

/// Reads on for a moment after a refusal. A client that is cut off while it sends sees a broken
/// pipe in place of the reason.
pub async fn drain<T, E>(rest: impl Stream<Item = std::result::Result<T, E>>) {
    let mut rest = std::pin::pin!(rest);
    let to_the_end = async { while let Some(Ok(_)) = rest.next().await {} };
    let _ = tokio::time::timeout(DRAIN_TIME, to_the_end).await;
}

/// Sends at most `most` bytes of a file, from `start` on.
pub async fn send_range(path: &Path, start: u64, most: u64) -> Result<Response> {
    let mut file = tokio::fs::File::open(path).await?;
    let length = file.metadata().await?.len().saturating_sub(start).min(most);
    file.seek(SeekFrom::Start(start)).await?;
    let body = Body::from_stream(ReaderStream::with_capacity(file.take(length), PIECE_BYTES));
    Ok(([(CONTENT_LENGTH, length)], respond(OCTETS, body)).into_response())
}

pub async fn send_file(path: &Path) -> Result<Response> {
    send_range(path, 0, u64::MAX).await
}

/// What a guest wrote must never be taken for a web page.
pub fn respond(content_type: &'static str, body: Body) -> Response {
    (
        [
            (CONTENT_TYPE, content_type),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        body,
    )
        .into_response()
}
