//! One linear memory and its threads.

use crate::ending::Exit;
use crate::futex::Futexes;
use crate::memory::GuestMemory;
use crate::part::Part;
use crate::progress::Meter;
use crate::thread::{GuestThread, Position, ThreadState};
use crate::{Error, limits};
use parking_lot::Mutex;
use rove_openmp::ThreadId;
use rove_scheduler::Slot;
use rove_timing::Ledger;
use rove_wasi::Wasi;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// wasi-threads keeps the bits above these for the guest's own use.
const THREAD_NUMBERS: std::ops::Range<u32> = 1..1 << 29;

pub struct Rank {
    pub index: u32,
    pub part: Arc<Part>,
    pub memory: Arc<GuestMemory>,
    pub futexes: Futexes,
    pub wasi: Wasi,
    /// Bytes of stdout and stderr before this part began, as the manifest has them.
    pub earlier_output: [u64; 2],
    pub openmp: rove_openmp::Runtime,
    pub progress: Mutex<Meter>,
    pub load: Mutex<Load>,
    pub ledger: Arc<Ledger>,
    pub names: Mutex<Names>,
    pub slots: Arc<Slots>,
    pub has_exited: AtomicBool,
}

/// By a thread's id, which it keeps when its rank moves, its slot in this host's scheduler.
/// An id that is not in use names some other thread, for which a wake-up is harmless.
pub struct Slots(Box<[AtomicU32]>);

impl Slots {
    pub fn new() -> Self {
        Self((0..limits::THREADS).map(|_| AtomicU32::new(0)).collect())
    }

    pub fn of(&self, thread: ThreadId) -> Slot {
        self.0
            .get(thread as usize)
            .map_or(0, |slot| slot.load(SeqCst))
    }
}

/// A rank's threads by both their names. Ids are small and reused. Numbers are what the guest
/// sees, and a new one has never been used, until 2^29 have been.
#[derive(Default)]
pub struct Names {
    pub ids: BTreeSet<ThreadId>,
    pub numbers: BTreeSet<u32>,
    pub last_number: u32,
}

impl Names {
    fn take(&mut self) -> Option<ThreadState> {
        let gap = (0..)
            .zip(&self.ids)
            .find_map(|(id, &used)| (id != used).then_some(id));
        let id = Some(gap.unwrap_or(self.ids.len() as u32)).filter(|&id| id < limits::THREADS)?;
        self.ids.insert(id);
        loop {
            let next = Some(self.last_number.wrapping_add(1));
            self.last_number = next
                .filter(|number| THREAD_NUMBERS.contains(number))
                .unwrap_or(1);
            if self.numbers.insert(self.last_number) {
                return Some(ThreadState::new(id, self.last_number));
            }
        }
    }
}

/// The time that a rank's threads have had a core and were not waiting.
#[derive(Default)]
pub struct Load {
    /// Less the time at which each running thread began.
    balance_ns: i128,
    running: i128,
}

impl Load {
    pub fn starting_from(busy: Duration) -> Self {
        Self {
            balance_ns: busy.as_nanos() as i128,
            running: 0,
        }
    }
}

impl Rank {
    /// Makes a thread ready to run. Its names must have been taken.
    pub fn admit(self: &Arc<Self>, state: ThreadState, position: &Position) -> Result<(), Error> {
        let scheduler = &self.part.scheduler;
        let (id, defers_checkpoints) = (state.id, state.deferrals > 0);
        let slot = scheduler.reserve().ok_or(Error::TooManyThreads)?;
        let thread = GuestThread::new(self, slot, state, position)
            .inspect_err(|_| scheduler.release(slot))?;
        let control = thread.control();
        *self.part.threads[slot as usize].lock() = Some(Box::new(thread));
        self.slots.0[id as usize].store(slot, SeqCst);
        scheduler.admit(slot, control, defers_checkpoints);
        Ok(())
    }

    /// `thread-spawn`: the new thread's number, or `None` at one of Rove's limits. An error is the
    /// host's.
    pub fn spawn(self: &Arc<Self>, argument: u32) -> Result<Option<u32>, Error> {
        let entry = (self.part.code.module).get_export(rove_rewrite::abi::RUN_THREAD);
        let Some(state) = entry.and_then(|_| self.names.lock().take()) else {
            return Ok(None);
        };
        let (id, number) = (state.id, state.number);
        let admitted = self.admit(state, &Position::Spawned { argument });
        match admitted.inspect_err(|_| self.forget(id, number)) {
            Ok(()) => Ok(Some(number)),
            Err(Error::TooManyThreads) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Frees an ended thread's names, and the memory after the last.
    pub fn forget(&self, id: ThreadId, number: u32) {
        let mut names = self.names.lock();
        names.ids.remove(&id);
        names.numbers.remove(&number);
        if names.ids.is_empty() && self.part.slots.len() > 1 {
            self.part.mpi.retire(self.index);
            self.memory.discard();
            self.wasi.close_files();
        }
    }

    pub fn wake(&self, thread: ThreadId) {
        self.part.scheduler.wake(self.slots.of(thread));
    }

    /// The rank's share of this host's cores.
    pub fn cores(&self) -> u32 {
        (self.part.scheduler.cores() / self.part.live_ranks.load(Relaxed).max(1)).max(1)
    }

    /// One of the rank's threads begins, or ceases, to work.
    pub fn count_as_busy(&self, begins: bool) {
        let sign = if begins { 1 } else { -1 };
        let now_ns = self.part.scheduler.clock.now_ns();
        let mut load = self.load.lock();
        load.running += sign;
        load.balance_ns -= sign * i128::from(now_ns);
    }

    pub fn busy(&self) -> Duration {
        let load = self.load.lock();
        let running_ns = load.running * i128::from(self.part.scheduler.clock.now_ns());
        Duration::from_nanos((load.balance_ns + running_ns).max(0) as u64)
    }

    /// Ends the rank. Its other threads end when they next get a core.
    pub fn exit(&self, code: u8) {
        if self.has_exited.swap(true, SeqCst) {
            return;
        }
        let part = &self.part;
        part.live_ranks.fetch_sub(1, Relaxed);
        let finalized = part.mpi.summary(self.index).finalized;
        part.rank_exited(Exit {
            rank: self.index,
            code,
            finalized,
        });
        let ids = self.names.lock().ids.clone();
        ids.into_iter()
            .for_each(|id| part.scheduler.interrupt(self.slots.of(id)));
    }
}

impl rove_openmp::Scheduler for Rank {
    fn wake_all(&self, threads: &mut dyn Iterator<Item = ThreadId>) {
        self.part
            .scheduler
            .wake_all(threads.map(|thread| self.slots.of(thread)));
    }

    fn wake(&self, thread: ThreadId) {
        self.wake(thread);
    }

    fn cores(&self) -> u32 {
        self.cores()
    }

    fn now_ns(&self) -> u64 {
        self.part.scheduler.clock.now_ns()
    }
}
