//! WASI preview 1, and the file calls of Linux.

use super::{Body, Context, Reply, Stop};
use rove_abi::{Args, Import};
use rove_scheduler::Turn;
use rove_timing::Activity;
use rove_wasi::{Completion, Function, Outcome, limits};
use std::sync::Arc;

pub(super) fn functions() -> impl Iterator<Item = (&'static Import, Body)> {
    let declare = |function: Function| {
        let body = match function.import().name {
            // Spin locks and `flush` call this all the time.
            "sched_yield" => Body::Typed(|context, _| yield_core(context)),
            // Programs read the clock in the middle of their work.
            name => Body::Wasi(function, name != "clock_time_get"),
        };
        (function.import(), body)
    };
    Function::all().map(declare)
}

pub fn call(context: &mut Context, function: Function, is_io: bool, args: &Args) -> Reply<u64> {
    if is_io {
        context.state.recorder.switch(Activity::Io);
    }
    loop {
        let (rank, state) = (&context.rank, &mut context.state);
        let (memory, thread) = (rank.memory.view(), state.id);
        match (rank.wasi).call(function, args, memory, thread, &mut state.wasi) {
            Outcome::Done(errno) => return Ok(finish(context, errno.into())),
            Outcome::Returned(result) => return Ok(finish(context, result)),
            Outcome::Retry { at_ns } if at_ns > rank.services.scheduler.clock.now_ns() => {
                return Err(context.sleep(at_ns));
            }
            Outcome::Retry { .. } if context.must_make_way() => {
                return Err(Stop::Block(Turn::Ready));
            }
            Outcome::Retry { .. } => {}
            Outcome::Wait(completion) => await_completion(context, &completion, u64::MAX)?,
            Outcome::WaitUntil(completion, at_ns) => await_completion(context, &completion, at_ns)?,
            Outcome::Yield => return yield_core(context),
            Outcome::Exit(code) => return Err(Stop::Exit(code)),
            Outcome::DiskFull => {
                let services = &rank.services;
                context.disk_wait = Some(services.events.wait_for_disk());
                return Err(context.sleep(services.scheduler.clock.now_ns() + limits::DISK_POLL_NS));
            }
            Outcome::Disconnected(cause) => {
                return Err(Stop::End(crate::Outcome::Disconnected(cause).into()));
            }
            Outcome::Failed(cause) => {
                let cause = format!("the host has failed in {cause}");
                return Err(Stop::End(crate::Outcome::Failed(cause).into()));
            }
            Outcome::Fault(cause) => return Err(Stop::fault(cause)),
        }
    }
}

fn finish(context: &mut Context, result: i64) -> u64 {
    context.disk_wait = None;
    context.state.recorder.resume();
    result.cast_unsigned()
}

/// A thread that has a time-out does not count as deadlocked, even if that never comes.
fn await_completion(context: &mut Context, completion: &Completion, until_ns: u64) -> Reply<()> {
    context.wait_for(Some(until_ns), |context, is_parking| {
        if is_parking {
            let (services, slot) = (Arc::downgrade(&context.rank.services), context.slot);
            completion.when_done(move || {
                if let Some(services) = services.upgrade() {
                    services.scheduler.wake(slot);
                }
            });
        }
        Ok(completion.is_done().then_some(()))
    })
}

fn yield_core(context: &mut Context) -> Reply<u64> {
    context.has_yielded = !context.has_yielded && context.spin_in_guest(false);
    if context.has_yielded {
        return Err(Stop::Block(Turn::Spinning));
    }
    Ok(0)
}
