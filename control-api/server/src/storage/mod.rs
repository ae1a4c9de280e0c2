//! Chooses and opens the database and the blob store.

pub mod limits;

use std::fmt;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use crate::database::Database;
pub use crate::database::DatabaseAddress;
use crate::store::Store;

pub struct Settings {}

pub(crate) async fn open(data: &Path, _: Settings) -> Result<(Database, Arc<Store>)> {
    let address = DatabaseAddress::Sqlite(data.join("rove.db"));
    let database = (Database::connect(&address).await)
        .with_context(|| format!("cannot use the database {address}"))?;
    let store = Store::open(data.join("store")).context("cannot open the blob folder")?;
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

/// None if another process has the lock.
pub(crate) fn lock_file(path: &Path) -> Result<Option<File>> {
    let file = File::create(path).with_context(|| format!("cannot make {path:?}"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot lock {path:?}")),
    }
}

pub(crate) fn random_name() -> Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(hex::encode(random))
}
