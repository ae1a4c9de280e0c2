//! Logs and events, which can be read in windows, or followed until the job ends.

use std::io::{self, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use futures_util::stream::try_unfold;
use parking_lot::Mutex;
use rove_protocol::rest::{Event, Stream};
use rove_protocol::{Code, JobId};
use serde::{Deserialize, Deserializer};
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use utoipa::IntoParams;

use super::App;
use super::bodies::respond;
use super::error::Result;
use super::jobs::{Id, events};
use crate::limits::DATABASE_PULSE;
use crate::logs::{Lines, Window};
use crate::store::{Logs, PIECE_BYTES, Text};

const EVENTS_A_PIECE: u64 = 1000;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct LogQuery {
    /// Go on until the job ends.
    #[serde(deserialize_with = "flag")]
    follow: bool,
    /// In bytes.
    offset: u64,
    /// The most bytes to send.
    limit: Option<u64>,
    #[param(inline)]
    stream: Option<Stream>,
    /// This rank's bytes, in place of all ranks' whole lines.
    rank: Option<u32>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct EventQuery {
    /// Go on until the job ends, with one JSON object a line.
    #[serde(deserialize_with = "flag")]
    follow: bool,
    /// In events.
    offset: u64,
    /// The most events to send.
    limit: Option<u64>,
    #[param(ignore)]
    stream: Option<String>,
    #[param(ignore)]
    rank: Option<String>,
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" | "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(serde::de::Error::custom("expected true or false")),
    }
}

enum Source {
    Plain(PathBuf),
    Journal(Arc<Mutex<Lines>>),
    Events,
}

struct Reader {
    app: App,
    id: JobId,
    source: Source,
    _hold: Option<Arc<Logs>>,
    follow: bool,
    has_ended: bool,
    /// In bytes, or in events.
    offset: u64,
    end: u64,
}

impl Reader {
    /// Some of what is there now.
    async fn read(&mut self) -> anyhow::Result<Vec<u8>> {
        let (mut piece, most) = (Vec::new(), self.end - self.offset);
        match &self.source {
            Source::Journal(lines) => {
                let (lines, has_ended) = (lines.clone(), self.has_ended);
                piece = tokio::task::spawn_blocking(move || lines.lock().read(has_ended)).await??;
                piece.truncate(most.try_into().unwrap_or(usize::MAX));
                self.offset += piece.len() as u64;
            }
            Source::Plain(path) => {
                let mut file = tokio::fs::File::open(path).await?;
                let there = file.metadata().await?.len().saturating_sub(self.offset);
                if there > 0 {
                    file.seek(SeekFrom::Start(self.offset)).await?;
                    let most = most.min(there).min(PIECE_BYTES as u64);
                    piece.reserve(most as usize);
                    self.offset += file.take(most).read_to_end(&mut piece).await? as u64;
                }
            }
            Source::Events => {
                for event in self.wait_for_events(most.min(EVENTS_A_PIECE)).await? {
                    serde_json::to_writer(&mut piece, &event)?;
                    piece.push(b'\n');
                    self.offset = event.offset + 1;
                }
            }
        }
        Ok(piece)
    }

    /// A follower outlasts an outage of the database.
    async fn wait_for_events(&self, most: u64) -> anyhow::Result<Vec<Event>> {
        loop {
            let database = &self.app.database;
            match database.events(self.id, self.offset, most).await {
                Err(error) if error.is::<sqlx::Error>() => tokio::time::sleep(DATABASE_PULSE).await,
                events => return events,
            }
        }
    }

    async fn next(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let id = self.id;
        while self.offset < self.end {
            let mut news = None;
            if self.follow && !self.has_ended {
                // Asked before reading, so that nothing can come between the last read and the end.
                let asked = self.app.owner.call_for(id, move |owned| {
                    let is_active = owned.core.job(id).is_ok_and(|it| !it.state().has_ended());
                    Ok(is_active.then(|| owned.follow(id)))
                });
                news = asked.await?;
                self.has_ended = news.is_none();
            }
            let piece = self.read().await?;
            match news {
                _ if !piece.is_empty() => return Ok(Some(piece)),
                Some(mut news) => news.changed().await?,
                None => break,
            }
        }
        Ok(None)
    }

    /// An error breaks the connection, so a body that ends properly is whole.
    fn body(self) -> Body {
        Body::from_stream(try_unfold(self, async |mut reader| {
            let piece = reader.next().await.map_err(io::Error::other)?;
            Ok::<_, io::Error>(piece.map(|piece| (piece, reader)))
        }))
    }
}

/// Reads or follows a job's stdout or stderr
#[utoipa::path(
    get,
    path = "/jobs/{id}/logs",
    params(LogQuery),
    responses((
        status = 200,
        description = "The bytes from the offset on; none if it is past the end",
        body = String,
        content_type = "text/plain",
        headers(("X-Log-Length" = u64, description = "Of all of that text, now"))
    ))
)]
pub async fn read_logs(
    State(app): State<App>,
    Id(id): Id,
    Query(query): Query<LogQuery>,
) -> Result<Response> {
    let (follow, offset, rank) = (query.follow, query.offset, query.rank);
    let found = app.owner.call_for(id, move |owned| {
        let job = owned.core.job(id)?;
        let last = job.most_ranks() - 1;
        if let Some(rank) = rank.filter(|&rank| rank > last) {
            let detail = format!("job {id} has no rank {rank}: its last is {last}");
            return Err(Code::BadRequest.because(detail));
        }
        Ok((owned.store.logs.of(job), job.state().has_ended()))
    });
    let (logs, has_ended) = found.await?;
    let window = Window {
        rank,
        offset,
        follow,
        has_ended,
    };
    let (text, length) = logs.read(query.stream.unwrap_or_default(), window).await?;
    let end = offset.saturating_add(query.limit.unwrap_or(u64::MAX));
    let reader = Reader {
        app,
        id,
        source: match text {
            Text::Plain(path) => Source::Plain(path),
            Text::Journal(lines) => Source::Journal(Arc::new(lines.into())),
        },
        _hold: Some(logs),
        follow,
        has_ended,
        offset,
        // Without an end, a slow reader of a busy job would follow it unasked.
        end: if follow { end } else { end.min(length) },
    };
    let response = respond("text/plain; charset=utf-8", reader.body());
    Ok(([("x-log-length", length)], response).into_response())
}

/// Lists or follows a job's events
#[utoipa::path(
    get,
    path = "/jobs/{id}/events",
    params(EventQuery),
    responses((
        status = 200,
        description = "The events from the offset on",
        content((Vec<Event> = "application/json"), (Event = "application/x-ndjson")),
        headers(("X-Total-Count" = u64, description = "How many the job has now"))
    ))
)]
pub async fn read_events(
    State(app): State<App>,
    Id(id): Id,
    Query(query): Query<EventQuery>,
) -> Result<Response> {
    let total = app.owner.look_at(id, |_, job| job.events).await?;
    let (offset, limit) = (query.offset, query.limit.unwrap_or(u64::MAX));
    if query.stream.is_some() || query.rank.is_some() {
        let detail = "only logs have a `stream` or a `rank`";
        return Err(Code::BadRequest.because(detail).into());
    }
    let count = [("x-total-count", total)];
    if !query.follow {
        let limit = limit.min(total.saturating_sub(offset));
        return Ok((count, Json(events(&app, id, offset, limit).await?)).into_response());
    }
    let reader = Reader {
        app,
        id,
        source: Source::Events,
        _hold: None,
        follow: true,
        has_ended: false,
        offset,
        end: offset.saturating_add(limit),
    };
    Ok((count, respond("application/x-ndjson", reader.body())).into_response())
}
