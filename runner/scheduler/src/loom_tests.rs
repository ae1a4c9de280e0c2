//! Models of parking and of stopping, over the real scheduler. A lost wake-up leaves every worker
//! asleep, which loom reports as a deadlock.

use crate::{Clock, Ending, Pause, PollWord, Slot, Turn};
use rove_loom::{AtomicBool, AtomicU32, Unshared, check, spawn, thread};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

impl PollWord for &AtomicBool {
    fn ask_to_pause(&self, asked: bool) {
        self.store(asked, Relaxed);
    }
}

impl Ending for () {
    fn leaves_threads_whole(&self) -> bool {
        true
    }
}

type Scheduler = crate::Scheduler<&'static AtomicBool, ()>;

struct Job {
    scheduler: Scheduler,
    polls: Vec<&'static AtomicBool>,
    /// By thread. Two workers that ran one thread at once, or a pause amid a turn, would race here.
    turns: Vec<Unshared>,
    /// What the threads wait for.
    signal: AtomicU32,
}

impl Job {
    fn new(threads: usize, cores: u32) -> Arc<Self> {
        let scheduler = Scheduler::new(Arc::new(Clock::stopped_at(Default::default())));
        let polls: Vec<_> = (0..threads).map(|_| &*Box::leak(Box::default())).collect();
        for &poll in &polls {
            scheduler.admit(scheduler.reserve().unwrap(), poll, false);
        }
        scheduler.set_cores(cores, |_| Ok(())).unwrap();
        scheduler.resume();
        let turns = (0..threads).map(|_| Unshared::default()).collect();
        Arc::new(Self {
            scheduler,
            polls,
            turns,
            signal: AtomicU32::new(0),
        })
    }

    /// Starts a worker, which has `run` take each turn.
    fn work(
        self: &Arc<Self>,
        index: usize,
        run: fn(&Self, Slot) -> Turn,
    ) -> thread::JoinHandle<()> {
        let job = Arc::clone(self);
        spawn(move || {
            let mut previous = None;
            while let Some(id) = job.scheduler.exchange(index, previous, &|| false) {
                job.turns[id as usize].increment();
                previous = Some((id, run(&job, id)));
            }
        })
    }

    /// Ends the job once there have been so many signals.
    fn await_signals(&self, id: Slot, count: u32) -> Turn {
        let attempt = |job: &mut &Self, _| (job.signal.load(SeqCst) >= count).then_some(());
        match Scheduler::wait(&mut &*self, |job| (&job.scheduler, id), attempt, |_| false) {
            Some(()) => {
                self.scheduler.end(());
                Turn::Ended
            }
            None => Turn::Parked { until_ns: None },
        }
    }

    fn signal(&self, id: Slot) {
        self.signal.fetch_add(1, SeqCst);
        self.scheduler.wake(id);
    }

    fn run_until_asked_to_pause(&self, id: Slot) -> Turn {
        while !self.polls[id as usize].load(Relaxed) {
            thread::yield_now();
        }
        Turn::Ready
    }

    fn turns(&self) -> Vec<u32> {
        self.turns.iter().map(Unshared::get).collect()
    }
}

#[test]
fn a_wake_up_from_outside_the_pool_is_never_lost() {
    check(6, || {
        let job = Job::new(1, 1);
        let worker = job.work(0, |job, id| job.await_signals(id, 1));
        job.signal(0);
        worker.join().unwrap();
    });
}

#[test]
fn two_wakers_never_queue_a_thread_twice() {
    check(4, || {
        let job = Job::new(1, 1);
        let worker = job.work(0, |job, id| job.await_signals(id, 2));
        let other = Arc::clone(&job);
        let waker = spawn(move || other.signal(0));
        job.signal(0);
        waker.join().unwrap();
        worker.join().unwrap();
        assert_eq!(job.scheduler.run_order(), []);
    });
}

#[test]
fn a_thread_wakes_one_that_parks_on_another_worker() {
    check(3, || {
        let job = Job::new(2, 2);
        let run = |job: &Job, id| match id {
            0 => job.await_signals(id, 1),
            _ => {
                job.signal(0);
                Turn::Ended
            }
        };
        for worker in [0, 1].map(|index| job.work(index, run)) {
            worker.join().unwrap();
        }
        assert_eq!(job.turns()[1], 1);
    });
}

#[test]
fn a_pause_stops_every_thread_until_the_job_is_resumed() {
    check(3, || {
        let job = Job::new(2, 1);
        let worker = job.work(0, Job::run_until_asked_to_pause);
        for _ in 0..2 {
            thread::yield_now();
            assert_eq!(job.scheduler.pause(), Pause::Clean);
            let turns = job.turns();
            assert!(job.scheduler.is_paused());
            assert_eq!((job.scheduler.run_order().len(), job.turns()), (2, turns));
            job.scheduler.resume();
        }
        job.scheduler.end(());
        worker.join().unwrap();
    });
}

#[test]
fn a_paused_job_lists_a_thread_that_is_being_woken() {
    check(4, || {
        let job = Job::new(1, 1);
        let worker = job.work(0, |job, id| job.await_signals(id, 2));
        let other = Arc::clone(&job);
        let waker = spawn(move || other.signal(0));
        assert_eq!(job.scheduler.pause(), Pause::Clean);
        assert_eq!(job.scheduler.run_order(), [0]);
        job.scheduler.resume();
        job.signal(0);
        waker.join().unwrap();
        worker.join().unwrap();
    });
}

#[test]
fn no_pause_falls_inside_a_deferral() {
    check(5, || {
        let job = Job::new(1, 1);
        // The deferral spans the thread's first two turns.
        let worker = job.work(0, |job, id| match job.signal.load(Relaxed) {
            0 => {
                job.signal
                    .store(job.scheduler.begin_deferral().into(), Relaxed);
                Turn::Ready
            }
            1 => {
                job.signal.store(2, Relaxed);
                job.scheduler.end_deferral();
                Turn::Ready
            }
            _ => job.run_until_asked_to_pause(id),
        });
        assert_eq!(job.scheduler.pause(), Pause::Clean);
        assert_ne!(job.signal.load(Relaxed), 1);
        job.scheduler.end(());
        worker.join().unwrap();
    });
}
