//! The server's own TLS key and certificate. Tokens carry the key's fingerprint, so the key must last
//! as long as they do: the database has it, and the data folder a copy for a database that has lost it.
//!
//! Every server has a key, so that its tokens are still good when it later listens on the network.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair, PublicKeyData};
use rove_protocol::access::Fingerprint;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;

use crate::database::{Database, Fact};
use crate::random::random_bytes;
use crate::tokens::write_private;

const KEY_FILE: &str = "own-key.pem";
const CERTIFICATE_FILE: &str = "own-cert.pem";
const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub struct PemFiles {
    /// The server's own certificate, and then those of any intermediate authorities.
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub struct Identity<'a> {
    data: &'a Path,
    database: &'a Database,
    key: KeyPair,
}

impl<'a> Identity<'a> {
    /// Makes a key if there is none, or if it is the `retired` one.
    pub async fn load(
        data: &'a Path,
        database: &'a Database,
        retired: Option<Fingerprint>,
    ) -> Result<Self> {
        let known = recall(data, database, Fact::TlsKey, KEY_FILE).await?;
        let known = known.map(|pem| KeyPair::from_pem(&pem)).transpose();
        let key =
            match known.with_context(|| format!("the server's own key, {KEY_FILE}, is damaged"))? {
                Some(key) if Some(fingerprint(&key)) != retired => key,
                // Of the curves that browsers take, this one makes the quickest handshakes.
                _ => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?,
            };
        let identity = Self {
            data,
            database,
            key,
        };
        let pem = identity.key.serialize_pem();
        identity.keep(Fact::TlsKey, KEY_FILE, &pem).await?;
        Ok(identity)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        fingerprint(&self.key)
    }

    /// Keeps the last certificate if it has all of `names`, since browsers and curl may have a copy.
    pub async fn certify(&self, names: Vec<String>) -> Result<PemFiles> {
        let (fact, file) = (Fact::TlsCertificate, CERTIFICATE_FILE);
        let pem = match recall(self.data, self.database, fact, file).await? {
            Some(pem) if self.fits(&pem, &names).unwrap_or(false) => pem,
            _ => self.sign(names).context("cannot make a certificate")?,
        };
        self.keep(fact, file, &pem).await?;
        let (certificate, fingerprint) = (self.data.join(file), self.fingerprint());
        tracing::info!(
            "the certificate is {certificate:?}, whose key has the fingerprint {fingerprint}"
        );
        let key = self.data.join(KEY_FILE);
        Ok(PemFiles { certificate, key })
    }

    fn fits(&self, pem: &str, names: &[String]) -> Result<bool> {
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes())?;
        let certificate = ParsedCertificate::try_from(&certificate)?;
        let mut names = (names.iter()).filter_map(|name| ServerName::try_from(name.as_str()).ok());
        Ok(
            Fingerprint::of(&certificate.subject_public_key_info()) == self.fingerprint()
                && names
                    .all(|name| rustls::client::verify_server_name(&certificate, &name).is_ok()),
        )
    }

    /// The certificate does not expire, since nobody would be there to renew it.
    fn sign(&self, mut names: Vec<String>) -> Result<String> {
        names.push(rustix::system::uname().nodename().to_string_lossy().into());
        names.extend(LOOPBACK_NAMES.map(String::from));
        names.retain(|name| ServerName::try_from(name.as_str()).is_ok());
        let mut params = CertificateParams::new(names)?;
        (params.distinguished_name).push(DnType::CommonName, "Rove server");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // The default depends on the key alone, and Firefox refuses two certificates of one number.
        params.serial_number = Some(random_bytes::<16>()?.to_vec().into());
        Ok(params.self_signed(&self.key)?.pem())
    }

    async fn keep(&self, fact: Fact, file: &str, pem: &str) -> Result<()> {
        if self.database.fact(fact).await?.as_deref() != Some(pem) {
            self.database.set_fact(fact, pem).await?;
        }
        // A server must start on a full disk too.
        if !std::fs::read(self.data.join(file)).is_ok_and(|there| there == pem.as_bytes()) {
            write_private(self.data, file, pem)?;
        }
        Ok(())
    }
}

fn fingerprint(key: &KeyPair) -> Fingerprint {
    Fingerprint::of(&key.subject_public_key_info())
}

async fn recall(
    data: &Path,
    database: &Database,
    fact: Fact,
    file: &str,
) -> Result<Option<String>> {
    if let Some(pem) = database.fact(fact).await? {
        return Ok(Some(pem));
    }
    let path = data.join(file);
    match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        pem => Ok(Some(pem.with_context(|| format!("cannot read {path:?}"))?)),
    }
}
