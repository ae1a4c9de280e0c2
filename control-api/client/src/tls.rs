//! Whom a client trusts, and what to say when it does not.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use rove_protocol::access::Fingerprint;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

/// Trusts the key with `fingerprint`, and the authorities in `ca` or else the system's.
pub fn config(
    url: &Url,
    ca: Option<&Path>,
    fingerprint: Option<Fingerprint>,
) -> Result<ClientConfig> {
    let authorities = match ca.filter(|_| url.scheme() == "https") {
        Some(path) => read_authorities(path)
            .with_context(|| format!("cannot use {path:?} as --ca or ROVE_CA"))?
            .into(),
        None => OnceLock::new(),
    };
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds quickly"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let trust = Trust {
        fingerprint,
        authorities,
        algorithms: provider.signature_verification_algorithms,
    };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust))
        .with_no_client_auth())
}

fn read_authorities(path: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(&std::fs::read(path)?) {
        roots.add(certificate?)?;
    }
    ensure!(
        !roots.is_empty(),
        "it holds no certificate: give a PEM file, with `BEGIN CERTIFICATE` in it"
    );
    Ok(roots)
}

fn system_authorities() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

#[derive(Debug)]
struct Trust {
    fingerprint: Option<Fingerprint>,
    /// The system's are read only if they are needed, which takes longer than most commands do.
    authorities: OnceLock<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let certificate = ParsedCertificate::try_from(certificate)?;
        // The handshake's signature proves that the server has this key, so its name does not matter.
        if self.fingerprint != Some(Fingerprint::of(&certificate.subject_public_key_info())) {
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                self.authorities.get_or_init(system_authorities),
                intermediates,
                now,
                self.algorithms.all,
            )?;
            verify_server_name(&certificate, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The cause and the cure, if `error` comes from TLS.
pub fn explain(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = error.downcast_ref::<rustls::Error>() {
        return Some(match error {
            rustls::Error::InvalidCertificate(flaw) => explain_certificate(flaw),
            rustls::Error::InvalidMessage(_) => {
                "it does not speak TLS: start it without --plaintext, or write http:// if the \
                 network is trusted"
                    .into()
            }
            _ => format!("TLS failed: {error}"),
        });
    }
    // An I/O error's `source` skips the error that it wraps.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => explain(wrapped),
        None => explain(error.source()?),
    }
}

fn explain_certificate(flaw: &CertificateError) -> String {
    use CertificateError::*;
    let cure = match flaw {
        UnknownIssuer | BadSignature => {
            return "its certificate is not signed by an authority that is trusted here, and \
                    the token does not end in its key's fingerprint: use a whole and current token \
                    of this server, or name the authority's certificate with --ca or ROVE_CA"
                .into();
        }
        // rustls has no variant for this, and does not export the type that it wraps.
        Other(other) if format!("{other:?}").contains("CaUsedAsEndEntity") => {
            return "its certificate is an authority's, which cannot also name a server: \
                    make one with `-addext basicConstraints=CA:FALSE`"
                .into();
        }
        NotValidForName | NotValidForNameContext { .. } => {
            "call the server by a name in its subjectAltName, or add this name there"
        }
        Expired | ExpiredContext { .. } => "renew it, or check this machine's clock",
        NotValidYet | NotValidYetContext { .. } => "check this machine's clock",
        _ => "give the server another",
    };
    format!("its certificate is refused ({flaw}): {cure}")
}
