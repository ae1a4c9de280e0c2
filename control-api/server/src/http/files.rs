//! What users download: the files that a job has made, and its checkpoints.

use axum::body::Body;
use axum::extract::{Path, Query, Request, State};
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router, middleware};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rove_protocol::access::Role;
use rove_protocol::storage::{CHECKPOINT_HEADER, escape_raw_bytes, list_of_files};
use rove_protocol::{Code, JobId, rest};
use serde::Deserialize;
use utoipa::IntoParams;

use super::bodies::{OCTETS, attachment, respond, send_as};
use super::error::Result;
use super::jobs::Id;
use super::outputs::{Outputs, Pinned, save_now};
use super::{App, Caller};

/// Stands before a byte of a requested path that is not UTF-8. No file's name holds it.
const RAW_BYTE: &str = "\0";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Source {
    /// The files of this kept checkpoint. Without it, a running job first takes a new one.
    checkpoint: Option<u64>,
}

async fn outputs(app: &App, caller: &Caller, id: JobId, source: Source) -> Result<Outputs> {
    // A viewer changes nothing, and so gets the last checkpoint.
    if source.checkpoint.is_none() && caller.role != Role::Viewer {
        save_now(app, id).await?;
    }
    Outputs::find(app, id, source.checkpoint).await
}

fn from_checkpoint(number: Option<u64>, response: impl IntoResponse) -> Response {
    (number.map(|it| [(CHECKPOINT_HEADER, it)]), response).into_response()
}

/// Lists the files that a job has made or changed
#[utoipa::path(
    get,
    path = "/jobs/{id}/files",
    params(Source),
    responses((
        status = 200, description = "The files", body = Vec<rest::File>,
        headers(("X-Checkpoint" = u64, description = "The checkpoint that they come from, unless they are a result"))
    ))
)]
pub async fn list_files(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Id(id): Id,
    Query(source): Query<Source>,
) -> Result<Response> {
    let outputs = outputs(&app, &caller, id, source).await?;
    let files = list_of_files(&outputs.list());
    Ok(from_checkpoint(outputs.checkpoint(), Json(files)))
}

/// Downloads one of a job's files
#[utoipa::path(
    get,
    path = "/jobs/{id}/files/{*path}",
    params(("path" = String, Path, description = "As the list of files gives it"), Source),
    responses((
        status = 200, description = "An attachment", body = String, content_type = "application/octet-stream",
        headers(("X-Checkpoint" = u64, description = "The checkpoint that it comes from, unless it is a result"))
    ))
)]
pub async fn download_file(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Id(id): Id,
    Path(parameters): Path<(String, String)>,
    Query(source): Query<Source>,
) -> Result<Response> {
    let outputs = outputs(&app, &caller, id, source).await?;
    let (_, path) = parameters;
    let (raw, checkpoint) = (outputs.list(), outputs.checkpoint());
    let mut listed = list_of_files(&raw);
    let index = match path.contains(RAW_BYTE) {
        true => (raw.iter()).position(|(it, _)| escape_raw_bytes(it, RAW_BYTE) == path),
        false => listed.iter().position(|it| it.path == path),
    };
    let index = index.ok_or_else(|| {
        let path = path.replace(RAW_BYTE, "%");
        Code::NoSuchFile.because(format!("job {id} made no file {path:?}"))
    })?;
    let (path, download) = (
        listed.swap_remove(index).path,
        outputs.download(index).await?,
    );
    let response = send_as(path.rsplit('/').next().unwrap_or(&path), download);
    Ok(from_checkpoint(checkpoint, response))
}

/// Downloads all of a job's files
#[utoipa::path(
    get,
    path = "/jobs/{id}/files.tar",
    params(Source),
    responses((
        status = 200, description = "A tar archive", body = String, content_type = "application/octet-stream",
        headers(("X-Checkpoint" = u64, description = "The checkpoint that they come from, unless they are a result"))
    ))
)]
pub async fn download_files(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Id(id): Id,
    Query(source): Query<Source>,
) -> Result<Response> {
    let outputs = outputs(&app, &caller, id, source).await?;
    let (checkpoint, download) = (outputs.checkpoint(), outputs.download_all().await?);
    let response = send_as(&format!("job-{id}-files.tar"), download);
    Ok(from_checkpoint(checkpoint, response))
}

/// Downloads a checkpoint that is still kept
#[utoipa::path(
    get,
    path = "/jobs/{id}/checkpoints/{number}",
    params(("number" = u64, Path)),
    responses((status = 200, description = "A tar archive of a folder for `rove restore`", body = String, content_type = "application/octet-stream"))
)]
pub async fn download_checkpoint(
    State(app): State<App>,
    Id(id): Id,
    Path(parameters): Path<(String, u64)>,
) -> Result<Response> {
    let (_, number) = parameters;
    let pinned = (app.owner).call_for(id, move |it| {
        Pinned::of(&it.store, it.core.job(id)?, number)
    });
    let pinned = pinned.await?;
    let manifest = pinned.manifest().await?;
    let folder = format!("job-{id}-checkpoint-{number}");
    let name = [(CONTENT_DISPOSITION, attachment(&format!("{folder}.tar")))];
    let archive = (pinned.checkpoints).export(pinned.pin, manifest, folder, number);
    Ok((name, respond(OCTETS, Body::from_stream(archive))).into_response())
}

/// Lets a file be asked for by its own bytes, as in `files/caf%E9`. The router takes only UTF-8.
pub fn admit_raw_names(api: Router) -> Router {
    let rewrite = async |mut request: Request| {
        if let Some(uri) = escape_file_name(request.uri()) {
            *request.uri_mut() = uri;
        }
        request
    };
    (Router::new().fallback_service(api)).layer(middleware::map_request(rewrite))
}

fn escape_file_name(uri: &axum::http::Uri) -> Option<axum::http::Uri> {
    let (job, name) = uri.path().split_once("/files/")?;
    let name: Vec<u8> = percent_decode_str(name).collect();
    str::from_utf8(&name).err()?;
    let name = escape_raw_bytes(&name, RAW_BYTE);
    let (name, query) = (utf8_percent_encode(&name, NON_ALPHANUMERIC), uri.query());
    format!("{job}/files/{name}?{}", query.unwrap_or(""))
        .parse()
        .ok()
}
