//! What a host call knows of the thread that made it, and how it waits.

use super::Stop;
use crate::Error;
use crate::events::DiskWait;
use crate::rank::{BusyTime, Rank};
use crate::saved::{self, Stack, Wait};
use rove_abi::{Address, ThreadId};
use rove_backend::{ControlWords, FloatEnvironment};
use rove_rewrite::Addressing;
use rove_scheduler::{Scheduler, Slot, Spin, Turn};
use rove_timing::{Activity, Recorder};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// A thread that spins lets other processes run once in this many rounds.
const ROUNDS_BETWEEN_YIELDS: u32 = 32;

/// The owner of a part's threads, as far as `thread-spawn` needs it.
pub trait Spawner: Send + Sync {
    /// Gives the new thread's number, or `None` at one of Rove's limits. An error is the host's.
    fn spawn(self: Arc<Self>, parent: &Context, argument: Address) -> Result<Option<u32>, Error>;
}

/// What the host keeps for a thread across a checkpoint.
#[derive(Default)]
pub struct ThreadState {
    pub id: ThreadId,
    /// The id that the guest was told; 0 for the main thread.
    pub number: u32,
    pub stack: Option<Stack>,
    /// While the guest's code runs, the processor has it instead.
    pub float: FloatEnvironment,
    pub wait: Option<Wait>,
    /// Its unfinished WASI call.
    pub wasi: Option<rove_wasi::saved::Progress>,
    pub openmp: Option<Box<rove_openmp::Thread>>,
    pub mpi: rove_mpi::Thread,
    /// How many scopes that put checkpoints off it is in.
    pub deferrals: u32,
    /// It has asked for a checkpoint, and not yet gone on.
    pub requested_checkpoint: bool,
    pub busy_time: BusyTime,
    pub recorder: Recorder,
}

impl ThreadState {
    pub fn new(id: ThreadId, number: u32) -> Self {
        Self {
            id,
            number,
            ..Self::default()
        }
    }

    /// For a thread that is between turns.
    pub fn save(&self) -> saved::ThreadState {
        saved::ThreadState {
            id: self.id,
            number: self.number,
            stack: self.stack,
            float: self.float.into(),
            wait: self.wait,
            wasi: self.wasi,
            openmp: self.openmp.as_ref().map(|thread| thread.save()),
            mpi: self.mpi.save(),
            deferrals: self.deferrals,
            requested_checkpoint: self.requested_checkpoint,
            busy: self.busy_time.at(0),
            recorder: self.recorder.save(),
        }
    }
}

pub struct Context {
    pub rank: Arc<Rank>,
    spawner: Weak<dyn Spawner>,
    pub slot: Slot,
    /// The form of the code that its instance has.
    pub addressing: Addressing,
    pub state: ThreadState,
    pub control: ControlWords,
    /// Why the last host call has not returned to its caller.
    pub stop: Option<Stop>,
    /// Its `sched_yield` has made way already, and returns when it is repeated.
    pub has_yielded: bool,
    /// For its request for a checkpoint. A restore has none, and so finds the request served.
    pub ticket: u64,
    /// By the address of a region's location, whether it may be re-divided.
    pub verdicts: BTreeMap<Address, bool>,
    /// From when its WASI call has found a disk full, until that call ends.
    pub disk_wait: Option<DiskWait>,
    /// The static loop that it begins next deals out `sections`.
    pub begins_sections: bool,
    spins: u32,
}

impl Context {
    pub fn new(
        rank: Arc<Rank>,
        spawner: Weak<dyn Spawner>,
        slot: Slot,
        addressing: Addressing,
        mut state: ThreadState,
    ) -> Self {
        if rank.services.survey.is_on {
            let (ledger, now_ns) = (
                Arc::clone(&rank.ledger),
                rank.services.scheduler.clock.quick_ns(),
            );
            state.recorder.start(ledger, rank.id, state.id, now_ns);
        }
        Self {
            rank,
            spawner,
            slot,
            addressing,
            state,
            control: ControlWords::detached(),
            stop: None,
            has_yielded: false,
            ticket: 0,
            verdicts: BTreeMap::new(),
            disk_wait: None,
            begins_sections: false,
            spins: 0,
        }
    }

    /// The thread begins, or ceases, to work.
    fn count_as_busy(&mut self, begins: bool) {
        let now_ns = self.rank.services.scheduler.clock.now_ns();
        self.state.busy_time.count(begins, now_ns);
        self.rank.busy_time.lock().count(begins, now_ns);
    }

    pub fn begin_turn(&mut self) {
        self.count_as_busy(true);
        let (scheduler, tracer) = (
            &self.rank.services.scheduler,
            self.rank.services.survey.tracer.get(),
        );
        (self.state.recorder).begin_turn(
            scheduler.clock.skew_ns(),
            scheduler.ready_ns(self.slot),
            tracer,
        );
    }

    pub fn end_turn(&mut self, turn: Turn) {
        self.state.recorder.end_turn();
        self.count_as_busy(false);
        let recorder = &mut self.state.recorder;
        if turn == Turn::Ended {
            recorder.finish();
        }
        self.rank
            .services
            .survey
            .answer(self.slot, || recorder.report());
    }

    /// For a thread that is between turns.
    pub fn report(&mut self) {
        let (scheduler, recorder) = (&self.rank.services.scheduler, &mut self.state.recorder);
        recorder.catch_up(scheduler.clock.quick_ns(), scheduler.ready_ns(self.slot));
        recorder.report();
    }

    /// Gives the result of a host call that does not return: any for one that unwinds, else none.
    pub(super) fn stop(&mut self, stop: Stop) -> Option<u64> {
        let unwinds = matches!(self.stop.insert(stop), Stop::Block(_));
        unwinds.then(|| self.control.unwind()).map(|()| 0)
    }

    pub(super) fn spawn(&self, argument: Address) -> Result<Option<u32>, Error> {
        let spawner = self.spawner.upgrade();
        let spawner = spawner.expect("the worker of a running thread holds its part");
        spawner.spawn(self, argument)
    }

    pub fn must_make_way(&self) -> bool {
        self.rank.services.scheduler.is_contended() || self.control.is_asked_to_pause()
    }

    /// One round of the guest's own busy wait, or of what may be one unless it `is_certain`. Returns
    /// whether it must make way.
    pub fn spin_in_guest(&mut self, is_certain: bool) -> bool {
        self.state.recorder.begin_spin(is_certain);
        let makes_way = self.spin();
        if !makes_way {
            self.state.recorder.end_spin();
        }
        makes_way
    }

    /// One round of a busy wait. Returns whether it must make way. What it waits for may also be on
    /// a worker that the operating system has put aside.
    pub(super) fn spin(&mut self) -> bool {
        self.spins = self.spins.wrapping_add(1);
        if self.spins.is_multiple_of(ROUNDS_BETWEEN_YIELDS) {
            std::thread::yield_now();
        }
        self.must_make_way()
    }

    /// Delivers what other hosts have sent. Returns false if the job has no other hosts.
    pub(super) fn poll_links(&self) -> bool {
        self.rank.services.links.poll(&*self.rank.services)
    }

    /// Repeats `attempt` until it has a result: at once while nobody wants the core, and then
    /// whenever the thread is woken. Its second argument says that the thread is about to sleep.
    #[inline(always)]
    pub(super) fn wait_for<T>(
        &mut self,
        until_ns: Option<u64>,
        attempt: impl FnMut(&mut Self, bool) -> Result<Option<T>, Stop>,
    ) -> Result<T, Stop> {
        self.wait(until_ns, attempt, Self::poll_links)
    }

    /// As [`Context::wait_for`], for something that no other host can bring about.
    #[inline(always)]
    pub(super) fn wait_within_rank<T>(
        &mut self,
        until_ns: Option<u64>,
        attempt: impl FnMut(&mut Self, bool) -> Result<Option<T>, Stop>,
    ) -> Result<T, Stop> {
        self.wait(until_ns, attempt, |_| false)
    }

    #[inline(always)]
    fn wait<T>(
        &mut self,
        until_ns: Option<u64>,
        mut attempt: impl FnMut(&mut Self, bool) -> Result<Option<T>, Stop>,
        poll: impl Fn(&Self) -> bool,
    ) -> Result<T, Stop> {
        let mut spin = Spin::default();
        let mut counts_as_idle = false;
        let result = Scheduler::wait(
            self,
            |this| (&this.rank.services.scheduler, this.slot),
            |this, is_last| attempt(this, is_last).transpose(),
            |this| {
                let polled = poll(this);
                let spins = !this.must_make_way()
                    && !this.rank.openmp.environment().passive
                    && spin.again(polled);
                if spins && spin.is_long() && !counts_as_idle {
                    counts_as_idle = true;
                    this.count_as_busy(false);
                }
                spins
            },
        );
        if counts_as_idle {
            self.count_as_busy(true);
        }
        result.unwrap_or(Err(Stop::Block(Turn::Parked { until_ns })))
    }

    /// Sleeps until a running time, or less.
    pub(super) fn sleep(&mut self, until_ns: u64) -> Stop {
        self.state.recorder.switch(Activity::Asleep);
        self.rank.services.scheduler.prepare_to_park(self.slot);
        Stop::Block(Turn::Parked {
            until_ns: Some(until_ns),
        })
    }
}
