//! An attempt's requests to the server. All of them can be repeated, and are.

use std::path::Path;

use bytes::Bytes;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Method, RequestBuilder};
use rove_client::{Client, Error};
use rove_protocol::Code;
use rove_protocol::link::{self, RunId};
use serde::de::DeserializeOwned;

use crate::limits::{
    FIRST_RETRY_PAUSE, LONGEST_RETRY_PAUSE, REQUEST_TIMEOUT, TRIES_ON_A_FAILING_SERVER,
};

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
        let (mut pause, mut failures) = (FIRST_RETRY_PAUSE, 0);
        loop {
            match call().await {
                Err(Error::Unreachable { .. }) => {}
                Err(error) if matches!(error.code(), Some(Code::Internal | Code::DiskFull)) => {
                    failures += 1;
                    if failures == TRIES_ON_A_FAILING_SERVER {
                        match self.on_failure {
                            OnFailure::GiveUp => return Err(error),
                            OnFailure::Wait => tracing::warn!("{error}; trying on"),
                        }
                    }
                }
                result => return result,
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY_PAUSE);
        }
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
}
