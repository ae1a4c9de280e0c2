//! What a host knows of all hosts' batches, and what it tells the others.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use super::log::Log;
use super::{Counts, Notice, Parts, Peers};
use crate::buffers::Buffers;
use crate::limits;
use crate::outcome::Result;
use crate::saved::Change;

pub(in crate::volume) struct Relay {
    parts: Parts,
    peers: Weak<dyn Peers>,
    /// Rises, under the lock, with each change in the log or in the counts.
    version: AtomicU64,
    /// By part, the version that is on its link. While the two are equal, a message takes no lock.
    told: Box<[AtomicU64]>,
    /// Held while sending, so that batches and counts leave in their order.
    state: Mutex<State>,
}

struct State {
    log: Log,
    /// By part: its count, and the version that brought it.
    counts: BTreeMap<u32, (u64, u64)>,
    version_of_last_batch: u64,
}

impl State {
    fn since(&self, version: u64) -> Counts {
        let newer = self.counts.iter().filter(|(_, it)| it.1 > version);
        newer.map(|(&part, &(count, _))| (part, count)).collect()
    }
}

impl Relay {
    pub(super) fn new(parts: Parts, peers: Weak<dyn Peers>) -> Relay {
        Relay {
            parts,
            peers,
            version: AtomicU64::new(0),
            told: (0..parts.count).map(|_| AtomicU64::new(0)).collect(),
            state: Mutex::new(State {
                log: Log::new(parts.count),
                counts: BTreeMap::new(),
                version_of_last_batch: 0,
            }),
        }
    }

    fn next_version(&self) -> u64 {
        self.version.fetch_add(1, Release) + 1
    }

    /// Without its links the job has ended.
    pub(super) fn tell(&self, part: u32, notice: &Notice, payload: &[u8]) {
        if let Some(peers) = self.peers.upgrade() {
            let header = rmp_serde::to_vec(notice).expect("plain data always encodes");
            peers.send(part, &header, payload);
        }
    }

    pub(super) fn tell_all(&self, notice: &Notice) {
        let others = (0..self.parts.count).filter(|&part| part != self.parts.own);
        others.for_each(|part| self.tell(part, notice, &[]));
    }

    /// Adds a change to the log, unless that must wait for room.
    pub(in crate::volume) fn write(&self, change: Change, data: &Buffers) -> Result<()> {
        let mut state = self.state.lock();
        state.log.check_room()?;
        state.log.add(change, data);
        self.next_version();
        if state.log.is_due() {
            self.send_batch(&mut state, false);
        }
        Ok(())
    }

    /// For the end of a rank, which cannot wait.
    pub(in crate::volume) fn write_at_once(&self, change: Change) {
        let mut state = self.state.lock();
        state.log.add(change, &Buffers(Vec::new()));
        self.send_batch(&mut state, false);
    }

    /// For a request. They include all of the log.
    pub(in crate::volume) fn counts(&self) -> Counts {
        let mut state = self.state.lock();
        if !state.log.is_empty() {
            self.send_batch(&mut state, false);
        }
        state.since(0)
    }

    /// The batch leaves out the counts that an earlier one had, since that comes first in the queue.
    fn send_batch(&self, state: &mut State, is_known: bool) {
        let mut after = state.since(state.version_of_last_batch);
        after.remove(&self.parts.own);
        state.log.send_with(|batch| {
            let bytes = batch.bytes.len();
            rmp_serde::encode::write(&mut batch.bytes, &(after, &batch.changes))
                .expect("plain data always encodes");
            let length = batch.bytes.len();
            let notice = Notice::Batch {
                length,
                bytes,
                is_known,
            };
            for piece in batch.bytes.chunks(limits::LINK_PIECE_BYTES) {
                self.tell(self.parts.home, &notice, piece);
            }
            length
        });
        state.version_of_last_batch = self.next_version();
        let own = state.counts.entry(self.parts.own).or_default();
        *own = (own.0 + 1, state.version_of_last_batch);
    }

    #[inline]
    pub(super) fn precede(&self, part: u32) {
        if self.told[part as usize].load(Acquire) != self.version.load(Acquire) {
            self.bring_up_to_date(part);
        }
    }

    #[cold]
    fn bring_up_to_date(&self, part: u32) {
        let (mut state, told) = (self.state.lock(), &self.told[part as usize]);
        let has_batch = !state.log.is_empty();
        let batch_tells_all = has_batch && part == self.parts.home;
        if has_batch {
            self.send_batch(&mut state, batch_tells_all);
        }
        let mut news = state.since(told.load(Acquire));
        news.remove(&part);
        if !batch_tells_all && !news.is_empty() {
            self.tell(part, &Notice::Known(news), &[]);
        }
        told.store(self.version.load(Acquire), Release);
    }

    pub(super) fn learn(&self, counts: &Counts) {
        let mut state = self.state.lock();
        for (&part, &count) in counts {
            if state.counts.get(&part).is_none_or(|known| known.0 < count) {
                state.counts.insert(part, (count, self.next_version()));
            }
        }
    }

    pub(super) fn acknowledge(&self, length: usize) {
        let mut state = self.state.lock();
        state.log.acknowledge(length);
        if state.log.is_due() {
            self.send_batch(&mut state, false);
        }
    }

    pub(super) fn note_stall(&self, is_stalled: bool) {
        self.state.lock().log.note_stall(is_stalled);
    }

    /// Has the writes that wait for room ask again.
    pub(in crate::volume) fn wake_writers(&self) {
        self.state.lock().log.changes.announce();
    }
}
