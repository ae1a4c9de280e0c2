//! The guest as a process: wasi-threads, `memory.atomic.wait` and `notify`, `memory.grow`, stack
//! bounds, and what it is told of itself.

use super::{Args, Body, Context, HostFunction, Reply};
use crate::memory::{BadAddress, GuestMemory};
use crate::process_id;
use crate::saved::{Stack, Wait, Waiter};
use rove_abi::Address;
use rove_rewrite::abi;
use rove_timing::Reason;

/// The results of `memory.atomic.wait`.
const WOKEN: u32 = 0;
const NOT_EQUAL: u32 = 1;
const TIMED_OUT: u32 = 2;
/// The result of `thread-spawn` and `memory.grow` at a limit.
const REFUSED: u32 = -1i32 as u32;

pub fn functions() -> Vec<HostFunction> {
    let rewritten = |name, signature, body| {
        HostFunction::new(abi::IMPORT_MODULE, name, signature, Body::Own(body))
    };
    vec![
        rewritten(abi::WAIT32, "iil>i", |context, args| {
            wait(context, args, |memory, address| {
                memory.load_u32(address).map(u64::from)
            })
        })
        .pausing(),
        rewritten(abi::WAIT64, "ill>i", |context, args| {
            wait(context, args, GuestMemory::load_u64)
        })
        .pausing(),
        rewritten(abi::NOTIFY, "ii>i", notify),
        rewritten(abi::GROW, "i>i", grow),
        HostFunction::new("wasi", "thread-spawn", "i>i", Body::Own(spawn)),
        HostFunction::rove("stack_bounds", "ii", declare_stack),
        HostFunction::rove("cores", ">i", |context, _| {
            Ok(context.rank.services.nominal_cores)
        }),
        HostFunction::rove("process_id", ">i", |Context { rank, .. }, _| {
            Ok(process_id::of(rank.services.number, rank.index))
        }),
    ]
}

fn spawn(context: &mut Context, args: &Args) -> Reply {
    Ok(context.spawn(Address(args[0]))?.unwrap_or(REFUSED))
}

fn grow(context: &mut Context, &[pages, ..]: &Args) -> Reply {
    Ok(context.rank.memory.grow(pages)?.unwrap_or(REFUSED))
}

fn declare_stack(context: &mut Context, args: &Args) -> Reply {
    context.state.stack = Some(Stack {
        low: Address(args[0]),
        high: Address(args[1]),
    });
    Ok(0)
}

fn wait(
    context: &mut Context,
    &[address, expected, timeout_ns, ..]: &Args,
    load: fn(&GuestMemory, u32) -> Result<u64, BadAddress>,
) -> Reply {
    let rank = &context.rank;
    let waiter = Waiter {
        address: address as u32,
        thread: context.state.id,
    };
    let Wait { until_ns } = match context.state.wait {
        Some(wait) => wait,
        None => {
            let unchanged = || Ok(load(&rank.memory, waiter.address)? == expected);
            if !rank.futexes.enqueue_if(waiter, unchanged)? {
                return Ok(NOT_EQUAL);
            }
            let is_timed = timeout_ns as i64 >= 0;
            let until_ns = is_timed.then(|| {
                rank.services
                    .scheduler
                    .clock
                    .now_ns()
                    .saturating_add(timeout_ns)
            });
            *context.state.wait.insert(Wait { until_ns })
        }
    };
    let result = context.wait_within_rank(until_ns, |Context { rank, state, .. }, _| {
        Ok(if !rank.futexes.is_queued(waiter.thread) {
            Some(WOKEN)
        } else if until_ns.is_some_and(|until| rank.services.scheduler.clock.now_ns() >= until) {
            Some(if rank.futexes.withdraw(waiter) {
                TIMED_OUT
            } else {
                WOKEN
            })
        } else {
            state.recorder.wait(Reason::Futex);
            None
        })
    })?;
    context.state.wait = None;
    context.state.recorder.resume();
    Ok(result)
}

fn notify(Context { rank, .. }: &mut Context, args: &Args) -> Reply {
    let address = args[0] as u32;
    rank.memory.load_u32(address)?;
    Ok(rank
        .futexes
        .notify(address, args[1] as u32, |thread| rank.wake(thread)))
}
