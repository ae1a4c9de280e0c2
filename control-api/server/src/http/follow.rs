//! Logs and events, which can be followed until the job ends and resumed by offset.

use std::io::{self, SeekFrom};

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use rove_protocol::JobId;
use rove_protocol::rest::Stream;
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
    offset: u64,
    follow: bool,
}

impl Reader {
    /// Whatever is there now.
    async fn read(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut piece = Vec::new();
        match self.source {
            Source::Log { stream, end } => {
                let mut file = tokio::fs::File::open(self.app.store.log(self.id, stream)).await?;
                let there = file.metadata().await?.len().min(end);
                if there > self.offset {
                    file.seek(SeekFrom::Start(self.offset)).await?;
                    let most = (there - self.offset).min(PIECE_BYTES as u64);
                    piece.reserve(most as usize);
                    self.offset += file.take(most).read_to_end(&mut piece).await? as u64;
                }
            }
            Source::Events => {
                for event in self.app.database.events(self.id, self.offset).await? {
                    serde_json::to_writer(&mut piece, &event)?;
                    piece.push(b'\n');
                    self.offset = event.offset + 1;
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
                Some(mut news) if self.follow => news.changed().await?,
                _ => return Ok(None),
            }
        }
    }

    /// An error breaks the connection, so a body that ends properly is whole.
    fn into_body(self) -> Body {
        Body::from_stream(futures_util::stream::try_unfold(
            self,
            async |mut reader| {
                let piece = reader.next().await.map_err(io::Error::other)?;
                Ok::<_, io::Error>(piece.map(|piece| (piece, reader)))
            },
        ))
    }
}

pub async fn logs(
    State(app): State<App>,
    Id(id): Id,
    Query(position): Query<Position>,
) -> Result<Response> {
    view(&app, id).await?;
    let Position {
        follow,
        offset,
        stream,
    } = position;
    let stream = stream.unwrap_or_default();
    // Without an end, a slow reader of a busy job would follow it unasked.
    let end = if follow {
        u64::MAX
    } else {
        app.store.log_length(id, stream)?
    };
    let source = Source::Log { stream, end };
    let reader = Reader {
        app,
        id,
        source,
        offset,
        follow,
    };
    Ok(respond("text/plain; charset=utf-8", reader.into_body()))
}

pub async fn events(
    State(app): State<App>,
    Id(id): Id,
    Query(position): Query<Position>,
) -> Result<Response> {
    view(&app, id).await?;
    let Position {
        follow,
        offset,
        stream,
    } = position;
    if stream.is_some() {
        return Err(rove_protocol::Code::BadRequest
            .because("only logs have a `stream`")
            .into());
    }
    if !follow {
        return Ok(Json(app.database.events(id, offset).await?).into_response());
    }
    let source = Source::Events;
    let reader = Reader {
        app,
        id,
        source,
        offset,
        follow,
    };
    Ok(respond("application/x-ndjson", reader.into_body()))
}
