//! One linear memory and its threads.

use crate::ending::Exit;
use crate::futex::Futexes;
use crate::limits;
use crate::links::Control;
use crate::memory::GuestMemory;
use crate::progress::Meter;
use crate::services::{Services, Slots};
use parking_lot::Mutex;
use rove_abi::ThreadId;
use rove_timing::Ledger;
use rove_wasi::Wasi;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

pub struct Rank {
    pub id: rove_abi::Rank,
    pub services: Arc<Services>,
    pub memory: Arc<GuestMemory>,
    pub futexes: Futexes,
    pub wasi: Wasi,
    /// Bytes of stdout and stderr before this part began, as the manifest has them.
    pub earlier_output: [u64; 2],
    pub openmp: rove_openmp::Runtime,
    pub progress: Mutex<Meter>,
    pub busy_time: Mutex<BusyTime>,
    pub ledger: Arc<Ledger>,
    pub threads: Mutex<ThreadIds>,
    pub slots: Arc<Slots>,
    pub has_exited: AtomicBool,
}

/// The ids and the numbers of a rank's threads. Ids are small and reused. Numbers are what the guest
/// sees, and a new one has never been used, until all have been.
pub struct ThreadIds {
    pub ids: BTreeSet<ThreadId>,
    pub numbers: BTreeSet<u32>,
    pub last_number: u32,
}

impl ThreadIds {
    /// Takes an id and a number for a new thread; `None` at the limit.
    pub fn add(&mut self) -> Option<(ThreadId, u32)> {
        let gap = (0..)
            .zip(&self.ids)
            .find_map(|(id, &used)| (id != used.0).then_some(id));
        let id = Some(gap.unwrap_or(self.ids.len() as u32)).filter(|&id| id < limits::THREADS)?;
        let id = ThreadId(id);
        self.ids.insert(id);
        loop {
            self.last_number = self.last_number % (limits::THREAD_NUMBERS - 1) + 1;
            if self.numbers.insert(self.last_number) {
                return Some((id, self.last_number));
            }
        }
    }
}

/// The time that some threads have had a core and were not waiting.
#[derive(Default)]
pub struct BusyTime {
    /// Less the time at which each running thread began.
    balance_ns: i128,
    running: i128,
}

impl BusyTime {
    pub fn starting_from(busy: Duration) -> Self {
        Self {
            balance_ns: busy.as_nanos() as i128,
            running: 0,
        }
    }

    /// One of the threads begins, or ceases, to work.
    pub fn count(&mut self, begins: bool, now_ns: u64) {
        let sign = if begins { 1 } else { -1 };
        self.running += sign;
        self.balance_ns -= sign * i128::from(now_ns);
    }

    pub fn at(&self, now_ns: u64) -> Duration {
        let running_ns = self.running * i128::from(now_ns);
        Duration::from_nanos((self.balance_ns + running_ns).max(0) as u64)
    }
}

impl Rank {
    pub fn has_exited(&self) -> bool {
        self.has_exited.load(SeqCst)
    }

    /// Frees an ended thread's id and number, and the memory after the last thread.
    pub fn forget(&self, id: ThreadId, number: u32) {
        let mut threads = self.threads.lock();
        threads.ids.remove(&id);
        threads.numbers.remove(&number);
        if threads.ids.is_empty() && self.services.slots.len() > 1 {
            self.services.mpi.retire(self.id);
            self.memory.view().all().discard();
            (self.services.volume).end_rank(self.id, self.wasi.take_open_files());
        }
    }

    pub fn busy(&self) -> Duration {
        let time = self.busy_time.lock();
        time.at(self.services.scheduler.clock.now_ns())
    }

    /// Ends the rank. Its other threads end when they next get a core.
    pub fn exit(&self, code: u8) {
        if self.has_exited.swap(true, SeqCst) {
            return;
        }
        let services = &self.services;
        services.live_ranks.fetch_sub(1, Relaxed);
        let exit = Exit {
            rank: self.id,
            code,
            finalized: services.mpi.summary(self.id).finalized,
        };
        services.links.broadcast(&Control::RankExited(exit));
        services.record_exit(exit);
        let ids = self.threads.lock().ids.clone();
        ids.into_iter()
            .for_each(|id| services.scheduler.interrupt(self.slots.of(id)));
    }
}

impl rove_openmp::Scheduler for Rank {
    fn wake_all(&self, threads: &mut dyn Iterator<Item = ThreadId>) {
        self.services
            .scheduler
            .wake_all(threads.map(|thread| self.slots.of(thread)));
    }

    fn wake(&self, thread: ThreadId) {
        self.services.scheduler.wake(self.slots.of(thread));
    }

    /// The rank's share of this host's cores.
    fn cores(&self) -> u32 {
        (self.services.scheduler.cores() / self.services.live_ranks.load(Relaxed).max(1)).max(1)
    }

    fn now_ns(&self) -> u64 {
        self.services.scheduler.clock.now_ns()
    }
}
