//! The routes, and who may use them.

mod agents;
mod bodies;
mod checkpoints;
mod error;
mod files;
mod follow;
mod jobs;
mod link;
mod upload;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use rove_checkpoint::limits::{ENCODED_CHUNK_BYTES, MANIFEST_BYTES};
use rove_protocol::limits::MAX_LOG_PIECE_BYTES;
use rove_protocol::{Code, Problem};

use self::error::Failure;
use crate::Checks;
use crate::database::Database;
use crate::limits::MAX_JSON_BYTES;
use crate::owner;
use crate::store::Store;
use crate::tokens::{Role, Tokens};

pub struct Shared {
    pub owner: owner::Handle,
    pub store: Arc<Store>,
    pub database: Database,
    pub tokens: Tokens,
    pub checks: Checks,
}

type App = Arc<Shared>;

pub fn router(shared: Shared) -> Router {
    let app = Arc::new(shared);
    let only = |role| middleware::from_fn_with_state((app.clone(), role), authorize);
    Router::new()
        .route("/healthz", get(healthz))
        .nest(
            rove_protocol::rest::PREFIX,
            client_routes().route_layer(only(Role::Admin)),
        )
        .nest(
            rove_protocol::link::PREFIX,
            agent_routes().route_layer(only(Role::Agent)),
        )
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .layer(middleware::from_fn(error::as_problem))
        .with_state(app)
}

fn client_routes() -> Router<App> {
    // An upload counts its own parts against their limits.
    let submit = post(upload::submit).layer(DefaultBodyLimit::disable());
    Router::new()
        .route("/jobs", submit.get(jobs::list))
        .route("/jobs/{id}", get(jobs::show))
        .route("/jobs/{id}/migrate", post(jobs::migrate))
        .route("/jobs/{id}/resize", post(jobs::resize))
        .route("/jobs/{id}/checkpoint", post(jobs::checkpoint))
        .route("/jobs/{id}/suspend", post(jobs::suspend))
        .route("/jobs/{id}/resume", post(jobs::resume))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/jobs/{id}/logs", get(follow::logs))
        .route("/jobs/{id}/events", get(follow::events))
        .route("/jobs/{id}/checkpoints", get(jobs::checkpoints))
        .route("/jobs/{id}/files", get(files::files))
        .route("/jobs/{id}/files/{*path}", get(files::file))
        .route("/jobs/{id}/files.tar", get(files::archive))
        .route("/hosts", get(jobs::hosts))
}

fn agent_routes() -> Router<App> {
    let up_to = DefaultBodyLimit::max;
    let attempt = Router::new()
        .route("/brief", get(agents::brief))
        .route("/group", post(agents::group))
        .route("/parts/{part}", get(agents::part))
        .route("/checkpoints/{number}", get(checkpoints::manifest))
        .route(
            "/logs/{stream}",
            put(agents::append).layer(up_to(MAX_LOG_PIECE_BYTES)),
        )
        .route(
            "/missing/{serial}",
            post(checkpoints::missing).layer(up_to(MANIFEST_BYTES)),
        )
        .route(
            "/chunks/{digest}",
            put(checkpoints::put_chunk)
                .layer(up_to(ENCODED_CHUNK_BYTES))
                .get(checkpoints::chunk),
        )
        .route(
            "/checkpoints",
            post(checkpoints::commit).layer(up_to(MANIFEST_BYTES + MAX_JSON_BYTES)),
        )
        .route("/notices", post(agents::notice))
        .route("/files", put(agents::put_files))
        .route("/results/{member}", post(agents::finish));
    Router::new()
        .route("/link", get(link::upgrade))
        .nest("/jobs/{id}/attempts/{attempt}", attempt)
}

async fn healthz(State(app): State<App>) -> Result<&'static str, Failure> {
    Ok(app.owner.call(|_| Ok("ok\n")).await?)
}

async fn authorize(
    State((app, role)): State<(App, Role)>,
    request: Request,
    next: Next,
) -> Response {
    match check_token(&app.tokens, role, &request) {
        Ok(()) => next.run(request).await,
        Err(problem) => {
            bodies::drain(request.into_body().into_data_stream()).await;
            Failure(problem).into_response()
        }
    }
}

fn check_token(tokens: &Tokens, needed: Role, request: &Request) -> Result<(), Problem> {
    let cure = format!("use the one in the server's DATA/{}", needed.token_file());
    let header = request.headers().get(AUTHORIZATION);
    let token = (header.and_then(|value| value.to_str().ok()?.split_once(' ')))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    match token.map(|(_, token)| tokens.role_of(token.trim())) {
        Some(Some(role)) if role == needed => Ok(()),
        Some(Some(role)) => {
            let file = role.token_file();
            Err(Code::Forbidden.because(format!("the token in DATA/{file} cannot do this: {cure}")))
        }
        Some(None) => Err(Code::Unauthorized.because(format!("the token is not valid: {cure}"))),
        None => {
            Err(Code::Unauthorized.because(format!("send `Authorization: Bearer TOKEN`: {cure}")))
        }
    }
}
