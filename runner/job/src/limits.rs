//! The periods, patience and bounds of a job's supervisor, and of local jobs.

use std::time::Duration;

use backon::ExponentialBuilder;

/// The longest time between two reports of a job's status.
pub const STATUS_PERIOD: Duration = Duration::from_millis(200);
/// How long a guest that asks for a checkpoint waits for its owner to command one.
pub const GUEST_REQUEST_PATIENCE: Duration = Duration::from_millis(500);
/// How long a job at its time limit waits for the reader of its last lines, before it is saved.
pub const LAST_LINES_PATIENCE: Duration = Duration::from_secs(1);
/// The pauses before a save or a delivery is tried again. Jitter can double each, so up to 15 s.
pub const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_millis(7500))
    .with_jitter()
    .without_max_times();
/// The running time between a local job's checkpoints, unless `--every` says otherwise.
pub const CHECKPOINT_PERIOD: Duration = Duration::from_secs(10 * 60);
/// How often a wait that has no job to wake it looks for signals.
pub const SIGNAL_POLL: Duration = Duration::from_millis(20);
/// A file that the shell redirects to stdin is copied up to this size, and beyond it read in place.
pub const REDIRECTED_STDIN_BYTES: u64 = 256 << 20;
/// Checkpoints that keep failing are reported no more often than this.
pub const FAILURE_REPORT_INTERVAL: Duration = Duration::from_secs(60);
/// Interrupts closer together than this are one: wrappers forward what the terminal also sends.
pub const SAME_INTERRUPT: Duration = Duration::from_secs(1);
/// How long a write waits for room in a pipe before its thread gives up the core.
pub const READER_PATIENCE: Duration = Duration::from_millis(2);
/// A signal that ends the reader of a job's output may be on its way to Rove too. The guest learns
/// that the reader has gone only after the first time, or after the second once that signal has come.
pub const SIGNAL_PATIENCE: Duration = Duration::from_millis(100);
pub const STOP_PATIENCE: Duration = Duration::from_secs(90);
/// How long other ranks wait for one that has stopped sending the rest of a long line.
pub const LINE_PATIENCE: Duration = Duration::from_secs(10);
/// How long a cancelled job may take to end. A hung file system can hold it for ever.
pub const CANCEL_PATIENCE: Duration = Duration::from_secs(2);
/// Events in a trace, unless `--trace-events` says otherwise, and what it may say.
pub const TRACE_EVENTS: u32 = 1_000_000;
pub const TRACE_EVENTS_RANGE: std::ops::RangeInclusive<i64> = 1000..=50_000_000;
