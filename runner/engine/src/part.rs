//! A job's ranks on this host, and the workers that run their threads.

use crate::compile::Code;
use crate::disk::DiskWaits;
use crate::ending::{Exit, NAMED_WAITS, Report, Roll, Verdict};
use crate::events::Events;
use crate::host::Imports;
use crate::links::{Control, Links, Receiver};
use crate::profiling::Survey;
use crate::rank::Slots;
use crate::thread::GuestThread;
use crate::{Error, Outcome, limits};
use parking_lot::Mutex;
use rove_scheduler::{Scheduler, Slot, Turn};
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Room for host calls beneath the deepest guest stack.
const HOST_STACK: usize = 8 << 20;
/// How often the home looks whether the job is stuck.
const WATCH: Duration = Duration::from_millis(100);

pub struct Part {
    pub code: Code,
    pub imports: Imports,
    /// The locations of the regions that an elastic job may re-divide.
    pub redividable: HashSet<Vec<u8>>,
    /// The cores that each rank is told it has, wherever it runs.
    pub nominal_cores: u32,
    pub scheduler: Scheduler<crate::control::Control, Outcome>,
    /// The worker that runs a thread holds its lock.
    pub threads: Box<[Mutex<Option<Box<GuestThread>>>]>,
    /// By rank; `None` for those on other hosts, or that had exited before this part began.
    pub slots: Vec<Option<Arc<Slots>>>,
    /// Ranks here that have not exited, which share the cores.
    pub live_ranks: AtomicU32,
    pub is_home: bool,
    pub volume: rove_wasi::Volume,
    pub mpi: rove_mpi::World,
    pub links: Links,
    pub roll: Mutex<Roll>,
    pub events: Events,
    pub disk_waits: DiskWaits,
    /// The job's number, from which its ranks' process ids derive.
    pub number: u64,
    pub survey: Survey,
}

impl Part {
    /// Starts the threads that keep time and serve the links.
    pub fn start(self: &Arc<Self>, time_limit: Option<Duration>) -> Result<(), Error> {
        let failed = Error::system("start the job's own threads");
        let named = |name: &str| {
            (
                std::thread::Builder::new().name(name.into()),
                Arc::clone(self),
            )
        };
        let (thread, part) = named("supervisor");
        thread
            .spawn(move || part.supervise(time_limit))
            .map_err(&failed)?;
        if self.links.count() > 0 {
            let (thread, part) = named("links");
            thread
                .spawn(move || part.links.run(&*part))
                .map_err(&failed)?;
        }
        Ok(())
    }

    pub fn set_cores(self: &Arc<Self>, cores: u32) -> Result<(), Error> {
        let start = |index: usize| {
            let part = Arc::clone(self);
            std::thread::Builder::new()
                .name(format!("core {index}"))
                .stack_size(limits::NATIVE_STACK + HOST_STACK)
                .spawn(move || part.work(index))
                .map(drop)
        };
        self.scheduler
            .set_cores(cores, start)
            .map_err(Error::mapping("start a thread for a core"))
    }

    fn work(&self, index: usize) {
        let idle = || self.links.poll(self);
        let mut next = self.scheduler.exchange(index, None, &idle);
        while let Some(slot) = next {
            let (turn, ended) = self.take_turn(slot);
            if let Some(thread) = ended {
                self.scheduler.forget_running_thread(index, slot);
                thread.retire();
            }
            next = self.scheduler.exchange(index, Some((slot, turn)), &idle);
        }
    }

    /// Runs a thread until it gives up its core, and hands it over if it has ended.
    fn take_turn(&self, slot: Slot) -> (Turn, Option<Box<GuestThread>>) {
        let mut thread = self.threads[slot as usize].lock();
        let turn = self.guard(|| thread.as_mut().map(|thread| thread.run()));
        let turn = turn.flatten().unwrap_or(Turn::Ended);
        (turn, thread.take_if(|_| turn == Turn::Ended))
    }

    /// A panic ends the job rather than leaving it to hang.
    fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(work)).ok();
        if result.is_none() {
            self.scheduler.end(Outcome::Failed(
                "Rove itself has failed; please report it".into(),
            ));
        }
        result
    }

    /// Frees an ended job's threads, each of which keeps the part alive.
    pub fn drop_threads(&self) {
        for slot in self.scheduler.dismiss_idle_threads() {
            self.threads[slot as usize].lock().take();
        }
    }

    pub fn rank_exited(&self, exit: Exit) {
        self.links.broadcast(&Control::RankExited(exit));
        self.record(exit);
    }

    fn record(&self, exit: Exit) {
        self.roll.lock().record(exit);
        if self.is_home {
            self.end_if_settled();
        }
    }

    fn end_if_settled(&self) {
        let outcome = self.roll.lock().outcome();
        outcome
            .into_iter()
            .for_each(|outcome| self.scheduler.end(outcome));
    }

    fn supervise(&self, time_limit: Option<Duration>) {
        let outcome = loop {
            match self.scheduler.supervise(time_limit, WATCH) {
                Some(outcome) => break outcome,
                None if self.is_home => self.watch(),
                None => {}
            }
        };
        if let (true, Outcome::Exited(_), Some(epitaph)) =
            (self.is_home, &outcome, self.roll.lock().epitaph())
        {
            self.events.warn(epitaph);
        }
        self.links.close(&outcome);
        // Only now, so that other parts hear the outcome before they lose the files.
        self.volume.disconnect();
        self.events.end(outcome);
    }

    fn watch(&self) {
        self.end_if_settled();
        let own = self.report();
        let verdict = self.roll.lock().survey(own, self.links.count());
        match verdict {
            Verdict::Wait => {}
            Verdict::Survey { wave } => self.links.broadcast(&Control::Survey { wave }),
            Verdict::End(outcome) => self.scheduler.end(outcome),
        }
    }

    fn report(&self) -> Report {
        // A packet wakes its receiver before it counts as delivered, so this order hides no work.
        let (sent, delivered) = self.links.traffic();
        let at_rest = self.scheduler.is_at_rest();
        let wait = |slot: Slot| {
            let thread = self.threads[slot as usize].try_lock()?;
            let (rank, state) = thread
                .as_ref()
                .map(|thread| (thread.rank().index, thread.state()))?;
            let in_mpi = self.mpi.describe_wait(rank, &state.mpi);
            let elsewhere =
                || (self.slots.len() > 1 && state.number == 0).then(|| "outside MPI".into());
            Some((rank, format!("waits {}", in_mpi.or_else(elsewhere)?)))
        };
        let mut waits: Vec<(u32, String)> = Vec::new();
        if at_rest {
            waits.extend(self.scheduler.run_order().into_iter().filter_map(wait));
            waits.sort();
            // One more than is named, so that the home can tell that there are more.
            waits.truncate(NAMED_WAITS + 1);
        }
        Report {
            at_rest,
            sent,
            delivered,
            waits,
        }
    }
}

impl Receiver for Part {
    fn packet(&self, to: u32, bytes: &[u8]) {
        if let Some(Err(error)) = self.guard(|| self.mpi.deliver(to, bytes, self)) {
            self.scheduler.end(Outcome::Failed(format!(
                "a message for rank {to} is invalid: {error}"
            )));
        }
    }

    fn control(&self, from: usize, message: Control) {
        match message {
            Control::RankExited(exit) => self.record(exit),
            Control::Survey { wave } => self.links.send_control(
                from,
                &Control::Report {
                    wave,
                    report: self.report(),
                },
            ),
            Control::Report { wave, report } => self.roll.lock().answer(from, wave, report),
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

impl rove_mpi::Platform for Part {
    fn wake(&self, rank: u32, thread: u32) {
        if let Some(Some(slots)) = self.slots.get(rank as usize) {
            self.scheduler.wake(slots.of(thread));
        }
    }

    fn send(&self, to: u32, header: &[u8], payload: &[u8]) {
        self.links.send(to, header, payload);
    }
}
