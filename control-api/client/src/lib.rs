//! How the command line and agents call the server.

mod follow;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, Url};
use rove_protocol::{Code, Problem, rest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

pub use follow::{Events, Follower};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a question whose answer is small.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request may or may not have taken effect.
    #[error("cannot reach the server at {url}: {cause}")]
    Unreachable { url: String, cause: String },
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

/// Parses `http://HOST:PORT`, where the scheme may be left out.
pub fn parse_url(text: &str) -> anyhow::Result<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{}", text.trim()))
        .with_context(|| format!("{text:?} is not a server's address, such as http://host:7683"))?;
    if url.scheme() != "http" {
        bail!(
            "this release speaks only http, not {}: use a tunnel to encrypt it",
            url.scheme()
        );
    }
    Ok(url)
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// Without a final slash.
    url: String,
    authorization: HeaderValue,
}

impl Client {
    pub fn new(url: &Url, token: &str) -> anyhow::Result<Self> {
        let token = token.trim();
        let is_plain = token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            is_plain,
            "the token holds characters that no token has: copy it again"
        );
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))?;
        authorization.set_sensitive(true);
        // A proxy that is set for the web would get the token, and cannot reach a cluster's inside.
        let builder = reqwest::Client::builder().no_proxy();
        Ok(Self {
            http: builder.connect_timeout(CONNECT_TIMEOUT).build()?,
            url: url.as_str().trim_end_matches('/').into(),
            authorization,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn authorization(&self) -> &HeaderValue {
        &self.authorization
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        request.header(AUTHORIZATION, &self.authorization)
    }

    /// A request to a path of the REST API, such as `/jobs`.
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, &format!("{}{path}", rest::PREFIX))
    }

    /// Gives a response only if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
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
        let (url, cause) = (self.url.clone(), status.to_string());
        Err(match serde_json::from_slice(&body) {
            Ok(problem) => Error::Refused(problem),
            // A gateway says so while the server behind it is down.
            Err(_) if status.is_server_error() => Error::Unreachable { url, cause },
            Err(_) => Error::Foreign { url, cause },
        })
    }

    pub async fn bytes(&self, request: RequestBuilder) -> Result<Vec<u8>, Error> {
        let body = self.send(request).await?.bytes().await;
        Ok(body.map_err(|error| self.unreachable(error))?.into())
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Error> {
        serde_json::from_slice(&self.bytes(request).await?).map_err(|error| self.foreign(error))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.json(self.api(Method::GET, path).timeout(ANSWER_TIMEOUT))
            .await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Error> {
        self.json(
            self.api(Method::POST, path)
                .json(body)
                .timeout(ANSWER_TIMEOUT),
        )
        .await
    }

    pub async fn download(&self, request: RequestBuilder, to: &Path) -> Result<(), Error> {
        let mut response = self.send(request).await?;
        let mut file = tokio::fs::File::create(to).await?;
        while let Some(piece) = response
            .chunk()
            .await
            .map_err(|error| self.unreachable(error))?
        {
            file.write_all(&piece).await?;
        }
        Ok(file.flush().await?)
    }

    pub fn unreachable(&self, error: impl Into<anyhow::Error>) -> Error {
        let (url, cause) = (self.url.clone(), error.into().root_cause().to_string());
        Error::Unreachable { url, cause }
    }

    pub fn foreign(&self, cause: impl ToString) -> Error {
        let (url, cause) = (self.url.clone(), cause.to_string());
        Error::Foreign { url, cause }
    }
}
