//! Models of barriers and of task queues, over the real runtime and the real scheduler.
//!
//! A team of two runs a small program, as the guest's library would. Each member has a worker of its
//! own, and parks whenever it must wait, so a lost wake-up is a deadlock, which loom reports. The
//! program's data is not atomic, so loom also reports any access that the runtime fails to order.

use crate::{
    Call, Environment, Observer, Runtime, Stall, Step, Thread, barrier, group, region, task,
};
use rove_abi::openmp::{ACTION_TAG, Action, Dependence, ForkKind, TaskFlags};
use rove_abi::{Address, ThreadId};
use rove_loom::{AtomicBool, Unshared, check, spawn, thread};
use rove_scheduler::{Clock, Ending, PollWord, Turn};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Stands for a poll word, an outcome and an observer, none of which matters here.
#[derive(Clone, Copy)]
struct Unused;

impl PollWord for Unused {
    fn ask_to_pause(&self, _: bool) {}
}

impl Ending for Unused {
    fn leaves_threads_whole(&self) -> bool {
        true
    }
}

impl Observer for Unused {
    fn arriving(&mut self, _: &AtomicU64) {}
    fn all_arrived(&mut self, _: &AtomicU64, _: bool) {}
}

type Scheduler = rove_scheduler::Scheduler<Unused, Unused>;

#[derive(Clone, Copy)]
struct Program {
    regions: u32,
    region: fn(&mut Member),
    task: fn(&mut Member, usize),
    /// What the counts must be after the last region.
    expected: [u32; 4],
}

struct Rank {
    runtime: Runtime,
    /// By thread. One for each keeps a thread on its worker, whose stack stands for the guest's.
    schedulers: [Scheduler; 2],
    program: Program,
    counts: [Unshared; 4],
    flag: AtomicBool,
}

impl crate::Scheduler for Rank {
    fn wake(&self, thread: ThreadId) {
        self.schedulers[thread.index()].wake(0);
    }

    fn wake_all(&self, threads: &mut dyn Iterator<Item = ThreadId>) {
        threads.for_each(|thread| self.wake(thread));
    }

    fn cores(&self) -> u32 {
        2
    }

    fn now_ns(&self) -> u64 {
        0
    }
}

struct Member {
    rank: Arc<Rank>,
    thread: Thread,
    worker: Option<thread::JoinHandle<()>>,
}

impl Member {
    fn new(rank: &Arc<Rank>, id: u32) -> Self {
        let scheduler = &rank.schedulers[id as usize];
        scheduler.admit(scheduler.reserve().unwrap(), Unused, false);
        scheduler.set_cores(1, |_| Ok(())).unwrap();
        scheduler.resume();
        assert_eq!(scheduler.exchange(0, None, &|| false), Some(0));
        let (rank, thread) = (Arc::clone(rank), rank.runtime.adopt(ThreadId(id)).unwrap());
        Self {
            rank,
            thread,
            worker: None,
        }
    }

    fn number(&self) -> usize {
        self.thread.id.index()
    }

    fn scheduler(&self) -> &Scheduler {
        &self.rank.schedulers[self.number()]
    }

    fn call(&mut self, parking: bool) -> Call<'_> {
        let (runtime, scheduler) = (&self.rank.runtime, &*self.rank);
        Call {
            runtime,
            thread: &mut self.thread,
            scheduler,
            parking,
        }
    }

    /// Repeats a call as the engine does, and runs what it hands out. It also returns when the job ends.
    fn finish(&mut self, step: impl Fn(&mut Call) -> Step<Action>) {
        loop {
            let attempt = |this: &mut Self, parking| match step(&mut this.call(parking)) {
                Err(Stall::Wait) => None,
                step => Some(step.unwrap()),
            };
            let parked = Some((0, Turn::Parked { until_ns: None }));
            match Scheduler::wait(self, |this| (this.scheduler(), 0), attempt, |_| false) {
                Some(Action::DONE) => return,
                Some(action) => self.act(action),
                None if self.scheduler().exchange(0, parked, &|| false).is_none() => return,
                None => {}
            }
        }
    }

    fn act(&mut self, action: Action) {
        match Action(action.0 & ACTION_TAG) {
            Action::RUN_REGION => (self.rank.program.region)(self),
            Action::RUN_TASK => {
                (self.rank.program.task)(self, action.0 / 8);
                task::end(&mut self.call(false), false).unwrap();
            }
            Action::SPAWN_WORKER => {
                let mut worker = Self::new(&self.rank, 1);
                self.worker = Some(spawn(move || {
                    region::serve(&mut worker.call(false)).unwrap();
                    worker.finish(|call| region::advance(call, &mut Unused));
                }));
            }
            _ => panic!("{action:?}"),
        }
    }

    fn barrier(&mut self) {
        self.finish(|call| barrier::wait(call, &mut Unused));
    }

    /// The leader runs `body` as a task. An implicit task would also be woken when it is drained,
    /// which would hide a wake-up that is lost on the way.
    fn lead_in_task(&mut self, body: fn(&mut Self)) {
        if self.number() == 0 {
            let undeferred = TaskFlags::SUBMIT_UNDEFERRED;
            task::submit(&mut self.call(false), Address::NULL, undeferred, &[]).unwrap();
            body(self);
            task::end(&mut self.call(false), false).unwrap();
        }
    }

    fn submit(&mut self, name: u64, dependences: &[Dependence]) {
        let (data, flags) = (Address(8 * name), TaskFlags::default());
        assert_eq!(
            task::submit(&mut self.call(false), data, flags, dependences),
            Ok(Action::DONE)
        );
    }
}

fn run(preemptions: usize, program: Program) {
    check(preemptions, move || {
        let clock = Arc::new(Clock::stopped_at(Default::default()));
        let rank = Arc::new(Rank {
            runtime: Runtime::new(Environment::new(2, false, &[]).unwrap()),
            schedulers: [(); 2].map(|()| Scheduler::new(Arc::clone(&clock))),
            program,
            counts: Default::default(),
            flag: AtomicBool::new(false),
        });
        let mut leader = Member::new(&rank, 0);
        for _ in 0..program.regions {
            let (call, null) = (&mut leader.call(false), Address::NULL);
            region::fork(call, ForkKind::Parallel, null, null, false).unwrap();
            leader.finish(|call| region::advance(call, &mut Unused));
        }
        assert_eq!(rank.counts.each_ref().map(Unshared::get), program.expected);
        rank.schedulers[1].end(Unused);
        leader.worker.unwrap().join().unwrap();
    });
}

/// One region, in which each task counts its runs.
const PLAIN: Program = Program {
    regions: 1,
    region: |_| {},
    task: |member, name| member.rank.counts[name].increment(),
    expected: [0; 4],
};

#[test]
fn a_barrier_that_is_reused_publishes_each_phase_and_releases_everyone() {
    let region = |member: &mut Member| {
        for phase in 0..2 {
            // Each count goes from one member to the other, and only the barrier orders that.
            let count = &member.rank.counts[(member.number() + phase) % 2];
            assert_eq!(count.get(), phase as u32);
            count.increment();
            member.barrier();
        }
        assert_eq!(member.rank.counts[member.number()].get(), 2);
    };
    run(
        4,
        Program {
            region,
            expected: [2, 2, 0, 0],
            ..PLAIN
        },
    );
}

#[test]
fn each_region_wakes_its_worker_and_has_one_winner_of_a_single() {
    let region = |member: &mut Member| {
        member.rank.counts[member.number()].increment();
        if barrier::single(&mut member.call(false)) {
            member.rank.counts[2].increment();
        }
    };
    run(
        4,
        Program {
            regions: 2,
            region,
            expected: [2, 2, 2, 0],
            ..PLAIN
        },
    );
}

#[test]
fn every_task_runs_once_before_the_barrier_ends() {
    let region = |member: &mut Member| {
        if member.number() == 0 {
            (0..2).for_each(|name| member.submit(name, &[]));
        }
        member.barrier();
        assert_eq!([0, 1].map(|name| member.rank.counts[name].get()), [1, 1]);
    };
    run(
        3,
        Program {
            region,
            expected: [1, 1, 0, 0],
            ..PLAIN
        },
    );
}

#[test]
fn a_sleeping_member_is_woken_for_a_task_that_only_it_can_run() {
    // The leader sleeps outside the runtime until the task has run.
    let region = |member: &mut Member| {
        if member.number() == 0 {
            member.submit(0, &[]);
            let rank = Arc::clone(&member.rank);
            member.finish(|_| {
                rank.flag
                    .load(SeqCst)
                    .then_some(Action::DONE)
                    .ok_or(Stall::Wait)
            });
        }
    };
    let task = |member: &mut Member, name: usize| {
        member.rank.counts[name].increment();
        member.rank.flag.store(true, SeqCst);
        member.rank.schedulers[0].wake(0);
    };
    run(
        4,
        Program {
            region,
            task,
            expected: [1, 0, 0, 0],
            ..PLAIN
        },
    );
}

#[test]
fn a_taskwait_sees_its_children_which_keep_the_order_of_their_dependences() {
    let region = |member: &mut Member| {
        member.lead_in_task(|member| {
            let writes = Dependence {
                address: Address(8),
                length: 4,
                flags: 3,
            };
            (0..2).for_each(|name| member.submit(name, &[writes]));
            member.finish(task::await_children);
            assert_eq!(member.rank.counts[0].get(), 2);
        });
    };
    let task = |member: &mut Member, name: usize| {
        assert_eq!(member.rank.counts[0].get(), name as u32);
        member.rank.counts[0].increment();
    };
    run(
        3,
        Program {
            region,
            task,
            expected: [2, 0, 0, 0],
            ..PLAIN
        },
    );
}

#[test]
fn a_task_group_waits_for_a_grandchild() {
    let region = |member: &mut Member| {
        member.lead_in_task(|member| {
            group::begin(&mut member.call(false)).unwrap();
            member.submit(0, &[]);
            member.finish(group::end);
            assert_eq!(member.rank.counts[1].get(), 1);
        });
    };
    let task = |member: &mut Member, name: usize| {
        member.rank.counts[name].increment();
        if name == 0 {
            member.submit(1, &[]);
        }
    };
    run(
        3,
        Program {
            region,
            task,
            expected: [1, 1, 0, 0],
            ..PLAIN
        },
    );
}
