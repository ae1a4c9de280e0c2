//! Chooses and opens the database and the blob store.

pub mod limits;

use std::fmt;
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use crate::database::Database;
pub use crate::database::DatabaseAddress;
use crate::store::Store;
pub use crate::store::StoreAddress;

pub struct Settings {
    /// By default SQLite, in the data folder.
    pub database: Option<DatabaseAddress>,
    /// By default a folder in the data folder.
    pub store: Option<StoreAddress>,
    /// Without keys, ask the cloud for those of this machine or container.
    pub instance_credentials: bool,
    pub cache_bytes: u64,
    /// How long the bucket may take and give nothing before a request to it fails.
    pub silence: Duration,
    /// How long a job is kept after its end. By default, until it is removed.
    pub retention: Option<Duration>,
    /// The claim on the store that this server may override, as its refusal has named it.
    pub takes_over: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            database: None,
            store: None,
            instance_credentials: false,
            cache_bytes: limits::DEFAULT_CACHE_BYTES,
            silence: limits::BUCKET_SILENCE,
            retention: None,
            takes_over: None,
        }
    }
}

pub(crate) async fn open(data: &Path, settings: Settings) -> Result<(Database, Arc<Store>)> {
    let address = settings.database.clone();
    let address = address.unwrap_or_else(|| DatabaseAddress::Sqlite(data.join("rove.db")));
    let database = (Database::connect(&address).await)
        .with_context(|| format!("cannot use the database {address}"))?;
    let place = settings.store.clone();
    let place = place.unwrap_or_else(|| StoreAddress::Folder(data.join("store")));
    let store = (Store::open(&place, data, &settings, &database).await)
        .with_context(|| format!("cannot use the store {place}"))?;
    tracing::info!("the database is {address}, and the store is {place}");
    Ok((database, Arc::new(store)))
}

/// Another server has claimed the database or the store, so this one must stop.
#[derive(Debug)]
pub(crate) struct Superseded(pub &'static str);

impl fmt::Display for Superseded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "another server has taken over the {}", self.0)
    }
}

impl std::error::Error for Superseded {}

/// Why a server must not start until its operator has acted, so restarting it is of no use.
#[derive(Debug)]
pub struct StaysDown(pub(crate) String);

impl fmt::Display for StaysDown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StaysDown {}

/// On the disk that has `path`.
pub(crate) fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// None if another process has the lock.
pub(crate) fn lock_file(path: &Path) -> Result<Option<File>> {
    let file = File::create(path).with_context(|| format!("cannot make {path:?}"))?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if start.elapsed() > limits::LOCK_PATIENCE => {
                return Ok(None);
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(error) => return Err(error).with_context(|| format!("cannot lock {path:?}")),
        }
    }
}

pub(crate) fn random_name() -> Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(hex::encode(random))
}
