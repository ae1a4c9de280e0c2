//! What a program that knows of Rove may ask: the imports of the Rust SDK.

use super::{Args, Context, HostFunction, Reply, Stop, sites};
use rove_openmp::Role;
use rove_scheduler::Turn;
use rove_timing::{Activity, Share};

/// How often a thread looks whether its request for a checkpoint has been dealt with.
const RECHECK_NS: u64 = 1_000_000;

pub fn functions() -> Vec<HostFunction> {
    vec![
        HostFunction::rove("progress", "ll", |Context { rank, .. }, args| {
            rank.progress
                .lock()
                .report(args[0], args[1], rank.part.scheduler.clock.now());
            Ok(0)
        }),
        HostFunction::rove("checkpoint", "", request_checkpoint).pausing(),
        HostFunction::rove("defer_checkpoints", "i", defer_checkpoints).pausing(),
        HostFunction::rove("current_cores", ">i", |context, _| Ok(context.rank.cores())),
        HostFunction::rove("enter_loop", "iiii", enter_loop),
        HostFunction::rove("leave_loop", "ii", leave_loop),
    ]
}

/// The loop's owner has the number 0.
fn enter_loop(Context { rank, state, .. }: &mut Context, args: &Args) -> Reply {
    let [construct, site, team, number] = [0, 1, 2, 3].map(|index| args[index] as u32);
    let role = Role {
        construct,
        team: team.min(rank.part.nominal_cores),
        number: number.min(rank.part.nominal_cores - 1),
    };
    state.recorder.switch(Activity::Useful);
    match number {
        0 => (state.recorder).lead(role, || sites::of_loop(&rank.memory, site)),
        _ => state.recorder.join(role),
    }
    state.recorder.begin_loop(Share::Guided, 0);
    Ok(0)
}

/// Only the owner tells of any claims.
fn leave_loop(context: &mut Context, &[blocks, claims, ..]: &Args) -> Reply {
    let recorder = &mut context.state.recorder;
    recorder.switch(Activity::Useful);
    recorder.count_chunks(claims, blocks, claims > 0, true);
    recorder.leave();
    Ok(0)
}

/// The caller waits, so that the checkpoint finds it here, unless checkpoints are being put off.
fn request_checkpoint(context: &mut Context, _: &Args) -> Reply {
    let rank = &context.rank;
    if !context.state.requested_checkpoint {
        context.ticket = rank.part.events.request_checkpoint();
    }
    let waits = !rank.part.events.has_served(context.ticket) && !rank.part.scheduler.is_deferring();
    context.state.requested_checkpoint = waits;
    if waits {
        return Err(context.sleep(rank.part.scheduler.clock.now_ns() + RECHECK_NS));
    }
    context.state.recorder.resume();
    Ok(0)
}

fn defer_checkpoints(Context { rank, state, .. }: &mut Context, args: &Args) -> Reply {
    let entering = args[0] != 0;
    match (entering, state.deferrals) {
        (true, 0) if !rank.part.scheduler.begin_deferral() => return Err(Stop::Block(Turn::Ready)),
        (true, _) => state.deferrals = state.deferrals.saturating_add(1),
        (false, 0) => return Err(Stop::fault("a scope that puts checkpoints off ended twice")),
        (false, depth) => {
            state.deferrals -= 1;
            if depth == 1 {
                rank.part.scheduler.end_deferral();
            }
        }
    }
    Ok(0)
}
