//! WASI preview 1.

use super::{Body, Context, HostFunction, Reply, Stop};
use rove_scheduler::Turn;
use rove_timing::Activity;
use rove_wasi::{Function, Outcome, ValueType, limits};

pub fn functions() -> Vec<HostFunction> {
    let declare = |&function: &Function| {
        let letter = |ty: &ValueType| if *ty == ValueType::I64 { 'l' } else { 'i' };
        let mut signature: String = function.params().iter().map(letter).collect();
        if function.returns_errno() {
            signature.push_str(">i");
        }
        let body = match function.name() {
            // Spin locks and `flush` call this all the time.
            "sched_yield" => Body::Own(|context, _| yield_core(context)),
            _ => Body::Wasi(function),
        };
        let declared = HostFunction::new(rove_wasi::MODULE, function.name(), &signature, body);
        HostFunction {
            may_pause: function.may_pause(),
            ..declared
        }
    };
    Function::ALL.iter().map(declare).collect()
}

pub fn call(context: &mut Context, function: Function, args: &[u64]) -> Reply {
    // Programs read the clock in the middle of their work.
    if function != Function::ClockTimeGet {
        context.state.recorder.switch(Activity::Io);
    }
    loop {
        let rank = &context.rank;
        match rank
            .wasi
            .call(function, args, rank.memory.cells(), &mut context.state.wasi)
        {
            Outcome::Done(errno) => {
                context.disk_wait = None;
                context.state.recorder.resume();
                return Ok(errno as u32);
            }
            Outcome::Retry { at_ns } if at_ns > rank.services.scheduler.clock.now_ns() => {
                return Err(context.sleep(at_ns));
            }
            Outcome::Retry { .. } if context.must_make_way() => {
                return Err(Stop::Block(Turn::Ready));
            }
            Outcome::Retry { .. } => {}
            Outcome::Yield => return yield_core(context),
            Outcome::Exit(code) => return Err(Stop::Exit(code)),
            Outcome::DiskFull => {
                let services = &rank.services;
                context.disk_wait = Some(services.disk_waits.join(&services.events));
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

fn yield_core(context: &mut Context) -> Reply {
    context.has_yielded = !context.has_yielded && context.spin_in_guest(false);
    if context.has_yielded {
        return Err(Stop::Block(Turn::Spinning));
    }
    Ok(0)
}
