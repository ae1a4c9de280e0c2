//! The control plane's server. It knows nothing of how a module is checked or run.
//!
//! `core` decides, `owner` stores what it decided in `database` and `store`, and `http` is the
//! way in for clients and agents.

mod checker;
mod core;
mod database;
mod http;
pub mod limits;
mod listener;
mod logs;
mod metrics;
mod owner;
pub mod storage;
mod store;
mod tokens;

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::Listener as _;
use jiff::Timestamp;
use rove_protocol::JobSpec;
use rove_protocol::access::{Role, sign_in_link};
use rove_protocol::limits::Limits;
use url::Url;

use crate::checker::Checker;
pub use crate::checker::{Bounds, Verdict, check_within};
use crate::core::Core;
use crate::listener::Listener;
pub use crate::listener::Tls;
use crate::owner::Owner;
use crate::tokens::Tokens;
pub use crate::tokens::token_file;

/// The file in the data folder that tells programs on the same machine where the server is.
pub const URL_FILE: &str = "url";

/// What only the engine can judge. Each says why no host could run a job, if none could.
#[derive(Clone, Copy)]
pub struct Checks {
    /// Makes the command of a process that calls [`check_within`].
    pub module: fn(Bounds) -> std::process::Command,
    pub bounds: Bounds,
    pub spec: fn(&JobSpec) -> Result<(), String>,
}

pub struct Config {
    /// An address and port. Port 0 takes any that is free.
    pub listen: String,
    /// By which clients know the server, if not by that address.
    pub url: Option<Url>,
    pub tls: Option<Tls>,
    /// Standard error is a terminal, where the admin's token may be shown.
    pub shows_link: bool,
    pub data: PathBuf,
    pub lease: Duration,
    pub storage: storage::Settings,
    pub limits: Limits,
    pub min_free_bytes: u64,
    pub checks: Checks,
}

/// Serves until `stop`. Running jobs run on without it.
pub async fn serve(config: Config, stop: impl Future<Output = ()> + Send + 'static) -> Result<()> {
    let data = &config.data;
    let _lock = lock(data)?;
    let listener = Listener::bind(&config.listen, config.tls.as_ref()).await?;
    let (database, store) = storage::open(data, config.storage).await?;
    let jobs = database.jobs().await.context("cannot read the database")?;
    let tokens = Tokens::load(data, &database).await?;

    let core = Core::new(jobs, config.lease, Timestamp::now());
    let (owner, handle) = Owner::new(core, store.clone(), database.clone());
    let runtime = tokio::runtime::Handle::current();
    let owner = tokio::task::spawn_blocking(move || runtime.block_on(owner.run(stop)));
    let router = http::router(http::Shared {
        owner: handle,
        store,
        database,
        tokens,
        checks: config.checks,
        checker: Checker::new(config.checks.module, config.checks.bounds),
        limits: config.limits,
        disk: http::Disk {
            data: data.clone(),
            min_free_bytes: config.min_free_bytes,
        },
    });
    let url = announce(
        listener.local_addr()?,
        config.tls.is_some(),
        config.url,
        data,
    )?;
    invite(&url, data, config.shows_link)?;
    tokio::select! {
        stopped = owner => stopped?,
        served = axum::serve(listener, router) => Ok(served?),
    }
}

/// Makes the data folder, and keeps other servers out of it while the file is open.
fn lock(data: &Path) -> Result<File> {
    (DirBuilder::new().recursive(true).mode(0o700).create(data))
        .with_context(|| format!("cannot use the data folder {data:?}"))?;
    storage::lock_file(&data.join("server.lock"))?.with_context(|| {
        format!("another server is using {data:?}: stop it, or name another folder with --data")
    })
}

/// Gives the address by which clients know the server.
fn announce(bound: SocketAddr, has_tls: bool, url: Option<Url>, data: &Path) -> Result<String> {
    let scheme = if has_tls { "https" } else { "http" };
    let mut address = bound;
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    let url = url.map_or(format!("{scheme}://{address}"), |url| {
        url.as_str().trim_end_matches('/').into()
    });
    let partial = data.join("url.partial");
    std::fs::write(&partial, format!("{url}\n"))?;
    std::fs::rename(partial, data.join(URL_FILE))?;
    tracing::info!("listening on {scheme}://{bound}, with data and tokens in {data:?}");
    if !has_tls && !bound.ip().is_loopback() {
        tracing::warn!("tokens and data are not encrypted: give --tls-cert and --tls-key");
    }
    Ok(url)
}

/// The link holds the admin's token, so it never goes through the log.
fn invite(url: &str, data: &Path, shows_link: bool) -> Result<()> {
    if shows_link {
        let token = std::fs::read_to_string(data.join(token_file(Role::Admin)))?;
        let link = sign_in_link(url, token.trim());
        let _ = writeln!(std::io::stderr(), "\n    Sign in at {link}\n");
    } else {
        tracing::info!(
            "the web UI is at {url}/, and `rove token link` prints a link that signs in"
        );
    }
    Ok(())
}
