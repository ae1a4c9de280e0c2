//! Reads a multipart body in bounded memory.
//!
//! The parser takes all that its stream has ready, and keeps it until it finds a boundary or the end
//! of a header. So it gets the body piece by piece, and only when it cannot go on without more.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;

use anyhow::{Result, ensure};
use axum::body::{Body, BodyDataStream};
use axum::extract::multipart::Field;
use axum::extract::{FromRequest, Multipart, Request};
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use rove_units::format_size;

use crate::http::bodies;
use crate::limits::MAX_PART_HEADER_BYTES;

pub struct Feeder {
    body: BodyDataStream,
    /// What is left of the piece that the body gave last.
    rest: Bytes,
    /// What the parser's stream gives when it is next polled.
    next: Arc<Mutex<Poll<Option<Bytes>>>>,
}

impl Feeder {
    /// Gives no parser if the request is not multipart, or names no boundary.
    pub async fn of(request: Request) -> (Feeder, Option<Multipart>) {
        let (head, body) = request.into_parts();
        let feeder = Feeder {
            body: body.into_data_stream(),
            rest: Bytes::new(),
            next: Arc::new(Mutex::new(Poll::Pending)),
        };
        let next = feeder.next.clone();
        let pieces = stream::poll_fn(move |_| std::mem::replace(&mut *next.lock(), Poll::Pending));
        let body = Body::from_stream(pieces.map(Ok::<_, Infallible>));
        let parser = Multipart::from_request(Request::from_parts(head, body), &()).await;
        (feeder, parser.ok())
    }

    pub async fn next_field<'a>(&mut self, parser: &'a mut Multipart) -> Result<Option<Field<'a>>> {
        Ok(self.feed(parser.next_field()).await??)
    }

    pub fn content(&mut self, field: Field<'_>) -> impl Stream<Item = Result<Bytes>> {
        stream::try_unfold((self, field), |(feeder, mut field)| async move {
            let piece = feeder.feed(field.chunk()).await??;
            Ok(piece.map(|piece| (piece, (feeder, field))))
        })
    }

    /// A part's content comes out as it goes in, so only a preamble or a header can reach the limit.
    async fn feed<T>(&mut self, step: impl Future<Output = T>) -> Result<T> {
        let (mut step, mut fed, mut has_ended) = (std::pin::pin!(step), 0, false);
        loop {
            if let Some(result) = step.as_mut().now_or_never() {
                return Ok(result);
            }
            ensure!(!has_ended, "its last boundary is missing");
            ensure!(
                fed <= MAX_PART_HEADER_BYTES,
                "no part begins within {}; check that the Content-Type has the body's boundary, \
                 and that each part's header ends with an empty line",
                format_size(MAX_PART_HEADER_BYTES as u64)
            );
            let piece = self.next_piece().await?;
            fed += piece.as_ref().map_or(0, Bytes::len);
            has_ended = piece.is_none();
            *self.next.lock() = Poll::Ready(piece);
        }
    }

    async fn next_piece(&mut self) -> Result<Option<Bytes>> {
        while self.rest.is_empty() {
            match self.body.next().await.transpose()? {
                Some(piece) => self.rest = piece,
                None => return Ok(None),
            }
        }
        let length = self.rest.len().min(MAX_PART_HEADER_BYTES);
        Ok(Some(self.rest.split_to(length)))
    }

    /// After a refusal, which need not wait for it.
    pub fn drain(self) {
        tokio::spawn(bodies::drain(self.body));
    }
}
