//! With several ranks, output leaves in whole lines. This is when an unfinished one is shown anyway.

use crate::part::Part;
use crate::rank::Rank;
use crate::{Outcome, limits};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// More than a time slice. A rank may have to wait for every other thread before it ends its line.
const TURN: Duration = Duration::from_millis(20);

/// Also those of ranks that have exited. Returns false if a stalled reader has held any back.
pub fn show_those_older(ranks: &[Arc<Rank>], age: Duration) -> bool {
    let mut all_shown = true;
    for rank in ranks {
        let has_exited = rank.has_exited.load(SeqCst);
        let age = if has_exited { Duration::ZERO } else { age };
        all_shown &= rank.wasi.show_unfinished_lines(age);
    }
    all_shown
}

/// A paused job shows none, since its checkpoint may have them.
pub fn show_overdue(part: &Part, ranks: &[Arc<Rank>]) {
    let scheduler = &part.scheduler;
    if !scheduler.is_paused() {
        let round = TURN * scheduler.thread_count() / scheduler.cores().max(1);
        show_those_older(ranks, limits::UNFINISHED_LINE + round);
    }
}

/// Returns false if the reader has not taken them all within `patience`.
pub fn show_last(ranks: &[Arc<Rank>], outcome: &Outcome, patience: Duration) -> bool {
    // These may go on from a checkpoint.
    if matches!(outcome, Outcome::Cancelled | Outcome::Disconnected(_)) {
        return true;
    }
    let start = Instant::now();
    while !show_those_older(ranks, Duration::ZERO) {
        if start.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(Duration::from_nanos(rove_wasi::limits::STREAM_POLL_NS));
    }
    true
}
