//! What all the ranks on one host share. It knows them, and their threads, only by number.

use crate::ending::{Crash, DeadlockDetector, Exit, Exits};
use crate::events::Events;
use crate::links::{Control, Links, Receiver};
use crate::reports::Survey;
use crate::{Outcome, limits};
use parking_lot::Mutex;
use rove_abi::{Rank, ThreadId};
use rove_backend::ControlWords;
use rove_scheduler::{Scheduler, Slot};
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

pub struct Services {
    /// The locations of the regions that an elastic job may re-divide.
    pub redividable: HashSet<Vec<u8>>,
    /// The cores that each rank is told it has, wherever it runs.
    pub nominal_cores: u32,
    /// The job's number, from which its ranks' process ids derive.
    pub number: u64,
    pub scheduler: Scheduler<PollWord, Outcome>,
    /// By rank; `None` for those on other hosts, or that had exited before this part began.
    pub slots: Vec<Option<Arc<Slots>>>,
    /// Ranks here that have not exited, which share the cores.
    pub live_ranks: AtomicU32,
    pub is_home: bool,
    pub volume: rove_wasi::Volume,
    pub mpi: rove_mpi::World,
    pub links: Links,
    pub exits: Mutex<Exits>,
    /// The first trap, which the supervisor explains once the job has ended.
    pub crash: OnceLock<Crash>,
    /// The module can reach the floating-point environment, so each thread has its own.
    pub tracks_float: bool,
    pub deadlock: Mutex<DeadlockDetector>,
    pub events: Events,
    pub survey: Survey,
}

/// How the scheduler asks an instance to pause.
#[derive(Clone, Copy)]
pub struct PollWord(pub ControlWords);

impl rove_scheduler::PollWord for PollWord {
    fn ask_to_pause(&self, asked: bool) {
        self.0.ask_to_pause(asked);
    }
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
            .get(thread.index())
            .map_or(0, |slot| slot.load(SeqCst))
    }

    pub fn set(&self, thread: ThreadId, slot: Slot) {
        self.0[thread.index()].store(slot, SeqCst);
    }
}

impl Services {
    /// Runs `work`. A panic ends the job rather than leaving it to hang.
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(work)).ok();
        if result.is_none() {
            self.scheduler.end(Outcome::Failed(
                "Rove itself has failed; please report it".into(),
            ));
        }
        result
    }

    /// For a rank of any part.
    pub fn record_exit(&self, exit: Exit) {
        self.exits.lock().record(exit);
        self.end_if_settled();
    }

    /// The home ends the job once the exits of its ranks settle the outcome.
    pub fn end_if_settled(&self) {
        let outcome = self.exits.lock().outcome();
        if let Some(outcome) = outcome.filter(|_| self.is_home) {
            self.scheduler.end(outcome);
        }
    }
}

impl Receiver for Services {
    fn packet(&self, to: Rank, bytes: &[u8]) {
        if let Some(Err(error)) = self.guard(|| self.mpi.deliver(to, bytes, self)) {
            self.scheduler.end(Outcome::Failed(format!(
                "a message for rank {to} is invalid: {error}"
            )));
        }
    }

    fn control(&self, from: usize, message: Control) {
        match message {
            Control::RankExited(exit) => self.record_exit(exit),
            Control::Survey { wave } => self.deadlock.lock().unanswered = Some((from, wave)),
            Control::Report { wave, report } => self.deadlock.lock().answer(from, wave, report),
            Control::Ended(outcome) => self.scheduler.end(outcome),
            Control::Heartbeat | Control::Copied | Control::Paused | Control::Resumed => {}
        }
    }

    fn resumed(&self) {
        self.scheduler.resume();
    }

    fn end(&self, outcome: Outcome) {
        self.scheduler.end(outcome);
        self.volume.disconnect();
    }
}

impl rove_mpi::Platform for Services {
    fn wake(&self, rank: Rank, thread: ThreadId) {
        if let Some(Some(slots)) = self.slots.get(rank.index()) {
            self.scheduler.wake(slots.of(thread));
        }
    }

    fn send(&self, to: Rank, header: &[u8], payload: rove_memory::Source) {
        self.links.send(to, header, payload);
    }
}

impl rove_wasi::Peers for Services {
    fn send(&self, part: u32, header: &[u8], payload: &[u8]) {
        self.links.send_for_volume(part, header, payload);
    }
}
