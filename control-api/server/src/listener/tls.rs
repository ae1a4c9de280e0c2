//! Which certificate the server shows, and the start of an encrypted connection.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rove_protocol::Code;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{InconsistentKeys, ServerConfig};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::identity::PemFiles;

/// The first byte that a TLS client sends.
const HANDSHAKE_RECORD: u8 = 22;

pub enum Tls {
    /// With the server's own certificate, unless only this machine can reach the address.
    Automatic,
    Given(PemFiles),
    Off,
}

impl PemFiles {
    pub(super) fn acceptor(&self) -> Result<TlsAcceptor> {
        let Self { certificate, key } = self;
        let bad_certificate = || format!("cannot use {certificate:?} as --tls-cert");
        let chain = self.read_chain().with_context(bad_certificate)?;
        let secret =
            (self.read_key()).with_context(|| format!("cannot use {key:?} as --tls-key"))?;
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds quickly"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, secret);
        match config {
            Ok(config) => Ok(Arc::new(config).into()),
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => bail!(
                "{key:?} is not the key of the first certificate in {certificate:?}: \
                 give a pair, with the server's own certificate before any authority's"
            ),
            Err(error @ rustls::Error::InvalidCertificate(_)) => Err(error)
                .context("it must be X.509 version 3, with a subjectAltName")
                .with_context(bad_certificate),
            Err(error) => Err(error).with_context(|| {
                format!(
                    "cannot use {key:?} as --tls-key, which must be RSA of 2048 to 4096 bits, \
                     P-256, P-384 or Ed25519"
                )
            }),
        }
    }

    fn read_chain(&self) -> Result<Vec<CertificateDer<'static>>> {
        let text = std::fs::read(&self.certificate)?;
        let chain: Vec<_> = CertificateDer::pem_slice_iter(&text).collect::<Result<_, _>>()?;
        ensure!(
            !chain.is_empty(),
            "it holds no certificate: give a PEM file, with `BEGIN CERTIFICATE` in it"
        );
        Ok(chain)
    }

    fn read_key(&self) -> Result<PrivateKeyDer<'static>> {
        let text = std::fs::read(&self.key)?;
        ensure!(
            !String::from_utf8_lossy(&text).contains("ENCRYPTED"),
            "it has a passphrase: remove that with `openssl pkey -in KEY -out PLAIN`"
        );
        match PrivateKeyDer::from_pem_slice(&text) {
            Err(pem::Error::NoItemsFound) => {
                bail!("it holds no key: give a PEM file, with `BEGIN PRIVATE KEY` in it")
            }
            key => Ok(key?),
        }
    }
}

pub async fn shake_hands(tls: &TlsAcceptor, tcp: TcpStream) -> io::Result<TlsStream<TcpStream>> {
    let mut first = [0];
    if tcp.peek(&mut first).await? == 1 && first != [HANDSHAKE_RECORD] {
        point_to_https(tcp).await?;
        return Err(io::Error::other("it speaks plain http"));
    }
    tls.accept(tcp).await
}

async fn point_to_https(mut tcp: TcpStream) -> io::Result<()> {
    let problem = Code::BadRequest.because("this server speaks TLS: use https:// in its address");
    let body = serde_json::to_string(&problem)?;
    let response = format!(
        "HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    );
    tcp.write_all(response.as_bytes()).await?;
    tcp.shutdown().await?;
    // Closing with the request unread would reset the connection, and lose the answer.
    tokio::io::copy(&mut tcp, &mut tokio::io::sink()).await?;
    Ok(())
}
