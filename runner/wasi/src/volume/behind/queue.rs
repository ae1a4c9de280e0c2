//! The batches that the home has received and not applied, and the calls that wait for them.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rove_saved::{Invalid, ensure};

use super::{Counts, Notice};
use crate::completion::Changes;
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::{Batch, Caller, Change};
use crate::volume::home::Home;
use crate::volume::lost;
use crate::volume::protocol::Sees;

/// In place of a part: the batches of a checkpoint, and the ends of the home's own ranks.
const OWN: u32 = u32::MAX;
/// How long the thread that applies batches waits for another before it ends.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::volume) struct Queue {
    /// The home's own calls have something to wait for. While it is clear, they take no lock.
    is_behind: AtomicBool,
    state: Mutex<State>,
    pushed: Condvar,
}

#[derive(Default)]
struct State {
    /// By part, the start of its next batch.
    arriving: HashMap<u32, Vec<u8>>,
    /// By part, the batches that come after one which has not been admitted.
    early: BTreeMap<u32, VecDeque<Entry>>,
    /// In the order in which they are applied.
    admitted: VecDeque<Entry>,
    counts: Progress,
    /// The home's own counts. Every call waits for them.
    wanted: Counts,
    /// For each of the home's threads that waits: its ticket, and `wanted` when its call began. So
    /// it waits for no more than that, however much the home learns meanwhile.
    waiting: HashMap<Caller, (u64, Counts)>,
    changes: Changes,
    is_stalled: bool,
    failure: Option<String>,
    has_thread: bool,
    is_closed: bool,
}

/// How many batches of each part have got how far.
#[derive(Default)]
struct Progress {
    received: Counts,
    admitted: Counts,
    applied: Counts,
}

struct Entry {
    part: u32,
    after: Counts,
    /// Empty while it is being applied.
    batch: Batch,
    inodes: BTreeSet<u64>,
    /// As it was sent.
    length: usize,
}

fn covers(counts: &Counts, others: &Counts) -> bool {
    (others.iter()).all(|(part, &count)| counts.get(part).copied().unwrap_or(0) >= count)
}

fn merge(counts: &mut Counts, others: &Counts) {
    for (&part, &count) in others {
        let own = counts.entry(part).or_default();
        *own = count.max(*own);
    }
}

fn count_one(counts: &mut Counts, part: u32) -> u64 {
    let count = counts.entry(part).or_default();
    *count += 1;
    *count
}

impl State {
    /// Gives the counts of the batch and of those that it comes after.
    fn push(&mut self, part: u32, after: Counts, batch: Batch, length: usize) -> Counts {
        let mut counts = after.clone();
        counts.insert(part, count_one(&mut self.counts.received, part));
        let mut inodes = BTreeSet::new();
        inodes.extend(batch.changes.iter().filter_map(Change::inode));
        let entry = Entry {
            part,
            after,
            batch,
            inodes,
            length,
        };
        self.early.entry(part).or_default().push_back(entry);
        while let Some(entry) = (self.early.values_mut())
            .find_map(|list| list.pop_front_if(|it| covers(&self.counts.admitted, &it.after)))
        {
            count_one(&mut self.counts.admitted, entry.part);
            self.admitted.push_back(entry);
        }
        counts
    }

    /// Succeeds if a call that knows of these batches can be carried out now.
    fn let_pass(&mut self, counts: &Counts, sees: Sees) -> Result<()> {
        if let Some(cause) = &self.failure {
            return Err(Outcome::Failed(cause.clone()));
        } else if covers(&self.counts.applied, counts) {
            return Ok(());
        } else if !self.is_stalled || !covers(&self.counts.admitted, counts) {
            return Err(Outcome::Wait(self.changes.next()));
        }
        let could_tell = match sees {
            Sees::NoFile => false,
            Sees::File(inode) => self.admitted.iter().any(|it| it.inodes.contains(&inode)),
            Sees::AnyFile => true,
        };
        if could_tell {
            return Err(Outcome::DiskFull);
        }
        merge(&mut self.wanted, counts);
        Ok(())
    }
}

impl Queue {
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let is_behind = state.failure.is_some() || !covers(&state.counts.applied, &state.wanted);
        self.is_behind.store(is_behind, Release);
        result
    }

    #[inline]
    pub(in crate::volume) fn is_behind(&self) -> bool {
        self.is_behind.load(Acquire)
    }

    pub(super) fn want(&self, counts: &Counts) {
        self.update(|state| merge(&mut state.wanted, counts));
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.state.lock().failure.clone()
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
    }

    /// Has the calls that wait ask again.
    pub(in crate::volume) fn wake_callers(&self) {
        self.state.lock().changes.announce();
    }

    /// Blocks until all that has been admitted is applied, or cannot be for now.
    pub(in crate::volume) fn await_rest(&self) -> Result<()> {
        loop {
            match self.update(|it| it.let_pass(&it.counts.admitted.clone(), Sees::AnyFile)) {
                Err(Outcome::Wait(change)) => change.wait(),
                result => return result,
            }
        }
    }

    /// No batch may be under way, or being applied.
    pub(in crate::volume) fn save(&self) -> Result<Vec<Batch>, String> {
        let state = self.state.lock();
        match &state.failure {
            Some(cause) => Err(cause.clone()),
            None if state.early.values().any(|list| !list.is_empty()) => {
                Err("a write of another host has not arrived".into())
            }
            None => Ok(state.admitted.iter().map(|it| it.batch.clone()).collect()),
        }
    }
}

impl Home {
    /// Once a batch is whole, gives its counts.
    pub(super) fn take_piece(
        self: &Arc<Self>,
        part: u32,
        length: usize,
        data_bytes: usize,
        piece: &[u8],
    ) -> Result<Option<Counts>, Invalid> {
        let mut bytes = (self.queue.state.lock().arriving.remove(&part)).unwrap_or_default();
        let sizes = [bytes.len() + piece.len(), length, limits::MOST_BATCH_BYTES];
        ensure(
            sizes.is_sorted() && data_bytes <= length,
            "a batch is too long",
        )?;
        bytes.reserve_exact(length - bytes.len());
        bytes.extend_from_slice(piece);
        if bytes.len() < length {
            self.queue.state.lock().arriving.insert(part, bytes);
            return Ok(None);
        }
        let (after, changes) = rove_saved::decode(&bytes[data_bytes..])?;
        bytes.truncate(data_bytes);
        let batch = Batch { changes, bytes };
        batch.check()?;
        Ok(self.enqueue(|state| state.push(part, after, batch, length)))
    }

    /// Has a batch of the home's own applied after all that it knows of, and before any later call.
    pub(in crate::volume) fn enqueue_own(self: &Arc<Self>, batch: Batch) {
        self.enqueue(|state| state.wanted = state.push(OWN, state.wanted.clone(), batch, 0));
    }

    fn enqueue<T>(self: &Arc<Self>, push: impl FnOnce(&mut State) -> T) -> Option<T> {
        let result = self.queue.update(|state| {
            let result = (!state.is_closed).then(|| push(state))?;
            if !std::mem::replace(&mut state.has_thread, true) {
                let (thread, home) = (
                    std::thread::Builder::new().name("writes".into()),
                    self.clone(),
                );
                if let Err(cause) = thread.spawn(move || home.apply_batches()) {
                    state.failure = Some(format!("cannot start a thread: {cause}"));
                }
            }
            if state.is_stalled || state.failure.is_some() {
                state.changes.announce();
            }
            Some(result)
        });
        self.queue.pushed.notify_one();
        result
    }

    /// For a call of the home's own. If it must wait, it gets a `ticket`, with which it comes again.
    pub(in crate::volume) fn await_turn(
        &self,
        caller: Caller,
        ticket: &mut Option<u64>,
        sees: Sees,
    ) -> Result<()> {
        let result = self.queue.update(|state| {
            let earlier = state
                .waiting
                .remove(&caller)
                .filter(|it| Some(it.0) == *ticket);
            // It is saved as the id of a request, so no receipt may have it.
            let fresh = || (RandomState::new().hash_one(()), state.wanted.clone());
            let (number, counts) = earlier.unwrap_or_else(fresh);
            let result = state.let_pass(&counts, sees);
            *ticket = matches!(result, Err(Outcome::Wait(_))).then_some(number);
            state
                .waiting
                .extend(ticket.map(|_| (caller, (number, counts))));
            result
        });
        self.unless_lost(result)
    }

    /// The same for a request, whose thread may block.
    pub(in crate::volume) fn block_until_turn(&self, mut counts: Counts, sees: Sees) -> Result<()> {
        merge(&mut counts, &self.queue.state.lock().wanted);
        loop {
            match self.unless_lost(self.queue.update(|state| state.let_pass(&counts, sees))) {
                Err(Outcome::Wait(change)) => change.wait(),
                result => return result,
            }
        }
    }

    /// What a call waits for may never come from a host that is lost.
    fn unless_lost(&self, result: Result<()>) -> Result<()> {
        if matches!(result, Err(Outcome::Wait(_))) {
            self.connections.check().map_err(lost)?;
        }
        result
    }

    fn apply_batches(&self) {
        while self.await_batch() {
            let was_stalled = self.queue.state.lock().is_stalled;
            let applied = self.apply_first();
            let is_stalled = matches!(applied, Err(Outcome::DiskFull));
            if let Some(relay) = self.relay.get() {
                if is_stalled || was_stalled {
                    relay.tell_all(&Notice::Stalled(is_stalled));
                }
                if let Ok(Some(Entry { part, length, .. })) = applied
                    && part != OWN
                {
                    relay.tell(part, &Notice::Applied(length), &[]);
                }
            }
            if is_stalled {
                std::thread::sleep(Duration::from_nanos(limits::DISK_POLL_NS));
            }
        }
    }

    /// False if the thread is to end.
    fn await_batch(&self) -> bool {
        let mut state = self.queue.state.lock();
        (self.queue.pushed).wait_while_for(&mut state, |it| it.admitted.is_empty(), LINGER);
        let is_given_up = state.is_stalled && self.connections.check().is_err();
        state.has_thread = !state.admitted.is_empty() && state.failure.is_none() && !is_given_up;
        state.has_thread
    }

    /// What is not done of the first batch stays in its place.
    fn apply_first(&self) -> Result<Option<Entry>> {
        let _serving = self.serving.read();
        let first =
            |state: &mut State| Some(std::mem::take(&mut state.admitted.front_mut()?.batch));
        let mut batch = first(&mut self.queue.state.lock()).unwrap_or_default();
        let result = self.apply(&mut batch);
        self.queue.update(|state| {
            state.changes.announce();
            state.is_stalled = result == Err(Outcome::DiskFull);
            let failed = "a write of a rank on another host has failed";
            match &result {
                Ok(()) => {}
                Err(Outcome::DiskFull) => state.admitted[0].batch = batch,
                Err(other) => state.failure = Some(format!("{failed}: {}", other.describe())),
            }
            result?;
            let entry = state.admitted.pop_front();
            Ok(entry.inspect(|it| _ = count_one(&mut state.counts.applied, it.part)))
        })
    }
}
