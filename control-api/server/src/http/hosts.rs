//! The grid's hosts, and what it has room and work for.

use axum::extract::{OriginalUri, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use rove_protocol::limits::Limits;
use rove_protocol::listing::Page;
use rove_protocol::rest::{Demand, Host, Offer};

use super::error::Result;
use super::listing::paginate;
use super::requests::NoMode;
use super::{App, Caller};

/// List the hosts
#[utoipa::path(
    get, path = "/hosts", params(Page),
    responses((
        status = 200, description = "A page of the hosts, by name", body = Vec<Host>,
        headers(
            ("X-Total-Count" = u64, description = "How many there are on all pages"),
            ("Link" = String, description = "The `next` and `prev` pages"),
        )
    ))
)]
pub async fn list_hosts(
    State(app): State<App>,
    OriginalUri(uri): OriginalUri,
    Query(page): Query<Page>,
) -> Result<(HeaderMap, Json<Vec<Host>>)> {
    let mut hosts = app.owner.observe(|owned| Ok(owned.core.hosts())).await?;
    let (range, headers) = paginate(page, hosts.len(), &uri);
    Ok((headers, Json(hosts.drain(range).collect())))
}

/// Describe a host
#[utoipa::path(
    get, path = "/hosts/{name}", params(("name" = String, Path)),
    responses((status = 200, description = "The host", body = Host))
)]
pub async fn show_host(State(app): State<App>, Path(name): Path<String>) -> Result<Json<Host>> {
    let host = app.owner.observe(move |owned| owned.core.host(&name));
    Ok(Json(host.await?))
}

/// Move a host's jobs away, and place none on it
#[utoipa::path(
    post, path = "/hosts/{name}/drain", params(("name" = String, Path)),
    responses((status = 202, description = "The host, which is drained once it has no `jobs`", body = Host))
)]
pub async fn drain(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    _: Query<NoMode>,
) -> Result<(StatusCode, Json<Host>)> {
    let host = app.owner.call(move |owned| {
        owned.core.drain(&name)?;
        owned.core.host(&name)
    });
    let host = host.await?;
    tracing::info!(host = %host.name, by = %caller.name, "asked to drain");
    Ok((StatusCode::ACCEPTED, Json(host)))
}

/// Let a drained host take jobs again
#[utoipa::path(
    post, path = "/hosts/{name}/undrain", params(("name" = String, Path)),
    responses((status = 200, description = "The host", body = Host))
)]
pub async fn undrain(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Result<Json<Host>> {
    let host = app.owner.call(move |owned| {
        owned.core.undrain(&name)?;
        owned.core.host(&name)
    });
    let host = host.await?;
    tracing::info!(host = %host.name, by = %caller.name, "undrained");
    Ok(Json(host))
}

/// Tell how many more agents of a kind would get work
#[utoipa::path(
    get, path = "/demand", params(Offer),
    responses((status = 200, description = "The work that waits for them", body = Demand))
)]
pub async fn demand(State(app): State<App>, Query(offer): Query<Offer>) -> Result<Json<Demand>> {
    let demand = app.owner.observe(move |owned| owned.core.demand(&offer));
    Ok(Json(demand.await?))
}

/// Tell the sizes that this server accepts
#[utoipa::path(get, path = "/limits", responses((status = 200, description = "In bytes", body = Limits)))]
pub async fn limits(State(app): State<App>) -> Json<Limits> {
    Json(app.limits)
}
