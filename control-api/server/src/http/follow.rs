//! Logs and events, which can be followed until the job ends and resumed by offset.

use std::io::{self, SeekFrom};

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use futures_util::stream::try_unfold;
use rove_protocol::rest::Stream;
use rove_protocol::{Code, JobId};
use serde::{Deserialize, Deserializer};
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::App;
use super::bodies::{PIECE_BYTES, respond};
use super::error::Result;
use super::jobs::{Id, view};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Position {
    #[serde(deserialize_with = "flag")]
    follow: bool,
    offset: u64,
    stream: Option<Stream>,
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" | "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(serde::de::Error::custom("expected true or false")),
    }
}

enum Source {
    Log { stream: Stream, end: u64 },
    Events,
}

struct Reader {
    app: App,
    id: JobId,
    source: Source,
    position: Position,
}

impl Reader {
    /// Whatever is there now.
    async fn read(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut piece = Vec::new();
        match self.source {
            Source::Log { stream, end } => {
                let mut file = tokio::fs::File::open(self.app.store.log(self.id, stream)).await?;
                let there = file.metadata().await?.len().min(end);
                if there > self.position.offset {
                    file.seek(SeekFrom::Start(self.position.offset)).await?;
                    let most = (there - self.position.offset).min(PIECE_BYTES as u64);
                    piece.reserve(most as usize);
                    self.position.offset += file.take(most).read_to_end(&mut piece).await? as u64;
                }
            }
            Source::Events => {
                for event in self
                    .app
                    .database
                    .events(self.id, self.position.offset)
                    .await?
                {
                    serde_json::to_writer(&mut piece, &event)?;
                    piece.push(b'\n');
                    self.position.offset = event.offset + 1;
                }
            }
        }
        Ok(piece)
    }

    async fn next(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let id = self.id;
        loop {
            // Asked before reading, so that nothing can come between the last read and the end.
            let news = self.app.owner.call(move |owned| {
                let has_ended = owned.core.job(id)?.state().has_ended();
                Ok((!has_ended).then(|| owned.follow(id)))
            });
            let news = news.await?;
            let piece = self.read().await?;
            match news {
                _ if !piece.is_empty() => return Ok(Some(piece)),
                Some(mut news) if self.position.follow => news.changed().await?,
                _ => return Ok(None),
            }
        }
    }

    /// An error breaks the connection, so a body that ends properly is whole.
    fn body(app: App, id: JobId, source: Source, position: Position) -> Body {
        let reader = Self {
            app,
            id,
            source,
            position,
        };
        Body::from_stream(try_unfold(reader, async |mut reader| {
            let piece = reader.next().await.map_err(io::Error::other)?;
            Ok::<_, io::Error>(piece.map(|piece| (piece, reader)))
        }))
    }
}

pub async fn logs(
    State(app): State<App>,
    Id(id): Id,
    Query(position): Query<Position>,
) -> Result<Response> {
    view(&app, id).await?;
    let stream = position.stream.unwrap_or_default();
    // Asked even when following: a log that is gone must be an error, not an outage.
    let length = app.store.log_length(id, stream)?;
    // Without an end, a slow reader of a busy job would follow it unasked.
    let end = if position.follow { u64::MAX } else { length };
    let body = Reader::body(app, id, Source::Log { stream, end }, position);
    Ok(respond("text/plain; charset=utf-8", body))
}

pub async fn events(
    State(app): State<App>,
    Id(id): Id,
    Query(position): Query<Position>,
) -> Result<Response> {
    view(&app, id).await?;
    if position.stream.is_some() {
        Err(Code::BadRequest.because("only logs have a `stream`").into())
    } else if position.follow {
        let body = Reader::body(app, id, Source::Events, position);
        Ok(respond("application/x-ndjson", body))
    } else {
        Ok(Json(app.database.events(id, position.offset).await?).into_response())
    }
}
