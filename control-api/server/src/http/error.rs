//! Every error leaves as `application/problem+json`.

use std::fmt::Display;
use std::io::ErrorKind;

use axum::Json;
use axum::extract::Request;
use axum::http::header::{ALLOW, CONTENT_TYPE, EXPECT, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use rove_protocol::{Code, Problem};
use rustix::io::Errno;

pub const PROBLEM_JSON: &str = "application/problem+json";
const LONGEST_REJECTION: usize = 64 << 10;

#[derive(Debug)]
pub struct Failure(pub Problem);

pub type Result<T> = std::result::Result<T, Failure>;

/// A trouble of the server's own, such as a full disk.
pub fn internal(error: impl Display) -> Problem {
    tracing::error!("{error:#}");
    Code::Internal.because(format!("the server failed: {error:#}"))
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<rove_settings::BadSetting> for Failure {
    fn from(bad: rove_settings::BadSetting) -> Self {
        Self(bad.into())
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self(match error.kind() {
            _ if rove_units::is_disk_full(&error) => {
                tracing::error!("{error}");
                Code::DiskFull.because(format!("the server's disk is full: {error}"))
            }
            ErrorKind::NotConnected => Code::Unavailable.because(error),
            _ if is_passing(&error) => {
                Code::Unavailable.because(format!("the server cannot use its files now: {error}"))
            }
            _ => internal(error),
        })
    }
}

/// A shortage of the server's, or a fault of its file system, which says nothing about the data.
fn is_passing(error: &std::io::Error) -> bool {
    let passing = [
        Errno::MFILE,
        Errno::NFILE,
        Errno::NOMEM,
        Errno::IO,
        Errno::STALE,
        Errno::ROFS,
        Errno::TIMEDOUT,
    ];
    Errno::from_io_error(error).is_some_and(|errno| passing.contains(&errno))
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref().map(std::io::Error::kind) {
            Some(kind) => std::io::Error::new(kind, format!("{error:#}")).into(),
            None => Self(internal(error)),
        }
    }
}

impl From<rove_archive::Error> for Failure {
    fn from(error: rove_archive::Error) -> Self {
        Self(match error {
            rove_archive::Error::Io(_, cause) | rove_archive::Error::Malformed(cause)
                if is_passing(&cause) =>
            {
                return cause.into();
            }
            rove_archive::Error::Io(_, ref cause) => {
                return std::io::Error::new(cause.kind(), error.to_string()).into();
            }
            rove_archive::Error::TooMany => Code::TooLarge.because(error),
            rove_archive::Error::Malformed(_) => Code::BadRequest.because(error),
            _ => Code::BadPath.because(error),
        })
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, PROBLEM_JSON)], Json(self.0)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            (response.headers_mut()).insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// Answers a request whose body has not been read.
pub async fn refuse(request: Request, problem: Problem) -> Response {
    // Reading would tell a client that waits for leave to send it all.
    if !request.headers().contains_key(EXPECT) {
        super::bodies::drain(request.into_body().into_data_stream()).await;
    }
    Failure(problem).into_response()
}

/// Rewrites the errors that axum makes itself: unknown routes, and whatever an extractor rejects.
pub async fn as_problem(request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let response = next.run(request).await;
    let is_problem =
        (response.headers().get(CONTENT_TYPE)).is_some_and(|kind| kind == PROBLEM_JSON);
    if response.status().as_u16() < 400 || is_problem {
        return response;
    }
    let (parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, LONGEST_REJECTION)
        .await
        .unwrap_or_default();
    let (text, path) = (String::from_utf8_lossy(&text), uri.path());
    let problem = match parts.status.as_u16() {
        404 => Code::NoSuchRoute.because(format!("there is no route {path}")),
        405 => Code::MethodNotAllowed.because(format!("{path} does not take {method}")),
        413 => Code::TooLarge.because(text),
        400..500 => Code::BadRequest.because(text),
        _ => internal(text),
    };
    let mut response = Failure(problem).into_response();
    if let Some(methods) = parts.headers.get(ALLOW) {
        response.headers_mut().insert(ALLOW, methods.clone());
    }
    response
}

/// Runs work that blocks. It runs to its end even if the client hangs up.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(internal)?
}
