//! One thread's stopwatch: its laps, its turns on a core, and its reports.

use crate::clocks::{self, Estimate, READING_NS};
use crate::ledger::{Activity, Ledger, Times, Total, grown_to};
use crate::messages::Messages;
use crate::regions::{Account, Accounts, Share};
use crate::trace::{Tracer, Track};
use parking_lot::Mutex;
use rove_openmp::{Path, ThreadId};
use rove_profile::summary::CallKind;
use rove_scheduler::quick_ns;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A quick call that took longer was interrupted.
const LONGEST_QUICK_CALL_NS: u64 = 1000;
/// The program's own code between two yields or empty tests is a busy wait if it is this short.
const POLLING_NS: u64 = 1000;
/// The same for a loop that can only be spinning, where the time goes to unwinding and rewinding.
const SPINNING_NS: u64 = 20_000;

/// What a thread that is not doing useful work has come to the host for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    #[default]
    Region,
    Barrier,
    /// Tasks, `ordered`, and the turn in a reduction.
    Construct,
    Futex,
    Spin,
    Mpi(CallKind),
}

/// Its serialized form, which is where the thread is and none of its totals, is part of a
/// checkpoint.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recorder {
    pub(crate) activity: Activity,
    #[serde(rename = "errand")]
    pub(crate) reason: Reason,
    /// All its useful time, from which stretches of it are read off.
    pub(crate) worked_ns: u64,
    pub(crate) share: Share,
    pub(crate) in_task: bool,
    /// For the OpenMP runtime, which sees who is slowest.
    pub path: Path,
    pub(crate) accounts: Accounts,
    pub(crate) messages: Messages,
    #[serde(skip)]
    pub(crate) watch: Watch,
}

/// What means nothing on another host.
#[derive(Default)]
pub(crate) struct Watch {
    pub is_on: bool,
    /// When the running lap began, and when an audit is due, in running time.
    pub since_ns: u64,
    audit_ns: u64,
    /// The quick clock less the running time, for this turn.
    skew_ns: u64,
    /// When its last yield or empty test ended.
    pub polled_ns: u64,
    /// How long it was ready before this turn.
    pub queued_ns: u64,
    /// The estimated time of the quick calls in the running lap, and of one.
    quick_calls_ns: u64,
    quick_call: Estimate,
    thread: ThreadId,
    rank: u32,
    pub ledger: Arc<Mutex<Ledger>>,
    pub track: Option<Box<Track>>,
}

impl Recorder {
    /// Starts it on this host. Until then it does nothing.
    pub fn start(&mut self, ledger: Arc<Mutex<Ledger>>, rank: u32, thread: ThreadId, now_ns: u64) {
        self.watch = Watch {
            is_on: true,
            since_ns: now_ns,
            polled_ns: u64::MAX,
            thread,
            rank,
            ledger,
            ..Watch::default()
        };
        self.accounts.reopen();
        self.messages.resume_call(self.reason);
    }

    #[inline(always)]
    fn now_ns(&self) -> u64 {
        quick_ns().wrapping_sub(self.watch.skew_ns)
    }

    /// Ends the running lap, and begins one of `next`.
    #[inline(always)]
    pub fn switch(&mut self, next: Activity) {
        if self.watch.is_on {
            self.lap();
            self.activity = next;
        }
    }

    /// As [`Self::switch`], unless the thread is doing just that already.
    #[inline(always)]
    pub fn begin(&mut self, reason: Reason, activity: Activity) {
        if (self.reason, self.activity) != (reason, activity) {
            self.switch(activity);
            self.reason = reason;
        }
    }

    /// The call that it makes cannot finish yet.
    #[inline(always)]
    pub fn wait(&mut self, reason: Reason) {
        self.begin(reason, Activity::Waiting);
    }

    /// Returns to the program. It costs nothing after a call that has told of nothing else.
    #[inline(always)]
    pub fn resume(&mut self) {
        if self.activity != Activity::Useful {
            self.switch(Activity::Useful);
        }
    }

    #[inline(always)]
    pub(crate) fn lap(&mut self) {
        self.lap_until(self.now_ns());
    }

    /// Ends the lap as of a moment ago.
    #[inline(always)]
    pub(crate) fn lap_before(&mut self, ago_ns: u64) {
        self.lap_until(self.now_ns().saturating_sub(ago_ns));
    }

    #[inline(always)]
    pub(crate) fn lap_until(&mut self, now_ns: u64) {
        if now_ns >= self.watch.audit_ns {
            return self.audited_lap(now_ns);
        }
        self.charge(self.activity, now_ns);
    }

    #[cold]
    fn audited_lap(&mut self, now_ns: u64) {
        let lost_ns = self.audit(now_ns);
        if self.activity.needs_core() {
            self.charge(self.activity, now_ns.saturating_sub(lost_ns));
            self.charge(Activity::WaitingForCore, now_ns);
        } else {
            self.charge(self.activity, now_ns);
        }
    }

    fn audit(&mut self, now_ns: u64) -> u64 {
        let lost_ns = clocks::audit(now_ns.wrapping_add(self.watch.skew_ns));
        self.watch.audit_ns = clocks::next_audit_ns().wrapping_sub(self.watch.skew_ns);
        lost_ns
    }

    /// Charges the time from the lap's start until `end_ns`.
    #[inline(always)]
    fn charge(&mut self, activity: Activity, end_ns: u64) {
        // Processors' counters may differ by a little.
        let Some(mut ns @ 1..) = end_ns.checked_sub(self.watch.since_ns) else {
            return;
        };
        if self.watch.track.is_some() {
            self.trace(activity, end_ns);
        }
        self.watch.since_ns = end_ns;
        let account = self.accounts.current();
        match activity {
            Activity::Useful => {
                let overhead_ns = std::mem::take(&mut self.watch.quick_calls_ns).min(ns);
                account.times[Activity::Overhead] += overhead_ns;
                ns -= overhead_ns;
                self.worked_ns = self.worked_ns.wrapping_add(ns);
                if self.in_task {
                    account.work.task_ns += ns;
                } else {
                    self.path.stretch = self.path.stretch.wrapping_add(ns);
                    account.charge(self.share, ns);
                }
            }
            Activity::Mpi | Activity::MpiWaiting => self.messages.charge(activity, ns),
            _ => {}
        }
        account.times[activity] += ns;
    }

    #[cold]
    fn trace(&mut self, activity: Activity, end_ns: u64) {
        if let Some(track) = &mut self.watch.track {
            let is_task = self.in_task && activity == Activity::Useful;
            track.span(self.watch.since_ns..end_ns, activity, self.reason, is_task);
        }
    }

    /// The thread has yielded, or is about to test for something. If it has done next to nothing
    /// since it last did so in vain, that time was `waiting`.
    #[inline]
    fn lap_of_polling(&mut self, waiting: Activity, longest_ns: u64) {
        let now_ns = self.now_ns();
        let gap_ns = now_ns.wrapping_sub(self.watch.since_ns);
        if self.activity == Activity::Useful
            && self.watch.polled_ns == self.watch.since_ns
            && gap_ns < longest_ns
        {
            self.activity = waiting;
        }
        self.lap_until(now_ns);
    }

    #[inline]
    pub(crate) fn lap_before_test(&mut self) {
        self.lap_of_polling(Activity::MpiWaiting, POLLING_NS);
    }

    /// Brackets one round of the guest's own busy wait. `is_certain` unless it is a mere yield.
    pub fn begin_spin(&mut self, is_certain: bool) {
        if self.watch.is_on {
            self.reason = Reason::Spin;
            let longest_ns = if is_certain { SPINNING_NS } else { POLLING_NS };
            self.lap_of_polling(Activity::Waiting, longest_ns);
            self.activity = Activity::Waiting;
        }
    }

    pub fn end_spin(&mut self) {
        self.resume();
        self.watch.polled_ns = self.watch.since_ns;
    }

    /// Brackets a call of the runtime that is too short to time whenever it is made.
    #[inline(always)]
    pub fn begin_quick_call(&mut self) -> Option<u64> {
        let watch = &mut self.watch;
        watch.quick_calls_ns += watch.quick_call.usual_ns;
        (watch.is_on && watch.quick_call.is_due()).then(quick_ns)
    }

    #[inline(always)]
    pub fn end_quick_call(&mut self, began_ns: Option<u64>) {
        if let Some(began_ns) = began_ns {
            let ns = quick_ns().saturating_sub(began_ns + READING_NS);
            (self.watch.quick_call).note(ns.min(LONGEST_QUICK_CALL_NS));
        }
    }

    /// The thread has a core again. It has been able to run since `ready_ns`.
    #[inline]
    pub fn begin_turn(&mut self, skew_ns: u64, ready_ns: u64, tracer: Option<&Arc<Tracer>>) {
        if !self.watch.is_on {
            return;
        }
        self.watch.skew_ns = skew_ns;
        let raw_ns = quick_ns();
        let now_ns = raw_ns.wrapping_sub(self.watch.skew_ns);
        if raw_ns >= clocks::next_audit_ns() {
            // The worker has had no thread, or the last one has accounted for its time.
            clocks::audit(raw_ns);
        }
        self.watch.audit_ns = clocks::next_audit_ns().wrapping_sub(self.watch.skew_ns);
        if let (Some(tracer), None) = (tracer, &self.watch.track) {
            let mut track = Track::new(Arc::clone(tracer), self.watch.rank, self.watch.thread);
            if let Some(role) = self.accounts.role() {
                track.region(self.watch.since_ns, Some(role.construct));
            }
            self.watch.track = Some(Box::new(track));
        }
        self.catch_up(now_ns, ready_ns);
        if (self.reason, self.activity) == (Reason::Spin, Activity::Waiting) {
            self.end_spin();
        }
    }

    #[inline]
    pub fn end_turn(&mut self) {
        if self.watch.is_on {
            self.lap();
        }
    }

    /// Charges the time that the thread has been without a core.
    #[inline]
    pub fn catch_up(&mut self, now_ns: u64, ready_ns: u64) {
        if !self.watch.is_on {
            return;
        }
        if !self.activity.needs_core() {
            self.charge(self.activity, ready_ns.min(now_ns));
        }
        self.watch.queued_ns = now_ns.saturating_sub(self.watch.since_ns);
        self.charge(Activity::WaitingForCore, now_ns);
    }

    /// Moves its totals, up to the end of its last lap, to the rank's ledger.
    pub fn report(&mut self) {
        if !self.watch.is_on {
            return;
        }
        self.settle_path();
        let mut ledger = self.watch.ledger.lock();
        let (outside, in_regions) = self.accounts.drain();
        if outside != Times::default() {
            grown_to(&mut ledger.outside, self.watch.thread as usize).add(&outside);
        }
        for (role, Account { times, work }) in in_regions {
            let region = ledger.region((role.construct, role.team));
            region.work.add(&work);
            grown_to(&mut region.threads, role.number as usize).add(&times);
        }
        self.messages.report(&mut ledger);
        drop(ledger);
        if let Some(track) = &mut self.watch.track {
            track.hand_in();
        }
    }

    /// The last report of a thread that has ended.
    pub fn finish(&mut self) {
        if let Some(track) = &mut self.watch.track {
            track.region(self.watch.since_ns, None);
        }
        self.report();
    }
}
