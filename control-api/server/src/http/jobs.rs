//! The client API's plain questions and requests.

use axum::Json;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use bytes::Bytes;
use rove_protocol::limits::{MAX_CORES, MAX_RANKS};
use rove_protocol::rest::{self, Accepted, EventKind};
use rove_protocol::{Code, JobId};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{Failure, Result};
use super::{App, Routes};
use crate::core::{Job, Request};

type Answer = Result<(StatusCode, Json<Accepted>)>;

pub fn routes() -> Routes {
    Routes::new()
        .route("/jobs", get(list))
        .route("/jobs/{id}", get(show))
        .route("/jobs/{id}/migrate", post(migrate))
        .route("/jobs/{id}/resize", post(resize))
        .route("/jobs/{id}/checkpoint", post(checkpoint))
        .route("/jobs/{id}/suspend", post(suspend))
        .route("/jobs/{id}/resume", post(resume))
        .route("/jobs/{id}/cancel", post(cancel))
        .route("/jobs/{id}/checkpoints", get(checkpoints))
        .route("/hosts", get(hosts))
}

/// The `{id}` of a route. What is not a number is no job.
pub struct Id(pub JobId);

impl FromRequestParts<App> for Id {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Named {
            id: JobId,
        }
        match Path::<Named>::from_request_parts(parts, app).await {
            Ok(Path(Named { id })) => Ok(Self(id)),
            Err(_) => Err(Code::NoSuchJob
                .because("a job's id is a number: see `rove ls`")
                .into()),
        }
    }
}

/// Serde alone would take an array for the fields in their order.
pub fn parse_object<T: DeserializeOwned>(json: &[u8]) -> std::result::Result<T, String> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err("expected a JSON object".into());
    }
    serde_json::from_slice(json).map_err(|error| error.to_string())
}

/// Ignores the content type, which `curl -d` gets wrong.
fn parse_body<T: DeserializeOwned>(json: &[u8], example: &str) -> Result<T> {
    let refuse = |error| Code::BadRequest.because(format!("bad body: {error}; send {example}"));
    Ok(parse_object(json).map_err(refuse)?)
}

pub async fn view(app: &App, id: JobId) -> Result<rest::Job> {
    Ok(app
        .owner
        .call(move |owned| Ok(owned.core.job(id)?.view()))
        .await?)
}

pub async fn list(State(app): State<App>) -> Result<Json<Vec<rest::Job>>> {
    let jobs = app
        .owner
        .call(|owned| Ok(owned.core.jobs().map(Job::view).collect()));
    Ok(Json(jobs.await?))
}

pub async fn show(State(app): State<App>, Id(id): Id) -> Result<Json<rest::Job>> {
    Ok(Json(view(&app, id).await?))
}

pub async fn hosts(State(app): State<App>) -> Result<Json<Vec<rest::Host>>> {
    Ok(Json(app.owner.call(|owned| Ok(owned.core.hosts())).await?))
}

async fn ask(app: &App, id: JobId, request: Request) -> Answer {
    let request = app
        .owner
        .call(move |owned| owned.core.request(id, request))
        .await?;
    let job = view(app, id).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { request, job })))
}

pub async fn migrate(State(app): State<App>, Id(id): Id, body: Bytes) -> Answer {
    let rest::Migrate { to } = parse_body(&body, r#"{"to": ["HOST"]}"#)?;
    if to.is_empty() {
        return Err(Code::BadRequest.because("`to` must name a host").into());
    }
    ask(&app, id, Request::Migrate { to }).await
}

pub async fn resize(State(app): State<App>, Id(id): Id, body: Bytes) -> Answer {
    let rest::Resize { cores, ranks } = parse_body(&body, r#"{"cores": 2}"#)?;
    for (field, value, most) in [("cores", cores, MAX_CORES), ("ranks", ranks, MAX_RANKS)] {
        if value.is_some_and(|value| !(1..=most).contains(&value)) {
            return Err(Code::BadRequest
                .because(format!("`{field}` must be from 1 to {most}"))
                .into());
        }
    }
    match (cores, ranks) {
        (cores, Some(ranks)) => ask(&app, id, Request::Adapt { ranks, cores }).await,
        (Some(cores), None) => ask(&app, id, Request::Resize { cores }).await,
        (None, None) => Err(Code::BadRequest
            .because("give `cores`, `ranks` or both")
            .into()),
    }
}

pub async fn checkpoint(State(app): State<App>, Id(id): Id) -> Answer {
    ask(&app, id, Request::Checkpoint).await
}

pub async fn suspend(State(app): State<App>, Id(id): Id) -> Answer {
    ask(&app, id, Request::Suspend).await
}

pub async fn resume(State(app): State<App>, Id(id): Id) -> Answer {
    ask(&app, id, Request::Resume).await
}

pub async fn cancel(State(app): State<App>, Id(id): Id) -> Answer {
    ask(&app, id, Request::Cancel).await
}

pub async fn checkpoints(
    State(app): State<App>,
    Id(id): Id,
) -> Result<Json<Vec<rest::Checkpoint>>> {
    view(&app, id).await?;
    let events = app.database.events(id, 0).await?.into_iter();
    let checkpoints = events.filter_map(|event| match event.kind {
        EventKind::Checkpointed { checkpoint, .. } => Some(checkpoint),
        _ => None,
    });
    Ok(Json(checkpoints.collect()))
}
