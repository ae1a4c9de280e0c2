//! How the command line and agents call the server.

mod download;
mod follow;
mod plaintext;
mod progress;
mod socket;
mod tls;
pub mod upload;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use rove_protocol::access::{self, AGENT_KEY_HEADER, Fingerprint};
use rove_protocol::{Code, Problem, rest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

pub use download::{fetch_checkpoint, fetch_files};
pub use follow::{Events, Follower};
pub use socket::Socket;

/// Whether only this machine can reach the address.
pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(access::is_loopback)
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request may or may not have taken effect.
    #[error("cannot reach the server at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    /// Only from [`Client::dial`]. To a plain request this is an outage, which the operator may end.
    #[error("cannot reach the server at {url}: {cause}")]
    Untrusted { url: String, cause: String },
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error("{url} does not answer as this release of Rove's server does: {cause}")]
    Foreign { url: String, cause: String },
    #[error(transparent)]
    Local(#[from] std::io::Error),
}

impl Error {
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Refused(problem) => Some(problem.code),
            _ => None,
        }
    }
}

/// Parses `http://HOST:PORT` or `https://HOST:PORT`. Without a scheme, it is the first only for this
/// machine.
pub fn parse_url(text: &str) -> anyhow::Result<Url> {
    parse_url_or(text, |url| if is_loopback(url) { "http" } else { "https" })
}

/// For an address without a scheme, `choose` gives one.
pub fn parse_url_or(text: &str, choose: impl Fn(&Url) -> &str) -> anyhow::Result<Url> {
    let parse = |prefix: &str| {
        Url::parse(&format!("{prefix}{}", text.trim())).with_context(|| {
            format!("{text:?} is not a server's address, such as https://host:7683")
        })
    };
    let url = match text.contains("://") {
        true => parse("")?,
        false => parse(&format!("{}://", choose(&parse("http://")?)))?,
    };
    ensure!(
        matches!(url.scheme(), "http" | "https"),
        "a server speaks http or https, not {}",
        url.scheme()
    );
    // The address is not repeated, since this may be a sign-in link.
    ensure!(
        url.fragment().or(url.query()).or(url.password()).is_none() && url.username().is_empty(),
        "a server's address has no `#`, `?` or `@`: write it as https://host:7683, \
         and put the token in ROVE_TOKEN"
    );
    Ok(url)
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// Without a final slash.
    url: String,
    credentials: HeaderMap,
    tls: Arc<rustls::ClientConfig>,
    /// For http to another machine.
    plaintext: Option<Arc<plaintext::Guard>>,
}

impl Client {
    pub fn new(url: &Url, token: &str) -> anyhow::Result<Self> {
        Self::trusting(url, token, None)
    }

    /// `ca` is a PEM file of the authorities to trust in place of the system's. The key whose
    /// fingerprint the token has is trusted besides.
    pub fn trusting(url: &Url, token: &str, ca: Option<&Path>) -> anyhow::Result<Self> {
        let token = token.trim();
        let is_plain = token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            is_plain,
            "the token holds characters that no token has: copy it again"
        );
        let authorization = (AUTHORIZATION, secret(format!("Bearer {token}"))?);
        let tls = tls::config(url, ca, Fingerprint::split(token).1)?;
        let builder = reqwest::Client::builder()
            // A proxy that is set for the web would get the token, and cannot reach a cluster's inside.
            .no_proxy()
            .redirect(Policy::none())
            .tls_backend_preconfigured(tls.clone())
            .connect_timeout(CONNECT_TIMEOUT);
        Ok(Self {
            http: builder.build()?,
            url: url.as_str().trim_end_matches('/').into(),
            credentials: HeaderMap::from_iter([authorization]),
            tls: Arc::new(tls),
            plaintext: (url.scheme() == "http" && !is_loopback(url)).then(Arc::default),
        })
    }

    /// Makes this and its clones one agent, which other holders of its token cannot pass for.
    pub fn with_agent_key(mut self) -> anyhow::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| anyhow!("no random numbers: {error}"))?;
        (self.credentials).insert(AGENT_KEY_HEADER, secret(hex::encode(key))?);
        Ok(self)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        let header = self.credentials[AUTHORIZATION].to_str().unwrap_or_default();
        header.trim_start_matches("Bearer ")
    }

    pub fn authorization(&self) -> &HeaderValue {
        &self.credentials[AUTHORIZATION]
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        request.headers(self.credentials.clone())
    }

    /// A request to a path of the REST API, such as `/jobs`.
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, &format!("{}{path}", rest::PREFIX))
    }

    /// Gives a response only if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        self.check_plaintext().await?;
        self.send_unchecked(request).await
    }

    async fn send_unchecked(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response
            .bytes()
            .await
            .map_err(|error| self.unreachable(error))?;
        Err(self.refusal(status, &body))
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> Error {
        let (url, cause) = (self.url.clone(), status.to_string());
        match serde_json::from_slice(body) {
            Ok(Problem {
                code: Code::Unavailable,
                detail: cause,
                ..
            }) => Error::Unreachable { url, cause },
            Ok(problem) => Error::Refused(problem),
            // A gateway says so while the server behind it is down.
            Err(_) if status.is_server_error() => Error::Unreachable { url, cause },
            Err(_) => Error::Foreign { url, cause },
        }
    }

    pub async fn bytes(&self, request: RequestBuilder) -> Result<Vec<u8>, Error> {
        let body = self.send(request).await?.bytes().await;
        Ok(body.map_err(|error| self.unreachable(error))?.into())
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Error> {
        serde_json::from_slice(&self.bytes(request).await?).map_err(|error| self.foreign(error))
    }

    /// For a question whose answer is small.
    pub async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Error> {
        self.json(request.timeout(ANSWER_TIMEOUT)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.ask(self.api(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Error> {
        self.ask(self.api(Method::POST, path).json(body)).await
    }

    pub async fn delete(&self, path: &str) -> Result<(), Error> {
        let request = self.api(Method::DELETE, path).timeout(ANSWER_TIMEOUT);
        self.send(request).await.map(drop)
    }

    pub async fn download(&self, request: RequestBuilder, to: &Path) -> Result<(), Error> {
        self.save(self.send(request).await?, to, |_| ()).await
    }

    /// Writes a response's body to a file, and tells `advance` the size of each piece.
    pub async fn save(
        &self,
        mut response: Response,
        to: &Path,
        advance: impl Fn(u64),
    ) -> Result<(), Error> {
        let mut file = tokio::fs::File::create(to).await?;
        while let Some(piece) = response
            .chunk()
            .await
            .map_err(|error| self.unreachable(error))?
        {
            file.write_all(&piece).await?;
            advance(piece.len() as u64);
        }
        Ok(file.flush().await?)
    }

    pub fn unreachable(&self, error: impl Into<anyhow::Error>) -> Error {
        self.doubt_plaintext();
        let (url, error) = (self.url.clone(), error.into());
        let cause = tls::explain(&*error).unwrap_or_else(|| error.root_cause().to_string());
        Error::Unreachable { url, cause }
    }

    pub fn foreign(&self, cause: impl ToString) -> Error {
        let (url, cause) = (self.url.clone(), cause.to_string());
        Error::Foreign { url, cause }
    }
}

fn secret(text: String) -> anyhow::Result<HeaderValue> {
    let mut value = HeaderValue::try_from(text)?;
    value.set_sensitive(true);
    Ok(value)
}
