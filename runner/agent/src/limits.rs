//! The agent's periods and patience.

use std::time::Duration;

/// Between reports to the server, unless the lease needs them sooner.
pub const HEARTBEAT: Duration = Duration::from_millis(250);
/// Between a runner's reports to its agent.
pub const STATUS_PERIOD: Duration = Duration::from_millis(200);
/// Between looks for new output.
pub const SPOOL_PERIOD: Duration = Duration::from_millis(50);
pub const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(50);
pub const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(1);
/// For connecting and being welcomed.
pub const GREETING_TIMEOUT: Duration = Duration::from_secs(15);
pub const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);
/// For a request without a large body. A commit waits for the server's disk.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How often a server that fails is asked, for what a job can do without.
pub const TRIES_ON_A_FAILING_SERVER: u32 = 3;
pub const CHUNKS_IN_FLIGHT: usize = 8;
/// How long a guest that asks for a checkpoint waits for the previous one to be sent.
pub const GUEST_REQUEST_PATIENCE: Duration = Duration::from_millis(500);
/// A runner that gives no sign of life for a lease, and at least this long, is given up.
pub const LEAST_RUNNER_SILENCE: Duration = Duration::from_secs(5);
/// How long an attempt runs before the loads of its ranks mean anything.
pub const LEAST_LOAD_WINDOW: Duration = Duration::from_millis(300);
