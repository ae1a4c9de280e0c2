//! Worksharing loops and their `ordered` blocks.

use crate::limits::LOOPS_AHEAD;
use crate::saved::{Dispatch, Schedule};
use crate::schedule::{guided_length, only_chunk, static_chunk, static_share};
use crate::sync::AtomicU64;
use crate::team::LoopSlot;
use crate::{Call, Stall, Step, slices};
use rove_abi::openmp::{Chunk, ScheduleKind};
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

const NO_LOOP: Stall = Stall::Misuse("an ordered block or a loop's chunk is outside its loop");

/// Claims up to `length(remaining)` iterations from a shared counter.
pub(crate) fn claim(next: &AtomicU64, count: u64, length: impl Fn(u64) -> u64) -> Range<u64> {
    let end = |start: u64| start + length(count - start).clamp(1, count - start);
    match next.fetch_update(Relaxed, Relaxed, |start| {
        (start < count).then(|| end(start))
    }) {
        Ok(start) => start..end(start),
        Err(_) => count..count,
    }
}

/// As [`claim`] with a fixed length, in one instruction that never retries.
pub(crate) fn claim_fixed(next: &AtomicU64, count: u64, length: u64) -> Range<u64> {
    // Every member adds once more after the end, which must not wrap the counter.
    if count >= 1 << 62 || length >= 1 << 32 {
        return claim(next, count, |_| length);
    }
    let start = next.fetch_add(length, Relaxed).min(count);
    start..(start + length).min(count)
}

/// This member's share of a statically scheduled loop. `chunk` is zero if none was given.
pub fn static_loop(call: &mut Call, count: u64, chunk: u64) -> Chunk {
    if slices::begin(call, count) {
        return slices::take(call, count, None);
    }
    let member = &call.thread.member;
    static_share(count, chunk, member.place.number, member.region.size)
}

/// This team's share of a `distribute` loop.
pub fn distribute(call: &mut Call, count: u64, chunk: u64) -> Chunk {
    let region = &call.thread.member.region;
    static_share(count, chunk, region.league_number, region.league_size)
}

/// `clause` is a kind and a size of chunk, or `None` for `schedule(runtime)`. Returns what applies.
pub fn begin_dispatch(
    call: &mut Call,
    clause: Option<(ScheduleKind, u64)>,
    ordered: bool,
    base: u64,
    count: u64,
) -> Step<(ScheduleKind, u64)> {
    let mut schedule = call.thread.frame.controls.schedule;
    (schedule.kind, schedule.chunk) = clause.unwrap_or((schedule.kind, schedule.chunk));
    let index = if slices::begin(call, count) {
        None
    } else {
        Some(enter_slot(call)?)
    };
    call.thread.member.dispatch = Some(Dispatch {
        index,
        base,
        count,
        schedule,
        round: 0,
        remaining: ordered.then_some(0..0),
        passed_turn: false,
    });
    Ok((schedule.kind, schedule.chunk))
}

/// The next chunk of the loop; `None` once, when the member has no more.
pub fn next_chunk(call: &mut Call) -> Step<Option<Chunk>> {
    let team = call.team();
    let member = &mut call.thread.member;
    let dispatch = member.dispatch.as_mut().ok_or(NO_LOOP)?;
    let (base, count) = (dispatch.base, dispatch.count);
    let Schedule { kind, chunk, .. } = dispatch.schedule;
    let Some(index) = dispatch.index else {
        let most = (kind == ScheduleKind::Dynamic).then_some(chunk.max(1));
        return Ok(slices::next_dispatched(call, count, most).map(|slice| Chunk { base, ..slice }));
    };
    let next = &team.slot(index).next_iteration;
    let (number, size) = (member.place.number, member.region.size);
    let iterations = match kind {
        // Its slot may still be another loop's.
        _ if team.region_cancelled.load(Relaxed) => count..count,
        ScheduleKind::Dynamic => claim_fixed(next, count, chunk.max(1)),
        ScheduleKind::Guided => claim(next, count, |remaining| {
            guided_length(remaining, chunk, size)
        }),
        ScheduleKind::Static => static_chunk(count, chunk, number, size, dispatch.round),
        ScheduleKind::Auto => static_chunk(count, 0, number, size, dispatch.round),
    };
    if iterations.is_empty() {
        member.dispatch = None;
        leave_slot(call, index);
        return Ok(None);
    }
    dispatch.round += 1;
    if let Some(remaining) = &mut dispatch.remaining {
        *remaining = iterations.clone();
    }
    Ok(Some(Chunk {
        base,
        ..only_chunk(iterations, count)
    }))
}

/// Waits until the iterations before the running one have had their `ordered` block.
pub fn begin_ordered(call: &mut Call) -> Step<()> {
    let Some((slot, remaining)) = ordered_loop(call) else {
        return Ok(());
    };
    call.team()
        .wait_unless_cancelled(slot.ordered_turn.load(SeqCst) >= remaining.start)
}

pub fn end_ordered(call: &mut Call) {
    let Some((slot, remaining)) = ordered_loop(call) else {
        return;
    };
    slot.ordered_turn
        .store(remaining.start.saturating_add(1), SeqCst);
    if let Some(dispatch) = &mut call.thread.member.dispatch {
        dispatch.passed_turn = true;
    }
    if remaining.end.saturating_sub(remaining.start) <= 1 {
        call.wake_team();
    }
}

/// Ends an iteration of an ordered loop, which takes its turn even if it skipped the block.
pub fn end_ordered_iteration(call: &mut Call) -> Step<()> {
    let dispatch = call.thread.member.dispatch.as_ref().ok_or(NO_LOOP)?;
    if !dispatch.passed_turn {
        begin_ordered(call)?;
        end_ordered(call);
    }
    let dispatch = call.thread.member.dispatch.as_mut().ok_or(NO_LOOP)?;
    dispatch.passed_turn = false;
    if let Some(remaining) = &mut dispatch.remaining {
        remaining.next();
    }
    Ok(())
}

/// `None` outside an ordered loop, where an orphaned `ordered` block just runs.
fn ordered_loop<'a>(call: &Call<'a>) -> Option<(&'a LoopSlot, Range<u64>)> {
    let dispatch = call.thread.member.dispatch.as_ref()?;
    let slot = call.team().slot(dispatch.index?);
    Some((slot, dispatch.remaining.clone()?))
}

/// Numbers the member's next loop, once the slowest member has left that loop's slot.
pub(crate) fn enter_slot(call: &mut Call) -> Step<u64> {
    let index = call.thread.member.loops;
    let round = call.team().slot(index).round.load(SeqCst);
    call.team()
        .wait_unless_cancelled(round == index / LOOPS_AHEAD as u64)?;
    call.thread.member.loops += 1;
    Ok(index)
}

pub(crate) fn leave_slot(call: &mut Call, index: u64) {
    let slot = call.team().slot(index);
    if !call.team().region_cancelled.load(SeqCst)
        && slot.finished_threads.fetch_add(1, SeqCst) + 1 == call.thread.member.region.size
    {
        slot.reset(index / LOOPS_AHEAD as u64 + 1);
        call.wake_team();
    }
}
