//! The guest as a process: wasi-threads, `memory.atomic.wait` and `notify`, `memory.grow`, stack
//! bounds, and what it is told of itself.

use super::{Context, Reply, Stop};
use crate::memory::Growth;
use crate::process_id;
use crate::saved::{Stack, Wait, Waiter};
use rove_abi::sdk::Process;
use rove_abi::threads::{Instructions, REFUSED, Sleep, Spawn, Waited};
use rove_abi::{Address, Ptr};
use rove_memory::Memory;
use rove_openmp::Scheduler;
use rove_scheduler::Turn;
use rove_timing::{Activity, Reason};
use std::sync::atomic::Ordering::SeqCst;

impl Process for Context {
    fn cores(&mut self) -> Reply<u32> {
        Ok(self.rank.services.nominal_cores)
    }

    fn process_id(&mut self) -> Reply<u32> {
        Ok(process_id::of(self.rank.services.number, self.rank.id))
    }

    fn process_time(&mut self) -> Reply<u64> {
        Ok(self.rank.busy().as_nanos() as u64)
    }

    fn thread_time(&mut self) -> Reply<u64> {
        Ok(self.state.busy_time.at(self.rank.now_ns()).as_nanos() as u64)
    }

    fn memory_limit(&mut self) -> Reply<u64> {
        Ok(self.rank.memory.limit())
    }

    fn stack_bounds(&mut self, low: Address, high: Address) -> Reply<()> {
        self.state.stack = Some(Stack { low, high });
        Ok(())
    }
}

impl Spawn for Context {
    fn thread_spawn(&mut self, argument: Address) -> Reply<i32> {
        Ok(self.spawn(argument)?.map_or(REFUSED, u32::cast_signed))
    }
}

impl Sleep for Context {
    fn sleep(&mut self, word: Ptr<u32>, timeout_ns: i64) -> Reply<Waited> {
        wait(
            self,
            word.address(),
            timeout_ns,
            Activity::Asleep,
            |memory| Ok(memory.atomic_u32(word)?.load(SeqCst) == 0),
        )
    }
}

impl Instructions for Context {
    fn wait32(&mut self, word: Ptr<u32>, expected: u32, timeout_ns: i64) -> Reply<Waited> {
        wait(
            self,
            word.address(),
            timeout_ns,
            Activity::Waiting,
            |memory| Ok(memory.atomic_u32(word)?.load(SeqCst) == expected),
        )
    }

    fn wait64(&mut self, word: Ptr<u64>, expected: u64, timeout_ns: i64) -> Reply<Waited> {
        wait(
            self,
            word.address(),
            timeout_ns,
            Activity::Waiting,
            |memory| Ok(memory.atomic_u64(word)?.load(SeqCst) == expected),
        )
    }

    fn notify(&mut self, word: Ptr<u32>, most: u32) -> Reply<u32> {
        let rank = &self.rank;
        rank.memory.view().atomic_u32(word)?;
        Ok((rank.futexes).notify(word.address(), most, |thread| rank.wake(thread)))
    }

    fn grow(&mut self, pages: usize) -> Reply<isize> {
        match self.rank.memory.grow(pages as u64)? {
            Growth::From(before) => Ok(before as isize),
            Growth::Refused => Ok(REFUSED as isize),
            Growth::Outgrown => {
                self.rank.services.scheduler.end_turns();
                Err(Stop::Block(Turn::Ready))
            }
        }
    }
}

fn wait(
    context: &mut Context,
    address: Address,
    timeout_ns: i64,
    activity: Activity,
    is_unchanged: impl FnOnce(Memory) -> Result<bool, rove_memory::Error>,
) -> Reply<Waited> {
    let (rank, thread) = (&context.rank, context.state.id);
    let waiter = Waiter { address, thread };
    let Wait { until_ns } = match context.state.wait {
        Some(wait) => wait,
        None => {
            if !(rank.futexes).enqueue_if(waiter, || is_unchanged(rank.memory.view()))? {
                return Ok(Waited::NotEqual);
            }
            let after = |ns| rank.services.scheduler.clock.now_ns().saturating_add(ns);
            let until_ns = u64::try_from(timeout_ns).ok().map(after);
            *context.state.wait.insert(Wait { until_ns })
        }
    };
    let result = context.wait_within_rank(until_ns, |Context { rank, state, .. }, _| {
        let is_due = |until| rank.services.scheduler.clock.now_ns() >= until;
        Ok(if !rank.futexes.is_queued(thread) {
            Some(Waited::Woken)
        } else if until_ns.is_some_and(is_due) {
            let was_queued = rank.futexes.withdraw(waiter);
            Some(if was_queued {
                Waited::TimedOut
            } else {
                Waited::Woken
            })
        } else {
            state.recorder.begin(Reason::Futex, activity);
            None
        })
    })?;
    context.state.wait = None;
    context.state.recorder.resume();
    Ok(result)
}
