//! The changes that users ask of a job.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use rove_protocol::rest::{Accepted, DryRun, Migrate, Resize, Resume};
use rove_protocol::{Code, JobId, Problem};
use rove_settings::limits::{MAX_CORES, MAX_RANKS};
use rove_settings::{BadSetting, check_count, check_duration};
use serde::Deserialize;
use utoipa::IntoParams;

use super::App;
use super::error::Result;
use super::jobs::{Id, parse_body, view};
use super::profiles::expected_effect;
use crate::core::Request;

/// A misspelt `dry_run` must not make the change.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    /// Change nothing, and tell what the change would do.
    #[serde(default)]
    dry_run: bool,
}

/// For the requests that have no dry run, which must not be taken for one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoMode {}

async fn ask(app: &App, id: JobId, request: Request) -> Result<Response> {
    let request = app.owner.call(move |owned| owned.core.request(id, request));
    let (request, job) = (request.await?, view(app, id).await?);
    Ok((StatusCode::ACCEPTED, Json(Accepted { request, job })).into_response())
}

async fn ask_or_preview(app: &App, id: JobId, request: Request, mode: Mode) -> Result<Response> {
    if !mode.dry_run {
        return ask(app, id, request).await;
    }
    let preview = app
        .owner
        .observe(move |owned| owned.core.dry_run(id, request));
    let preview = preview.await?;
    let effect = expected_effect(app, id, &preview.before, &preview.placement).await;
    Ok(Json(DryRun { preview, effect }).into_response())
}

/// Move a job to other hosts, or name those on which it is to be placed
#[utoipa::path(
    post, path = "/jobs/{id}/migrate", params(Mode), request_body = Migrate,
    responses(
        (status = 202, description = "A `migrated` or `migration_failed` event follows, or `pinned` if the job is on no host", body = Accepted),
        (status = 200, description = "For a dry run, the expected effect", body = DryRun),
    )
)]
pub async fn migrate(
    State(app): State<App>,
    Id(id): Id,
    Query(mode): Query<Mode>,
    body: Bytes,
) -> Result<Response> {
    let Migrate { to } = parse_body(&body, r#"{"to": ["HOST"]}"#)?;
    if to.is_empty() {
        Err(Code::BadRequest.because("`to` must name a host").at("to"))?;
    }
    ask_or_preview(&app, id, Request::Migrate { to }, mode).await
}

/// Change a job's cores or ranks
#[utoipa::path(
    post, path = "/jobs/{id}/resize", params(Mode), request_body = Resize,
    responses(
        (status = 202, description = "A `resized` event follows", body = Accepted),
        (status = 200, description = "For a dry run, the expected effect", body = DryRun),
    )
)]
pub async fn resize(
    State(app): State<App>,
    Id(id): Id,
    Query(mode): Query<Mode>,
    body: Bytes,
) -> Result<Response> {
    let Resize { cores, ranks } = parse_body(&body, r#"{"cores": 2}"#)?;
    for (field, value, most) in [("cores", cores, MAX_CORES), ("ranks", ranks, MAX_RANKS)] {
        let checked = value.map(|value| check_count(field, value, most));
        checked.transpose().map_err(bad_request)?;
    }
    let request = match (cores, ranks) {
        (cores, Some(ranks)) => Request::Adapt { ranks, cores },
        (Some(cores), None) => Request::Resize { cores },
        (None, None) => Err(Code::BadRequest.because("give `cores`, `ranks` or both"))?,
    };
    ask_or_preview(&app, id, request, mode).await
}

/// Store a checkpoint of a job, which runs on
#[utoipa::path(
    post, path = "/jobs/{id}/checkpoint",
    responses((status = 202, description = "A `checkpointed` or `checkpoint_failed` event follows", body = Accepted))
)]
pub async fn checkpoint(State(app): State<App>, Id(id): Id, _: Query<NoMode>) -> Result<Response> {
    ask(&app, id, Request::Checkpoint).await
}

/// Store a checkpoint of a job, and take it off its hosts
#[utoipa::path(
    post, path = "/jobs/{id}/suspend",
    responses((status = 202, description = "A `suspended` or `checkpoint_failed` event follows", body = Accepted))
)]
pub async fn suspend(State(app): State<App>, Id(id): Id, _: Query<NoMode>) -> Result<Response> {
    ask(&app, id, Request::Suspend).await
}

/// The body may be left out.
pub fn parse_resume(body: &[u8]) -> Result<Request> {
    let wishes: Resume = match body.trim_ascii() {
        b"" | b"null" => Resume::default(),
        body => parse_body(body, r#"{"time": "2h"}"#)?,
    };
    resume_with(wishes)
}

pub fn resume_with(wishes: Resume) -> Result<Request> {
    check_duration("time", wishes.time).map_err(bad_request)?;
    Ok(Request::Resume(wishes))
}

fn bad_request(bad: BadSetting) -> Problem {
    Code::BadRequest.because(bad.cause).at(bad.field)
}

/// Let a suspended, failed or cancelled job go on from its last checkpoint
#[utoipa::path(
    post, path = "/jobs/{id}/resume", request_body = Option<Resume>,
    responses((status = 202, description = "The job waits for hosts again", body = Accepted))
)]
pub async fn resume(
    State(app): State<App>,
    Id(id): Id,
    _: Query<NoMode>,
    body: Bytes,
) -> Result<Response> {
    ask(&app, id, parse_resume(&body)?).await
}

/// End a job, which keeps its last checkpoint
#[utoipa::path(
    post, path = "/jobs/{id}/cancel",
    responses((status = 202, description = "An `ended` event follows", body = Accepted))
)]
pub async fn cancel(State(app): State<App>, Id(id): Id, _: Query<NoMode>) -> Result<Response> {
    ask(&app, id, Request::Cancel).await
}
