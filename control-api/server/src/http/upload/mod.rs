//! `POST /jobs`: a multipart upload, streamed to disk and checked before it becomes a job.

mod check;
mod multipart;
mod parts;
mod saved;
mod spec;

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::{LOCATION, RETRY_AFTER};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::future::try_join_all;
use rove_checkpoint::Digest;
use rove_protocol::access::Role;
use rove_protocol::{Code, JobSpec, Problem, rest};
use tempfile::TempDir;
use utoipa_axum::router::UtoipaMethodRouterExt;
use utoipa_axum::routes;

use self::multipart::Feeder;
use self::parts::Upload;
use super::bodies::patiently;
use super::error::{Failure, Result};
use super::{App, Caller, Routes};
use crate::core::{Idempotency, Submission};
use crate::limits::MAX_IDEMPOTENCY_KEY_BYTES;

/// Between a job's checkpoints.
const DEFAULT_PERIOD: Duration = Duration::from_secs(5 * 60);
const RETRY_AFTER_SECONDS: u32 = 10;

pub fn routes() -> Routes {
    // An upload counts its own parts against their limits.
    check::routes().routes(routes!(submit).layer(DefaultBodyLimit::disable()))
}

#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the parts")]
struct JobUpload {
    /// A WASI command module. Its file name gives the job's default name.
    #[schema(format = Binary)]
    module: Option<String>,
    /// In place of a module and inputs: a tar archive of the folder that a job was saved in.
    #[schema(format = Binary)]
    checkpoint: Option<String>,
    /// Or the files of that folder, each at the path of its file name.
    #[schema(format = Binary)]
    checkpoint_file: Option<Vec<String>>,
    spec: Option<JobSpec>,
    #[schema(format = Binary)]
    stdin: Option<String>,
    /// Files for the work directory, each at the path of its file name.
    #[schema(format = Binary)]
    input: Option<Vec<String>>,
    /// When those files were last modified: RFC 3339 times, by path.
    input_times: Option<BTreeMap<String, String>>,
    /// Tar archives, which are unpacked into the work directory.
    #[schema(format = Binary)]
    inputs: Option<Vec<String>>,
}

/// Submits a job, or an array of jobs
#[utoipa::path(
    post,
    path = "/jobs",
    params(("Idempotency-Key" = Option<String>, Header, description = "Repeating an upload with its key gives the same job")),
    request_body(content = JobUpload, content_type = "multipart/form-data"),
    responses((status = 201, description = "The job, or the first of the array", body = rest::Job))
)]
async fn submit(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response> {
    let stored = async {
        let (folder, submission) = read(&app, &caller, request).await?;
        let store = |(name, digest): (&String, &Digest)| {
            let (store, digest, file) = (&app.store, *digest, folder.path().join(name));
            async move { store.submitted.put(digest, &file).await }
        };
        let holds = try_join_all(submission.parts.iter().map(store)).await?;
        Ok((submission, holds))
    };
    let (submission, holds) = match stored.await {
        Ok(stored) => stored,
        Err(Failure(problem)) if problem.status >= 500 => return Ok(try_again(problem)),
        Err(refusal) => return Err(refusal),
    };
    let id = app.owner.call(move |owned| {
        let earlier = owned.core.jobs().earlier(&submission)?;
        // The answer keeps the parts until the job does, even if the client has hung up.
        Ok((
            earlier.unwrap_or_else(|| owned.core.submit(submission)),
            holds,
        ))
    });
    let (id, _) = id.await?;
    let job = super::jobs::view(&app, id).await?;
    let location = [(LOCATION, format!("{}/jobs/{id}", rest::PREFIX))];
    Ok((StatusCode::CREATED, location, Json(job)).into_response())
}

/// For a trouble of the server's own, before the job exists.
fn try_again(problem: Problem) -> Response {
    let code = match problem.code {
        Code::DiskFull => Code::DiskFull,
        _ => Code::Unavailable,
    };
    let problem = code.because(format!(
        "{problem}; no job was made, so submit it again later"
    ));
    ([(RETRY_AFTER, RETRY_AFTER_SECONDS)], Failure(problem)).into_response()
}

/// Gives the folder that holds the submission's parts.
async fn read(app: &App, caller: &Caller, request: Request) -> Result<(TempDir, Submission)> {
    let key = idempotency_key(request.headers());
    let (mut feeder, parser) = Feeder::of(request).await;
    let read = async {
        let (key, mut parser) = (key?, parser.ok_or_else(not_multipart)?);
        let folder = app.store.upload_folder()?;
        let received = async {
            let mut upload = Upload::new(app.clone(), folder.path())?;
            while let Some(field) = patiently(feeder.next_field(&mut parser)).await? {
                let names = [field.name(), field.file_name()];
                let [name, file_name] = names.map(|it| it.unwrap_or_default().to_string());
                let taken = upload.take(caller, &name, &file_name, feeder.content(field));
                upload = taken.await.map_err(|failure| blame(failure, &name))?;
            }
            let fingerprint = upload.fingerprint();
            Ok(Submission {
                owner: caller.name.clone(),
                by_admin: caller.role == Role::Admin,
                idempotency: key.map(|key| Idempotency { key, fingerprint }),
                ..upload.finish().await?
            })
        };
        match received.await {
            Ok(submission) => Ok((folder, submission)),
            // What then seems to be missing from the upload is not the sender's fault.
            Err(_) if !folder.path().exists() => {
                Err(Code::Unavailable.because("the server's store is away"))?
            }
            Err(failure) => Err(failure),
        }
    };
    let read = read.await;
    if read.is_err() {
        feeder.drain();
    }
    read
}

fn not_multipart() -> Problem {
    Code::BadRequest
        .because("send multipart/form-data with a boundary, as `curl -F module=@app.wasm` does")
}

/// Names the part, unless the fault is the server's or a closer field is named.
fn blame(Failure(problem): Failure, part: &str) -> Failure {
    Failure(match problem.field {
        None if problem.status < 500 => problem.at(part),
        _ => problem,
    })
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    match headers.get("idempotency-key").map(|key| key.to_str()) {
        None => Ok(None),
        Some(Ok(key)) if (1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len()) => {
            Ok(Some(key.into()))
        }
        Some(_) => {
            let detail =
                format!("an Idempotency-Key has 1 to {MAX_IDEMPOTENCY_KEY_BYTES} ASCII characters");
            Err(Code::BadRequest.because(detail).into())
        }
    }
}
