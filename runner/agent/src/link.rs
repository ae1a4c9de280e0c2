//! The connection to the server. Runs outlive connections: an agent cannot tell a dead server from
//! a broken network, so it computes on and dials again.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use backon::BackoffBuilder;
use futures_util::{SinkExt, StreamExt};
use rove_client::{Error, Socket};
use rove_protocol::link::{self, Hello, Listener, ToAgent, ToServer};
use rove_protocol::rest::Link;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, timeout};
use tokio_tungstenite::tungstenite::Message;

use crate::Config;
use crate::departure::{self, Presence, Signals};
use crate::health::Health;
use crate::limits::{GOODBYE_TIMEOUT, GREETING_TIMEOUT, HEARTBEAT, LONGEST_RETRY_PAUSE, RETRIES};
use crate::runs::Runs;
use crate::supervisor::AgentContext;
use crate::survey::{self, ProbeServer};

/// Fails only if the server turns the agent away, or was never reached.
pub async fn work(config: Arc<Config>, hello: Hello, signals: Signals) -> Result<()> {
    let (announce, deadline) = watch::channel(None);
    let (presence, observed) = watch::channel(Presence::default());
    let health = Health::new(config.clone());
    health.check_if_suspect().await;
    let mut agent = Agent {
        fault: health.fault(),
        health: health.clone(),
        config: config.clone(),
        hello,
        socket: None,
        runs: Runs::default(),
        presence,
        deadline,
        surveys: JoinSet::new(),
    };
    let result = tokio::select! {
        result = departure::oversee(&config, signals, observed, &announce) => result,
        result = agent.keep_linked() => result,
        never = health.watch() => match never {},
    };
    agent.leave().await;
    result
}

struct Agent {
    config: Arc<Config>,
    hello: Hello,
    health: Arc<Health>,
    /// What the server has been told is marked as seen.
    fault: watch::Receiver<Option<String>>,
    socket: Option<Socket>,
    runs: Runs,
    presence: watch::Sender<Presence>,
    /// Once it is leaving, by when.
    deadline: watch::Receiver<Option<Instant>>,
    surveys: JoinSet<Option<Link>>,
}

impl Agent {
    /// Succeeds once it is leaving and has no job left.
    async fn keep_linked(&mut self) -> Result<()> {
        let url = self.config.client.url().to_string();
        let name = self.hello.name.clone();
        let mut pauses = RETRIES.build();
        let mut last_trouble = String::new();
        let mut taken_since = None;
        loop {
            let greeting = timeout(GREETING_TIMEOUT, self.greet()).await;
            let trouble = match greeting.unwrap_or_else(|_| Err(anyhow!("it does not answer"))) {
                Ok(ToAgent::Welcome { lease }) => {
                    tracing::info!("host {name} is connected to {url}");
                    (pauses, taken_since, last_trouble) = (RETRIES.build(), None, String::new());
                    (self.presence).send_modify(|it| (it.is_linked, it.was_linked) = (true, true));
                    match self.converse(lease).await {
                        Ok(()) => return Ok(()),
                        Err(trouble) => trouble,
                    }
                }
                Ok(ToAgent::NameTaken { lease }) => {
                    let trouble = anyhow!("another agent is named {name}: choose another --name");
                    if taken_since.get_or_insert_with(Instant::now).elapsed()
                        > lease + LONGEST_RETRY_PAUSE
                    {
                        return Err(trouble);
                    }
                    trouble
                }
                Ok(ToAgent::Refused { reason }) => bail!("{url} refuses this agent: {reason}"),
                Ok(other) => anyhow!("it began with {other:?}"),
                Err(trouble) => match trouble.downcast() {
                    // Later it may be a certificate that is being replaced, and jobs are at stake.
                    Ok(error @ Error::Untrusted { .. }) if !self.presence.borrow().was_linked => {
                        bail!(error)
                    }
                    Ok(Error::Unreachable { cause, .. }) => anyhow!(cause),
                    Ok(error) => error.into(),
                    Err(trouble) => trouble,
                },
            };
            self.socket = None;
            self.presence.send_modify(|it| it.is_linked = false);
            let trouble = trouble.root_cause().to_string();
            if trouble != last_trouble {
                tracing::warn!("no link to {url}, trying on: {trouble}");
                last_trouble = trouble;
            }
            tokio::time::sleep(pauses.next().unwrap_or(LONGEST_RETRY_PAUSE)).await;
        }
    }

    /// Connects, and gives the server's first word.
    async fn greet(&mut self) -> Result<ToAgent> {
        let refused = |reason| Ok(ToAgent::Refused { reason });
        let socket = match self.config.client.dial().await {
            Err(Error::Refused(problem)) if problem.status < 500 => return refused(problem.detail),
            // Later it may be a gateway that is being set up anew, and jobs are at stake.
            Err(Error::Foreign { cause, .. }) if !self.presence.borrow().was_linked => {
                return refused(cause);
            }
            dialled => self.socket.insert(dialled?),
        };
        let deadline = *self.deadline.borrow();
        let end = deadline.or(self.config.reservation_end.map(Instant::from_std));
        let hello = Hello {
            time_left: end.map(time_until),
            leaving: deadline.is_some(),
            fault: self.fault.borrow_and_update().clone(),
            ..self.hello.clone()
        };
        send(socket, &ToServer::Hello(hello)).await?;
        receive(socket).await
    }

    async fn converse(&mut self, lease: Duration) -> Result<()> {
        let mut beats = tokio::time::interval(HEARTBEAT.min(lease / 5));
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut last_heard = Instant::now();
        let socket = self.socket.as_mut().context("not connected")?;
        let own_end = socket.get_ref().get_ref().local_addr()?.ip();
        let agent = AgentContext {
            config: self.config.clone(),
            health: self.health.clone(),
            address: self.config.address.unwrap_or(own_end),
            lease,
        };
        let _probe_server = offer_probes(socket, &agent).await?;
        self.deadline.mark_changed();
        loop {
            let message = tokio::select! {
                biased;
                message = receive(socket) => {
                    last_heard = Instant::now();
                    match message? {
                        ToAgent::Orders(orders) => {
                            self.runs.obey(orders, &agent);
                            self.presence.send_modify(|it| it.has_runs = !self.runs.is_empty());
                        }
                        ToAgent::Drained if self.deadline.borrow().is_some() => return Ok(()),
                        ToAgent::Measure(peer) if self.surveys.is_empty() => {
                            let encrypted = self.config.encrypts_links;
                            self.surveys.spawn_blocking(move || measure(peer, encrypted));
                        }
                        _ => {}
                    }
                    continue;
                }
                () = tokio::time::sleep_until(last_heard + lease) => bail!("it has fallen silent"),
                Ok(()) = self.deadline.changed() => match *self.deadline.borrow() {
                    Some(deadline) => ToServer::Leaving { time_left: time_until(deadline) },
                    None => continue,
                },
                // Before any report, so that a job that has failed here is not sent here again.
                Ok(()) = self.fault.changed() => ToServer::Health(self.fault.borrow().clone()),
                Some(surveyed) = self.surveys.join_next() => match surveyed {
                    Ok(Some(link)) => ToServer::Measured(link),
                    _ => continue,
                },
                _ = beats.tick() => ToServer::Reports(self.runs.reports()),
                () = self.runs.until_urgent() => ToServer::Reports(self.runs.reports()),
            };
            timeout(lease, send(socket, &message)).await??;
        }
    }

    /// Stops every runner, and then tells the server, which need not wait out the lease.
    async fn leave(mut self) {
        self.runs.stop().await;
        if let Some(mut socket) = self.socket {
            let goodbye = async {
                if send(&mut socket, &ToServer::Goodbye).await.is_ok() {
                    while receive(&mut socket).await.is_ok() {}
                }
            };
            let _ = timeout(GOODBYE_TIMEOUT, goodbye).await;
        }
    }
}

fn time_until(end: Instant) -> Duration {
    end.saturating_duration_since(Instant::now())
}

/// A host works without its link being measured, so only a broken connection is an error.
async fn offer_probes(socket: &mut Socket, agent: &AgentContext) -> Result<Option<ProbeServer>> {
    let address = agent.address;
    let probe_server = ProbeServer::open(address, agent.config.encrypts_links)
        .inspect_err(|error| tracing::warn!("cannot answer probes on {address}: {error}"))
        .ok();
    if let Some(probe_server) = &probe_server {
        send(socket, &ToServer::Answering(probe_server.listener)).await?;
    }
    Ok(probe_server)
}

fn measure(peer: Listener, encrypted: bool) -> Option<Link> {
    let warn = |error: &std::io::Error| {
        tracing::warn!(
            "cannot measure the link to {}, a host of this site: {error} (if hosts cannot reach \
             each other, give their agents --address or --site)",
            peer.address
        );
    };
    survey::measure(peer, encrypted).inspect_err(warn).ok()
}

async fn send(socket: &mut Socket, message: &ToServer) -> Result<()> {
    Ok(socket.send(Message::binary(link::encode(message))).await?)
}

async fn receive(socket: &mut Socket) -> Result<ToAgent> {
    loop {
        let message = socket.next().await.context("the connection closed")??;
        if message.is_binary() {
            return Ok(link::decode(&message.into_data())?);
        }
    }
}
