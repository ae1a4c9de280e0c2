//! The control plane's server. It knows nothing of how a module is checked or run.
//!
//! `core` decides, `owner` stores what it decided in `database` and `store`, and `http` is the
//! way in for clients and agents.

mod checker;
mod core;
mod database;
mod http;
pub mod limits;
mod logs;
mod owner;
pub mod storage;
mod store;
mod tokens;

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use jiff::Timestamp;
use rove_protocol::JobSpec;
use rove_protocol::limits::Limits;
use tokio::net::TcpListener;

use crate::checker::Checker;
use crate::core::Core;
use crate::owner::Owner;
use crate::tokens::Tokens;
pub use crate::tokens::token_file;

/// The file in the data folder that tells programs on the same machine where the server is.
pub const URL_FILE: &str = "url";

/// What only the engine can judge. Each says why no host could run a job, if none could.
#[derive(Clone, Copy)]
pub struct Checks {
    /// Otherwise it says whether the module is malleable.
    pub module: fn(&[u8]) -> Result<bool, String>,
    pub spec: fn(&JobSpec) -> Result<(), String>,
}

pub struct Config {
    /// An address and port. Port 0 takes any that is free.
    pub listen: String,
    pub data: PathBuf,
    pub lease: Duration,
    pub storage: storage::Settings,
    pub checks: Checks,
}

/// Serves until `stop`. Running jobs run on without it.
pub async fn serve(config: Config, stop: impl Future<Output = ()> + Send + 'static) -> Result<()> {
    let data = &config.data;
    let _lock = lock(data)?;
    let listener = TcpListener::bind(&config.listen).await.with_context(|| {
        format!(
            "cannot listen on {:?}: name a free ADDRESS:PORT with --listen",
            config.listen
        )
    })?;
    let (database, store) = storage::open(data, config.storage).await?;
    let jobs = database.jobs().await.context("cannot read the database")?;
    let tokens = Tokens::load(data, &database).await?;
    for job in jobs.iter().filter(|job| job.state().has_ended()) {
        owner::discard(&store, job.id);
    }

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
        checker: Checker::new(config.checks),
        limits: Limits::default(),
    });
    announce(&listener, data)?;
    // Orders and reports are small, and a migration waits for each.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    tokio::select! {
        stopped = owner => stopped?,
        served = axum::serve(listener, router) => Ok(served?),
    }
}

/// Makes the data folder, and keeps other servers out of it while the file is open.
fn lock(data: &Path) -> Result<File> {
    let file = (DirBuilder::new().recursive(true).mode(0o700).create(data))
        .and_then(|()| File::create(data.join("server.lock")))
        .with_context(|| format!("cannot use the data folder {data:?}"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another server is using {data:?}: stop it, or name another folder with --data")
        }
        result => result.with_context(|| format!("cannot lock {data:?}"))?,
    }
    Ok(file)
}

fn announce(listener: &TcpListener, data: &Path) -> Result<()> {
    let mut address = listener.local_addr()?;
    let bound = address;
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            std::net::SocketAddr::V4(_) => std::net::Ipv4Addr::LOCALHOST.into(),
            std::net::SocketAddr::V6(_) => std::net::Ipv6Addr::LOCALHOST.into(),
        });
    }
    let partial = data.join("url.partial");
    std::fs::write(&partial, format!("http://{address}\n"))?;
    std::fs::rename(partial, data.join(URL_FILE))?;
    tracing::info!("listening on http://{bound}, with data and tokens in {data:?}");
    if !bound.ip().is_loopback() {
        tracing::warn!("tokens and data are not encrypted: use a trusted network or a tunnel");
    }
    Ok(())
}
