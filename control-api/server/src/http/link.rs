//! An agent's WebSocket.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Extension;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use rove_protocol::link::{self, Hello, ToAgent, ToServer};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{App, Caller};
use crate::core::LinkId;

/// For a greeting to come, and for a message to leave.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn upgrade(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.on_upgrade(async move |socket| {
        if let Err(error) = serve(app, caller, socket).await {
            tracing::warn!("an agent's link failed: {error:#}");
        }
    })
}

async fn serve(app: App, caller: Caller, mut socket: WebSocket) -> Result<()> {
    static LINKS: AtomicU64 = AtomicU64::new(0);
    let link = LinkId(LINKS.fetch_add(1, Ordering::Relaxed));
    let greeted = tokio::select! {
        biased;
        why = caller.ended() => bail!("its token {why}"),
        greeted = timeout(PATIENCE, receive(&mut socket)) => greeted??,
    };
    let ToServer::Hello(mut hello) = greeted else {
        bail!("it did not begin with a greeting");
    };
    let name = hello.name.clone();
    if let Err(reason) = check_binding(&app, &caller, &name) {
        return send(&mut socket, &ToAgent::Refused { reason }).await;
    }
    // An agent's own word would let it pass for another.
    hello.instance = (caller.instance.clone()).unwrap_or(format!("keyless {}", hello.instance));
    // Its jobs then move away before the token expires, as before the end of a reservation.
    let token_time = caller.token().time_left();
    hello.time_left = hello.time_left.into_iter().chain(token_time).min();
    let (outbox, mut outgoing) = mpsc::unbounded_channel();
    let greeting = admit(&app, link, hello, outbox).await?;
    if !matches!(greeting, ToAgent::Welcome { .. }) {
        return send(&mut socket, &greeting).await;
    }
    tracing::info!(host = %name, token_id = %caller.token().id, "host {name} is up");
    let conversation = async {
        send(&mut socket, &greeting).await?;
        converse(&app, &name, link, &mut socket, &mut outgoing).await
    };
    let ending = tokio::select! {
        biased;
        why = caller.ended() => Err(why),
        ending = conversation => Ok(ending),
    };
    match &ending {
        Err(why) => tracing::warn!(host = %name, "host {name} is cut off: its token {why}"),
        Ok(Ok(())) => tracing::info!(host = %name, "host {name} has left"),
        Ok(Err(error)) => tracing::warn!(host = %name, "host {name} is unreachable: {error}"),
    }
    let forget = app.owner.observe(move |owned| {
        owned.links.remove(&link);
        match ending {
            Err(_) => owned.core.cut_off(&name, link),
            Ok(_) => owned.core.disconnect(&name, link),
        }
        Ok(())
    });
    Ok(forget.await?)
}

fn check_binding(app: &App, caller: &Caller, name: &str) -> Result<(), String> {
    match &caller.token().host {
        Some(host) if host != name => Err(format!(
            "this token is bound to host {host}: give that as --name, or use another token"
        )),
        None if app.tokens.is_bound(name) => Err(format!(
            "host {name} has a token of its own: use that one, or another --name"
        )),
        _ => Ok(()),
    }
}

async fn admit(
    app: &App,
    link: LinkId,
    hello: Hello,
    outbox: mpsc::UnboundedSender<ToAgent>,
) -> Result<ToAgent> {
    let greeting = app.owner.observe(move |owned| {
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
        match &message {
            ToServer::Health(Some(cause)) => {
                tracing::warn!(host = %name, "host {name} is closed: {}", cause.escape_debug());
            }
            ToServer::Health(None) => tracing::info!(host = %name, "host {name} is well again"),
            _ => {}
        }
        let (name, is_leaving) = (name.to_string(), message == ToServer::Goodbye);
        let heard = app.owner.observe(move |owned| {
            owned.core.receive(&name, link, message);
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
    let message = Message::binary(link::encode(message));
    Ok(timeout(PATIENCE, socket.send(message)).await??)
}
