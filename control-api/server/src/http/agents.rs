//! What agents fetch and store. Every route names an attempt, and whatever makes a write count
//! happens in the owner's task, in one step with the fence.

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use rove_protocol::limits::MAX_FILES_BYTES;
use rove_protocol::link::{self, Brief, Part, RunId};
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, Code, JobId, archive, format_size};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::App;
use super::bodies::{Allowance, receive, send_file};
use super::error::{Failure, Result, blocking, internal};
use crate::core::{Job, Run};
use crate::limits::MAX_LOG_BYTES;

#[derive(Clone, Copy, Deserialize)]
pub struct Caller {
    pub id: JobId,
    pub attempt: Attempt,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Path::from_request_parts(parts, app).await;
        Ok(caller.map_err(|error| Code::BadRequest.because(error))?.0)
    }
}

impl Caller {
    pub async fn read<T: Send + 'static>(self, app: &App, pick: fn(&Job, &Run) -> T) -> Result<T> {
        let picked = app.owner.call(move |owned| {
            let (job, run) = owned.core.reader(self.id, self.attempt)?;
            Ok(pick(job, run))
        });
        Ok(picked.await?)
    }

    /// Only spares work: the job may be taken away just after.
    pub async fn may_write(self, app: &App) -> Result<()> {
        let checked = app
            .owner
            .call(move |owned| owned.core.writer(self.id, self.attempt).map(drop));
        Ok(checked.await?)
    }
}

/// A route's own parameter, after the job and the attempt.
pub type After<T> = Path<(JobId, Attempt, T)>;

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(link::decode(body).map_err(|error| Code::BadRequest.because(error))?)
}

pub async fn brief(State(app): State<App>, caller: Caller) -> Result<Vec<u8>> {
    let brief = caller.read(&app, |job, run| {
        Some(Brief {
            spec: job.spec().clone(),
            shape: job.shape?,
            has_stdin: job.submission.has_stdin,
            world: run.world,
            members: run.members.iter().map(|it| it.ranks.clone()).collect(),
        })
    });
    let brief = brief
        .await?
        .ok_or_else(|| internal("a placed job has no shape"))?;
    Ok(link::encode(&brief))
}

/// Gives none to the target of a migration that was called off, though its attempt is used again.
pub async fn group(State(app): State<App>, caller: Caller, body: Bytes) -> Result<Vec<u8>> {
    let asker: RunId = decode(&body)?;
    let (number, group) = caller
        .read(&app, |_, run| (run.number, run.group()))
        .await?;
    Ok(link::encode(&group.filter(|_| number == asker.number)))
}

pub async fn part(
    State(app): State<App>,
    caller: Caller,
    Path((.., part)): After<Part>,
) -> Result<Response> {
    caller.read(&app, |_, _| ()).await?;
    send_file(&app.store.part(caller.id, part)).await
}

/// Takes pieces of any ranks, and answers whether they all follow on what is stored.
pub async fn append(
    State(app): State<App>,
    Path((id, attempt, stream)): After<Stream>,
    body: Bytes,
) -> Result<Vec<u8>> {
    let follows_on = app.owner.call(move |owned| {
        owned.core.writer(id, attempt)?;
        let log = owned.store.log_to_write(id, stream);
        let appended = log.lock().append(&body).map_err(internal)?;
        owned.wake_followers(id);
        if appended.length > MAX_LOG_BYTES {
            let limit = format_size(MAX_LOG_BYTES);
            owned.core.fail(
                id,
                format!("its {stream} passed the limit of {limit}: write to a file"),
            );
        }
        Ok(appended.follows_on)
    });
    Ok(link::encode(&follows_on.await?))
}

pub async fn notice(
    State(app): State<App>,
    Caller { id, attempt }: Caller,
    body: Bytes,
) -> Result<()> {
    let notice = decode(&body)?;
    Ok(app
        .owner
        .call(move |owned| owned.core.notice(id, attempt, notice))
        .await?)
}

pub async fn put_files(State(app): State<App>, caller: Caller, body: Body) -> Result<()> {
    caller.may_write(&app).await?;
    let archive = app.store.upload_file()?;
    let file = tokio::fs::File::from_std(archive.reopen()?);
    let mut allowance = Allowance::new("a job's files", MAX_FILES_BYTES);
    receive(body.into_data_stream(), file, &mut allowance).await?;
    let checked = blocking(move || {
        archive::list_files(archive.reopen()?)?;
        archive.as_file().sync_all()?;
        Ok(archive)
    });
    let (archive, Caller { id, attempt }) = (checked.await?, caller);
    let kept = app.owner.call(move |owned| {
        owned.core.writer(id, attempt)?;
        owned
            .store
            .keep_files(id, attempt, archive)
            .map_err(internal)
    });
    Ok(kept.await?)
}

pub async fn finish(
    State(app): State<App>,
    caller: Caller,
    Path((.., member)): After<usize>,
    body: Bytes,
) -> Result<()> {
    let (finish, Caller { id, attempt }) = (decode(&body)?, caller);
    caller.may_write(&app).await?;
    let store = app.store.clone();
    blocking(move || Ok(store.sync_logs(id)?)).await?;
    Ok(app
        .owner
        .call(move |owned| owned.core.finish((id, attempt), member, finish))
        .await?)
}
