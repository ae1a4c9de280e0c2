//! What users download: the files that a job has made, and its checkpoints.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{IntoResponse, Response};
use rove_protocol::{Code, JobId, rest};
use utoipa_axum::routes;

use super::bodies::{OCTETS, attachment, respond, send_as};
use super::error::{Result, internal};
use super::jobs::Id;
use super::{App, Routes};
use crate::core::Phase;
use crate::store::{ARCHIVE_END, Download, Files, kept};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_files))
        .routes(routes!(download_file))
        .routes(routes!(download_files))
        .routes(routes!(download_checkpoint))
}

/// Those of the accepted attempt, if it handed in a result.
async fn files(app: &App, id: JobId) -> Result<Option<Files>> {
    let files = app.owner.call_for(id, move |owned| {
        let job = owned.core.job(id)?;
        let Phase::Ended(end) = &job.phase else {
            let state = job.state();
            return Err(Code::WrongState.because(format!(
                "job {id} is {state}, and its files come when it ends: use `rove wait {id}` first"
            )));
        };
        Ok(end.delivered.then(|| owned.store.files(id, job.attempt)))
    });
    Ok(files.await?)
}

/// Lists the files that an ended job made or changed
#[utoipa::path(
    get,
    path = "/jobs/{id}/files",
    responses((status = 200, description = "The files", body = Vec<rest::File>))
)]
async fn list_files(State(app): State<App>, Id(id): Id) -> Result<Json<Vec<rest::File>>> {
    let Some(files) = files(&app, id).await? else {
        return Ok(Json(Vec::new()));
    };
    let files = files.entries().await?.into_iter().map(|entry| rest::File {
        path: entry.path,
        size: entry.size,
    });
    Ok(Json(files.collect()))
}

/// Downloads one of a job's files
#[utoipa::path(
    get,
    path = "/jobs/{id}/files/{*path}",
    params(("path" = String, Path, description = "As the list of files gives it")),
    responses((status = 200, description = "An attachment", body = String, content_type = "application/octet-stream"))
)]
async fn download_file(
    State(app): State<App>,
    Id(id): Id,
    Path(parameters): Path<(String, String)>,
) -> Result<Response> {
    let (_, path) = parameters;
    let absent = || Code::NoSuchFile.because(format!("job {id} made no file {path:?}"));
    let files = files(&app, id).await?.ok_or_else(absent)?;
    let entry = files
        .entries()
        .await?
        .into_iter()
        .find(|it| it.path == path);
    let download = files.download(&entry.ok_or_else(absent)?).await?;
    Ok(send_as(path.rsplit('/').next().unwrap_or(&path), download))
}

/// Downloads all of a job's files
#[utoipa::path(
    get,
    path = "/jobs/{id}/files.tar",
    responses((status = 200, description = "A tar archive", body = String, content_type = "application/octet-stream"))
)]
async fn download_files(State(app): State<App>, Id(id): Id) -> Result<Response> {
    let download = match files(&app, id).await? {
        Some(files) => files.download_all().await?,
        None => None,
    };
    let download = download.unwrap_or_else(|| Download::of(&ARCHIVE_END));
    Ok(send_as(&format!("job-{id}-files.tar"), download))
}

/// Downloads a checkpoint that is still kept
#[utoipa::path(
    get,
    path = "/jobs/{id}/checkpoints/{number}",
    params(("number" = u64, Path)),
    responses((status = 200, description = "A tar archive of a folder for `rove restore`", body = String, content_type = "application/octet-stream"))
)]
async fn download_checkpoint(
    State(app): State<App>,
    Id(id): Id,
    Path(parameters): Path<(String, u64)>,
) -> Result<Response> {
    let (_, number) = parameters;
    let pinned = app.owner.call_for(id, move |owned| {
        let job = owned.core.job(id)?;
        let Some(checkpoint) = kept(job).find(|it| it.number == number && job.keeps(number)) else {
            return Err(Code::NoSuchFile.because(format!(
                "job {id} has no checkpoint {number} now: it keeps its newest two, until it ends"
            )));
        };
        let (checkpoints, digest) = (owned.store.checkpoints(id), checkpoint.manifest);
        Ok((checkpoints.pin(Some(digest), None), checkpoints, digest))
    });
    let (pin, checkpoints, digest) = pinned.await?;
    let manifest = checkpoints.manifest(digest).await?.map_err(internal)?;
    let folder = format!("job-{id}-checkpoint-{number}");
    let name = [(CONTENT_DISPOSITION, attachment(&format!("{folder}.tar")))];
    let archive = checkpoints.export(pin, manifest, folder, number);
    Ok((name, respond(OCTETS, Body::from_stream(archive))).into_response())
}
