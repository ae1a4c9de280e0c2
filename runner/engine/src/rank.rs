//! One linear memory, its threads, and the workers that run them.

use crate::compile::Code;
use crate::events::Events;
use crate::futex::Futexes;
use crate::host::Imports;
use crate::memory::GuestMemory;
use crate::progress::Meter;
use crate::scheduler::{Scheduler, ThreadId, Turn};
use crate::thread::{GuestThread, Position, ThreadState};
use crate::{Error, Outcome, limits};
use parking_lot::Mutex;
use rove_wasi::Wasi;
use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// wasi-threads keeps the bits above these for the guest's own use.
const THREAD_NUMBERS: std::ops::Range<u32> = 1..1 << 29;
/// Room for host calls beneath the deepest guest stack.
const HOST_STACK: usize = 8 << 20;

pub struct Rank {
    pub code: Code,
    pub imports: Imports,
    pub memory: GuestMemory,
    pub scheduler: Scheduler,
    pub futexes: Futexes,
    pub wasi: Wasi,
    pub openmp: rove_openmp::Runtime,
    /// The locations of the regions that may be re-divided; empty unless the job is elastic.
    pub redividable: HashSet<Vec<u8>>,
    /// What the guest is told that it has, wherever it runs.
    pub nominal_cores: u32,
    pub events: Events,
    pub progress: Mutex<Meter>,
    pub numbers: Mutex<ThreadNumbers>,
    /// By the scheduler's id. The worker that runs a thread holds its lock.
    pub threads: Box<[Mutex<Option<Box<GuestThread>>>]>,
}

/// The ids that the guest sees. A new one has never been used, until 2^29 have been.
#[derive(Default)]
pub struct ThreadNumbers {
    pub last: u32,
    pub in_use: BTreeSet<u32>,
}

impl ThreadNumbers {
    fn take(&mut self) -> u32 {
        loop {
            self.last = Some(self.last.wrapping_add(1))
                .filter(|n| THREAD_NUMBERS.contains(n))
                .unwrap_or(1);
            if self.in_use.insert(self.last) {
                return self.last;
            }
        }
    }
}

impl Rank {
    /// Makes a thread with a reserved id ready to run.
    pub fn admit(self: &Arc<Self>, state: ThreadState, position: &Position) -> Result<(), Error> {
        let (id, defers_checkpoints) = (state.id, state.deferrals > 0);
        let thread = GuestThread::new(self, state, position)?;
        let control = thread.control();
        *self.threads[id as usize].lock() = Some(Box::new(thread));
        self.scheduler.admit(id, control, defers_checkpoints);
        Ok(())
    }

    /// `thread-spawn`: the new thread's number, or `None` if there is no room for it.
    pub fn spawn(self: &Arc<Self>, argument: u32) -> Option<u32> {
        self.code.module.get_export(rove_rewrite::abi::RUN_THREAD)?;
        let id = self.scheduler.reserve()?;
        let number = self.numbers.lock().take();
        let admitted = self.admit(
            ThreadState::new(id, number),
            &Position::Spawned { argument },
        );
        if admitted.is_err() {
            self.scheduler.release(id);
            self.numbers.lock().in_use.remove(&number);
        }
        admitted.ok().map(|()| number)
    }

    pub fn set_cores(self: &Arc<Self>, cores: u32) -> Result<(), Error> {
        let start = |index: usize| {
            let rank = Arc::clone(self);
            std::thread::Builder::new()
                .name(format!("core {index}"))
                .stack_size(limits::NATIVE_STACK + HOST_STACK)
                .spawn(move || rank.work(index))
                .map(drop)
        };
        self.scheduler
            .set_cores(cores, start)
            .map_err(Error::system("start a thread for a core"))?;
        self.progress.lock().forget_speed();
        Ok(())
    }

    fn work(&self, index: usize) {
        let mut next = self.scheduler.exchange(index, None);
        while let Some(id) = next {
            let (turn, ended) = self.take_turn(id);
            if let Some(thread) = ended {
                self.scheduler.forget_running_thread(index);
                thread.retire();
            }
            next = self.scheduler.exchange(index, Some((id, turn)));
        }
    }

    /// Runs a thread until it gives up its core, and hands it over if it has ended.
    fn take_turn(&self, id: ThreadId) -> (Turn, Option<Box<GuestThread>>) {
        let mut thread = self.threads[id as usize].lock();
        let turn = catch_unwind(AssertUnwindSafe(|| {
            thread.as_mut().map(|thread| thread.run())
        }));
        let turn = turn.ok().flatten().unwrap_or_else(|| {
            self.scheduler.end(Outcome::Failed(
                "Rove itself has failed; please report it".into(),
            ));
            Turn::Ended
        });
        (turn, thread.take_if(|_| turn == Turn::Ended))
    }

    /// Frees an ended job's threads, each of which keeps the rank alive.
    pub fn drop_threads(&self) {
        for id in self.scheduler.dismiss_idle_threads() {
            self.threads[id as usize].lock().take();
        }
    }
}
