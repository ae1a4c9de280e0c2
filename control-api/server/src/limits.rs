//! The server's own limits. Those on uploads are in `rove_protocol::limits`.

use std::time::Duration;

pub const MIN_LEASE: Duration = Duration::from_millis(200);
/// A job is suspended once it has killed its runner so often since its last checkpoint, and on at
/// least so many hosts.
pub const MOST_CRASHES: usize = 5;
pub const LEAST_CRASH_HOSTS: usize = 2;
/// What fails twice in a row is tried again after this pause, which doubles up to the longest.
/// Jitter takes up to half off each.
pub const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
pub const LONGEST_BACK_OFF: Duration = Duration::from_secs(2 * 60);
/// How many of the hosts on which a job has broken down it remembers.
pub const AVOIDED_HOSTS: usize = 16;
/// How long a job that was killed for memory waits for a larger host. Then it tries a like one
/// again, since another program may have taken the memory.
pub const LARGER_HOST_PATIENCE: Duration = Duration::from_secs(30 * 60);
/// How long saving or loading may move no chunk in a migration or a suspension.
pub const MOVE_PHASE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long a cancelled job has to hand in its last output and its files.
pub const CANCEL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a host that has lost the job's other hosts waits for their word on what happened.
pub const DISCONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an upload may send nothing.
pub const UPLOAD_IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// A longer line is shown in parts, between which other ranks' lines may come.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// For a job's spec, and for any other JSON.
pub const MAX_JSON_BYTES: usize = 2 << 20;
/// What an upload may send before its first part, and as the header of any part.
pub const MAX_PART_HEADER_BYTES: usize = 64 << 10;
pub const MAX_IDEMPOTENCY_KEY_BYTES: usize = 255;
pub const MIN_TOKEN_BYTES: usize = 16;
/// With no more than this to send, a migration copies nothing ahead, or nothing more.
pub const QUICKLY_MOVED_BYTES: u64 = 48 << 20;
/// The most checkpoints that a migration sends ahead of the last.
pub const MOST_PREVIEWS: u32 = 4;
pub const MAX_TOKENS: usize = 10_000;
/// How long a new connection may take to set up TLS and send the headers of a request.
pub const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a request without a token may then take, with its body and its answer.
pub const ANONYMOUS_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Connections that have shown no token. They also get at most a quarter of the descriptors.
pub const MAX_ANONYMOUS_CONNECTIONS: usize = 1024;
/// How long such a connection is safe from being closed to make room for a newer one.
pub const ANONYMOUS_GRACE: Duration = Duration::from_millis(250);
/// Between the requests of a connection that has shown a token. Clients give it up after 90 seconds,
/// so none is closed just as it is used again.
pub const IDLE_CONNECTION_TIMEOUT: Duration = Duration::from_secs(120);
pub const MAX_HEADER_BYTES: usize = 64 << 10;
/// Modules that are checked at the same time. Other uploads wait their turn.
pub const CHECKS_AT_ONCE: usize = 2;
/// Modules that are known to be good, and so not checked again.
pub const REMEMBERED_MODULES: usize = 4096;

// The database and the store.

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
/// Before an upload's first retry. It doubles with each, and has jitter.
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
