//! Patience with the database and the store, and the room that the server's disk must have.

use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Then the server connects anew, and writes the same again.
pub const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(120);
/// PostgreSQL frees the lock of a server that has been silent for so long.
pub const LOCK_LAPSE: Duration = Duration::from_secs(30);
/// A child that a killed server had just forked keeps its locks on files for a moment.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(3);
/// Between signs of life to the database, and between tries of one that is away.
pub const DATABASE_PULSE: Duration = Duration::from_millis(500);
/// A database that takes longer over a write counts as away.
pub const SLOWEST_WRITE: Duration = Duration::from_secs(20);
/// How long a request for a change waits for a database that is away.
pub const OUTAGE_PATIENCE: Duration = Duration::from_secs(10);
/// How long a server that is told to stop tries to store what it has not yet.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// By default, how long the bucket may take no part of a request, and give no part of an answer.
pub const BUCKET_SILENCE: Duration = Duration::from_secs(60);
/// Of a failed request to the bucket, and so of each part of an upload.
pub const BUCKET_RETRIES: usize = 3;
/// Before an upload's first retry. It doubles with each.
pub const FIRST_BUCKET_PAUSE: Duration = Duration::from_millis(250);
/// Between looks at whether another server has taken the store.
pub const STORE_PULSE: Duration = Duration::from_secs(5);
/// How long a server that takes a bucket over leaves it alone, so that the other has stopped.
pub const HANDOVER_TIME: Duration = Duration::from_secs(6);
/// How long a server that was superseded tries to note that in its database.
pub const LAST_WORD_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a submission waits for the store to have its id. The janitor tries on.
pub const LAST_ID_PATIENCE: Duration = Duration::from_secs(5);
/// The most between looks for jobs whose retention is over.
pub const RETENTION_PERIOD: Duration = Duration::from_secs(60);
/// How long a request for a running job's files waits for the end of a move or another change.
pub const STEADINESS_PATIENCE: Duration = Duration::from_secs(30);
/// The most of `--min-free` that even output and files leave, so that `rove rm` can be stored.
pub const DATABASE_RESERVE_BYTES: u64 = 16 << 20;
/// Between sendings of new output to the bucket, and between tries of a clean-up that had to wait.
pub const CHORE_PERIOD: Duration = Duration::from_secs(1);
/// Between searches of the whole store for leftovers. There is one at each start too.
pub const SWEEP_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);
/// Logs that were used so lately stay in memory, and on the disk if their job can still print.
pub const LOG_IDLE_TIME: Duration = Duration::from_secs(10 * 60);
/// Of logs on the server's disk that the bucket has too.
pub const DEFAULT_CACHE_BYTES: u64 = 2 << 30;
