//! Agents that speak the real protocol over real sockets, and report jobs that they do not run.

use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use rove_protocol::link::{self, Hello, Order, Report, Stage, ToAgent, ToServer};
use rove_test_cli::grid::Grid;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

pub const CORES: u32 = 8;
/// That of a real agent.
const HEARTBEAT: Duration = Duration::from_millis(250);

pub struct Agent {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    orders: Vec<Order>,
}

impl Agent {
    pub async fn connect(grid: &Grid, name: String, memory_bytes: u64) -> Self {
        let url = format!("{}{}/link", grid.url.replace("http", "ws"), link::PREFIX);
        let mut request = url.into_client_request().unwrap();
        let bearer = format!("Bearer {}", grid.token("agent-token"));
        (request.headers_mut()).insert("authorization", bearer.parse().unwrap());
        let connected = tokio_tungstenite::connect_async_with_config(request, None, true).await;
        let mut agent = Self {
            socket: connected.unwrap().0,
            orders: Vec::new(),
        };
        let hello = Hello {
            instance: name.clone(),
            name,
            cores: CORES,
            memory_bytes,
            ..Hello::default()
        };
        agent.send(ToServer::Hello(hello)).await;
        assert!(matches!(
            agent.receive().await,
            Some(ToAgent::Welcome { .. })
        ));
        agent
    }

    /// A closed socket shows at the next `receive`.
    async fn send(&mut self, message: ToServer) {
        let _ = self
            .socket
            .send(Message::binary(link::encode(&message)))
            .await;
    }

    async fn receive(&mut self) -> Option<ToAgent> {
        let message = link::decode(&self.socket.next().await?.ok()?.into_data()).ok()?;
        if let ToAgent::Orders(orders) = &message {
            self.orders.clone_from(orders);
        }
        Some(message)
    }

    async fn report(&mut self) {
        let started = |&order: &Order| Report {
            stage: Stage::Started,
            ..Report::loading(order)
        };
        let reports = self.orders.iter().map(started).collect();
        self.send(ToServer::Reports(reports)).await;
    }

    /// How long the server takes to answer a report.
    pub async fn round_trip(&mut self) -> Duration {
        let start = Instant::now();
        self.report().await;
        while self.receive().await.unwrap() != ToAgent::Heard {}
        start.elapsed()
    }

    pub async fn work(mut self) {
        let first = tokio::time::Instant::now() + HEARTBEAT.mul_f64(fastrand::f64());
        let mut beats = tokio::time::interval_at(first, HEARTBEAT);
        loop {
            tokio::select! {
                _ = beats.tick() => self.report().await,
                message = self.receive() => if message.is_none() {
                    return;
                },
            }
        }
    }
}
