//! Pausing, resuming and ending all threads.

use crate::{Ending, PollWord, Scheduler, State, limits};
use std::time::{Duration, Instant};

/// How long an ended job waits for a worker that is stuck, as in a write to a full pipe.
const GRACE: Duration = Duration::from_millis(400);

/// How a request to pause turned out.
#[derive(PartialEq)]
pub enum Pause {
    Clean,
    /// A thread had put it off for longer than it may.
    Forced,
    Ended,
}

impl<P: PollWord, O> State<P, O> {
    fn end_turns(&self) {
        for poll in self.workers.iter().filter_map(|worker| worker.running) {
            poll.ask_to_pause(true);
        }
    }
}

impl<P: PollWord, O: Ending> Scheduler<P, O> {
    /// Returns once no thread runs.
    pub fn pause(&self) -> Pause {
        let mut state = self.state.lock();
        let deadline = Instant::now() + limits::DEFERRAL;
        state.pause_wanted = true;
        while !state.stopped && state.deferrals > 0 && Instant::now() < deadline {
            self.worker_stopped.wait_until(&mut state, deadline);
        }
        let forced = !state.stopped && state.deferrals > 0;
        self.stop(&mut state);
        self.worker_stopped.wait_while(&mut state, |state| {
            state.busy_workers > 0 && state.outcome.is_none()
        });
        if state.outcome.is_some() {
            return Pause::Ended;
        }
        self.clock.stop();
        if forced { Pause::Forced } else { Pause::Clean }
    }

    pub fn resume(&self) {
        let mut state = self.state.lock();
        if state.stopped && state.outcome.is_none() {
            (state.stopped, state.pause_wanted) = (false, false);
            self.clock.start();
            self.work_arrived.notify_all();
            self.supervisor_needed.notify_one();
        }
    }

    /// Whether every thread is whole and at rest. That holds too for a job that was ended from
    /// outside, as by its time limit, but not for one that a thread of its own has ended.
    pub fn is_paused(&self) -> bool {
        let state = self.state.lock();
        let whole = state.outcome.as_ref().is_none_or(O::leaves_threads_whole);
        state.stopped && state.busy_workers == 0 && whole
    }

    /// The first outcome stands.
    pub fn end(&self, outcome: O) {
        self.end_locked(&mut self.state.lock(), outcome);
    }

    pub(super) fn end_locked(&self, state: &mut State<P, O>, outcome: O) {
        state.outcome.get_or_insert(outcome);
        self.stop(state);
        self.work_arrived.notify_all();
        self.supervisor_needed.notify_one();
    }

    /// Gives an ended job's threads a moment to stop.
    pub fn await_workers(&self) {
        let busy = |state: &mut State<P, O>| state.busy_workers > 0;
        self.worker_stopped
            .wait_while_for(&mut self.state.lock(), busy, GRACE);
    }

    fn stop(&self, state: &mut State<P, O>) {
        state.stopped = true;
        state.end_turns();
        self.worker_stopped.notify_all();
    }

    /// Has every running thread give up its core for a moment.
    pub fn end_turns(&self) {
        self.state.lock().end_turns();
    }

    pub fn outcome(&self) -> Option<O> {
        self.state.lock().outcome.clone()
    }

    /// Puts pauses off until [`Self::end_deferral`]. Returns false if one has begun already.
    pub fn begin_deferral(&self) -> bool {
        let mut state = self.state.lock();
        state.deferrals += u32::from(!state.stopped);
        !state.stopped
    }

    /// A waiting pause begins at once, before any thread can put it off again.
    pub fn end_deferral(&self) {
        let mut state = self.state.lock();
        state.deferrals -= 1;
        if state.deferrals == 0 && state.pause_wanted {
            self.stop(&mut state);
        }
    }

    pub fn is_deferring(&self) -> bool {
        self.state.lock().deferrals > 0
    }
}
