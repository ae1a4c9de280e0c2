//! What keeps two servers from using one data folder, database or store.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::limits;

/// Another server has claimed the database or the store, so this one must stop.
#[derive(Debug, thiserror::Error)]
#[error("another server has taken over the {0}")]
pub struct Superseded(pub &'static str);

/// Why a server must not start until its operator has acted, so restarting it is of no use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StaysDown(pub(crate) String);

/// None if another process has the lock.
pub fn lock_file(path: &Path) -> Result<Option<File>> {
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
