//! The HTTP client for uploads. The usual one limits the time until an answer begins, which takes
//! in the whole upload, however well it flows. This one limits only silence.

use std::io::{self, ErrorKind};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Certificate, NoProxy, Proxy};
use tokio::sync::watch;
use tokio::time::timeout;

const PIECE_BYTES: usize = 64 << 10;
/// The most that Linux buffers for a socket, by default. How that part flows cannot be seen here.
const BUFFERED_BYTES: usize = 4 << 20;
/// So many bytes that may still be buffered get one more period of silence.
const BYTES_A_SILENCE: usize = 512 << 10;

#[derive(Debug)]
pub struct Connector {
    pub silence: Duration,
}

#[derive(Debug)]
struct Sender {
    client: reqwest::Client,
    silence: Duration,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = self
            .client(options)
            .map_err(|error| object_store::Error::Generic {
                store: "S3",
                source: error.into(),
            })?;
        let silence = self.silence;
        Ok(HttpClient::new(Sender { client, silence }))
    }
}

impl Connector {
    /// It takes the same way to the bucket as the usual client, and trusts the same certificates.
    fn client(&self, options: &ClientOptions) -> reqwest::Result<reqwest::Client> {
        let option = |key| options.get_config_value(&key);
        let mut builder = reqwest::Client::builder()
            .http1_only()
            .https_only(!is_on(option(Key::AllowHttp)))
            .danger_accept_invalid_certs(is_on(option(Key::AllowInvalidCertificates)))
            // The kernel knows exactly when buffered bytes have stopped flowing.
            .tcp_user_timeout(self.silence);
        let mut authority = None;
        if let Some(url) = option(Key::ProxyUrl) {
            let excluded = option(Key::ProxyExcludes).and_then(|it| NoProxy::from_string(&it));
            builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
            let pem = option(Key::ProxyCaCertificate);
            authority = (pem.map(|pem| Certificate::from_pem(pem.as_bytes()))).transpose()?;
        }
        match is_on(option(Key::NoSystemCertificates)) {
            true => builder.tls_certs_only(authority).build(),
            false => builder.tls_certs_merge(authority).build(),
        }
    }
}

/// As `object_store` reads a switch.
pub fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|it| ["1", "true", "on", "yes", "y"].contains(&&*it.to_lowercase()))
}

#[async_trait::async_trait]
impl HttpService for Sender {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let sent = self.send(request).await;
        sent.map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))
    }
}

impl Sender {
    async fn send(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let (mut head, body) = request.into_parts();
        // S3 takes no body of unknown length.
        (head.headers).insert(CONTENT_LENGTH, body.content_length().into());
        let body = to_bytes(Body::new(body), usize::MAX).await;
        let (progress, mut handed_over) = watch::channel(0);
        let body = in_pieces(body.map_err(io::Error::other)?, progress.clone());
        let request = self.client.request(head.method, head.uri.to_string());
        let mut answer = std::pin::pin!(request.headers(head.headers).body(body).send());
        let mut answer = loop {
            let buffered = BUFFERED_BYTES.min(*handed_over.borrow_and_update());
            let patience = self.silence * (1 + buffered / BYTES_A_SILENCE) as u32;
            tokio::select! {
                answer = &mut answer => break answer.map_err(failed)?,
                moved = timeout(patience, handed_over.changed()) => drop(moved.map_err(silent)?),
            }
        };
        // The answers to uploads are short, but one that completes many parts can come slowly.
        let mut body = Vec::new();
        while let Some(piece) = (timeout(self.silence, answer.chunk())
            .await
            .map_err(silent)?)
        .map_err(failed)?
        {
            body.extend(piece);
        }
        let mut response = HttpResponse::new(body.into());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        Ok(response)
    }
}

/// Tells `progress` how much the connection has taken.
fn in_pieces(bytes: Bytes, progress: watch::Sender<usize>) -> reqwest::Body {
    if bytes.is_empty() {
        return bytes.into();
    }
    let starts = stream::iter((0..bytes.len()).step_by(PIECE_BYTES));
    reqwest::Body::wrap_stream(starts.map(move |start| {
        let end = bytes.len().min(start + PIECE_BYTES);
        progress.send_replace(end);
        io::Result::Ok(bytes.slice(start..end))
    }))
}

fn failed(error: reqwest::Error) -> io::Error {
    io::Error::other(error.without_url())
}

fn silent(_: tokio::time::error::Elapsed) -> io::Error {
    io::Error::new(ErrorKind::TimedOut, "it was silent for too long")
}
