//! Regions, and the constructs that synchronize a team.

use super::Word;
use crate::host::{Args, Context, HostFunction, Reply, sites};
use rove_openmp::{Action, Construct, Fork, Stall, Step};
use rove_timing::{Activity, Reason, Share};

/// Of `enum solitude`, in `guest-sdk/c/openmp/host.h`.
const WITH_TEAM: u64 = 0;
const IN_SECTIONS: u64 = 2;

pub fn functions() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("omp_request", "ii", |cx, args| {
            cx.openmp(false)?.request(args[0] as u32, args[1] as u32);
            Ok(0)
        }),
        import("omp_fork", "iii", fork),
        import("omp_serve", "", |cx, _| {
            cx.state.recorder.become_worker();
            cx.now(|call| call.serve())
        }),
        import("omp_advance", ">i", advance).pausing(),
        import("omp_barrier", ">i", barrier).pausing(),
        import("omp_single", ">i", |cx, _| {
            let is_first = cx.openmp(false)?.single();
            if is_first {
                cx.take_share(Share::Single);
            }
            Ok(is_first.word())
        }),
        import("omp_alone", "i", |cx, args| {
            match args[0] {
                WITH_TEAM => cx.take_share(Share::Plain),
                IN_SECTIONS => cx.begins_sections = true,
                _ => cx.take_share(Share::Single),
            }
            Ok(0)
        }),
        import("omp_begin_critical", "", |cx, _| {
            cx.state.recorder.begin_critical();
            Ok(0)
        }),
        import("omp_end_critical", "i>i", |cx, args| {
            Ok(cx.state.recorder.end_critical(args[0] as u32))
        }),
        import("omp_broadcast", "i>i", |cx, args| {
            cx.now(|call| Ok(call.broadcast(args[0] as u32)))
        }),
        import("omp_begin_reduction", "", |cx, _| {
            cx.eventually(|call| call.begin_reduction())
        })
        .pausing(),
        import("omp_end_reduction", "", |cx, _| {
            cx.openmp(false)?.end_reduction();
            Ok(0)
        }),
        import("omp_cancel", "i>i", |cx, args| {
            cx.now(|call| Ok(call.cancel(construct(args[0])?)))
        }),
        import("omp_is_cancelled", "i>i", |cx, args| {
            cx.now(|call| Ok(call.is_cancelled(construct(args[0])?)))
        }),
    ]
}

fn fork(context: &mut Context, &[kind, closure, location, ..]: &Args) -> Reply {
    let (closure, location) = (closure as u32, location as u32);
    let fork = match kind {
        0 => {
            let redividable = context.is_redividable(location)?;
            Fork::Parallel {
                closure,
                redividable,
            }
        }
        1 => Fork::Serialized,
        2 => Fork::League { closure },
        _ => return Err(Stall::Misuse("a region is of a kind that this release lacks").into()),
    };
    (context.state.recorder).begin(Reason::Region, Activity::Overhead);
    let mut call = context.openmp(false)?;
    call.fork(fork, location)?;
    let role = call
        .thread
        .role()
        .filter(|_| call.thread.is_in_outermost_region());
    if let Some(role) = role {
        (context.state.recorder).lead(role, || sites::of_region(&context.rank, location));
    }
    if matches!(fork, Fork::Serialized) {
        context.resume_program();
    }
    Ok(0)
}

fn advance(context: &mut Context, _: &Args) -> Reply {
    (context.state.recorder).begin(Reason::Region, Activity::Overhead);
    context.take_share(Share::Plain);
    let action = context.until_done(Reason::Region, |call| call.advance())?;
    if action != Action::SpawnWorker {
        context.resume_program();
        match context.openmp(false)?.thread.role() {
            Some(role) => context.state.recorder.join(role),
            None => context.state.recorder.leave(),
        }
    }
    Ok(action.word())
}

fn barrier(context: &mut Context, _: &Args) -> Reply {
    (context.state.recorder).begin(Reason::Barrier, Activity::Overhead);
    context.take_share(Share::Plain);
    let action = context.until_done(Reason::Barrier, |call| call.barrier())?;
    context.resume_program();
    Ok(action.word())
}

fn construct(code: u64) -> Step<Construct> {
    match code {
        1 => Ok(Construct::Parallel),
        2 | 3 => Ok(Construct::Loop),
        4 => Ok(Construct::TaskGroup),
        _ => Err(Stall::Misuse(
            "cancel names a construct that this release lacks",
        )),
    }
}
