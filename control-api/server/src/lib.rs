//! The control plane's server. It knows nothing of how a module is checked or run.
//!
//! `core` decides, `owner` stores what it decided in `database` and `store`, `janitor` removes what
//! is no longer needed, and `http` is the way in for clients and agents.

mod checker;
mod core;
mod database;
mod exclusion;
mod http;
mod identity;
mod janitor;
pub mod limits;
mod listener;
mod logs;
mod metrics;
mod owner;
mod random;
mod store;
mod tokens;

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rove_protocol::JobSpec;
use rove_protocol::access::{Fingerprint, Role, sign_in_link};
use rove_protocol::limits::Limits;
use url::Url;

use crate::checker::Checker;
pub use crate::checker::{Bounds, Verdict, check_within};
use crate::database::Database;
pub use crate::database::DatabaseAddress;
pub use crate::exclusion::StaysDown;
use crate::identity::Identity;
pub use crate::identity::PemFiles;
use crate::janitor::Janitor;
use crate::listener::Listener;
pub use crate::listener::Tls;
use crate::owner::Owner;
use crate::store::{Store, recovery};
pub use crate::store::{StoreAddress, StoreSettings};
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
    pub spec: fn(&JobSpec) -> Result<(), rove_settings::BadSetting>,
}

pub struct Config {
    /// An address and port. Port 0 takes any that is free.
    pub listen: String,
    /// By which clients know the server, if not by that address.
    pub url: Option<Url>,
    pub tls: Tls,
    /// If the server's own key is this one, it makes another.
    pub retired_key: Option<Fingerprint>,
    /// Standard error is a terminal, where the admin's token may be shown.
    pub shows_link: bool,
    pub data: PathBuf,
    pub lease: Duration,
    /// By default SQLite, in the data folder.
    pub database: Option<DatabaseAddress>,
    pub store: StoreSettings,
    pub limits: Limits,
    pub min_free_bytes: u64,
    pub checks: Checks,
}

/// Serves until `stop`. Running jobs run on without it.
pub async fn serve(config: Config, stop: impl Future<Output = ()> + Send + 'static) -> Result<()> {
    let data = &config.data;
    let _lock = lock(data)?;
    let listener = Listener::bind(&config.listen, &config.tls, config.url).await?;
    let address =
        (config.database).unwrap_or_else(|| DatabaseAddress::Sqlite(data.join("rove.db")));
    let database = (Database::connect(&address).await)
        .with_context(|| format!("cannot use the database {address}"))?;
    let place = config.store.address.clone();
    let place = place.unwrap_or_else(|| StoreAddress::Folder(data.join("store")));
    let store = (Store::open(&place, data, &config.store, &database).await)
        .with_context(|| format!("cannot use the store {place}"))?;
    tracing::info!("the database is {address}, and the store is {place}");
    let core = recovery::load_core(&store, &database, config.lease).await?;
    let identity = Identity::load(data, &database, config.retired_key).await?;
    let listener = listener.secure(&identity).await?;
    let tokens = Tokens::load(
        data,
        &database,
        identity.fingerprint(),
        listener.uses_own_key,
    )
    .await?;
    database.consolidate().await?;

    let (owner, handle) = Owner::new(core, store.clone(), database.clone());
    let janitor = Janitor {
        store: store.clone(),
        database: database.clone(),
        owner: handle.clone(),
    };
    let runtime = tokio::runtime::Handle::current();
    let owner = owner.run(stop, tokio::spawn(janitor.run()));
    let owner = tokio::task::spawn_blocking(move || runtime.block_on(owner));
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
    let url = listener.announce(data)?;
    invite(&url, data, config.shows_link)?;
    tokio::select! {
        stopped = owner => stopped?,
        never = listener.serve(router) => never,
    }
}

/// Makes the data folder, and keeps other servers out of it while the file is open.
fn lock(data: &Path) -> Result<File> {
    (DirBuilder::new().recursive(true).mode(0o700).create(data))
        .with_context(|| format!("cannot use the data folder {data:?}"))?;
    exclusion::lock_file(&data.join("server.lock"))?.with_context(|| {
        format!("another server is using {data:?}: stop it, or name another folder with --data")
    })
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
