//! What monitoring asks for. It needs no token, so it names no job, host or user.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

use super::error::Result;
use super::{App, Routes};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(healthz))
        .routes(routes!(metrics))
}

/// Tell whether the server works
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does", body = String)))]
async fn healthz(State(app): State<App>) -> Result<&'static str> {
    Ok(app.owner.call(|_| Ok("ok\n")).await?)
}

/// Give metrics to Prometheus
#[utoipa::path(
    get, path = "/metrics",
    responses((status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text"))
)]
async fn metrics(State(app): State<App>) -> Result<Response> {
    let grid = app.owner.observe(|owned| {
        let jobs = owned.core.jobs().iter().map(|job| job.state()).collect();
        let stored_bytes = super::storage::stored_bytes(owned);
        Ok((jobs, owned.core.hosts(), stored_bytes))
    });
    let (jobs, hosts, stored_bytes) = grid.await?;
    let room = crate::metrics::Room {
        disk_free_bytes: app.disk.free_bytes()?,
        stored_bytes,
        set_aside_jobs: app.store.set_aside.jobs().len() as u64,
    };
    let text = crate::metrics::render(&jobs, &hosts, room);
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

/// Counts and logs a request by its route. Its path and query could hold anything.
pub async fn observe(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("none", MatchedPath::as_str);
    let (method, start) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    let (status, took) = (response.status().as_u16(), start.elapsed());
    crate::metrics::count_request(method.as_str(), route, status, took);
    tracing::debug!(%method, route, status, seconds = took.as_secs_f64(), "answered a request");
    response
}
