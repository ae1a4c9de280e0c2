//! Patience with the database and the store, and the room that the server's disk must have.

use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Then the server connects anew, and writes the same again.
pub const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(120);
/// PostgreSQL frees the lock of a server that has been silent for so long.
pub const LOCK_LAPSE: Duration = Duration::from_secs(30);
/// Between signs of life to the database, and between tries of one that is away.
pub const DATABASE_PULSE: Duration = Duration::from_millis(500);
/// A database that takes longer over a write counts as away.
pub const SLOWEST_WRITE: Duration = Duration::from_secs(20);
/// How long a request for a change waits for a database that is away.
pub const OUTAGE_PATIENCE: Duration = Duration::from_secs(10);
/// How long a server that is told to stop tries to store what it has not yet.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(10);
