//! What agents fetch and store. Every route names an attempt, and whatever makes a write count
//! happens in the owner's task, in one step with the fence.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use rove_protocol::link::{self, Assignment, RunId, SubmittedFile};
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, Code, JobId};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::App;
use super::bodies::{Allowance, receive, send};
use super::error::{Failure, Result, blocking, internal};
use crate::core::{Job, Run};
use crate::store::{Entry, Logs, Store};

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
    pub async fn as_reader<T: Send + 'static>(
        self,
        app: &App,
        pick: impl FnOnce(&Store, &Job, &Run) -> T + Send + 'static,
    ) -> Result<T> {
        let picked = app.owner.call_for(self.id, move |owned| {
            let (job, run) = owned.core.jobs().reader(self.id, self.attempt)?;
            Ok(pick(&owned.store, job, run))
        });
        Ok(picked.await?)
    }

    /// The job may be taken away just after.
    pub async fn as_writer<T: Send + 'static>(
        self,
        app: &App,
        pick: impl FnOnce(&Store, &Job) -> T + Send + 'static,
    ) -> Result<T> {
        let picked = app.owner.call_for(self.id, move |owned| {
            let job = owned.core.jobs().writer(self.id, self.attempt)?;
            Ok(pick(&owned.store, job))
        });
        Ok(picked.await?)
    }

    pub async fn may_write(self, app: &App) -> Result<()> {
        self.as_writer(app, |_, _| ()).await
    }

    async fn logs(self, app: &App) -> Result<Arc<Logs>> {
        self.as_writer(app, |store, job| store.logs.of(job)).await
    }
}

/// A route's own parameter, after the job and the attempt.
pub type After<T> = Path<(JobId, Attempt, T)>;

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(link::decode(body).map_err(|error| Code::BadRequest.because(error))?)
}

pub async fn assignment(State(app): State<App>, caller: Caller) -> Result<Vec<u8>> {
    let assignment = caller.as_reader(&app, |_, job, run| {
        Some(Assignment {
            job: job.id,
            was_saved: job.submission.has(SubmittedFile::Checkpoint),
            spec: job.spec().clone(),
            shape: job.shape?,
            has_stdin: job.submission.has_stdin,
            world: run.world,
            parts: run.parts.iter().map(|it| it.ranks.clone()).collect(),
        })
    });
    let no_shape = || internal("a placed job has no shape");
    Ok(link::encode(&assignment.await?.ok_or_else(no_shape)?))
}

/// Gives none to the target of a migration that was called off, though its attempt is used again.
pub async fn group(State(app): State<App>, caller: Caller, body: Bytes) -> Result<Vec<u8>> {
    let asker: RunId = decode(&body)?;
    let group = caller.as_reader(&app, move |_, job, run| {
        job.group(run).filter(|_| run.number == asker.number)
    });
    Ok(link::encode(&group.await?))
}

pub async fn part(
    State(app): State<App>,
    caller: Caller,
    Path((.., part)): After<SubmittedFile>,
) -> Result<Response> {
    let part = caller.as_reader(&app, move |store, job, _| store.submitted.of(job, part));
    Ok(send(app.store.submitted.download(part.await??).await?))
}

/// Takes pieces of any ranks, and answers whether they all follow on what is stored.
pub async fn append(
    State(app): State<App>,
    Path((id, attempt, stream)): After<Stream>,
    body: Bytes,
) -> Result<Vec<u8>> {
    let logs = Caller { id, attempt }.logs(&app).await?;
    let appended = logs.append(attempt, stream, body).await?;
    let limit = app.limits.log_bytes;
    let follows_on = app.owner.call_for(id, move |owned| {
        owned.wake_followers(id);
        owned.core.jobs().writer(id, attempt)?;
        let appended = appended.ok_or_else(|| internal("a log has refused its own attempt"))?;
        (owned.core).enforce_log_limit(id, stream, appended.length, limit);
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
    let noted = (app.owner).call_for(id, move |owned| owned.core.notice(id, attempt, notice));
    Ok(noted.await?)
}

/// The archive is named by its attempt, and counts only if that one's result is accepted.
pub async fn put_files(State(app): State<App>, caller: Caller, body: Body) -> Result<()> {
    caller.may_write(&app).await?;
    let archive = app.store.upload_file()?;
    let file = tokio::fs::File::from_std(archive.reopen()?);
    let mut allowance = Allowance::new("a job's files", app.limits.outputs_bytes);
    receive(body.into_data_stream(), file, &mut allowance).await?;
    let file = archive.reopen()?;
    let members = blocking(move || Ok(rove_archive::list_files(file)?)).await?;
    let entries: Vec<Entry> = members.into_iter().map(Entry::from).collect();
    let files = caller.as_writer(&app, |store, job| store.results.files(job.id, job.attempt));
    Ok(files.await?.put(archive.path(), &entries).await?)
}

pub async fn finish(
    State(app): State<App>,
    caller: Caller,
    Path((.., part)): After<usize>,
    body: Bytes,
) -> Result<()> {
    let (link::Handover { finish, printed }, Caller { id, attempt }) = (decode(&body)?, caller);
    let stored = caller.logs(&app).await?.sync().await?;
    for (stored, printed) in stored.iter().zip(printed) {
        if (printed.iter()).any(|(rank, &length)| stored.get(rank).copied().unwrap_or(0) < length) {
            Err(Code::Incomplete.because("the job's output is not stored"))?;
        }
    }
    let finished = (app.owner).call_for(id, move |it| it.core.finish((id, attempt), part, finish));
    Ok(finished.await?)
}
