//! TLS 1.3 between those who share a secret.
//!
//! Rustls takes no pre-shared keys. So the secret yields Ed25519 keys, one for all clients and one
//! for each listener, and both ends authenticate with raw public keys (RFC 7250). The keys of the
//! traffic come from each connection's own key exchange.

use hmac::{Hmac, KeyInit, Mac};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{AlwaysResolvesClientRawPublicKeys, Resumption};
use rustls::crypto::{CryptoProvider, ring, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error,
    PeerIncompatible, ServerConfig, SignatureScheme,
};
use sha2::Sha256;
use std::sync::{Arc, LazyLock};

/// The application protocols (ALPN). With the second, TLS ends after the handshake.
const ENCRYPTED: &[u8] = b"rove-link";
pub(super) const PLAINTEXT: &[u8] = b"rove-link-plaintext";

/// In PKCS #8, what precedes the 32 bytes of an Ed25519 private key (RFC 8410, section 10.3).
const ED25519_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// AES-128-GCM is the fastest of the suites on the processors of clusters.
#[allow(deprecated, reason = "ring is the provider that the workspace builds")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    Arc::new(CryptoProvider {
        cipher_suites: vec![ring::cipher_suite::TLS13_AES_128_GCM_SHA256],
        ..ring::default_provider()
    })
});

pub type Secret = [u8; 32];

/// What a listener and its clients know beforehand.
#[derive(Clone, Copy)]
pub struct Credentials {
    pub secret: Secret,
    /// Tells apart the listeners that share the secret, so that a connection cannot be led to another.
    pub listener: u32,
    /// A connection is in the clear only if neither end sets this.
    pub encrypted: bool,
}

impl Credentials {
    pub(super) fn client_config(&self) -> Result<Arc<ClientConfig>, Error> {
        let own = AlwaysResolvesClientRawPublicKeys::new(self.client_key()?);
        let mut config = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_protocol_versions(&[&TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Pinned(self.listener_key()?)))
            .with_client_cert_resolver(Arc::new(own));
        config.alpn_protocols = self.protocols();
        config.resumption = Resumption::disabled();
        Ok(Arc::new(config))
    }

    pub(super) fn server_config(&self) -> Result<Arc<ServerConfig>, Error> {
        let own = AlwaysResolvesServerRawPublicKeys::new(self.listener_key()?);
        let mut config = ServerConfig::builder_with_provider(PROVIDER.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(Arc::new(Pinned(self.client_key()?)))
            .with_cert_resolver(Arc::new(own));
        config.alpn_protocols = self.protocols();
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }

    /// In order of preference. The handshake authenticates the choice.
    fn protocols(&self) -> Vec<Vec<u8>> {
        match self.encrypted {
            true => vec![ENCRYPTED.into()],
            false => vec![PLAINTEXT.into(), ENCRYPTED.into()],
        }
    }

    fn client_key(&self) -> Result<Arc<CertifiedKey>, Error> {
        self.key("rove link caller")
    }

    fn listener_key(&self) -> Result<Arc<CertifiedKey>, Error> {
        // The label is part of the protocol.
        self.key(&format!("rove link door {}", self.listener))
    }

    fn key(&self, label: &str) -> Result<Arc<CertifiedKey>, Error> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.secret).expect("HMAC takes any key");
        let seed = mac.chain_update(label).finalize().into_bytes();
        let private = ring::sign::any_eddsa_type(&[ED25519_PREFIX, &seed].concat().into())?;
        let public = private.public_key().expect("ring gives Ed25519's").to_vec();
        Ok(Arc::new(CertifiedKey::new(vec![public.into()], private)))
    }
}

/// Accepts only the holder of one key.
#[derive(Debug)]
struct Pinned(Arc<CertifiedKey>);

impl Pinned {
    fn check_key(&self, shown: &CertificateDer) -> Result<(), Error> {
        match *shown == self.0.cert[0] {
            true => Ok(()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }
}

/// The methods that rustls's two traits for verifiers have in common.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            key: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let algorithms = &PROVIDER.signature_verification_algorithms;
            verify_tls13_signature_with_raw_key(message, &key[..].into(), signature, algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Pinned {
    verify_signatures!();

    fn verify_server_cert(
        &self,
        key: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check_key(key)?;
        Ok(ServerCertVerified::assertion())
    }
}

impl ClientCertVerifier for Pinned {
    verify_signatures!();

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        key: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check_key(key)?;
        Ok(ClientCertVerified::assertion())
    }
}
