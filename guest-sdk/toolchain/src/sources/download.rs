//! Gets a file from the first of its origins that has the right one.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::{Result, bail, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};
use reqwest::Response;
use rustls::{ClientConfig, RootCertStore};

use super::debian;
use crate::cache::Workshop;
use crate::limits::{DOWNLOAD_SILENCE, MAX_SOURCE_BYTES};
use crate::process::setting;

/// Names a folder, or the address of one, that replaces all other origins.
const MIRROR: &str = "ROVE_MIRROR";

pub struct Origins {
    /// Where the project itself publishes the file.
    pub upstream: &'static str,
    /// A path in the main pool of Debian's mirrors. It names no revision, so it lasts as long as a
    /// Debian release has that version.
    pub debian: Option<&'static str>,
}

impl Origins {
    /// Offers the file of each origin in turn to `accept`, which must verify it.
    pub fn fetch(
        &self,
        what: &str,
        workshop: &Workshop,
        mut accept: impl FnMut(&Path) -> Result<()>,
    ) -> Result<()> {
        eprintln!("rove: fetching {what}");
        let mut failures = String::new();
        for address in self.addresses() {
            // Apt names a mirror on the disk by such an address.
            let address = address
                .strip_prefix("file://")
                .or(address.strip_prefix("file:"))
                .unwrap_or(&address);
            let outcome = if address.contains("://") {
                let file = workshop.directory().join(file_name(address));
                download(address, &file).and_then(|()| accept(&file))
            } else {
                accept(Path::new(address))
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(error) => failures += &format!("\n  {}: {error:#}", without_password(address)),
            }
        }
        bail!(
            "cannot fetch {what}:{failures}\nPut a copy of {} in a folder, and name that in {MIRROR}.",
            self.upstream
        )
    }

    fn addresses(&self) -> Vec<String> {
        let join = |folder: &str, path: &str| format!("{}/{path}", folder.trim_end_matches('/'));
        if let Some(mirror) = setting(MIRROR) {
            let paths = [self.upstream].into_iter().chain(self.debian);
            return paths.map(|path| join(&mirror, file_name(path))).collect();
        }
        // The machine's own mirror is the nearer, and may be all that it can reach.
        let in_debian = (self.debian)
            .and_then(|path| Some(join(&debian::mirror()?, &format!("pool/main/{path}"))));
        in_debian
            .into_iter()
            .chain([self.upstream.into()])
            .collect()
    }
}

pub fn verify(digest: &str, pinned: &str) -> Result<()> {
    ensure!(
        digest == pinned,
        "its contents have the digest {digest}, not {pinned}"
    );
    Ok(())
}

fn without_password(address: &str) -> String {
    let Ok(mut url) = reqwest::Url::parse(address) else {
        return address.into();
    };
    url.set_password(None).ok();
    url.into()
}

fn file_name(address: &str) -> &str {
    address.rsplit_once('/').map_or(address, |(_, name)| name)
}

fn download(address: &str, file: &Path) -> Result<()> {
    let attempt = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(save(address, file))
    };
    // An origin that cannot be reached, or lacks the file, gives way to the next at once.
    let may_pass = |error: &anyhow::Error| {
        error.downcast_ref::<reqwest::Error>().is_some_and(|error| {
            let is_refusal = error
                .status()
                .is_some_and(|status| status.is_client_error());
            !(is_refusal || error.is_connect() || error.is_builder())
        })
    };
    let with_retries = || {
        attempt
            .retry(ExponentialBuilder::default())
            .when(may_pass)
            .call()
    };
    // The caller may be in a runtime of its own, and runtimes do not nest.
    thread::scope(|scope| {
        scope
            .spawn(with_retries)
            .join()
            .expect("the download panicked")
    })
}

async fn save(address: &str, file: &Path) -> Result<()> {
    #[allow(deprecated, reason = "ring is the provider that the workspace builds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // A system without certificates can still use a mirror over plain HTTP.
    let mut authorities = RootCertStore::empty();
    authorities.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let tls = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(authorities)
        .with_no_client_auth();
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .connect_timeout(DOWNLOAD_SILENCE)
        .read_timeout(DOWNLOAD_SILENCE)
        .build()?;
    let response = client
        .get(address)
        .send()
        .await
        .and_then(Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url)?;
    let mut file = File::create(file)?;
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await? {
        bytes += chunk.len() as u64;
        ensure!(
            bytes <= MAX_SOURCE_BYTES,
            "it is far larger than it should be"
        );
        file.write_all(&chunk)?;
    }
    Ok(())
}
