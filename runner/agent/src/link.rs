//! The connection to the server, and the runs that it orders. Runs outlive connections: an agent
//! cannot tell a dead server from a broken network, so it computes on and dials again.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use reqwest::header::AUTHORIZATION;
use rove_protocol::Problem;
use rove_protocol::link::{self, Hello, Order, Report, RunId, Stage, ToAgent, ToServer};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, timeout};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::Config;
use crate::limits::{
    FIRST_RETRY_PAUSE, GOODBYE_TIMEOUT, GREETING_TIMEOUT, HEARTBEAT, LONGEST_RETRY_PAUSE,
};
use crate::supervisor::{Reporter, Setting, supervise};

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// Fails only if the server turns the agent away.
pub async fn work(config: Arc<Config>, hello: Hello, stop: impl Future<Output = ()>) -> Result<()> {
    let mut agent = Agent {
        config,
        hello,
        socket: None,
        runs: BTreeMap::new(),
        supervisors: JoinSet::new(),
        urgent: Arc::default(),
    };
    let result = tokio::select! {
        () = stop => Ok(()),
        Err(refusal) = agent.keep_linked() => Err(refusal),
    };
    agent.leave().await;
    result
}

struct Agent {
    config: Arc<Config>,
    hello: Hello,
    socket: Option<Socket>,
    /// Kept until their orders end, so that a run that is over is never started again.
    runs: BTreeMap<RunId, Run>,
    supervisors: JoinSet<()>,
    urgent: Arc<Notify>,
}

struct Run {
    order: watch::Sender<Order>,
    report: watch::Receiver<Report>,
}

impl Agent {
    async fn keep_linked(&mut self) -> Result<Infallible> {
        let url = self.config.client.url().to_string();
        let name = self.hello.name.clone();
        let mut pause = FIRST_RETRY_PAUSE;
        let mut last_trouble = String::new();
        let mut taken_since = None;
        loop {
            let greeting = timeout(GREETING_TIMEOUT, self.greet()).await;
            let trouble = match greeting.unwrap_or_else(|_| Err(anyhow!("it does not answer"))) {
                Ok(ToAgent::Welcome { lease }) => {
                    tracing::info!("host {name} is connected to {url}");
                    (pause, taken_since, last_trouble) = (FIRST_RETRY_PAUSE, None, String::new());
                    let Err(trouble) = self.converse(lease).await;
                    trouble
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
                Err(trouble) => trouble,
            };
            self.socket = None;
            let trouble = trouble.root_cause().to_string();
            if trouble != last_trouble {
                tracing::warn!("no link to {url}, trying on: {trouble}");
                last_trouble = trouble;
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY_PAUSE);
        }
    }

    /// Connects, and gives the server's first word.
    async fn greet(&mut self) -> Result<ToAgent> {
        let client = &self.config.client;
        let url = format!(
            "{}{}/link",
            client.url().replacen("http", "ws", 1),
            link::PREFIX
        );
        let mut request = url.into_client_request()?;
        (request.headers_mut()).insert(AUTHORIZATION, client.authorization().clone());
        let no_delay = true;
        match tokio_tungstenite::connect_async_with_config(request, None, no_delay).await {
            Err(tungstenite::Error::Http(response)) if response.status().is_client_error() => {
                let body = response.body().as_deref().unwrap_or_default();
                let problem = serde_json::from_slice::<Problem>(body);
                let reason = problem
                    .map_or_else(|_| response.status().to_string(), |problem| problem.detail);
                Ok(ToAgent::Refused { reason })
            }
            connected => {
                let socket = self.socket.insert(connected?.0);
                send(socket, &ToServer::Hello(self.hello.clone())).await?;
                receive(socket).await
            }
        }
    }

    async fn converse(&mut self, lease: Duration) -> Result<Infallible> {
        let mut beats = tokio::time::interval(HEARTBEAT.min(lease / 5));
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut last_heard = Instant::now();
        let socket = self.socket.as_ref().context("not connected")?;
        let own_end = socket.get_ref().get_ref().local_addr()?.ip();
        let setting = Setting {
            config: self.config.clone(),
            address: self.config.address.unwrap_or(own_end),
            lease,
        };
        loop {
            let socket = self.socket.as_mut().context("not connected")?;
            tokio::select! {
                biased;
                message = receive(socket) => {
                    last_heard = Instant::now();
                    if let ToAgent::Orders(orders) = message? {
                        self.obey(orders, &setting);
                    }
                    continue;
                }
                () = tokio::time::sleep_until(last_heard + lease) => bail!("it has fallen silent"),
                Some(_) = self.supervisors.join_next() => continue,
                _ = beats.tick() => {}
                () = self.urgent.notified() => {}
            }
            let reports = self.runs.values().map(Run::report).collect();
            timeout(lease, send(socket, &ToServer::Reports(reports))).await??;
        }
    }

    fn obey(&mut self, orders: Vec<Order>, setting: &Setting) {
        let mut withdrawn = std::mem::take(&mut self.runs);
        for order in orders {
            let run = withdrawn
                .remove(&order.run)
                .unwrap_or_else(|| self.start(order, setting));
            run.order.send_replace(order);
            self.runs.insert(order.run, run);
        }
        for id in withdrawn.keys() {
            tracing::info!("job {}, attempt {}: over", id.job, id.attempt);
        }
    }

    fn start(&mut self, order: Order, setting: &Setting) -> Run {
        tracing::info!(
            "job {}, attempt {}: loading",
            order.run.job,
            order.run.attempt
        );
        let (order_sender, orders) = watch::channel(order);
        let (report, reports) = watch::channel(Report::loading(order));
        let urgent = self.urgent.clone();
        (self.supervisors).spawn(supervise(
            setting.clone(),
            orders,
            Reporter { report, urgent },
        ));
        Run {
            order: order_sender,
            report: reports,
        }
    }

    /// Stops every runner, and then tells the server, which need not wait out the lease.
    async fn leave(mut self) {
        self.runs.clear();
        while self.supervisors.join_next().await.is_some() {}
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

impl Run {
    fn report(&self) -> Report {
        let has_returned = self.report.has_changed().is_err();
        let mut report = self.report.borrow().clone();
        // The server ignores this of a run whose result it has. Any other must not be waited for.
        if has_returned && !matches!(report.stage, Stage::Broken(_) | Stage::Disconnected(_)) {
            report.stage = Stage::Broken("its supervisor has stopped".into());
        }
        report
    }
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
