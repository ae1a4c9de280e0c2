//! Whom a client trusts, and what to say when it does not.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{CertificateError, ClientConfig, RootCertStore};

/// Trusts only the authorities in `ca` if it is given, and otherwise the system's.
pub fn config(url: &Url, ca: Option<&Path>) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    match ca {
        // Reading the system's authorities takes longer than most commands do.
        _ if url.scheme() == "http" => {}
        Some(path) => add_authorities(&mut roots, path)
            .with_context(|| format!("cannot use {path:?} as --ca or ROVE_CA"))?,
        None => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
    }
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds quickly"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn add_authorities(roots: &mut RootCertStore, path: &Path) -> Result<()> {
    for certificate in CertificateDer::pem_slice_iter(&std::fs::read(path)?) {
        roots.add(certificate?)?;
    }
    ensure!(
        !roots.is_empty(),
        "it holds no certificate: give a PEM file, with `BEGIN CERTIFICATE` in it"
    );
    Ok(())
}

/// The cause and the cure, if `error` comes from TLS.
pub fn explain(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = error.downcast_ref::<rustls::Error>() {
        return Some(match error {
            rustls::Error::InvalidCertificate(flaw) => explain_certificate(flaw),
            rustls::Error::InvalidMessage(_) => {
                "it does not speak TLS: use http://, or start it with --tls-cert".into()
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
            return "its certificate is not signed by an authority that is trusted here: \
                    name the authority's certificate with --ca or ROVE_CA"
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
