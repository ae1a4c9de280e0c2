//! Keeps room on the server's disks: for the logs and results of running jobs, and beyond those for
//! the database. Whatever is refused here is sent again later.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rove_protocol::{Code, Problem};
use rove_units::approximate_size;

use super::App;
use super::error::{Failure, blocking, internal, refuse};
use crate::limits::DATABASE_RESERVE_BYTES;
use crate::store::free_bytes;

/// How much of an upload is taken between two looks at the disk.
const STRIDE_BYTES: u64 = 16 << 20;

pub struct Disk {
    pub data: PathBuf,
    pub min_free_bytes: u64,
}

impl Disk {
    pub fn free_bytes(&self) -> Result<u64, Problem> {
        free_bytes(&self.data).map_err(internal)
    }

    /// The room that a request must leave, if it stores anything large.
    fn room_kept_from(&self, method: &Method, route: &str) -> Option<u64> {
        match *method {
            Method::POST if route.ends_with("/jobs") => Some(self.min_free_bytes),
            Method::PUT if route.contains("/chunks") => Some(self.min_free_bytes),
            Method::PUT if route.contains("/logs") || route.ends_with("/files") => {
                Some(DATABASE_RESERVE_BYTES.min(self.min_free_bytes / 4))
            }
            _ => None,
        }
    }
}

/// The store's folder may be on another disk than the data folder.
pub fn check_room(app: &App, bytes: u64, kept: u64) -> Result<(), Problem> {
    let in_store = (app.store.free_bytes()).map_err(|error| Failure::from(error).0)?;
    let free = match app.disk.free_bytes()? {
        in_data if in_data < kept => in_data,
        _ => in_store,
    };
    if free >= kept.saturating_add(bytes) {
        return Ok(());
    }
    let [bytes, free, kept] = [bytes, free, kept].map(approximate_size);
    Err(Code::DiskFull.because(format!(
        "the server's disk is too full for {bytes}: it has {free} free, and keeps {kept} \
         (--min-free); see `rove storage`, and remove old jobs with `rove rm`"
    )))
}

pub async fn guard(
    State(app): State<App>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let Some(kept) = app.disk.room_kept_from(request.method(), route.as_str()) else {
        return next.run(request).await;
    };
    // A file system that hangs must not take the threads that serve everything else.
    let (shared, bytes) = (app.clone(), request.body().size_hint().lower());
    if let Err(Failure(problem)) = blocking(move || Ok(check_room(&shared, bytes, kept)?)).await {
        return refuse(request, problem).await;
    }
    // An upload need not tell its length, and others arrive beside it.
    let refusal = Arc::new(OnceLock::new());
    let request = request.map(|body| watched(app.clone(), body, kept, refusal.clone()));
    let response = next.run(request).await;
    if let Some(problem) = refusal.get() {
        return Failure(problem.clone()).into_response();
    }
    // The files of an upload go with the store's folder.
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR
        && let Err(away) = app.store.check_presence().await
    {
        return Failure::from(away).into_response();
    }
    response
}

fn watched(app: App, body: Body, kept: u64, refusal: Arc<OnceLock<Problem>>) -> Body {
    let mut unchecked = 0;
    Body::from_stream(body.into_data_stream().map(move |piece| {
        unchecked += piece.as_ref().map_or(0, |piece| piece.len() as u64);
        if unchecked >= STRIDE_BYTES
            && let Err(problem) = check_room(&app, std::mem::take(&mut unchecked), kept)
        {
            return Err(axum::Error::new(refusal.get_or_init(|| problem).clone()));
        }
        piece
    }))
}
