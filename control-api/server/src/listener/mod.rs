//! Accepts connections and serves HTTP on them. `tls` encrypts them, and `lobby` bounds those that
//! have shown no token.

mod lobby;
mod tls;

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request, StatusCode};
use futures_util::TryFutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use url::Url;

pub use self::lobby::Connection;
use self::lobby::Lobby;
pub use self::tls::Tls;
use crate::URL_FILE;
use crate::identity::Identity;
use crate::limits::{IDLE_CONNECTION_TIMEOUT, MAX_HEADER_BYTES};

/// After a failure to accept, as for lack of descriptors.
const RETRY_PAUSE: Duration = Duration::from_millis(50);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

pub struct Listener {
    tcp: TcpListener,
    bound: SocketAddr,
    /// By which clients know the server, if not by that address.
    url: Option<Url>,
    tls: Option<TlsAcceptor>,
    /// Its TLS comes with [`Self::secure`].
    pub uses_own_key: bool,
}

impl Listener {
    pub async fn bind(address: &str, tls: &Tls, url: Option<Url>) -> Result<Self> {
        let given = match tls {
            Tls::Given(files) => Some(files.acceptor()?),
            Tls::Automatic | Tls::Off => None,
        };
        let tcp = TcpListener::bind(address).await.with_context(|| {
            format!("cannot listen on {address:?}: name a free ADDRESS:PORT with --listen")
        })?;
        let bound = tcp.local_addr()?;
        let uses_own_key = matches!(tls, Tls::Automatic) && is_public(bound);
        ensure!(
            !uses_own_key || url.as_ref().is_none_or(|url| url.scheme() == "https"),
            "--url has http, but on {bound} the server speaks TLS: write https://, or give --plaintext"
        );
        Ok(Self {
            tcp,
            bound,
            url,
            tls: given,
            uses_own_key,
        })
    }

    /// Takes up the server's own certificate, if it is to be used.
    pub async fn secure(mut self, identity: &Identity<'_>) -> Result<Self> {
        if self.uses_own_key {
            let address = self.bound.ip();
            let address = (!address.is_unspecified()).then(|| address.to_string());
            let named = self.url.as_ref().and_then(Url::host_str);
            let named = named.map(|host| host.trim_matches(['[', ']']).to_string());
            let files = identity.certify(address.into_iter().chain(named).collect());
            self.tls = Some(files.await?.acceptor()?);
        }
        Ok(self)
    }

    /// Writes down and gives the address by which clients know the server.
    pub fn announce(&self, data: &Path) -> Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let (bound, mut address) = (self.bound, self.bound);
        if address.ip().is_unspecified() {
            address.set_ip(match address {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        let url = (self.url.as_ref()).map_or(format!("{scheme}://{address}"), |url| {
            url.as_str().trim_end_matches('/').into()
        });
        let partial = data.join("url.partial");
        std::fs::write(&partial, format!("{url}\n"))?;
        std::fs::rename(partial, data.join(URL_FILE))?;
        tracing::info!("listening on {scheme}://{bound}, with data and tokens in {data:?}");
        if self.tls.is_none() && is_public(bound) {
            tracing::warn!("tokens and data are not encrypted, because of --plaintext");
        }
        Ok(url)
    }

    pub async fn serve(self, router: Router) -> ! {
        let lobby = Arc::new(Lobby::new());
        loop {
            let (tcp, peer) = self.accept(&lobby).await;
            let connection = lobby.enter(peer.ip()).await;
            let (tls, router) = (self.tls.clone(), router.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    ended = converse(tcp, tls, router, &connection) => if let Err(error) = ended {
                        tracing::debug!(%peer, "a connection failed: {error}");
                    },
                    () = connection.dismissed() => {
                        tracing::debug!(%peer, "closed a connection that showed no token");
                    }
                }
            });
        }
    }

    async fn accept(&self, lobby: &Lobby) -> (TcpStream, SocketAddr) {
        let mut warned: Option<Instant> = None;
        loop {
            match self.tcp.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    if warned.is_none_or(|time| time.elapsed() > BETWEEN_WARNINGS) {
                        tracing::warn!("cannot accept connections, trying on: {error}");
                        warned = Some(Instant::now());
                    }
                    lobby.dismiss_one();
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        }
    }
}

fn is_public(address: SocketAddr) -> bool {
    !address.ip().to_canonical().is_loopback()
}

/// Answers requests until the connection ends or has become a WebSocket.
async fn converse(
    tcp: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    connection: &Arc<Connection>,
) -> io::Result<()> {
    // Orders and reports are small, and a migration waits for each.
    tcp.set_nodelay(true)?;
    let stream = match tls {
        Some(tls) => Either::Right(tls::shake_hands(&tls, tcp).await?),
        None => Either::Left(tcp),
    };
    let (router, connection) = (TowerToHyperService::new(router), connection.clone());
    let answer = service_fn(move |mut request: Request<Incoming>| {
        let connection = connection.clone();
        connection.note_request();
        request.extensions_mut().insert(connection.clone());
        router.call(request).map_ok(move |mut response| {
            if !connection.is_admitted() || response.status() == StatusCode::UNAUTHORIZED {
                (response.headers_mut()).insert(CONNECTION, HeaderValue::from_static("close"));
            }
            response
        })
    });
    let conversation = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_CONNECTION_TIMEOUT)
        .max_header_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), answer);
    conversation.with_upgrades().await.map_err(io::Error::other)
}
