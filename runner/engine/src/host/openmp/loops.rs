//! Worksharing loops.

use crate::host::{Args, Context, HostFunction, Reply};
use rove_openmp::{Chunk, Kind, LoopKind, Stall};
use rove_timing::Share;

pub fn functions() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("omp_static_loop", "lli", static_loop),
        import("omp_distribute", "lli", |cx, args| {
            let share = cx.openmp(false)?.distribute(args[0], args[1]);
            cx.write_chunk(args[2], share)
        }),
        import("omp_end_slice", "", |cx, _| {
            cx.openmp(false)?.end_slice();
            Ok(0)
        }),
        import("omp_begin_dispatch", "illl", begin_dispatch).pausing(),
        import("omp_next_chunk", "i>i", next_chunk),
        import("omp_begin_ordered", "", |cx, _| {
            cx.eventually(|call| call.begin_ordered())
        })
        .pausing(),
        import("omp_end_ordered", "", |cx, _| {
            cx.openmp(false)?.end_ordered();
            Ok(0)
        }),
        import("omp_end_ordered_iteration", "", |cx, _| {
            cx.eventually(|call| call.end_ordered_iteration())
        })
        .pausing(),
        import("omp_begin_doacross", "ii", |cx, args| {
            let extents = cx.list(args[0], args[1], 8, |at| cx.rank.memory.load_u64(at))?;
            cx.eventually(|call| call.begin_doacross(&extents))
        })
        .pausing(),
        import("omp_await_iteration", "i", |cx, args| {
            let iteration = cx.iteration(args[0])?;
            cx.eventually(|call| call.await_iteration(&iteration))
        })
        .pausing(),
        import("omp_post_iteration", "i", |cx, args| {
            let iteration = cx.iteration(args[0])?;
            cx.now(|call| call.post_iteration(&iteration))
        }),
        import("omp_end_doacross", "", |cx, _| {
            cx.now(|call| call.end_doacross())
        }),
    ]
}

fn static_loop(context: &mut Context, &[count, chunk, out, ..]: &Args) -> Reply {
    let is_sections = std::mem::take(&mut context.begins_sections);
    let mut call = context.openmp(false)?;
    let share = call.static_loop(count, chunk);
    let role = call
        .thread
        .role()
        .filter(|_| call.thread.is_in_outermost_region());
    if let Some(role) = role {
        let recorder = &mut context.state.recorder;
        recorder.begin_loop(Share::Static, chunk);
        if is_sections && share.iterations.contains(&0) {
            recorder.count_sections();
        }
        if share.is_slice {
            count_chunk(context, &share);
        } else if role.number == 0 {
            // The compiled loop finds its further chunks by itself.
            let chunks = match chunk {
                0 => count.min(role.team.into()),
                _ => count.div_ceil(chunk),
            };
            recorder.count_chunks(chunks, count, true, false);
        }
    }
    context.write_chunk(out, share)
}

fn begin_dispatch(context: &mut Context, &[kind, base, count, chunk, ..]: &Args) -> Reply {
    let unknown = Stall::Misuse("a loop has a schedule that this release lacks");
    let kind = LoopKind::decode(kind as u32, chunk).ok_or(unknown)?;
    context.eventually(|call| call.begin_dispatch(kind, base, count))?;
    let schedule = context.openmp(false)?.thread.dispatched_schedule();
    if let Some(schedule) = schedule.filter(|_| context.is_in_outermost_region()) {
        let share = match schedule.kind {
            Kind::Static | Kind::Auto => Share::Static,
            Kind::Dynamic => Share::Dynamic,
            Kind::Guided => Share::Guided,
        };
        context.state.recorder.begin_loop(share, schedule.chunk);
    }
    Ok(0)
}

fn next_chunk(context: &mut Context, args: &Args) -> Reply {
    let Some(chunk) = context.quickly(|call| call.next_chunk())? else {
        context.take_share(Share::Plain);
        return Ok(0);
    };
    if context.is_in_outermost_region() {
        count_chunk(context, &chunk);
    }
    context.write_chunk(args[0], chunk)
}

#[inline(always)]
fn count_chunk(context: &mut Context, chunk: &Chunk) {
    let length = chunk.iterations.end - chunk.iterations.start;
    if length > 0 {
        let is_first = chunk.iterations.start == 0;
        (context.state.recorder).count_chunks(1, length, is_first, chunk.is_slice);
    }
}
