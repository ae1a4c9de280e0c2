//! Keeps room on the server's disk for its database, and for the logs and results of running jobs.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rove_protocol::{Code, Problem, approximate_size};

use super::App;
use super::error::{Failure, internal, refuse};

/// How much of an upload is taken between two looks at the disk.
const STRIDE_BYTES: u64 = 16 << 20;

pub struct Disk {
    pub data: PathBuf,
    pub min_free_bytes: u64,
}

impl Disk {
    pub fn free_bytes(&self) -> Result<u64, Problem> {
        let disk = rustix::fs::statvfs(&self.data).map_err(internal)?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn check_room(&self, bytes: u64) -> Result<(), Problem> {
        let free = self.free_bytes()?;
        if free >= self.min_free_bytes.saturating_add(bytes) {
            return Ok(());
        }
        let [bytes, free, kept] = [bytes, free, self.min_free_bytes].map(approximate_size);
        Err(Code::DiskFull.because(format!(
            "the server's disk has no room for {bytes}: it has {free} free, and keeps {kept} \
             (--min-free); remove old jobs with `rove rm`"
        )))
    }
}

/// Refuses new jobs and the chunks of new checkpoints, which can both be done without.
pub async fn guard(
    State(app): State<App>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let is_guarded = match *request.method() {
        Method::POST => route.as_str().ends_with("/jobs"),
        Method::PUT => route.as_str().contains("/chunks"),
        _ => false,
    };
    if !is_guarded {
        return next.run(request).await;
    }
    if let Err(problem) = app.disk.check_room(request.body().size_hint().lower()) {
        return refuse(request, problem).await;
    }
    // An upload need not tell its length, and others arrive beside it.
    let refusal = Arc::new(OnceLock::new());
    let response = next.run(request.map(|body| watched(app, body, refusal.clone())));
    let response = response.await;
    (refusal.get().cloned()).map_or(response, |problem| Failure(problem).into_response())
}

fn watched(app: App, body: Body, refusal: Arc<OnceLock<Problem>>) -> Body {
    let mut unchecked = 0;
    Body::from_stream(body.into_data_stream().map(move |piece| {
        unchecked += piece.as_ref().map_or(0, |piece| piece.len() as u64);
        if unchecked >= STRIDE_BYTES
            && let Err(problem) = app.disk.check_room(std::mem::take(&mut unchecked))
        {
            return Err(axum::Error::new(refusal.get_or_init(|| problem).clone()));
        }
        piece
    }))
}
