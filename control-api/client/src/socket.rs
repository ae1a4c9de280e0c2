//! The WebSocket that an agent dials.

use rove_protocol::link;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, tungstenite};

use crate::{Client, Error, tls};

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

impl Client {
    /// Opens an agent's link, with the credentials and the trust of its plain requests.
    pub async fn dial(&self) -> Result<Socket, Error> {
        self.doubt_plaintext();
        self.check_plaintext().await?;
        let url = format!(
            "{}{}/link",
            self.url.replacen("http", "ws", 1),
            link::PREFIX
        );
        let mut request = (url.into_client_request()).map_err(|error| self.foreign(error))?;
        request.headers_mut().extend(self.credentials.clone());
        let (no_delay, tls) = (true, Some(Connector::Rustls(self.tls.clone())));
        match tokio_tungstenite::connect_async_tls_with_config(request, None, no_delay, tls).await {
            Ok((socket, _)) => Ok(socket),
            Err(tungstenite::Error::Http(response)) => {
                let body = response.body().as_deref().unwrap_or_default();
                Err(self.refusal(response.status(), body))
            }
            Err(error) => Err(match tls::explain(&error) {
                Some(cause) => Error::Untrusted {
                    url: self.url.clone(),
                    cause,
                },
                None => self.unreachable(error),
            }),
        }
    }
}
