//! What agents fetch and store. Every route names an attempt, and whatever makes a write count
//! happens in the owner's task, in one step with the fence.

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use rove_checkpoint::{Digest, Manifest};
use rove_protocol::limits::MAX_FILES_BYTES;
use rove_protocol::link::{self, Brief, Commit, Part};
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, Code, JobId, Problem, archive, format_size};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;

use super::App;
use super::bodies::{Allowance, receive, send_file};
use super::error::{Failure, Result, blocking, internal};
use crate::core::Job;
use crate::limits::MAX_LOG_BYTES;
use crate::owner::Owned;
use crate::store::Checkpoints;

#[derive(Clone, Copy, Deserialize)]
pub struct Caller {
    id: JobId,
    attempt: Attempt,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Path::from_request_parts(parts, app).await;
        Ok(caller.map_err(|error| Code::BadRequest.because(error))?.0)
    }
}

impl Caller {
    async fn read<T: Send + 'static>(self, app: &App, pick: fn(&Job) -> T) -> Result<T> {
        let picked = app
            .owner
            .call(move |owned| owned.core.reader(self.id, self.attempt).map(pick));
        Ok(picked.await?)
    }

    /// Only spares work: the job may be taken away just after.
    async fn may_write(self, app: &App) -> Result<()> {
        let checked = app
            .owner
            .call(move |owned| owned.core.writer(self.id, self.attempt).map(drop));
        Ok(checked.await?)
    }
}

/// A route's own parameter, after the job and the attempt.
type After<T> = Path<(JobId, Attempt, T)>;

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(link::decode(body).map_err(|error| Code::BadRequest.because(error))?)
}

fn refused_checkpoint(error: rove_checkpoint::Error) -> Problem {
    match error {
        rove_checkpoint::Error::Io { .. } => internal(error),
        _ => Code::BadRequest.because(error),
    }
}

fn parse_digest(text: &str) -> Result<Digest> {
    Ok(text.parse().map_err(refused_checkpoint)?)
}

pub async fn brief(State(app): State<App>, caller: Caller) -> Result<Vec<u8>> {
    let brief = caller.read(&app, |job| {
        Some(Brief {
            spec: job.spec().clone(),
            shape: job.shape?,
            has_stdin: job.submission.has_stdin,
        })
    });
    let brief = brief
        .await?
        .ok_or_else(|| internal("a placed job has no shape"))?;
    Ok(link::encode(&brief))
}

pub async fn part(
    State(app): State<App>,
    caller: Caller,
    Path((.., part)): After<Part>,
) -> Result<Response> {
    caller.read(&app, |_| ()).await?;
    send_file(&app.store.part(caller.id, part)).await
}

pub async fn manifest(
    State(app): State<App>,
    caller: Caller,
    Path((.., number)): After<u64>,
) -> Result<Vec<u8>> {
    let newest = caller.read(&app, |job| job.checkpoint.clone()).await?;
    let Some(checkpoint) = newest.filter(|newest| newest.number == number) else {
        return Err(Code::NoSuchFile
            .because(format!("checkpoint {number} is not kept"))
            .into());
    };
    blocking(move || {
        let checkpoints = app.store.checkpoints(caller.id)?;
        Ok(std::fs::read(
            checkpoints.read().manifest_path(checkpoint.manifest),
        )?)
    })
    .await
}

pub async fn chunk(
    State(app): State<App>,
    caller: Caller,
    Path((.., digest)): After<String>,
) -> Result<Vec<u8>> {
    let digest = parse_digest(&digest)?;
    caller.read(&app, |_| ()).await?;
    blocking(move || {
        let checkpoints = app.store.checkpoints(caller.id)?;
        Ok(checkpoints
            .read()
            .chunks
            .read_encoded(&digest)
            .map_err(refused_checkpoint)?)
    })
    .await
}

/// Begins the upload of a checkpoint. What uploads that failed have left is removed first, or a
/// disk that was once too full for a checkpoint would stay so.
pub async fn missing(State(app): State<App>, caller: Caller, body: Bytes) -> Result<Vec<u8>> {
    caller.may_write(&app).await?;
    blocking(move || {
        let manifest = Manifest::from_bytes(&body).map_err(refused_checkpoint)?;
        let checkpoints = app.store.checkpoints(caller.id)?;
        let checkpoints = checkpoints.write();
        collect(&app, caller, &checkpoints, &manifest);
        Ok(link::encode(&checkpoints.missing(&manifest)))
    })
    .await
}

/// The caller holds the write lock, so the committed checkpoint cannot change meanwhile. A fenced
/// attempt collects nothing, since its successor may be uploading.
fn collect(app: &App, Caller { id, attempt }: Caller, checkpoints: &Checkpoints, next: &Manifest) {
    let committed = app.owner.call(move |owned| {
        let job = owned.core.job(id)?;
        let digest = job.checkpoint.as_ref().map(|newest| newest.manifest);
        Ok((job.attempt == attempt && !job.state().has_ended()).then_some(digest))
    });
    if let Ok(Some(committed)) = Handle::current().block_on(committed)
        && let Err(error) = checkpoints.collect(committed, next)
    {
        tracing::warn!("cannot remove old checkpoints of job {id}: {error:#}");
    }
}

/// A chunk is named by its content and counts only once a commit names it, so it needs no fence.
pub async fn put_chunk(
    State(app): State<App>,
    caller: Caller,
    Path((.., digest)): After<String>,
    body: Bytes,
) -> Result<()> {
    let digest = parse_digest(&digest)?;
    caller.may_write(&app).await?;
    blocking(move || {
        let checkpoints = app.store.checkpoints(caller.id)?;
        Ok(checkpoints
            .read()
            .chunks
            .write_encoded(&digest, &body)
            .map_err(refused_checkpoint)?)
    })
    .await
}

pub async fn commit(State(app): State<App>, caller: Caller, body: Bytes) -> Result<()> {
    caller.may_write(&app).await?;
    blocking(move || commit_and_collect(&app, caller, decode(&body)?)).await
}

/// Holds the job's checkpoints throughout, so that nothing is collected between check and commit.
fn commit_and_collect(app: &App, caller: Caller, commit: Commit) -> Result<()> {
    let Caller { id, attempt } = caller;
    let manifest = Manifest::from_bytes(&commit.manifest).map_err(refused_checkpoint)?;
    let output = manifest.ranks[0].output;
    let checkpoints = app.store.checkpoints(id)?;
    let checkpoints = checkpoints.write();
    if let Some(digest) = checkpoints.missing(&manifest).first() {
        return Err(Code::Incomplete
            .because(format!("chunk {digest} is not stored"))
            .into());
    }
    let stored = app.store.sync_logs(id)?;
    if stored
        .iter()
        .zip(output)
        .any(|(stored, needed)| *stored < needed)
    {
        return Err(Code::Incomplete
            .because("the checkpoint's output is not stored")
            .into());
    }
    let digest = checkpoints.put_manifest(&commit.manifest)?;
    let commit = move |owned: &mut Owned| owned.core.commit((id, attempt), &commit, digest, output);
    Handle::current().block_on(app.owner.call(commit))?;
    collect(app, caller, &checkpoints, &manifest);
    Ok(())
}

/// Answers with the log's length, from which the agent goes on.
pub async fn append(
    State(app): State<App>,
    Path((id, attempt, stream, offset)): Path<(JobId, Attempt, Stream, u64)>,
    body: Bytes,
) -> Result<Vec<u8>> {
    let length = app.owner.call(move |owned| {
        owned.core.writer(id, attempt)?;
        let length = owned
            .store
            .append(id, stream, offset, &body)
            .map_err(internal)?;
        owned.wake_followers(id);
        if length > MAX_LOG_BYTES {
            let limit = format_size(MAX_LOG_BYTES);
            owned.core.fail(
                id,
                format!("its {stream} passed the limit of {limit}: write to a file"),
            );
        }
        Ok(length)
    });
    Ok(link::encode(&length.await?))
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

pub async fn finish(State(app): State<App>, caller: Caller, body: Bytes) -> Result<()> {
    let (finish, Caller { id, attempt }) = (decode(&body)?, caller);
    caller.may_write(&app).await?;
    let store = app.store.clone();
    blocking(move || Ok(store.sync_logs(id)?)).await?;
    Ok(app
        .owner
        .call(move |owned| owned.core.finish(id, attempt, finish))
        .await?)
}
