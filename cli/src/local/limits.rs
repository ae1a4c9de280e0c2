//! Bounds and patience of local jobs.

use std::time::Duration;

/// A file that the shell redirects to stdin is kept in checkpoints up to this size.
pub const REDIRECTED_STDIN_BYTES: u64 = 256 << 20;
/// Checkpoints that keep failing are reported no more often than this.
pub const FAILURE_REPORT_INTERVAL: Duration = Duration::from_secs(60);
/// Interrupts closer together than this are one: wrappers forward what the terminal also sends.
pub const SAME_INTERRUPT: Duration = Duration::from_secs(1);
/// How long a write waits for room in a pipe before its thread gives up the core.
pub const READER_PATIENCE: Duration = Duration::from_millis(2);
/// How long other ranks wait for one that has stopped sending the rest of a long line.
pub const LINE_PATIENCE: Duration = Duration::from_secs(10);
/// How long a cancelled job may take to end. A hung file system can hold it for ever.
pub const CANCEL_PATIENCE: Duration = Duration::from_secs(2);
/// Events in a trace, unless `--trace-events` says otherwise, and what it may say.
pub const TRACE_EVENTS: u32 = 1_000_000;
pub const TRACE_EVENTS_RANGE: std::ops::RangeInclusive<i64> = 1000..=50_000_000;
