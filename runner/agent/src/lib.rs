//! Dials the server and supervises a process for each job.
//!
//! `link` talks to the server and keeps a `supervisor` for each order. A supervisor fetches its
//! part of a job, has a `driver` steer a `runner` process over a `pipe`, and hands in what that makes
//! (`spool`, `transfer`, `outputs`). Only the runner runs guest code. It has no token, and is connected only to
//! the job's other runners: `launch` starts it, `code` gets it its machine code, and `confine` shuts
//! it in. `health` decides whether the host takes jobs, `departure` when the agent leaves, and `pool`
//! starts agents on a cluster.

mod api;
mod breakdown;
pub mod code;
pub mod confine;
mod departure;
mod disk;
mod driver;
mod folder;
mod health;
mod launch;
pub mod limits;
mod link;
mod outputs;
mod pipe;
pub mod pool;
pub mod runner;
mod runs;
mod speed;
mod spool;
mod supervisor;
mod survey;
mod transfer;

use std::fs::{DirBuilder, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{IpAddr, TcpListener};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rove_client::Client;
use rove_protocol::link::{Hello, Secret};

/// Within the data folder. It is emptied at each start, so no user would pick its name.
const RUNS: &str = "agent-runs";

pub struct Config {
    pub client: Client,
    pub name: String,
    pub site: String,
    /// Where other hosts reach this one. By default, its own end of the connection to the server.
    pub address: Option<IpAddr>,
    /// The links of a job are in the clear only if none of its hosts encrypts them.
    pub encrypts_links: bool,
    pub cores: u32,
    pub memory_bytes: u64,
    pub data: PathBuf,
    pub code_cache: Option<PathBuf>,
    /// Of one core. By default it is measured.
    pub speed: Option<f64>,
    pub reservation_end: Option<Instant>,
    /// How long its jobs have to move when it leaves.
    pub grace: Duration,
    /// It leaves when it has had no job for so long.
    pub idle: Option<Duration>,
    /// The words that go before this program's path, to start it again.
    pub launcher: Vec<String>,
    pub rules: confine::Rules,
    /// It runs users' jobs even if it cannot confine them.
    pub trusts_users: bool,
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub fn host_memory_bytes() -> u64 {
    let system = rustix::system::sysinfo();
    system.totalram * u64::from(system.mem_unit)
}

/// Works for the server until it is signalled, idle or out of time. This program must run
/// [`runner::serve`], [`code::compile`] and [`confine::try_out`] as its subcommands `runner`,
/// `runner-compile FOLDER` and `runner-trial FOLDER`.
pub async fn serve(mut config: Config) -> Result<()> {
    let signals = departure::Signals::listen()?;
    config.data = std::path::absolute(&config.data)?;
    if let Some(address) = config.address {
        TcpListener::bind((address, 0)).with_context(|| {
            format!("cannot listen on {address}: give --address one of this machine's addresses")
        })?;
    }
    let _lock = claim(&config.data)?;
    let is_confined = confine::check(&config, &config.data.join(RUNS)).await?;
    let admins_only = !is_confined && !config.trusts_users;
    if admins_only {
        tracing::warn!("this host runs only admins' jobs: give --trust-users to run everyone's");
    }
    let hello = Hello {
        name: config.name.clone(),
        instance: format!("{:016x}", RandomState::new().hash_one(std::process::id())),
        site: config.site.clone(),
        cores: config.cores,
        memory_bytes: config.memory_bytes,
        speed: *config.speed.get_or_insert_with(speed::measure),
        job_disk_bytes: Some(config.rules.disk_bytes),
        admins_only,
        ..Hello::default()
    };
    link::work(Arc::new(config), hello, signals).await
}

/// Locks the data folder while the file is open, and clears out what dead runners left.
fn claim(data: &Path) -> Result<File> {
    let cannot_use = || format!("cannot use the data folder {data:?}");
    let Some(lock) = lock_folder(data, "agent.lock").with_context(cannot_use)? else {
        bail!("another agent is using {data:?}: give this one its own --name and --data");
    };
    let runs = data.join(RUNS);
    disk::remove(&runs);
    make_private_folder(&runs).with_context(cannot_use)?;
    Ok(lock)
}

fn new_secret() -> Result<Secret> {
    let mut secret = Secret([0; 32]);
    getrandom::fill(&mut secret.0).map_err(|error| anyhow!("cannot make a secret: {error}"))?;
    Ok(secret)
}

fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes the folder if need be. None if another process holds it.
fn lock_folder(folder: &Path, name: &str) -> io::Result<Option<File>> {
    make_private_folder(folder)?;
    let lock = File::create(folder.join(name))?;
    Ok((!matches!(lock.try_lock(), Err(TryLockError::WouldBlock))).then_some(lock))
}
