//! The web UI: its embedded bundle, and its way to download.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{
    ACCEPT, AUTHORIZATION, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY,
    CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post_service};
use axum::{Extension, Router};
use include_dir::{Dir, include_dir};
use rove_protocol::Code;
use rove_protocol::rest::PREFIX;
use url::form_urlencoded;

use super::bodies::encoded_name;
use super::error::{Result, as_problem};
use crate::listener::Connection;

static BUNDLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../web-ui/dist");

/// The addresses that the UI shows, each of which must survive a reload.
const PAGES: [&str; 10] = [
    "/",
    "/jobs",
    "/jobs/",
    "/jobs/{*rest}",
    "/hosts",
    "/hosts/",
    "/storage",
    "/storage/",
    "/submit",
    "/submit/",
];

/// A job's pictures are shown from `data:` addresses, which never have the UI's origin.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; \
    img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-src 'self'; \
    base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// An asset's name holds a digest of its content. The page, which names them, is never kept.
const KEEP_FOR_EVER: &str = "public, max-age=31536000, immutable";
const ASK_AGAIN: &str = "no-cache";

const TEXT: &str = "text/plain; charset=utf-8";

const MAX_FORM_BYTES: usize = 64 << 10;

/// Adds the UI to the API, which gets every other request.
pub fn around(api: Router) -> Router {
    let page = get(async || bundled("index.html", ASK_AGAIN));
    let download = post_service(api.clone()).route_layer(middleware::from_fn(download));
    (PAGES.iter())
        .fold(Router::new(), |ui, path| ui.route(path, page.clone()))
        .route(
            "/assets/{name}",
            get(async |uri: Uri| bundled(&uri.path()[1..], KEEP_FOR_EVER)),
        )
        .route(
            "/licenses.txt",
            get(async || bundled("licenses.txt", ASK_AGAIN)),
        )
        .route("/download", download)
        .layer(middleware::from_fn(as_problem))
        .fallback_service(api)
        .layer(middleware::from_fn(for_browsers))
}

/// Gives a browser that navigates something that it can show in place of a problem's JSON.
async fn for_browsers(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(ACCEPT).map(HeaderValue::to_str);
    let navigates = matches!(accepted, Some(Ok(types)) if types.contains("text/html"));
    let path = request.uri().path();
    if !navigates || path.starts_with(PREFIX) {
        return next.run(request).await;
    }
    let is_download = path == "/download";
    let response = next.run(request).await;
    match response.status() {
        // The UI reads the refusal from a frame, into which not every browser loads JSON.
        status if is_download && !status.is_success() => {
            let headers = [(CONTENT_TYPE, TEXT), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
            (headers, response).into_response()
        }
        status @ StatusCode::NOT_FOUND => {
            (status, bundled("index.html", ASK_AGAIN)).into_response()
        }
        _ => response,
    }
}

fn bundled(path: &str, caching: &'static str) -> Response {
    let Some(file) = BUNDLE.get_file(path) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => TEXT,
    };
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    (headers, file.contents()).into_response()
}

/// Turns a form with `token`, `path` and `name` into a GET of the API.
///
/// A browser streams to disk only what it navigates to, and a navigation has no `Authorization`.
/// A token in the address would stay in histories and logs, and a cookie would go to every other
/// port of the host.
async fn download(
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let form = (to_bytes(request.into_body(), MAX_FORM_BYTES).await)
        .map_err(|error| Code::BadRequest.because(format!("the form is unreadable: {error}")))?;
    let field = |name: &str| {
        let pair = form_urlencoded::parse(&form).find(|(key, _)| key == name);
        pair.map(|(_, value)| value)
            .ok_or_else(|| Code::BadRequest.because(format!("the form has no `{name}`")))
    };
    let (token, path, name) = (field("token")?, field("path")?, field("name")?);
    let jobs = format!("{PREFIX}/jobs/");
    // A new request: the form's own carries its route, by which access would be judged.
    let mut get = Request::new(Body::empty());
    *get.uri_mut() = (path.parse().ok())
        .filter(|_| path.starts_with(&jobs))
        .ok_or_else(|| Code::BadRequest.because(format!("`path` must be a route under {jobs}")))?;
    let bearer = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| Code::Unauthorized.because("the token is not valid"))?;
    get.headers_mut().insert(AUTHORIZATION, bearer);
    get.extensions_mut().insert(connection);

    let response = next.run(get).await;
    if !response.status().is_success() {
        return Ok(response);
    }
    let attachment = format!("attachment; {}", encoded_name(&name));
    Ok(([(CONTENT_DISPOSITION, attachment)], response).into_response())
}
