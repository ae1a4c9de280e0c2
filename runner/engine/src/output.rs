//! Ranks keep some output back: an unfinished line if there are several of them, and else the last
//! moment of a flood. This is when it is shown.

use crate::events::DiskWait;
use crate::part::Part;
use crate::rank::Rank;
use crate::{Error, Outcome, limits};
use parking_lot::Mutex;
use rove_wasi::Backlog;
use rove_wasi::limits::{DISK_POLL_NS, STREAM_POLL_NS};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// More than a time slice. A rank may have to wait for every other thread before it ends its line.
const TURN: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct HeldOutput {
    disk_wait: Mutex<Option<DiskWait>>,
    /// The job has been cancelled, perhaps after it had ended, so nobody waits for its last lines.
    are_given_up: AtomicBool,
}

/// Also those of ranks that have exited.
fn show_those_older<'a>(ranks: impl IntoIterator<Item = &'a Arc<Rank>>, age: Duration) -> Backlog {
    let show = |rank: &Arc<Rank>| {
        let has_exited = rank.has_exited();
        (rank.wasi).show_unfinished_lines(if has_exited { Duration::ZERO } else { age })
    };
    ranks.into_iter().map(show).fold(Backlog::None, Ord::max)
}

fn failure(cause: &str) -> Error {
    Error::system("write the job's output")(cause)
}

/// A checkpoint has what live ranks keep back, but no state of a rank that has exited.
pub fn show_before_saving(Part { ranks, .. }: &Part) -> Result<(), Error> {
    show_those_older(ranks, Duration::MAX);
    let exited = ranks.iter().filter(|rank| rank.has_exited());
    match show_those_older(exited, Duration::ZERO) {
        // A reader that has stopped reading must not cost the job its work.
        Backlog::None | Backlog::Stalled => Ok(()),
        Backlog::DiskFull => Err(failure("the last line of a rank waits for a full disk")),
        Backlog::Failed(cause) => Err(failure(&cause)),
    }
}

impl HeldOutput {
    fn show(&self, part: &Part, age: Duration) -> Backlog {
        let (backlog, services) = (show_those_older(&part.ranks, age), &part.services);
        *self.disk_wait.lock() =
            (backlog == Backlog::DiskFull).then(|| services.events.wait_for_disk());
        backlog
    }

    /// A paused job shows none, since its checkpoint may have them.
    pub fn show_overdue(&self, part: &Part) {
        let scheduler = &part.services.scheduler;
        if scheduler.is_paused() {
            return;
        }
        let round = TURN * scheduler.thread_count() / scheduler.cores().max(1);
        if let Backlog::Failed(cause) = self.show(part, limits::UNFINISHED_LINE + round) {
            scheduler.end(Outcome::Failed(failure(&cause).to_string()));
        }
    }

    pub fn give_up(&self) {
        self.are_given_up.store(true, SeqCst);
    }

    /// A job has not ended until its output is whole. Gives the outcome then, or `None` if that
    /// takes longer than `patience`.
    pub fn show_last(&self, part: &Part, outcome: Outcome, patience: Duration) -> Option<Outcome> {
        if let Outcome::Cancelled | Outcome::Disconnected(_) | Outcome::Failed(_) = outcome {
            // It may go on from a checkpoint, and finish its lines then.
            show_those_older(&part.ranks, Duration::MAX);
            return Some(outcome);
        }
        let start = Instant::now();
        loop {
            let delay_ns = match self.show(part, Duration::ZERO) {
                Backlog::None => return Some(outcome),
                // A job at its time limit does not wait for room.
                Backlog::DiskFull | Backlog::Failed(_) if outcome == Outcome::TimeLimit => {
                    return Some(outcome);
                }
                Backlog::Failed(cause) => {
                    return Some(Outcome::Failed(failure(&cause).to_string()));
                }
                _ if self.are_given_up.load(SeqCst) => return Some(Outcome::Cancelled),
                Backlog::Stalled => STREAM_POLL_NS,
                Backlog::DiskFull => DISK_POLL_NS,
            };
            let left = patience.checked_sub(start.elapsed())?;
            std::thread::sleep(left.min(Duration::from_nanos(delay_ns)));
        }
    }
}
