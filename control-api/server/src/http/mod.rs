//! The routes. `access` decides who may use them.

mod access;
mod agents;
mod arrays;
mod batches;
mod bodies;
mod checkpoints;
mod disk;
mod error;
mod files;
mod follow;
mod hosts;
mod jobs;
mod link;
mod listing;
mod openapi;
mod operation;
mod outputs;
mod profiles;
mod requests;
mod storage;
mod tokens;
mod ui;
mod upload;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::middleware;
use axum::routing::{get, post, put};
use rove_checkpoint::limits::{ENCODED_CHUNK_BYTES, MANIFEST_BYTES};
use rove_profile::summary;
use rove_protocol::limits::{Limits, MAX_LOG_PIECE_BYTES};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::access::Caller;
pub use self::disk::Disk;
use crate::Checks;
use crate::checker::Checker;
use crate::database::Database;
use crate::limits::MAX_JSON_BYTES;
use crate::owner;
use crate::store::Store;
use crate::tokens::Tokens;

pub struct Shared {
    pub owner: owner::Handle,
    pub store: Arc<Store>,
    pub database: Database,
    pub tokens: Tokens,
    pub checks: Checks,
    pub checker: Checker,
    pub limits: Limits,
    pub disk: Disk,
}

type App = Arc<Shared>;
/// Routes of the REST API, with their part of the OpenAPI document.
type Routes = OpenApiRouter<App>;

pub fn router(shared: Shared) -> Router {
    let app = Arc::new(shared);
    let guard_disk = middleware::from_fn_with_state(app.clone(), disk::guard);
    let authorize = middleware::from_fn_with_state(app.clone(), access::authorize);
    let agent_routes = Router::new()
        .route("/link", get(link::upgrade))
        .nest("/jobs/{id}/attempts/{attempt}", attempt_routes());
    let (routes, document) = Routes::with_openapi(openapi::common())
        .nest(rove_protocol::rest::PREFIX, client_routes())
        .nest(rove_protocol::link::PREFIX, agent_routes.into())
        .route_layer(guard_disk)
        .route_layer(authorize)
        // Only what comes from here on needs no token.
        .merge(operation::routes())
        .split_for_parts();
    let document = (
        [(CONTENT_TYPE, "application/json")],
        openapi::complete(&document),
    );
    let api = routes
        .route("/openapi.json", get(document))
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .layer(middleware::from_fn(error::as_problem))
        .layer(middleware::from_fn(operation::observe))
        .with_state(app);
    ui::around(files::admit_raw_names(api))
}

/// `access` takes a route's `{id}` for a job, and its `{array}` for an array.
fn client_routes() -> Routes {
    Routes::new()
        .routes(routes!(listing::list_jobs))
        .routes(routes!(listing::count_jobs))
        .routes(routes!(jobs::show_job, jobs::remove_job))
        .routes(routes!(jobs::list_checkpoints))
        .routes(routes!(requests::migrate))
        .routes(routes!(requests::resize))
        .routes(routes!(requests::checkpoint))
        .routes(routes!(requests::suspend))
        .routes(routes!(requests::resume))
        .routes(routes!(requests::cancel))
        .routes(routes!(profiles::job_profile))
        .routes(routes!(profiles::job_summary))
        .routes(routes!(profiles::job_prediction))
        .routes(routes!(arrays::remove_array))
        .routes(routes!(arrays::cancel_array))
        .routes(routes!(arrays::suspend_array))
        .routes(routes!(arrays::resume_array))
        .routes(routes!(batches::change_jobs))
        .routes(routes!(hosts::list_hosts))
        .routes(routes!(hosts::show_host))
        .routes(routes!(hosts::drain))
        .routes(routes!(hosts::undrain))
        .routes(routes!(hosts::demand))
        .routes(routes!(hosts::limits))
        .routes(routes!(tokens::me))
        .routes(routes!(tokens::list_tokens, tokens::create_token))
        .routes(routes!(tokens::revoke_token))
        .merge(upload::routes())
        .routes(routes!(follow::read_logs))
        .routes(routes!(follow::read_events))
        .routes(routes!(files::list_files))
        .routes(routes!(files::download_file))
        .routes(routes!(files::download_files))
        .routes(routes!(files::download_checkpoint))
        .routes(routes!(storage::show_storage))
        .routes(routes!(storage::recover_set_aside))
        .routes(routes!(storage::remove_set_aside))
}

/// What the agents of one attempt fetch and store.
fn attempt_routes() -> Router<App> {
    let up_to = DefaultBodyLimit::max;
    let append = put(agents::append).layer(up_to(MAX_LOG_PIECE_BYTES));
    let missing = post(checkpoints::missing).layer(up_to(MANIFEST_BYTES));
    let put_chunk = put(checkpoints::put_chunk).layer(up_to(ENCODED_CHUNK_BYTES));
    let commit = post(checkpoints::commit).layer(up_to(MANIFEST_BYTES + MAX_JSON_BYTES));
    let summary = put(profiles::put_summary).layer(up_to(summary::limits::BYTES as usize));
    Router::new()
        .route("/brief", get(agents::assignment))
        .route("/group", post(agents::group))
        .route("/parts/{part}", get(agents::part))
        .route("/checkpoints/{number}", get(checkpoints::manifest))
        .route("/logs/{stream}", append)
        .route("/missing/{serial}", missing)
        .route("/chunks/{digest}", put_chunk.get(checkpoints::chunk))
        .route("/checkpoints", commit)
        .route("/summary/{part}", summary)
        .route("/notices", post(agents::notice))
        .route("/files", put(agents::put_files))
        .route("/results/{part}", post(agents::finish))
}
