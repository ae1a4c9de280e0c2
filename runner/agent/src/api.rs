//! An attempt's requests to the server. All of them can be repeated, and are.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use backon::Retryable;
use bytes::Bytes;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Method, RequestBuilder};
use rove_client::{Client, Error};
use rove_protocol::Code;
use rove_protocol::link::{self, RunId};
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;
use tokio_util::io::{ReaderStream, SyncIoBridge};

use crate::limits::{OUTPUT_PIECE_BYTES, REQUEST_TIMEOUT, RETRIES, TRIES_ON_A_FAILING_SERVER};

/// What to do about a server that answers but fails, as with a full disk. One that cannot be
/// reached is always waited for: if the job moves meanwhile, the order's end stops the wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    GiveUp,
    Wait,
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    prefix: String,
    on_failure: OnFailure,
}

impl Api {
    pub fn new(client: &Client, run: RunId, on_failure: OnFailure) -> Self {
        Self {
            client: client.clone(),
            prefix: format!("{}/jobs/{}/attempts/{}", link::PREFIX, run.job, run.attempt),
            on_failure,
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, &format!("{}{path}", self.prefix))
    }

    async fn retry<T, F: Future<Output = Result<T, Error>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, Error> {
        let mut failures = 0;
        let tries_again = |error: &Error| {
            if !may_pass(error) {
                return matches!(error, Error::Unreachable { .. });
            }
            failures += 1;
            if failures == TRIES_ON_A_FAILING_SERVER && self.on_failure == OnFailure::Wait {
                tracing::warn!("{error}; trying on");
            }
            failures < TRIES_ON_A_FAILING_SERVER || self.on_failure == OnFailure::Wait
        };
        call.retry(RETRIES).when(tries_again).await
    }

    pub async fn call(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, Error> {
        let body = Bytes::from(body);
        let request = || self.request(method.clone(), path).body(body.clone());
        self.retry(|| self.client.bytes(request().timeout(REQUEST_TIMEOUT)))
            .await
    }

    pub async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Vec<u8>,
    ) -> Result<T, Error> {
        link::decode(&self.call(method, path, body).await?)
            .map_err(|error| self.client.foreign(error))
    }

    pub async fn post(&self, path: &str, message: Vec<u8>) -> Result<(), Error> {
        self.call(Method::POST, path, message).await.map(drop)
    }

    pub async fn get(&self, path: &str) -> Result<Vec<u8>, Error> {
        self.call(Method::GET, path, Vec::new()).await
    }

    pub async fn download(&self, path: &str, to: &Path) -> Result<(), Error> {
        self.retry(|| self.client.download(self.request(Method::GET, path), to))
            .await
    }

    pub async fn upload(&self, path: &str, from: &Path) -> Result<(), Error> {
        self.retry(|| async {
            let file = tokio::fs::File::open(from).await?;
            let length = file.metadata().await?.len();
            let request = self
                .request(Method::PUT, path)
                .header(CONTENT_LENGTH, length);
            self.client.send(request.body(file)).await.map(drop)
        })
        .await
    }

    /// Sends what `write` writes, which it does on a thread of its own, anew for each try.
    pub async fn upload_stream(
        &self,
        path: &str,
        write: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let write = Arc::new(write);
        self.retry(|| async {
            let (writing, reading) = tokio::io::duplex(OUTPUT_PIECE_BYTES);
            let write = write.clone();
            let writer = spawn_blocking(move || write(&mut SyncIoBridge::new(writing)));
            let body = Body::wrap_stream(ReaderStream::with_capacity(reading, OUTPUT_PIECE_BYTES));
            let request = self.request(Method::PUT, path).body(body);
            self.client.send(request).await?;
            // The body also ends if the writer fails, and may look whole then.
            Ok(writer.await.map_err(io::Error::other)??)
        })
        .await
    }
}

/// Whether the fault is the server's, or that of a gateway before it.
fn may_pass(error: &Error) -> bool {
    let is_failure = |code| matches!(code, Code::Internal | Code::DiskFull | Code::TimedOut);
    matches!(error, Error::Foreign { .. }) || error.code().is_some_and(is_failure)
}
