//! A worker's side of the scheduler, and the size of the pool.

use crate::{AWAKE, Ending, PARKED, PARKING, PollWord, Scheduler, Slot, State, WAITING, Worker};
use parking_lot::MutexGuard;
use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// A turn on another worker that lasts this long has brought the thread's data there.
const SETTLING_NS: u64 = 20_000;
/// About what it costs to bring a thread's data to a distant core. An idle worker waits this long
/// before it takes the last thread of another.
const MOVING_NS: u64 = 100_000;
/// How often it spins before it asks again, so as not to crowd the lock.
const ROUNDS_BETWEEN_ASKING: u32 = 16;

/// Why a thread gave up its core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Ready,
    /// It is ready, but is probably waiting in a loop of its own.
    Spinning,
    /// It has prepared to park, until it is woken or the running time reaches this.
    Parked {
        until_ns: Option<u64>,
    },
    Ended,
}

/// A bounded busy wait. It costs a core that nobody else wants, and saves a sleep and a wake-up.
#[derive(Default)]
pub struct Spin {
    rounds: u32,
    since: Option<Instant>,
}

impl Spin {
    /// Some microseconds. After that, other processes may have the core between rounds.
    const TIGHT_ROUNDS: u32 = 200;
    const LONGEST: Duration = Duration::from_millis(1);

    /// What a round counts for if it made a system call.
    const SLOW_ROUND: u32 = 20;

    /// Whether it has gone on for about a microsecond.
    #[inline]
    pub fn is_long(&self) -> bool {
        self.rounds > 50
    }

    /// Waits a moment, or returns false if it is time to sleep.
    #[inline]
    pub fn again(&mut self, was_slow: bool) -> bool {
        if self.rounds < Self::TIGHT_ROUNDS {
            self.rounds += if was_slow { Self::SLOW_ROUND } else { 1 };
            std::hint::spin_loop();
            return true;
        }
        std::thread::yield_now();
        self.since.get_or_insert_with(Instant::now).elapsed() < Self::LONGEST
    }
}

impl<P: PollWord, O: Ending> Scheduler<P, O> {
    /// Sets the size of the pool. `start` makes the worker of an index, which calls [`Self::exchange`].
    pub fn set_cores(&self, cores: u32, start: impl Fn(usize) -> io::Result<()>) -> io::Result<()> {
        let mut state = self.state.lock();
        if state.workers.len() < cores as usize {
            state
                .workers
                .resize_with(cores as usize, || Worker::UNSTARTED);
        }
        for (index, worker) in state.workers[..cores as usize].iter_mut().enumerate() {
            if !worker.alive {
                start(index)?;
                worker.alive = true;
            }
        }
        self.cores.store(cores, SeqCst);
        state.ready.set_workers(cores as usize);
        for poll in state.workers[cores as usize..]
            .iter()
            .filter_map(|worker| worker.running)
        {
            poll.ask_to_pause(true);
        }
        // An idle OpenMP worker may now have a loop to join.
        for id in (0..state.threads.len() as Slot).filter(|&id| self.rouse(id)) {
            self.enqueue(&mut state, id);
        }
        self.find_cores(&mut state);
        self.work_arrived.notify_all();
        Ok(())
    }

    /// Takes back a worker's thread and gives it the next, when there is one. `None` retires it.
    /// While it spins it calls `idle`, which says whether that made a system call.
    pub fn exchange(
        &self,
        index: usize,
        previous: Option<(Slot, Turn)>,
        idle: &dyn Fn() -> bool,
    ) -> Option<Slot> {
        let mut state = self.state.lock();
        if let Some((id, turn)) = previous {
            state.workers[index].running = None;
            state.busy_workers -= 1;
            self.put_back(&mut state, index, id, turn);
            if state.stopped {
                self.worker_stopped.notify_all();
            }
        }
        let mut spin = Some(Spin::default());
        let (mut idle_since_ns, mut is_patient) = (None, true);
        loop {
            if state.outcome.is_some() || index >= self.cores() as usize {
                state.workers[index].alive = false;
                self.find_cores(&mut state);
                return None;
            }
            if state.stopped {
                self.work_arrived.wait(&mut state);
            } else if let Some(id) = Self::take_ready(&mut state, index, is_patient) {
                self.begin_turn(&mut state, index, id);
                return Some(id);
            } else if spin.is_some() {
                let since_ns = *idle_since_ns.get_or_insert_with(|| self.clock.quick_ns());
                state.workers[index].is_watching = true;
                self.watch_for_work(&mut state, &mut spin, idle);
                state.workers[index].is_watching = false;
                is_patient = spin.is_some() && self.clock.quick_ns() < since_ns + MOVING_NS;
            } else {
                self.work_arrived.wait(&mut state);
                spin = Some(Spin::default());
            }
        }
    }

    /// A worker that `is_patient` will ask again soon.
    fn take_ready(state: &mut State<P, O>, index: usize, is_patient: bool) -> Option<Slot> {
        let State { ready, workers, .. } = state;
        ready.pop(index, |home| {
            is_patient && (workers[home].is_watching || workers[home].running.is_some())
        })
    }

    /// Lets a worker drop its ended thread, whose control words the scheduler would still write.
    pub fn forget_running_thread(&self, index: usize, id: Slot) {
        let mut state = self.state.lock();
        (state.workers[index].running, state.threads[id as usize]) = (None, None);
    }

    fn put_back(&self, state: &mut State<P, O>, index: usize, id: Slot, turn: Turn) {
        let (wakefulness, ready_ns) = (&self.wakefulness[id as usize], &self.ready_ns[id as usize]);
        ready_ns.store(WAITING, Relaxed);
        if let Some(since_ns) = state.workers[index].hosting_since_ns
            && self.clock.quick_ns().saturating_sub(since_ns) >= SETTLING_NS
            && let Some(entry) = &mut state.threads[id as usize]
        {
            entry.home = Some(index);
        }
        match turn {
            Turn::Ended => {
                wakefulness.store(AWAKE, SeqCst);
                state.threads[id as usize] = None;
                state.free_ids.push(id);
            }
            Turn::Parked { until_ns }
                if wakefulness
                    .compare_exchange(PARKING, PARKED, SeqCst, SeqCst)
                    .is_ok() =>
            {
                if let (Some(time), Some(entry)) = (until_ns, &mut state.threads[id as usize]) {
                    entry.timer = Some(time);
                    state.timers.insert((time, id));
                    if state.timers.first() == Some(&(time, id)) {
                        self.supervisor_needed.notify_one();
                    }
                }
            }
            Turn::Ready | Turn::Parked { .. } => {
                ready_ns.store(0, Relaxed);
                state.ready.push(id, Some(index));
            }
            Turn::Spinning => state.ready.push(id, None),
        }
    }

    fn begin_turn(&self, state: &mut State<P, O>, index: usize, id: Slot) {
        let mut is_visitor = false;
        let poll = state.threads[id as usize].as_mut().map(|entry| {
            entry.home.take_if(|home| *home >= self.cores() as usize);
            is_visitor = *entry.home.get_or_insert(index) != index;
            entry.poll.ask_to_pause(false);
            entry.poll
        });
        state.workers[index] = Worker {
            alive: true,
            running: poll,
            hosting_since_ns: is_visitor.then(|| self.clock.quick_ns()),
            ..Worker::UNSTARTED
        };
        state.busy_workers += 1;
        self.find_cores(state);
    }

    /// Spins without the lock until a thread is ready, or until `spin` is used up and taken.
    fn watch_for_work(
        &self,
        state: &mut MutexGuard<State<P, O>>,
        spin: &mut Option<Spin>,
        idle: &dyn Fn() -> bool,
    ) {
        state.spinning_workers += 1;
        MutexGuard::unlocked(state, || {
            // If one is ready already, it has been left to another worker.
            let mut least = 0..ROUNDS_BETWEEN_ASKING * u32::from(self.is_contended());
            while (least.next().is_some() || !self.is_contended()) && spin.is_some() {
                spin.take_if(|spin| !spin.again(idle()));
            }
        });
        state.spinning_workers -= 1;
    }
}
