//! One job, and how routes name it.

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::{Extension, Json};
use rove_protocol::rest::{self, EventKind};
use rove_protocol::{Code, JobId, Problem};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{Failure, Result};
use super::requests::NoMode;
use super::{App, Caller};
use crate::owner::Owned;

/// The `{id}` of a route. What is not a number is no job.
pub struct Id(pub JobId);

impl FromRequestParts<App> for Id {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Named {
            id: JobId,
        }
        let named = Path::<Named>::from_request_parts(parts, app).await;
        Ok(Self(named.map_err(|_| bad_id())?.id))
    }
}

pub fn bad_id() -> Problem {
    Code::NoSuchJob.because("a job's id is a number: see `rove ls`")
}

/// Serde alone would take an array for the fields in their order.
pub fn parse_object<T: DeserializeOwned>(json: &[u8]) -> std::result::Result<T, String> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err("expected a JSON object".into());
    }
    serde_json::from_slice(json).map_err(|error| error.to_string())
}

/// Ignores the content type, which `curl -d` gets wrong.
pub fn parse_body<T: DeserializeOwned>(json: &[u8], example: &str) -> Result<T> {
    let refuse = |error| Code::BadRequest.because(format!("bad body: {error}; send {example}"));
    Ok(parse_object(json).map_err(refuse)?)
}

pub async fn view(app: &App, id: JobId) -> Result<rest::Job> {
    Ok(app.owner.look_at(id, Owned::view).await?)
}

pub async fn events(app: &App, id: JobId, offset: u64, limit: u64) -> Result<Vec<rest::Event>> {
    let away = |error| Code::Unavailable.because(format!("cannot read the database: {error}"));
    Ok(app.database.events(id, offset, limit).await.map_err(away)?)
}

/// Describe a job
#[utoipa::path(get, path = "/jobs/{id}", responses((status = 200, description = "The job", body = rest::Job)))]
pub async fn show_job(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Id(id): Id,
) -> Result<Json<rest::Job>> {
    Ok(Json(caller.censor(view(&app, id).await?)))
}

/// Remove a job that has ended, with its events, logs, files and checkpoints
#[utoipa::path(delete, path = "/jobs/{id}", responses((status = 204, description = "It is gone")))]
pub async fn remove_job(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Id(id): Id,
    _: Query<NoMode>,
) -> Result<StatusCode> {
    app.owner.call(move |owned| owned.core.remove(id)).await?;
    tracing::info!(job = %id, by = %caller.name, "removed");
    Ok(StatusCode::NO_CONTENT)
}

/// List a job's checkpoints
#[utoipa::path(
    get, path = "/jobs/{id}/checkpoints",
    responses((status = 200, description = "All so far. Those that are `kept` can be downloaded", body = Vec<rest::Checkpoint>))
)]
pub async fn list_checkpoints(
    State(app): State<App>,
    Id(id): Id,
) -> Result<Json<Vec<rest::Checkpoint>>> {
    let events = events(&app, id, 0, u64::MAX).await?.into_iter();
    let mut checkpoints = Vec::from_iter(events.filter_map(|event| match event.kind {
        EventKind::Checkpointed { checkpoint, .. } => Some(checkpoint),
        _ => None,
    }));
    let marked = app.owner.look_at(id, move |_, job| {
        (checkpoints.iter_mut()).for_each(|it| it.kept = job.keeps(it.number));
        checkpoints
    });
    Ok(Json(marked.await?))
}
