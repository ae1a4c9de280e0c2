//! The agent's periods, patience and bounds.

use std::time::Duration;

use backon::ExponentialBuilder;

/// Between reports to the server, unless the lease needs them sooner.
pub const HEARTBEAT: Duration = Duration::from_millis(250);
/// Between looks for new output.
pub const SPOOL_PERIOD: Duration = Duration::from_millis(50);
pub const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(50);
pub const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Between tries to reach the server. Jitter, which can double a pause, keeps agents out of step.
pub const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_RETRY_PAUSE)
    .with_max_delay(LONGEST_RETRY_PAUSE.checked_div(2).unwrap())
    .with_jitter()
    .without_max_times();
/// For connecting and being welcomed.
pub const GREETING_TIMEOUT: Duration = Duration::from_secs(15);
pub const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);
/// For a request without a large body. A commit waits for the server's disk.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How often a server that fails is asked, for what a job can do without.
pub const TRIES_ON_A_FAILING_SERVER: u32 = 3;
pub const CHUNKS_IN_FLIGHT: usize = 8;
/// A runner that gives no sign of life for a lease, and at least this long, is given up.
pub const LEAST_RUNNER_SILENCE: Duration = Duration::from_secs(5);

/// The names of a job's outputs together: 500 bytes for each of the most files that it may have.
pub const MOST_OUTPUT_NAME_BYTES: usize = 512 << 20;
/// In one message of a runner.
pub const OUTPUT_NAMES_AT_ONCE: usize = 256;
pub const OUTPUT_PIECE_BYTES: usize = 256 << 10;

// Health.
/// Between looks at the disk, and between checks of a host that cannot start jobs.
pub const HEALTH_PERIOD: Duration = Duration::from_secs(1);
/// A host that cannot write a file of this size takes no jobs.
pub const LEAST_FREE_BYTES: usize = 4 << 20;

// Leaving.
/// Slurm kills a job 30 s after its SIGTERM, unless the site has set otherwise.
pub const DEFAULT_GRACE: &str = "25s";
/// A signal this soon after the first is the same request.
pub const SIGNAL_ECHO: Duration = Duration::from_secs(1);
/// Kept at the end of a reservation, for clearing up and saying goodbye.
pub const LAST_MOMENT: Duration = Duration::from_secs(1);

// A job's share of the host.
/// Above the most that a job's inputs and outputs may be together.
pub const DEFAULT_JOB_DISK: &str = "1T";
/// Between looks at a job's files, and at least so many times as long as the last look took.
pub const DISK_PERIOD: Duration = Duration::from_secs(1);
pub const DISK_REST_RATIO: u32 = 20;
/// What even an empty file counts for, since file systems run out of inodes too.
pub const LEAST_FILE_BYTES: u64 = 4096;
/// How far one file may pass the job's disk limit: enough for the longest log and its framing.
pub const SPOOL_BYTES: u64 = 64 << 30;
pub const DEFAULT_COMPILE_TIME: &str = "20m";
/// How much longer than its processor time a compiler may take before it counts as hung.
pub const COMPILER_PATIENCE: Duration = Duration::from_secs(60 * 60);
pub const COMPILER_MEMORY: u64 = 32 << 30;
/// Above the files that a job may have open, with Rove's own.
pub const RUNNER_DESCRIPTORS: u64 = 1 << 17;
/// For the process that tries out the confinement.
pub const CHECK_TIMEOUT: Duration = Duration::from_secs(120);

// Measuring.
pub const SPEEDS: std::ops::RangeInclusive<f64> = 0.001..=1000.0;
/// Probes double up to this, so that a measurement sends twice as much.
pub const LARGEST_PROBE_BYTES: u32 = 4 << 20;
/// Pings stop after so long, and so does doubling once a probe has taken it.
pub const PROBE_STAGE: Duration = Duration::from_millis(250);
pub const SURVEY_TIMEOUT: Duration = Duration::from_secs(30);

// Pools.
pub const MOST_POOL_AGENTS: u32 = 10_000;
pub const SHORTEST_RESERVATION: Duration = Duration::from_secs(60);
/// By default, a successor is submitted at most so long before it is needed.
pub const LONGEST_LOOK_AHEAD: Duration = Duration::from_secs(5 * 60);
/// For one of the batch system's commands.
pub const BATCH_TIMEOUT: Duration = Duration::from_secs(120);
/// A pool's longest pause after failures.
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// A queued agent is cancelled after so many periods in a row in which it was not wanted.
pub const UNWANTED_PERIODS: u32 = 3;
/// Agents that are submitted in one period.
pub const SUBMISSIONS_AT_ONCE: usize = 16;
/// Logs of agents that have ended. Older ones are removed.
pub const KEPT_AGENT_LOGS: usize = 200;
/// Before a run's first summary, and between the others.
pub const FIRST_SUMMARY: Duration = Duration::from_secs(1);
pub const SUMMARY_PERIOD: Duration = Duration::from_secs(3);
/// After a summary that took long to make, the pause is this many times as long.
pub const SUMMARY_RESTS: u32 = 300;
