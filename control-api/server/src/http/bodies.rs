//! Bodies of requests and responses that are too large to hold.

use std::fmt::Display;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rove_protocol::Code;
use rove_units::{format_duration, format_size};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::error::Result;
use crate::limits::UPLOAD_IDLE_TIMEOUT;
use crate::store::Download;

pub const OCTETS: &str = "application/octet-stream";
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
    let idle = |_| {
        format!(
            "the upload sent nothing for {}",
            format_duration(UPLOAD_IDLE_TIMEOUT)
        )
    };
    let broken = |error| format!("the upload is cut short or malformed: {error}");
    let step = tokio::time::timeout(UPLOAD_IDLE_TIMEOUT, step).await;
    let step = step.map_err(|elapsed| Code::TimedOut.because(idle(elapsed)))?;
    Ok(step.map_err(|error| Code::BadRequest.because(broken(error)))?)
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

/// Has a browser save it under `name`.
pub fn send_as(name: &str, download: Download) -> Response {
    ([(CONTENT_DISPOSITION, attachment(name))], send(download)).into_response()
}

pub fn send(download: Download) -> Response {
    let response = respond(OCTETS, Body::from_stream(download.pieces));
    ([(CONTENT_LENGTH, download.length)], response).into_response()
}

/// A guest has chosen the name, so it goes percent-encoded, and in plain only without what could
/// end the header or its quotes (RFC 6266).
pub fn attachment(name: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-._".contains(it);
    let encoded = encoded_name(name);
    let plain = name.replace(|it| !is_plain(it), "_");
    format!("attachment; filename=\"{plain}\"; {encoded}")
}

/// RFC 8187's encoding, which leaves nothing of a name that a header could misread.
pub fn encoded_name(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    format!("filename*=UTF-8''{}", utf8_percent_encode(name, ESCAPED))
}

/// What a guest wrote must never be taken for a web page, nor run if it is.
pub fn respond(content_type: &'static str, body: Body) -> Response {
    let headers = [
        (CONTENT_TYPE, content_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    (headers, body).into_response()
}
