//! Hands threads to workers, keeps time for them, and stops them all. One lock covers it.
//!
//! A worker takes a thread and clears its poll word under the lock. Stopping sets `stopped` and every
//! running thread's poll word under the same lock. So each thread is either asked to pause or never
//! started, and the job stands still when no worker has a thread.

use crate::parking::Parking;
use crate::queues::Queues;
use crate::sync::{AtomicBool, AtomicU32, Condvar, Mutex, MutexGuard};
use crate::threads::{Entry, Threads};
use crate::{Clock, Ending, Pause, PollWord, Slot, Spin, Turn, limits};
use crossbeam_utils::CachePadded;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// A turn on another worker that lasts this long has brought the thread's data there.
const SETTLING_NS: u64 = 20_000;
/// About what it costs to bring a thread's data to a distant core. An idle worker waits this long
/// before it takes the last thread of another.
const MOVING_NS: u64 = 100_000;
/// How often it spins before it asks again, so as not to crowd the lock.
const ROUNDS_BETWEEN_ASKING: u32 = 16;
/// While threads wait for a core, one that has run from one tick to the next makes way.
const TICK_NS: u64 = 4_000_000;
/// How long an ended job waits for a worker that is stuck, as in a write to a full pipe.
const GRACE: Duration = Duration::from_millis(400);

/// In `ready_ns`: the thread lacks more than a core.
const WAITING: u64 = u64::MAX;

pub struct Scheduler<P, O> {
    pub clock: Arc<Clock>,
    state: CachePadded<Mutex<State<P, O>>>,
    /// By thread.
    parking: Box<[CachePadded<Parking>]>,
    /// By thread: since when it has been able to run, in quick time; `WAITING` if it is not.
    ready_ns: Box<[AtomicU64]>,
    /// Whether `State::ready` has any, for a look without the lock.
    has_ready: CachePadded<AtomicBool>,
    cores: AtomicU32,
    work_arrived: Condvar,
    supervisor_needed: Condvar,
    worker_stopped: Condvar,
}

struct State<P, O> {
    threads: Threads<P>,
    ready: Queues,
    workers: Vec<Worker>,
    /// Workers that have a thread, and idle ones that are watching `has_ready`.
    busy_workers: usize,
    spinning_workers: usize,
    /// The supervisor is ending time slices.
    slicing: bool,
    /// No worker may take a thread.
    stopped: bool,
    /// A pause waits for `deferrals` to reach zero.
    pause_wanted: bool,
    /// Threads that are putting checkpoints off.
    deferrals: u32,
    outcome: Option<O>,
}

#[derive(Default)]
struct Worker {
    alive: bool,
    running: Option<Slot>,
    /// Its thread was already running at the supervisor's last tick.
    had_slice: bool,
    /// It has no thread, and spins until there is one.
    is_watching: bool,
    /// Since when it has run a thread whose home is elsewhere, in quick time.
    hosting_since_ns: Option<u64>,
}

impl<P: PollWord, O> State<P, O> {
    /// Of the workers from `first` on.
    fn end_turns(&mut self, first: usize) {
        for worker in &self.workers[first..] {
            self.threads.ask_to_pause(worker.running);
        }
    }

    /// Ticks go on while threads wait or take turns, so that they are not restarted all the time.
    fn end_slices(&mut self) {
        let mut switching = false;
        for worker in self.workers.iter_mut().filter(|it| it.running.is_some()) {
            if !std::mem::replace(&mut worker.had_slice, true) {
                switching = true;
            } else if !self.ready.is_empty() {
                self.threads.ask_to_pause(worker.running);
            }
        }
        self.slicing = switching || !self.ready.is_empty();
    }

    /// A worker that `is_patient` will ask again soon.
    fn take_ready(&mut self, index: usize, is_patient: bool) -> Option<Slot> {
        let is_near = |home: &Worker| home.is_watching || home.running.is_some();
        (self.ready).pop(index, |home| is_patient && is_near(&self.workers[home]))
    }
}

impl<P: PollWord, O: Ending> Scheduler<P, O> {
    /// It starts stopped, with no cores.
    pub fn new(clock: Arc<Clock>) -> Self {
        let slots = || 0..limits::THREADS_ON_A_HOST;
        Self {
            clock,
            state: CachePadded::new(Mutex::new(State {
                stopped: true,
                threads: Threads::new(),
                ready: Queues::default(),
                workers: Vec::new(),
                busy_workers: 0,
                spinning_workers: 0,
                slicing: false,
                pause_wanted: false,
                deferrals: 0,
                outcome: None,
            })),
            parking: slots().map(|_| CachePadded::default()).collect(),
            ready_ns: slots().map(|_| AtomicU64::new(0)).collect(),
            has_ready: CachePadded::default(),
            cores: AtomicU32::new(0),
            work_arrived: Condvar::new(),
            supervisor_needed: Condvar::new(),
            worker_stopped: Condvar::new(),
        }
    }

    pub fn cores(&self) -> u32 {
        self.cores.load(SeqCst)
    }

    pub fn thread_count(&self) -> u32 {
        self.state.lock().threads.slots().count() as u32
    }

    /// Every thread has a slot below this.
    pub fn slot_count(&self) -> Slot {
        self.state.lock().threads.entries.len() as Slot
    }

    /// For a thread that has no core: from when on that was all it lacked.
    pub fn ready_ns(&self, id: Slot) -> u64 {
        self.ready_ns[id as usize].load(Relaxed)
    }

    /// Whether another thread is waiting for a core.
    pub fn is_contended(&self) -> bool {
        self.has_ready.load(Relaxed)
    }

    /// A number for a new thread; `None` at the limit.
    pub fn reserve(&self) -> Option<Slot> {
        self.state.lock().threads.reserve()
    }

    pub fn release(&self, id: Slot) {
        self.state.lock().threads.free.push(id);
    }

    /// Makes a reserved thread ready. `poll` must stay valid until the thread has ended.
    pub fn admit(&self, id: Slot, poll: P, defers_checkpoints: bool) {
        let mut state = self.state.lock();
        state.threads.entries[id as usize] = Some(Entry {
            poll,
            timer: None,
            home: None,
        });
        state.deferrals += u32::from(defers_checkpoints);
        self.enqueue(&mut state, id);
    }

    /// For a running thread whose poll word moves. A request to pause is lost, so its turn must end.
    pub fn set_poll_word(&self, id: Slot, poll: P) {
        if let Some(entry) = self.state.lock().threads.get(id) {
            entry.poll = poll;
        }
    }

    /// Every thread, in the order in which they would get a core. A restore keeps that order, so
    /// that no thread starves however often the job moves.
    pub fn run_order(&self) -> Vec<Slot> {
        let state = self.state.lock();
        let ready: BTreeSet<Slot> = state.ready.in_order().collect();
        // Even in a stopped job, a thread that is being woken is neither parked nor queued yet.
        let others = state.threads.slots().filter(|id| !ready.contains(id));
        state.ready.in_order().chain(others).collect()
    }

    /// The running thread `id` will test its condition once more, and then unwind or [`Self::wake`].
    pub fn prepare_to_park(&self, id: Slot) {
        self.parking[id as usize].prepare();
    }

    /// Repeats `attempt` until it has a result: at once while `spins` says so, and then one last
    /// time, which its second argument announces. After `None` the thread must end its turn as
    /// [`Turn::Parked`]. Both closures change the `thread`, so the scheduler is reached through it.
    #[inline(always)]
    pub fn wait<C, T>(
        thread: &mut C,
        place: impl Fn(&C) -> (&Self, Slot),
        mut attempt: impl FnMut(&mut C, bool) -> Option<T>,
        mut spins: impl FnMut(&mut C) -> bool,
    ) -> Option<T> {
        let mut is_last = false;
        loop {
            let result = attempt(thread, is_last);
            if is_last && result.is_some() {
                let (scheduler, slot) = place(thread);
                scheduler.wake(slot);
            }
            if is_last || result.is_some() {
                return result;
            }
            is_last = !spins(thread);
            if is_last {
                let (scheduler, slot) = place(thread);
                scheduler.prepare_to_park(slot);
            }
        }
    }

    pub fn wake(&self, id: Slot) {
        self.wake_all(std::iter::once(id));
    }

    /// As [`Self::wake`], under one lock, so that no worker sees only some of them ready.
    pub fn wake_all(&self, ids: impl Iterator<Item = Slot>) {
        let mut state = None;
        for id in ids.filter(|&id| self.parking[id as usize].wake()) {
            self.queue(state.get_or_insert_with(|| self.state.lock()), id);
        }
        if let Some(mut state) = state {
            self.find_cores(&mut state);
        }
    }

    /// Has a thread come back to the host soon, whether it is running or parked.
    pub fn interrupt(&self, id: Slot) {
        self.state.lock().threads.ask_to_pause(Some(id));
        self.wake(id);
    }

    /// Whether nothing will run again unless a packet comes.
    pub fn is_at_rest(&self) -> bool {
        let state = self.state.lock();
        !state.stopped
            && state.busy_workers == 0
            && state.ready.is_empty()
            && state.threads.first_timer().is_none()
    }

    fn enqueue(&self, state: &mut State<P, O>, id: Slot) {
        self.queue(state, id);
        self.find_cores(state);
    }

    fn queue(&self, state: &mut State<P, O>, id: Slot) {
        state.threads.set_timer(id, None);
        let worker = state.threads.get(id).and_then(|entry| entry.home);
        self.ready_ns[id as usize].store(self.clock.quick_ns(), Relaxed);
        state.ready.push(id, worker);
    }

    /// Sees to it that the ready threads get to run: on idle workers, or else in time slices.
    /// A worker that takes one calls this again, and so wakes the next.
    fn find_cores(&self, state: &mut State<P, O>) {
        if self.is_contended() == state.ready.is_empty() {
            self.has_ready.store(!state.ready.is_empty(), Relaxed);
        }
        let idle = (self.cores() as usize).saturating_sub(state.busy_workers);
        if state.ready.len() > state.spinning_workers && idle > state.spinning_workers {
            self.work_arrived.notify_one();
        }
        if state.ready.len() > idle && !state.slicing {
            state.slicing = true;
            self.supervisor_needed.notify_one();
        }
    }

    /// Sets the size of the pool. `start` makes the worker of an index, which calls [`Self::exchange`].
    pub fn set_cores(&self, cores: u32, start: impl Fn(usize) -> io::Result<()>) -> io::Result<()> {
        let mut state = self.state.lock();
        if state.workers.len() < cores as usize {
            state.workers.resize_with(cores as usize, Worker::default);
        }
        for (index, worker) in state.workers[..cores as usize].iter_mut().enumerate() {
            if !worker.alive {
                start(index)?;
                worker.alive = true;
            }
        }
        self.cores.store(cores, SeqCst);
        state.ready.set_workers(cores as usize);
        state.end_turns(cores as usize);
        // A parked thread may have been waiting for more cores.
        let slots = 0..state.threads.entries.len() as Slot;
        for id in slots.filter(|&id| self.parking[id as usize].wake()) {
            self.queue(&mut state, id);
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
            } else if let Some(id) = state.take_ready(index, is_patient) {
                self.begin_turn(&mut state, index, id);
                return Some(id);
            } else if spin.is_some() {
                let since_ns = *idle_since_ns.get_or_insert_with(|| self.clock.quick_ns());
                self.watch_for_work(&mut state, index, &mut spin, idle);
                is_patient = spin.is_some() && self.clock.quick_ns() < since_ns + MOVING_NS;
            } else {
                self.work_arrived.wait(&mut state);
                spin = Some(Spin::default());
            }
        }
    }

    /// Lets a worker drop its ended thread, whose poll word the scheduler would still write.
    pub fn forget_running_thread(&self, id: Slot) {
        self.state.lock().threads.entries[id as usize] = None;
    }

    fn put_back(&self, state: &mut State<P, O>, index: usize, id: Slot, turn: Turn) {
        let (parking, ready_ns) = (&self.parking[id as usize], &self.ready_ns[id as usize]);
        ready_ns.store(WAITING, Relaxed);
        if let Some(since_ns) = state.workers[index].hosting_since_ns
            && self.clock.quick_ns().saturating_sub(since_ns) >= SETTLING_NS
            && let Some(entry) = state.threads.get(id)
        {
            entry.home = Some(index);
        }
        match turn {
            Turn::Ended => {
                parking.wake();
                state.threads.entries[id as usize] = None;
                state.threads.free.push(id);
            }
            Turn::Parked { until_ns } if parking.park() => {
                state.threads.set_timer(id, until_ns);
                if until_ns.is_some_and(|time| state.threads.first_timer() == Some((time, id))) {
                    self.supervisor_needed.notify_one();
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
        if let Some(entry) = state.threads.get(id) {
            entry.home.take_if(|home| *home >= self.cores() as usize);
            is_visitor = *entry.home.get_or_insert(index) != index;
            entry.poll.ask_to_pause(false);
        }
        state.workers[index] = Worker {
            alive: true,
            running: Some(id),
            hosting_since_ns: is_visitor.then(|| self.clock.quick_ns()),
            ..Worker::default()
        };
        state.busy_workers += 1;
        self.find_cores(state);
    }

    /// Spins without the lock until a thread is ready, or until `spin` is used up and taken.
    fn watch_for_work(
        &self,
        state: &mut MutexGuard<State<P, O>>,
        index: usize,
        spin: &mut Option<Spin>,
        idle: &dyn Fn() -> bool,
    ) {
        state.spinning_workers += 1;
        state.workers[index].is_watching = true;
        MutexGuard::unlocked(state, || {
            // If one is ready already, it has been left to another worker.
            let mut least = 0..ROUNDS_BETWEEN_ASKING * u32::from(self.is_contended());
            while (least.next().is_some() || !self.is_contended()) && spin.is_some() {
                spin.take_if(|spin| !spin.again(idle()));
            }
        });
        state.workers[index].is_watching = false;
        state.spinning_workers -= 1;
    }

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
        let mut state = self.state.lock();
        state.outcome.get_or_insert(outcome);
        self.stop(&mut state);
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
        state.end_turns(0);
        self.worker_stopped.notify_all();
    }

    /// Has every running thread give up its core for a moment.
    pub fn end_turns(&self) {
        self.state.lock().end_turns(0);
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
                while let Some(id) = state.threads.take_due(now_ns) {
                    if self.parking[id as usize].wake() {
                        self.enqueue(&mut state, id);
                    }
                }
                if state.slicing && now_ns >= next_tick_ns {
                    state.end_slices();
                    next_tick_ns = now_ns + TICK_NS;
                }
                let timer = state.threads.first_timer().map(|timer| timer.0);
                let next = [timer, state.slicing.then_some(next_tick_ns)];
                let next_ns = next.into_iter().flatten().fold(until_ns, u64::min);
                let sleep = Duration::from_nanos(next_ns - now_ns);
                self.supervisor_needed.wait_for(&mut state, sleep);
            }
        }
    }
}
