//! An agent's WebSocket.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use rove_protocol::link::{self, Hello, ToAgent, ToServer};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::App;
use crate::core::LinkId;

/// For a greeting to come, and for a message to leave.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn upgrade(State(app): State<App>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async move |socket| {
        if let Err(error) = serve(app, socket).await {
            tracing::warn!("an agent's link failed: {error:#}");
        }
    })
}

async fn serve(app: App, mut socket: WebSocket) -> Result<()> {
    static LINKS: AtomicU64 = AtomicU64::new(0);
    let link = LinkId(LINKS.fetch_add(1, Ordering::Relaxed));
    let ToServer::Hello(hello) = timeout(PATIENCE, receive(&mut socket)).await?? else {
        bail!("it did not begin with a greeting");
    };
    let name = hello.name.clone();
    let (outbox, mut outgoing) = mpsc::unbounded_channel();
    let greeting = admit(&app, link, hello, outbox).await?;
    if !matches!(greeting, ToAgent::Welcome { .. }) {
        return send(&mut socket, &greeting).await;
    }
    tracing::info!("host {name} is up");
    let conversation = async {
        send(&mut socket, &greeting).await?;
        converse(&app, &name, link, &mut socket, &mut outgoing).await
    };
    match conversation.await {
        Ok(()) => tracing::info!("host {name} has left"),
        Err(error) => tracing::warn!("host {name} is unreachable: {error}"),
    }
    let forget = app.owner.call(move |owned| {
        owned.links.remove(&link);
        owned.core.disconnect(&name, link);
        Ok(())
    });
    Ok(forget.await?)
}

async fn admit(
    app: &App,
    link: LinkId,
    hello: Hello,
    outbox: mpsc::UnboundedSender<ToAgent>,
) -> Result<ToAgent> {
    let greeting = app.owner.call(move |owned| {
        if let Err(refusal) = owned.core.connect(link, hello) {
            return Ok(refusal);
        }
        owned.links.insert(link, outbox);
        let lease = owned.core.lease();
        Ok(ToAgent::Welcome { lease })
    });
    Ok(greeting.await?)
}

async fn converse(
    app: &App,
    name: &str,
    link: LinkId,
    socket: &mut WebSocket,
    outgoing: &mut mpsc::UnboundedReceiver<ToAgent>,
) -> Result<()> {
    loop {
        let message = tokio::select! {
            message = receive(socket) => message?,
            message = outgoing.recv() => {
                send(socket, &message.context("its lease ran out, or it has a newer link")?).await?;
                continue;
            }
        };
        let name = name.to_string();
        let is_leaving = message == ToServer::Goodbye;
        let heard = app.owner.call(move |owned| {
            match message {
                ToServer::Reports(reports) => owned.core.hear(&name, link, reports),
                ToServer::Goodbye => owned.core.goodbye(&name, link),
                ToServer::Leaving { time_left } => owned.core.leaving(&name, link, time_left),
                ToServer::Answering(door) => owned.core.answering(&name, link, door),
                ToServer::Measured(measured) => owned.core.measured(&name, link, measured),
                ToServer::Hello(_) => {}
            }
            Ok(())
        });
        heard.await?;
        if is_leaving {
            return Ok(());
        }
        send(socket, &ToAgent::Heard).await?;
    }
}

async fn receive(socket: &mut WebSocket) -> Result<ToServer> {
    loop {
        if let Message::Binary(bytes) = socket.recv().await.context("the connection closed")?? {
            return Ok(link::decode(&bytes)?);
        }
    }
}

async fn send(socket: &mut WebSocket, message: &ToAgent) -> Result<()> {
    Ok(timeout(
        PATIENCE,
        socket.send(Message::binary(link::encode(message))),
    )
    .await??)
}
