//! All that the engine can tell of a thread.
//!
//! A thread's time is cut into laps, each of one activity. Host calls are counted in nanoseconds, so
//! most of this is inlined into them, and the clock is read as seldom as can be.

use crate::clocks::{Estimate, READING_NS, Stopwatch};
use crate::ledger::Ledger;
use crate::limits;
use crate::messages::Tally;
use crate::regions::{Account, Accounts};
use crate::saved::{self, Activity, Largest, Place, Reason, Share, Site};
use crate::totals::Total;
use crate::trace::{Tracer, Track};
use rove_abi::{Address, Rank, ThreadId};
use rove_mpi::Event;
use rove_openmp::{Observer, Role};
use rove_profile::summary::CallKind;
use rove_saved::Invalid;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A quick call or a small send that took longer was interrupted, or did other work too.
const LONGEST_QUICK_CALL_NS: u64 = 1000;
const LONGEST_SMALL_SEND_NS: u64 = 20_000;
/// About what it takes to store a small message that a call has been looking for.
const SMALL_RECEIVE_NS: u64 = 40;
/// The program's own code between two yields or empty tests is a busy wait if it is this short.
const POLLING_NS: u64 = 1000;
/// The same for a loop that can only be spinning, where the time goes to unwinding and rewinding.
const SPINNING_NS: u64 = 20_000;
/// A critical block is timed about once in this much of its time, and at least once in so many runs.
const CRITICAL_SAMPLE_NS: u64 = 5000;
const MOST_UNTIMED_CRITICALS: u32 = 60;
/// A shorter stretch is not worth a second write to a line that others spin on. The member that
/// arrives last counts its own instead.
const SHORTEST_SHARED_NS: u64 = 2000;

/// The clock is not read before most small sends, where their receivers would wait for that too.
#[derive(Clone, Copy, Default, PartialEq)]
enum Start {
    #[default]
    Timed,
    Sampled,
    Estimated,
}

/// Only its own thread touches it.
#[derive(Default)]
pub struct Recorder {
    state: saved::Recorder,
    is_on: bool,
    watch: Stopwatch,
    accounts: Accounts,
    tally: Tally,
    /// When its last yield or empty test ended.
    polled_ns: u64,
    /// How long it was ready before this turn.
    queued_ns: u64,
    /// The estimated time of the quick calls in the running lap, and of one.
    quick_calls_ns: u64,
    quick_call: Estimate,
    /// How the running MPI call's start is known.
    start: Start,
    small_send: Estimate,
    /// The running MPI call has only just read the clock, and need not do so at its end.
    ends_now: bool,
    rank: Rank,
    thread: ThreadId,
    ledger: Arc<Ledger>,
    track: Option<Box<Track>>,
}

/// A thread's life, and its turns on a core.
impl Recorder {
    pub fn restore(state: saved::Recorder) -> Result<Self, Invalid> {
        state.check()?;
        Ok(Self {
            state,
            ..Self::default()
        })
    }

    /// It has none of the totals, so [`Self::report`] comes first.
    pub fn save(&self) -> saved::Recorder {
        self.state.clone()
    }

    /// Starts it on this host. Until then it records nothing.
    pub fn start(&mut self, ledger: Arc<Ledger>, rank: Rank, thread: ThreadId, now_ns: u64) {
        self.accounts = Accounts::starting_in(self.state.regions.place);
        (self.ledger, self.rank, self.thread) = (ledger, rank, thread);
        (self.is_on, self.watch.since_ns, self.polled_ns) = (true, now_ns, u64::MAX);
    }

    /// The thread has a core again, and has been able to run since `ready_ns`. The quick clock is
    /// `skew_ns` ahead of the running time.
    #[inline]
    pub fn begin_turn(&mut self, skew_ns: u64, ready_ns: u64, tracer: Option<&Arc<Tracer>>) {
        if !self.is_on {
            return;
        }
        let now_ns = self.watch.begin_turn(skew_ns);
        if let (Some(tracer), None) = (tracer, &self.track) {
            let mut track = Track::new(Arc::clone(tracer), self.rank, self.thread);
            track.enter(self.watch.since_ns, self.state.regions.place);
            self.track = Some(Box::new(track));
        }
        self.catch_up(now_ns, ready_ns);
        if (self.state.reason, self.state.activity) == (Reason::Spin, Activity::Waiting) {
            self.end_spin();
        }
    }

    #[inline]
    pub fn end_turn(&mut self) {
        self.switch(self.state.activity);
    }

    /// Charges the time that the thread has been without a core.
    #[inline]
    pub fn catch_up(&mut self, now_ns: u64, ready_ns: u64) {
        if !self.is_on {
            return;
        }
        if !self.needs_core() {
            self.charge(self.state.activity, ready_ns.min(now_ns));
        }
        self.queued_ns = now_ns.saturating_sub(self.watch.since_ns);
        self.charge(Activity::WaitingForCore, now_ns);
    }

    /// Moves its totals, up to the end of its last lap, to the rank's ledger.
    pub fn report(&mut self) {
        if !self.is_on {
            return;
        }
        self.settle_path();
        self.settle_call();
        let mut ledger = self.ledger.totals.lock();
        self.accounts.report(&mut ledger, self.thread.index());
        self.tally.report(&mut ledger);
        if self.state.messages.bursts.count > ledger.bursts.count {
            ledger.bursts = self.state.messages.bursts.clone();
        }
        drop(ledger);
        if let Some(track) = &mut self.track {
            track.hand_in();
        }
    }

    /// The last report of a thread that has ended.
    pub fn finish(&mut self) {
        if let Some(track) = &mut self.track {
            track.enter(self.watch.since_ns, Place::Outside);
        }
        self.report();
    }
}

/// What it does from now on.
impl Recorder {
    /// Ends the running lap, and begins one of `next`.
    #[inline(always)]
    pub fn switch(&mut self, next: Activity) {
        if self.is_on {
            self.lap();
            self.state.activity = next;
        }
    }

    /// As [`Self::switch`], unless the thread is doing just that already.
    #[inline(always)]
    pub fn begin(&mut self, reason: Reason, activity: Activity) {
        if (self.state.reason, self.state.activity) != (reason, activity) {
            self.switch(activity);
            self.state.reason = reason;
        }
    }

    /// The call that it makes cannot finish yet.
    #[inline(always)]
    pub fn wait(&mut self, reason: Reason) {
        self.begin(reason, Activity::Waiting);
    }

    /// It returns to the program. That costs nothing after a call that has told of nothing else.
    #[inline(always)]
    pub fn resume(&mut self) {
        if self.state.activity != Activity::Useful {
            self.switch(Activity::Useful);
        }
    }

    /// Brackets one round of the guest's own busy wait. `is_certain` unless it is a mere yield.
    #[inline]
    pub fn begin_spin(&mut self, is_certain: bool) {
        if self.is_on {
            self.state.reason = Reason::Spin;
            let longest_ns = if is_certain { SPINNING_NS } else { POLLING_NS };
            self.lap_of_polling(Activity::Waiting, longest_ns);
            self.state.activity = Activity::Waiting;
        }
    }

    #[inline]
    pub fn end_spin(&mut self) {
        self.resume();
        self.polled_ns = self.watch.since_ns;
    }

    /// Brackets a call of the runtime that is too short to time whenever it is made.
    #[inline(always)]
    pub fn begin_quick_call(&mut self) -> Option<u64> {
        self.quick_calls_ns += self.quick_call.usual_ns;
        (self.is_on && self.quick_call.is_due()).then(|| self.watch.now_ns())
    }

    #[inline(always)]
    pub fn end_quick_call(&mut self, began_ns: Option<u64>) {
        if let Some(began_ns) = began_ns {
            let ns = self.watch.now_ns().saturating_sub(began_ns + READING_NS);
            self.quick_call.note(ns.min(LONGEST_QUICK_CALL_NS));
        }
    }
}

/// Parallel regions.
impl Recorder {
    /// The thread leads a call of a region, which began with the running lap.
    #[inline(always)]
    pub fn lead(&mut self, role: Role, site: impl FnOnce() -> Site) {
        if !self.is_on {
            return;
        }
        if self.move_to(Place::Region(role)) {
            let sites = &mut self.ledger.totals.lock().sites;
            if sites.len() < limits::TIMED_REGIONS {
                sites.entry(role.construct).or_insert_with(site);
            }
        }
        let (state, work) = (&self.state, &mut self.accounts.current().work);
        work.calls += 1;
        (work.serial_before).add(&state.worked_ns.wrapping_sub(state.regions.left_at_ns));
        if self.accounts.is_full() {
            self.report();
        }
    }

    /// The thread works in a region from the running lap on, unless it does already.
    #[inline(always)]
    pub fn join(&mut self, role: Role) {
        if self.is_on && self.state.regions.place != Place::Region(role) {
            // An idle worker was woken for this region, so its wait for a core belongs there.
            let was_idle = self.state.regions.place == Place::Idle;
            let queued_ns = take(&mut self.queued_ns) * u64::from(was_idle);
            self.move_to(Place::Region(role));
            self.accounts.current().times[Activity::WaitingForCore] += queued_ns;
            if self.accounts.is_full() {
                self.report();
            }
        }
    }

    /// The thread's own code goes on after a region, from the running lap on.
    #[inline(always)]
    pub fn leave(&mut self) {
        if self.is_on {
            self.move_to(Place::Outside);
            self.state.regions.left_at_ns = self.state.worked_ns;
        }
    }

    /// A worker waits for the next region.
    #[inline(always)]
    pub fn rest(&mut self) {
        if self.is_on && self.state.regions.place != Place::Idle {
            self.switch(Activity::Waiting);
            self.move_to(Place::Idle);
            self.queued_ns = 0;
        }
    }

    /// A new thread turns out to be a worker, so its start was no work of the program's own threads.
    pub fn become_worker(&mut self) {
        if self.is_on {
            self.switch(Activity::Overhead);
            self.accounts.current().times = saved::Times::default();
            self.move_to(Place::Idle);
        }
    }

    /// Its useful time is of another kind from now on.
    #[inline(always)]
    pub fn take_share(&mut self, share: Share) {
        if self.is_on && self.state.share != share {
            self.lap_if_useful();
            self.state.share = share;
        }
    }

    #[inline(always)]
    pub fn set_in_task(&mut self, in_task: bool) {
        if self.is_on && self.state.in_task != in_task {
            self.lap_if_useful();
            self.state.in_task = in_task;
        }
    }

    #[inline(always)]
    pub fn count_task(&mut self) {
        self.count(|account, _| account.work.tasks += 1);
    }

    /// The running static loop is a `sections` construct. One thread of the team says so.
    pub fn count_sections(&mut self) {
        self.count(|account, _| account.work.sections += 1);
    }

    #[inline(always)]
    pub fn begin_loop(&mut self, share: Share, chunk_size: u64) {
        self.take_share(share);
        self.count(|account, _| account.loops(share).chunk_size.add(&Largest(chunk_size)));
    }

    /// Counts part of the running loop, which may be its `first`.
    #[inline(always)]
    pub fn count_chunks(&mut self, chunks: u64, iterations: u64, first: bool, are_slices: bool) {
        self.count(|account, share| {
            account.work.slices += u64::from(are_slices);
            let loops = account.loops(share);
            loops.runs += u64::from(first);
            loops.chunks.add(&chunks);
            loops.iterations.add(&iterations);
        });
    }

    pub fn begin_critical(&mut self) {
        if self.is_on {
            self.lap();
            let regions = &mut self.state.regions;
            if regions.critical_depth == 0 {
                regions.critical_at_ns = self.state.worked_ns;
            }
            regions.critical_depth = regions.critical_depth.saturating_add(1);
        }
    }

    /// This run of a critical block stands for the `untimed` ones before it too. Returns how many
    /// more the guest need not tell of.
    pub fn end_critical(&mut self, untimed: u32) -> u32 {
        let regions = &mut self.state.regions;
        regions.critical_depth = regions.critical_depth.saturating_sub(1);
        if !self.is_on || regions.critical_depth > 0 {
            return MOST_UNTIMED_CRITICALS;
        }
        self.lap();
        let ns = (self.state.worked_ns).wrapping_sub(self.state.regions.critical_at_ns);
        let ns = ns.saturating_sub(2 * READING_NS);
        let runs = u64::from(untimed.min(MOST_UNTIMED_CRITICALS)) + 1;
        (self.accounts.current().work.critical_ns).add(&ns.saturating_mul(runs));
        (CRITICAL_SAMPLE_NS / ns.max(1)).min(MOST_UNTIMED_CRITICALS.into()) as u32
    }
}

/// MPI calls.
impl Recorder {
    /// Comes just before [`Self::begin_mpi`], for a send of a few items.
    #[inline(always)]
    pub fn expect_small_send(&mut self) {
        if self.is_on && self.track.is_none() && self.state.activity == Activity::Useful {
            self.start = match self.small_send.is_due() {
                true => Start::Sampled,
                false => Start::Estimated,
            };
        }
    }

    /// `name` is the address of the program's name for the call, and `read` gives that name.
    #[inline(always)]
    pub fn begin_mpi(&mut self, kind: CallKind, name: Address, read: impl FnOnce() -> String) {
        if !self.is_on {
            return;
        }
        // Otherwise the call is being repeated.
        if !matches!(self.state.activity, Activity::Mpi | Activity::MpiWaiting) {
            self.state.reason = Reason::Mpi(kind);
            match kind {
                _ if self.start == Start::Estimated => return,
                CallKind::Test => self.lap_of_polling(Activity::MpiWaiting, POLLING_NS),
                _ => self.lap(),
            }
            self.state.activity = Activity::Mpi;
        }
        if let Some(track) = &mut self.track {
            track.name_call(name, read);
        }
    }

    /// The runtime has tried to finish the call. Unless it has `worked`, it only found no news.
    ///
    /// A waiting thread ends a lap after each try, so that the work of the try that succeeds is in a
    /// lap of its own, with no reading of the clock between the message's arrival and that work.
    #[inline(always)]
    pub fn tried_mpi(&mut self, worked: bool, event: Option<Event>, must_wait: bool) {
        if !self.is_on {
            return;
        }
        let start = take(&mut self.start);
        if start == Start::Estimated {
            self.lap_until((self.watch.now_ns()).saturating_sub(self.small_send.usual_ns));
        }
        if worked {
            self.state.activity = Activity::Mpi;
        }
        if start == Start::Sampled {
            self.lap();
            let ns = self.tally.call.busy.min(LONGEST_SMALL_SEND_NS);
            self.small_send.note(ns);
        }
        if let Some(event) = event {
            let state = &mut self.state;
            let blocks = state.reason == Reason::Mpi(CallKind::Send);
            (self.tally).count(event, blocks, &mut state.messages, state.worked_ns);
            if let Some(track) = &mut self.track {
                track.message(self.watch.since_ns, event);
            }
            if !matches!(event, Event::Received(_)) && self.tally.is_full() {
                self.report();
            }
        }
        if must_wait {
            self.switch(Activity::MpiWaiting);
        }
    }

    /// The running call is a test that has found nothing.
    #[inline(always)]
    pub fn found_nothing(&mut self) {
        if self.is_on {
            self.state.activity = Activity::MpiWaiting;
        }
    }

    /// The call returns to the guest, which repeats it if it `is_unfinished`.
    #[inline(always)]
    pub fn end_mpi(&mut self, is_unfinished: bool) {
        if !self.is_on {
            return;
        }
        match take(&mut self.ends_now) {
            true => self.lap_until(self.watch.since_ns + SMALL_RECEIVE_NS),
            false => self.lap(),
        }
        if std::mem::replace(&mut self.state.activity, Activity::Useful) == Activity::MpiWaiting {
            self.polled_ns = self.watch.since_ns;
        }
        self.tally.call.calls = u64::from(!is_unfinished);
        self.settle_call();
        if !is_unfinished {
            self.state.messages.collective = None;
        }
        if let Some(track) = &mut self.track {
            track.end_call(self.watch.since_ns);
        }
    }
}

impl rove_mpi::Observer for Recorder {
    /// A recorder that is off passes about as much time as a reading of the clock takes, so that the
    /// call spins as long either way.
    fn looked_in_vain(&mut self, is_first: bool) {
        if !self.is_on {
            return std::hint::spin_loop();
        }
        if is_first {
            self.state.activity = Activity::Mpi;
        }
        self.switch(Activity::MpiWaiting);
    }

    fn found_while_spinning(&mut self) {
        self.ends_now = self.is_on;
    }
}

/// Laps, and where they are charged.
impl Recorder {
    /// Whether its activity stands still without a core. A call on a file may also block by itself.
    #[inline(always)]
    fn needs_core(&self) -> bool {
        use Activity::{Mpi, Overhead, Useful};
        matches!(self.state.activity, Useful | Overhead | Mpi)
    }

    #[inline(always)]
    fn lap(&mut self) {
        self.lap_until(self.watch.now_ns());
    }

    #[inline(always)]
    fn lap_if_useful(&mut self) {
        if self.state.activity == Activity::Useful {
            self.lap();
        }
    }

    /// The thread has yielded, or is about to test for something. If it has done next to nothing
    /// since it last did so in vain, that time was `waiting`.
    #[inline]
    fn lap_of_polling(&mut self, waiting: Activity, longest_ns: u64) {
        let now_ns = self.watch.now_ns();
        if self.state.activity == Activity::Useful
            && self.polled_ns == self.watch.since_ns
            && now_ns.wrapping_sub(self.watch.since_ns) < longest_ns
        {
            self.state.activity = waiting;
        }
        self.lap_until(now_ns);
    }

    #[inline(always)]
    fn lap_until(&mut self, now_ns: u64) {
        if self.watch.is_audit_due(now_ns) {
            return self.audited_lap(now_ns);
        }
        self.charge(self.state.activity, now_ns);
    }

    #[cold]
    fn audited_lap(&mut self, now_ns: u64) {
        let lost_ns = self.watch.audit(now_ns) * u64::from(self.needs_core());
        self.charge(self.state.activity, now_ns.saturating_sub(lost_ns));
        self.charge(Activity::WaitingForCore, now_ns);
    }

    /// Charges the time from the lap's start until `end_ns`.
    #[inline(always)]
    fn charge(&mut self, activity: Activity, end_ns: u64) {
        // Processors' counters may differ by a little.
        let Some(mut ns @ 1..) = end_ns.checked_sub(self.watch.since_ns) else {
            return;
        };
        if self.track.is_some() {
            self.trace(activity, end_ns);
        }
        self.watch.since_ns = end_ns;
        let (state, account) = (&mut self.state, self.accounts.current());
        match activity {
            Activity::Useful => {
                let overhead_ns = take(&mut self.quick_calls_ns).min(ns);
                account.times[Activity::Overhead] += overhead_ns;
                ns -= overhead_ns;
                state.worked_ns = state.worked_ns.wrapping_add(ns);
                if state.in_task {
                    account.work.task_ns += ns;
                } else {
                    state.path.stretch = state.path.stretch.wrapping_add(ns);
                    account.charge(state.share, ns);
                }
            }
            Activity::Mpi => self.tally.call.busy += ns,
            Activity::MpiWaiting => self.tally.call.waiting += ns,
            _ => {}
        }
        account.times[activity] += ns;
    }

    #[cold]
    fn trace(&mut self, activity: Activity, end_ns: u64) {
        if let Some(track) = &mut self.track {
            let is_task = self.state.in_task && activity == Activity::Useful;
            let time = self.watch.since_ns..end_ns;
            track.span(time, activity, self.state.reason, is_task);
        }
    }

    #[inline(always)]
    fn count(&mut self, add: impl FnOnce(&mut Account, Share)) {
        if self.is_on {
            add(self.accounts.current(), self.state.share);
        }
    }

    /// The running lap, and those that follow, are in `place`. Returns whether its account is new.
    #[inline(always)]
    fn move_to(&mut self, place: Place) -> bool {
        self.settle_path();
        let state = &mut self.state;
        (state.path.stretch, state.share, state.regions.place) = (0, Share::Plain, place);
        if let Some(track) = &mut self.track {
            track.enter(self.watch.since_ns, place);
        }
        self.accounts.go_to(place)
    }

    #[inline(always)]
    fn settle_path(&mut self) {
        let (path, work) = (&mut self.state.path, &mut self.accounts.current().work);
        work.critical_path.add(&take(&mut path.slowest));
        work.barriers.add(&take(&mut path.barriers));
    }

    #[inline(always)]
    fn settle_call(&mut self) {
        if let Reason::Mpi(kind) = self.state.reason {
            self.tally.settle_call(kind, self.state.messages.collective);
        }
    }
}

/// The word that a team's recorders share holds the longest stretch that any has arrived with.
impl Observer for Recorder {
    /// A swap fetches the line once, where `fetch_max` would read it first. Whoever displaces a
    /// longer stretch puts it back.
    #[inline]
    fn arriving(&mut self, longest: &AtomicU64) {
        let stretch = take(&mut self.state.path.stretch);
        self.state.path.brought = stretch;
        if stretch >= SHORTEST_SHARED_NS {
            let displaced = longest.swap(stretch, Relaxed);
            if displaced > stretch {
                longest.fetch_max(displaced, Relaxed);
            }
        }
    }

    #[inline]
    fn all_arrived(&mut self, longest: &AtomicU64, is_barrier: bool) {
        let (path, shared) = (&mut self.state.path, longest.load(Relaxed));
        if shared > 0 {
            longest.store(0, Relaxed);
        }
        path.slowest = (path.slowest).saturating_add(shared.max(take(&mut path.brought)));
        path.barriers = path.barriers.wrapping_add(is_barrier.into());
    }
}
