//! Runs many logical threads on a pool of operating-system threads, called workers.
//!
//! # Parking
//!
//! A thread is `AWAKE` (running or queued), `PARKING` or `PARKED`. One that must wait stores
//! `PARKING`, tests its condition once more, and unwinds; its worker then turns `PARKING` into
//! `PARKED`. A waker makes the condition true and then reads the state. All four accesses are
//! sequentially consistent, so either the thread's last test sees the condition, or the waker sees
//! `PARKING` or `PARKED` and swaps in `AWAKE`. If it took out `PARKED`, the waker queues the thread.
//! If it took out `PARKING`, the worker's exchange fails, and the worker queues it. So no wake-up is
//! lost, no thread is queued twice, and waking a thread that spins writes nothing.
//!
//! # Stopping
//!
//! A worker takes a thread and clears its poll word under the lock. Stopping sets `stopped` and every
//! running thread's poll word under the same lock. So each thread is either asked to pause or never
//! started, and the job stands still when no worker has a thread.

mod clock;
pub mod limits;
mod queues;
mod quick;
mod stop;
mod supervisor;
mod worker;

use crossbeam_utils::CachePadded;
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

pub use clock::Clock;
pub use quick::quick_ns;
pub use stop::Pause;
pub use worker::{Spin, Turn};

/// A thread's place in the scheduler, whichever rank it is of.
pub type Slot = u32;

/// The word that a running thread reads now and then, to learn that it should give up its core.
pub trait PollWord: Copy {
    fn ask_to_pause(&self, asked: bool);
}

/// How a job ends.
pub trait Ending: Clone {
    /// Whether the end came from outside, so that every thread could still be saved.
    fn leaves_threads_whole(&self) -> bool;
}

const AWAKE: u8 = 0;
const PARKING: u8 = 1;
const PARKED: u8 = 2;

const WAITING: u64 = u64::MAX;

pub struct Scheduler<P, O> {
    pub clock: Arc<Clock>,
    state: CachePadded<Mutex<State<P, O>>>,
    /// By thread.
    wakefulness: Box<[CachePadded<AtomicU8>]>,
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
    /// By thread; `None` for a number that is free or only reserved.
    threads: Vec<Option<Entry<P>>>,
    free_ids: Vec<Slot>,
    ready: queues::Queues,
    /// Parked threads that wake at a running time.
    timers: BTreeSet<(u64, Slot)>,
    workers: Vec<Worker<P>>,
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

struct Entry<P> {
    poll: P,
    timer: Option<u64>,
    home: Option<usize>,
}

struct Worker<P> {
    alive: bool,
    running: Option<P>,
    /// Its thread was already running at the supervisor's last tick.
    had_slice: bool,
    /// It has no thread, and spins until there is one.
    is_watching: bool,
    /// Since when it has run a thread whose home is elsewhere, in quick time.
    hosting_since_ns: Option<u64>,
}

impl<P> Worker<P> {
    const UNSTARTED: Self = Self {
        alive: false,
        running: None,
        had_slice: false,
        is_watching: false,
        hosting_since_ns: None,
    };
}

impl<P: PollWord, O: Ending> Scheduler<P, O> {
    /// It starts stopped, with no cores.
    pub fn new(clock: Arc<Clock>) -> Self {
        Self {
            clock,
            state: CachePadded::new(Mutex::new(State {
                stopped: true,
                threads: Vec::new(),
                free_ids: Vec::new(),
                ready: Default::default(),
                timers: BTreeSet::new(),
                workers: Vec::new(),
                busy_workers: 0,
                spinning_workers: 0,
                slicing: false,
                pause_wanted: false,
                deferrals: 0,
                outcome: None,
            })),
            wakefulness: (0..limits::THREADS_ON_A_HOST)
                .map(|_| CachePadded::default())
                .collect(),
            ready_ns: (0..limits::THREADS_ON_A_HOST)
                .map(|_| AtomicU64::new(0))
                .collect(),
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
        self.state.lock().threads.iter().flatten().count() as u32
    }

    /// Every thread has a slot below this.
    pub fn slot_count(&self) -> Slot {
        self.state.lock().threads.len() as Slot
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
        let mut state = self.state.lock();
        state.free_ids.pop().or_else(|| {
            let id = state.threads.len() as Slot;
            (id < limits::THREADS_ON_A_HOST)
                .then(|| state.threads.push(None))
                .map(|()| id)
        })
    }

    pub fn release(&self, id: Slot) {
        self.state.lock().free_ids.push(id);
    }

    /// Makes a reserved thread ready. `poll` must stay valid until the thread has ended.
    pub fn admit(&self, id: Slot, poll: P, defers_checkpoints: bool) {
        let mut state = self.state.lock();
        state.threads[id as usize] = Some(Entry {
            poll,
            timer: None,
            home: None,
        });
        state.deferrals += u32::from(defers_checkpoints);
        self.enqueue(&mut state, id);
    }

    /// Every thread, in the order in which they would get a core. A restore keeps that order, so
    /// that no thread starves however often the job moves.
    pub fn run_order(&self) -> Vec<Slot> {
        let state = self.state.lock();
        let ready: BTreeSet<Slot> = state.ready.in_order().collect();
        // Even in a stopped job, a thread that is being woken is neither parked nor queued yet.
        let others = (0..state.threads.len() as Slot)
            .filter(|id| state.threads[*id as usize].is_some() && !ready.contains(id));
        state.ready.in_order().chain(others).collect()
    }

    /// The running thread `id` will test its condition once more, and then unwind or [`Self::wake`].
    pub fn prepare_to_park(&self, id: Slot) {
        self.wakefulness[id as usize].store(PARKING, SeqCst);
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
        for id in ids.filter(|&id| self.rouse(id)) {
            self.queue(state.get_or_insert_with(|| self.state.lock()), id);
        }
        if let Some(mut state) = state {
            self.find_cores(&mut state);
        }
    }

    /// Has a thread come back to the host soon, whether it is running or parked.
    pub fn interrupt(&self, id: Slot) {
        if let Some(Some(entry)) = self.state.lock().threads.get(id as usize) {
            entry.poll.ask_to_pause(true);
        }
        self.wake(id);
    }

    /// Whether nothing will run again unless a packet comes.
    pub fn is_at_rest(&self) -> bool {
        let state = self.state.lock();
        !state.stopped
            && state.busy_workers == 0
            && state.ready.is_empty()
            && state.timers.is_empty()
    }

    /// Returns whether the caller must queue the thread.
    fn rouse(&self, id: Slot) -> bool {
        let wakefulness = &self.wakefulness[id as usize];
        wakefulness.load(SeqCst) != AWAKE && wakefulness.swap(AWAKE, SeqCst) == PARKED
    }

    fn enqueue(&self, state: &mut State<P, O>, id: Slot) {
        self.queue(state, id);
        self.find_cores(state);
    }

    fn queue(&self, state: &mut State<P, O>, id: Slot) {
        if let Some(time) = state.threads[id as usize]
            .as_mut()
            .and_then(|entry| entry.timer.take())
        {
            state.timers.remove(&(time, id));
        }
        let worker = state.threads[id as usize]
            .as_ref()
            .and_then(|entry| entry.home);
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
}
