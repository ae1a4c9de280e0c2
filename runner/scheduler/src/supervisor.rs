//! The thread that keeps time: timers and time slices.

use crate::{Ending, PollWord, Scheduler, State};
use std::time::Duration;

/// While threads wait for a core, one that has run from one tick to the next makes way.
const TICK_NS: u64 = 4_000_000;

impl<P: PollWord, O: Ending> Scheduler<P, O> {
    /// Returns the outcome when the job has ended and its threads have stopped, or else `None` after
    /// `span` of running time.
    pub fn supervise(&self, span: Duration) -> Option<O> {
        let until_ns = (self.clock.now() + span).as_nanos() as u64;
        let mut next_tick_ns = 0;
        let mut state = self.state.lock();
        loop {
            let now_ns = self.clock.now_ns();
            if let Some(outcome) = state.outcome.clone() {
                drop(state);
                self.await_workers();
                self.clock.stop();
                return Some(outcome);
            } else if state.stopped {
                self.supervisor_needed.wait(&mut state);
            } else if now_ns >= until_ns {
                return None;
            } else {
                self.fire_timers(&mut state, now_ns);
                if state.slicing && now_ns >= next_tick_ns {
                    end_slices(&mut state);
                    next_tick_ns = now_ns + TICK_NS;
                }
                let timer = state.timers.first().map(|timer| timer.0);
                let next = [timer, state.slicing.then_some(next_tick_ns)];
                let next_ns = next.into_iter().flatten().fold(until_ns, u64::min);
                let sleep = Duration::from_nanos(next_ns - now_ns);
                self.supervisor_needed.wait_for(&mut state, sleep);
            }
        }
    }

    fn fire_timers(&self, state: &mut State<P, O>, now_ns: u64) {
        while let Some(&(time, id)) = state.timers.first().filter(|timer| timer.0 <= now_ns) {
            state.timers.remove(&(time, id));
            if self.rouse(id) {
                self.enqueue(state, id);
            }
        }
    }
}

/// Ticks go on while threads wait or take turns, so that they are not restarted all the time.
fn end_slices<P: PollWord, O>(state: &mut State<P, O>) {
    let mut switching = false;
    for worker in &mut state.workers {
        let Some(poll) = worker.running else {
            continue;
        };
        if !std::mem::replace(&mut worker.had_slice, true) {
            switching = true;
        } else if !state.ready.is_empty() {
            poll.ask_to_pause(true);
        }
    }
    state.slicing = switching || !state.ready.is_empty();
}
