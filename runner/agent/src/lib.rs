//! Dials the server and supervises a process for each job.
//!
//! `link` talks to the server and keeps a `supervisor` for each order. A supervisor fetches its
//! part of a job, has a `driver` steer a `runner` process over a `pipe`, and hands in what that makes
//! (`spool`, `transfer`). Only the runner runs guest code. It has no token, and is connected only to
//! the job's other runners.

mod api;
mod arrival;
mod driver;
mod folder;
mod limits;
mod link;
mod pipe;
pub mod runner;
mod spool;
mod supervisor;
mod transfer;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::net::{IpAddr, TcpListener};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rove_checkpoint::Settings;
use rove_client::Client;
use rove_protocol::link::Hello;
use rove_protocol::{JobSpec, Shape};

/// Within the data folder. It is emptied at each start, so no user would pick its name.
const RUNS: &str = "agent-runs";

pub struct Config {
    pub client: Client,
    pub name: String,
    pub site: String,
    /// Where other hosts reach this one. By default, its own end of the connection to the server.
    pub address: Option<IpAddr>,
    pub cores: u32,
    pub memory_bytes: u64,
    pub data: PathBuf,
    pub code_cache: Option<PathBuf>,
}

/// What the engine needs to know of a spec.
pub fn settings(spec: &JobSpec, shape: Shape) -> Settings {
    Settings {
        name: spec.name.clone().unwrap_or_default(),
        args: spec.args.clone(),
        env: spec.env.clone().into_iter().collect(),
        ranks: shape.ranks,
        threads: shape.threads,
        elastic: shape.elastic,
        memory_limit: spec.memory,
        time_limit: spec.time,
        every: spec.every,
        cores: shape.cores,
    }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub fn host_memory_bytes() -> u64 {
    let system = rustix::system::sysinfo();
    system.totalram * u64::from(system.mem_unit)
}

/// Works for the server until `stop`. This program must run [`runner::serve`] when its only
/// argument is `runner`.
pub async fn serve(mut config: Config, stop: impl Future<Output = ()>) -> Result<()> {
    config.data = std::path::absolute(&config.data)?;
    if let Some(address) = config.address {
        TcpListener::bind((address, 0)).with_context(|| {
            format!("cannot listen on {address}: give --address one of this machine's addresses")
        })?;
    }
    let _lock = claim(&config.data)?;
    let hello = Hello {
        name: config.name.clone(),
        instance: format!("{:016x}", RandomState::new().hash_one(std::process::id())),
        arch: std::env::consts::ARCH.into(),
        site: config.site.clone(),
        cores: config.cores,
        memory_bytes: config.memory_bytes,
        ..Hello::default()
    };
    link::work(Arc::new(config), hello, stop).await
}

/// Locks the data folder while the file is open, and clears out what dead runners left.
fn claim(data: &Path) -> Result<File> {
    let cannot_use = || format!("cannot use the data folder {data:?}");
    let private = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path);
    private(data).with_context(cannot_use)?;
    let lock = File::create(data.join("agent.lock")).with_context(cannot_use)?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        bail!("another agent is using {data:?}: give this one its own --name and --data");
    }
    let runs = data.join(RUNS);
    if let Err(error) = fs::remove_dir_all(&runs)
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!("cannot clear {runs:?}: {error}");
    }
    private(&runs).with_context(cannot_use)?;
    Ok(lock)
}
