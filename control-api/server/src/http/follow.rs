//! Logs and events, which can be followed until the job ends and resumed by offset.

use std::io::{self, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use futures_util::stream::try_unfold;
use parking_lot::Mutex;
use rove_protocol::rest::Stream;
use rove_protocol::{Code, JobId};
use serde::{Deserialize, Deserializer};
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::App;
use super::bodies::{PIECE_BYTES, respond};
use super::error::Result;
use super::jobs::{Id, view};
use crate::logs::Lines;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Position {
    #[serde(deserialize_with = "flag")]
    follow: bool,
    offset: u64,
    stream: Option<Stream>,
    rank: Option<u32>,
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" | "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(serde::de::Error::custom("expected true or false")),
    }
}

enum Source {
    Plain { path: PathBuf, end: u64 },
    Journal(Arc<Mutex<Lines>>),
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
    async fn read(&mut self, has_ended: bool) -> anyhow::Result<Vec<u8>> {
        let mut piece = Vec::new();
        match &self.source {
            Source::Journal(lines) => {
                let lines = lines.clone();
                piece = tokio::task::spawn_blocking(move || lines.lock().read(has_ended)).await??;
            }
            Source::Plain { path, end } => {
                let mut file = tokio::fs::File::open(path).await?;
                let there = file.metadata().await?.len().min(*end);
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
            let piece = self.read(news.is_none()).await?;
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
    let ranks = app
        .owner
        .call(move |owned| Ok(owned.core.job(id)?.most_ranks()));
    let Position {
        follow,
        offset,
        stream,
        rank,
    } = position;
    let last = ranks.await? - 1;
    if let Some(rank) = rank.filter(|&rank| rank > last) {
        let detail = format!("job {id} has no rank {rank}: its last is {last}");
        return Err(Code::BadRequest.because(detail).into());
    }
    let log = app.store.log_to_read(id, stream.unwrap_or_default());
    let path = log.path().to_owned();
    // Asked even when following: a log that is gone must be an error, not an outage.
    let length = tokio::fs::metadata(&path).await?.len();
    let source = if log.is_journal() {
        Source::Journal(Arc::new(Lines::open(path, rank, offset, follow)?.into()))
    } else {
        // Without an end, a slow reader of a busy job would follow it unasked.
        let end = if follow { u64::MAX } else { length };
        Source::Plain { path, end }
    };
    let body = Reader::body(app, id, source, position);
    Ok(respond("text/plain; charset=utf-8", body))
}

pub async fn events(
    State(app): State<App>,
    Id(id): Id,
    Query(position): Query<Position>,
) -> Result<Response> {
    view(&app, id).await?;
    if position.stream.is_some() || position.rank.is_some() {
        Err(Code::BadRequest
            .because("only logs have a `stream` or a `rank`")
            .into())
    } else if position.follow {
        let body = Reader::body(app, id, Source::Events, position);
        Ok(respond("application/x-ndjson", body))
    } else {
        Ok(Json(app.database.events(id, position.offset).await?).into_response())
    }
}
