//! Reading a log or the events to their end, through restarts of the server.

use std::collections::VecDeque;
use std::sync::Once;
use std::time::{Duration, Instant};

use reqwest::{Method, Response};
use rove_protocol::JobId;
use rove_protocol::rest::{Event, Stream};
use serde::de::DeserializeOwned;

use crate::{Client, Error};

/// How long a server may be away before the user is told. Its followers never give up, since a
/// script would take that for the end of a job that still runs.
const UNREMARKED_OUTAGE: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub struct Follower<'a> {
    client: &'a Client,
    /// With a query, which the offset completes.
    path: String,
    offset: u64,
    response: Option<Response>,
    /// If the very first request fails, the address is more likely wrong than the server away.
    has_connected: bool,
}

/// What a follower found.
enum Step {
    Piece(Vec<u8>),
    /// What follows starts at the offset again.
    Reconnected,
    End,
}

impl<'a> Follower<'a> {
    fn new(client: &'a Client, path: String, offset: u64) -> Self {
        Self {
            client,
            path,
            offset,
            response: None,
            has_connected: false,
        }
    }

    /// Reads to the job's end if `follow`, and otherwise what is there now.
    pub fn log(
        client: &'a Client,
        id: JobId,
        (stream, rank): (Stream, Option<u32>),
        follow: bool,
    ) -> Self {
        let rank = rank.map(|rank| format!("&rank={rank}")).unwrap_or_default();
        let path = format!("/jobs/{id}/logs?stream={stream}&follow={follow}{rank}");
        Self::new(client, path, 0)
    }

    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            match self.step().await? {
                Step::Piece(piece) => {
                    self.offset += piece.len() as u64;
                    return Ok(Some(piece));
                }
                Step::Reconnected => {}
                Step::End => return Ok(None),
            }
        }
    }

    async fn step(&mut self) -> Result<Step, Error> {
        if let Some(response) = &mut self.response {
            match response.chunk().await {
                Ok(Some(piece)) => return Ok(Step::Piece(piece.into())),
                Ok(None) => return Ok(Step::End),
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
        self.response = Some(self.connect().await?);
        self.has_connected = true;
        Ok(Step::Reconnected)
    }

    async fn connect(&self) -> Result<Response, Error> {
        let path = format!("{}&offset={}", self.path, self.offset);
        let connect = async || self.client.send(self.client.api(Method::GET, &path)).await;
        match self.has_connected {
            true => through_outage(connect).await,
            false => connect().await,
        }
    }
}

async fn through_outage<T>(request: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    static REMARK: Once = Once::new();
    let outage = Instant::now();
    loop {
        match request().await {
            Err(error @ Error::Unreachable { .. }) => {
                if outage.elapsed() > UNREMARKED_OUTAGE {
                    REMARK.call_once(|| eprintln!("rove: {error}; waiting for it"));
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            result => return result,
        }
    }
}

impl Client {
    /// Like [`Self::get`], for a server that has answered before, and so is waited for.
    pub async fn get_again<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        through_outage(async || self.get(path).await).await
    }
}

pub struct Events<'a> {
    follower: Follower<'a>,
    unread: VecDeque<u8>,
}

impl<'a> Events<'a> {
    /// The server must just have answered, since any failure to reach it is taken for an outage.
    pub fn follow(client: &'a Client, id: JobId, offset: u64) -> Self {
        let mut follower = Follower::new(client, format!("/jobs/{id}/events?follow=true"), offset);
        follower.has_connected = true;
        let unread = VecDeque::new();
        Self { follower, unread }
    }

    /// None after the job's last event.
    pub async fn next(&mut self) -> Result<Option<Event>, Error> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                let event = serde_json::from_slice::<Event>(&line);
                let event = event.map_err(|error| self.follower.client.foreign(error))?;
                self.follower.offset = event.offset + 1;
                return Ok(Some(event));
            }
            match self.follower.step().await? {
                Step::Piece(piece) => self.unread.extend(piece),
                Step::Reconnected => self.unread.clear(),
                Step::End => return Ok(None),
            }
        }
    }
}
