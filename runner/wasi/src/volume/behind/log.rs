//! A host's changes that it has not sent, and how much of what it has sent the home still holds.

use crate::buffers::Buffers;
use crate::completion::Changes;
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::{Batch, Change};

/// What a batch counts for beyond its length, which bounds the number of tiny ones.
const BATCH_COST: usize = 256;
/// At least what a change, or an entry in its list, takes in a message.
const ENTRY_BYTES: usize = 64;

pub(super) struct Log {
    batch: Batch,
    /// Bounds the length of the batch.
    weight: usize,
    unacknowledged: usize,
    window: usize,
    is_stalled: bool,
    /// Announced when a write that has waited should ask again.
    pub(super) changes: Changes,
}

impl Log {
    pub(super) fn new(parts: u32) -> Log {
        Log {
            batch: Batch::default(),
            weight: 0,
            unacknowledged: 0,
            window: limits::write_window(parts),
            is_stalled: false,
            changes: Changes::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.batch.changes.is_empty()
    }

    /// Changes are gathered only while the home is busy with earlier ones. So none waits for a timer.
    pub(super) fn is_due(&self) -> bool {
        !self.is_empty() && (self.unacknowledged == 0 || self.weight >= limits::BATCH_BYTES)
    }

    pub(super) fn check_room(&mut self) -> Result<()> {
        match (self.unacknowledged < self.window, self.is_stalled) {
            (true, _) => Ok(()),
            (false, true) => Err(Outcome::DiskFull),
            (false, false) => Err(Outcome::Wait(self.changes.next())),
        }
    }

    /// Only the last change can grow, so the order of all stays as it was.
    pub(super) fn add(&mut self, change: Change, data: &Buffers) {
        (data.0.iter()).for_each(|it| it.append_to(&mut self.batch.bytes));
        self.weight += data.len();
        if !(self.batch.changes.back_mut()).is_some_and(|last| last.absorb(&change)) {
            self.weight += ENTRY_BYTES * (1 + change.entries());
            self.batch.changes.push_back(change);
        }
    }

    /// `send` may add to the batch's bytes, and gives the length of what it has sent.
    pub(super) fn send_with(&mut self, send: impl FnOnce(&mut Batch) -> usize) {
        self.unacknowledged += send(&mut self.batch) + BATCH_COST;
        self.batch.changes.clear();
        self.batch.bytes.clear();
        self.weight = 0;
    }

    pub(super) fn acknowledge(&mut self, length: usize) {
        let cost = length.saturating_add(BATCH_COST);
        self.unacknowledged = self.unacknowledged.saturating_sub(cost);
        self.changes.announce();
    }

    pub(super) fn note_stall(&mut self, is_stalled: bool) {
        self.is_stalled = is_stalled;
        self.changes.announce();
    }
}

impl Change {
    fn entries(&self) -> usize {
        match self {
            Change::Write { .. } | Change::Append { .. } => 0,
            Change::Pieces { pieces, .. } => pieces.len(),
            Change::EndRank { inodes, .. } => inodes.len(),
        }
    }

    /// Takes the next change in, if that goes on where this one ends.
    fn absorb(&mut self, next: &Change) -> bool {
        use Change::{Append, Write};
        let (length, more) = match (self, next) {
            (
                Write {
                    inode,
                    offset,
                    length,
                },
                &Write {
                    inode: same,
                    offset: end,
                    length: more,
                },
            ) if *inode == same && *offset + u64::from(*length) == end => (length, more),
            (
                Append { inode, by, length },
                &Append {
                    inode: same,
                    by: again,
                    length: more,
                },
            ) if *inode == same && *by == again => (length, more),
            _ => return false,
        };
        *length += more;
        true
    }
}
