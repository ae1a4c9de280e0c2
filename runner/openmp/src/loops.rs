//! Worksharing loops and their `ordered` blocks.

use crate::limits::LOOPS_AHEAD;
use crate::schedule::{Chunk, Kind, LoopKind, Schedule, guided_length, static_chunk, static_share};
use crate::team::LoopSlot;
use crate::{Call, Stall, Step};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

const NO_LOOP: Stall = Stall::Misuse("an ordered block or a loop's chunk is outside its loop");

/// A member's place in a loop whose chunks it asks for one by one.
#[derive(Serialize, Deserialize)]
pub struct Dispatch {
    /// Which of the region's loops this is; `None` if it runs in slices.
    index: Option<u64>,
    base: u64,
    count: u64,
    pub(crate) schedule: Schedule,
    /// Chunks taken so far.
    round: u64,
    /// In an ordered loop: what is left of the chunk, from the running iteration on.
    remaining: Option<Range<u64>>,
    /// The running iteration has passed the ordered turn on.
    passed_turn: bool,
}

/// Claims up to `length(remaining)` iterations from a shared counter.
pub fn claim(next: &AtomicU64, count: u64, length: impl Fn(u64) -> u64) -> Range<u64> {
    let end = |start: u64| start + length(count - start).clamp(1, count - start);
    match next.fetch_update(Relaxed, Relaxed, |start| {
        (start < count).then(|| end(start))
    }) {
        Ok(start) => start..end(start),
        Err(_) => count..count,
    }
}

/// As [`claim`] with a fixed length, in one instruction that never retries.
pub fn claim_fixed(next: &AtomicU64, count: u64, length: u64) -> Range<u64> {
    // Every member adds once more after the end, which must not wrap the counter.
    if count >= 1 << 62 || length >= 1 << 32 {
        return claim(next, count, |_| length);
    }
    let start = next.fetch_add(length, Relaxed).min(count);
    start..(start + length).min(count)
}

impl<'a> Call<'a> {
    /// This member's share of a statically scheduled loop. `chunk` is zero if none was given.
    pub fn static_loop(&mut self, count: u64, chunk: u64) -> Chunk {
        if self.begin_slicing(count) {
            return self.take_slice(count, None);
        }
        let member = &self.thread.member;
        static_share(count, chunk, member.place.number, member.region.size)
    }

    /// This team's share of a `distribute` loop.
    pub fn distribute(&mut self, count: u64, chunk: u64) -> Chunk {
        let region = &self.thread.member.region;
        static_share(count, chunk, region.league_number, region.league_size)
    }

    pub fn begin_dispatch(&mut self, kind: LoopKind, base: u64, count: u64) -> Step<()> {
        let schedule = kind.schedule.unwrap_or(self.thread.frame.controls.schedule);
        let index = if self.begin_slicing(count) {
            None
        } else {
            Some(self.enter_slot()?)
        };
        self.thread.member.dispatch = Some(Dispatch {
            index,
            base,
            count,
            schedule,
            round: 0,
            remaining: kind.ordered.then_some(0..0),
            passed_turn: false,
        });
        Ok(())
    }

    /// The next chunk of the loop; `None` once, when the member has no more.
    pub fn next_chunk(&mut self) -> Step<Option<Chunk>> {
        let team = self.team();
        let member = &mut self.thread.member;
        let dispatch = member.dispatch.as_mut().ok_or(NO_LOOP)?;
        let Dispatch {
            base,
            count,
            schedule: Schedule { kind, chunk, .. },
            ..
        } = *dispatch;
        let Some(index) = dispatch.index else {
            let most = (kind == Kind::Dynamic).then_some(chunk.max(1));
            return Ok(self
                .next_dispatched_slice(count, most)
                .map(|slice| Chunk { base, ..slice }));
        };
        let next = &team.loops[index as usize % LOOPS_AHEAD].next_iteration;
        let (number, size) = (member.place.number, member.region.size);
        let iterations = match kind {
            // Its slot may still be another loop's.
            _ if team.region_cancelled.load(Relaxed) => count..count,
            Kind::Dynamic => claim_fixed(next, count, chunk.max(1)),
            Kind::Guided => claim(next, count, |remaining| {
                guided_length(remaining, chunk, size)
            }),
            Kind::Static => static_chunk(count, chunk, number, size, dispatch.round),
            Kind::Auto => static_chunk(count, 0, number, size, dispatch.round),
        };
        if iterations.is_empty() {
            member.dispatch = None;
            self.leave_slot(index);
            return Ok(None);
        }
        dispatch.round += 1;
        if let Some(remaining) = &mut dispatch.remaining {
            *remaining = iterations.clone();
        }
        Ok(Some(Chunk {
            base,
            ..Chunk::only(iterations, count)
        }))
    }

    /// Waits until the iterations before the running one have had their `ordered` block.
    pub fn begin_ordered(&mut self) -> Step<()> {
        let Some((slot, remaining)) = self.ordered_loop() else {
            return Ok(());
        };
        self.wait_unless_cancelled(slot.ordered_turn.load(SeqCst) >= remaining.start)
    }

    pub fn end_ordered(&mut self) {
        let Some((slot, remaining)) = self.ordered_loop() else {
            return;
        };
        slot.ordered_turn
            .store(remaining.start.saturating_add(1), SeqCst);
        if let Some(dispatch) = &mut self.thread.member.dispatch {
            dispatch.passed_turn = true;
        }
        if remaining.end.saturating_sub(remaining.start) <= 1 {
            self.wake_team();
        }
    }

    /// Ends an iteration of an ordered loop, which takes its turn even if it skipped the block.
    pub fn end_ordered_iteration(&mut self) -> Step<()> {
        if !self
            .thread
            .member
            .dispatch
            .as_ref()
            .ok_or(NO_LOOP)?
            .passed_turn
        {
            self.begin_ordered()?;
            self.end_ordered();
        }
        let dispatch = self.thread.member.dispatch.as_mut().ok_or(NO_LOOP)?;
        dispatch.passed_turn = false;
        if let Some(remaining) = &mut dispatch.remaining {
            remaining.next();
        }
        Ok(())
    }

    /// `None` outside an ordered loop, where an orphaned `ordered` block just runs.
    fn ordered_loop(&self) -> Option<(&'a LoopSlot, Range<u64>)> {
        let dispatch = self.thread.member.dispatch.as_ref()?;
        Some((self.slot(dispatch.index?), dispatch.remaining.clone()?))
    }

    pub(crate) fn slot(&self, index: u64) -> &'a LoopSlot {
        &self.team().loops[index as usize % LOOPS_AHEAD]
    }

    /// Numbers the member's next loop, once the slowest member has left that loop's slot.
    pub(crate) fn enter_slot(&mut self) -> Step<u64> {
        let index = self.thread.member.loops;
        let round = self.slot(index).round.load(SeqCst);
        self.wait_unless_cancelled(round == index / LOOPS_AHEAD as u64)?;
        self.thread.member.loops += 1;
        Ok(index)
    }

    pub(crate) fn leave_slot(&mut self, index: u64) {
        let slot = self.slot(index);
        if !self.team().region_cancelled.load(SeqCst)
            && slot.finished_threads.fetch_add(1, SeqCst) + 1 == self.thread.member.region.size
        {
            slot.reset(index / LOOPS_AHEAD as u64 + 1);
            self.wake_team();
        }
    }

    /// Nobody waits in a cancelled region, since whoever it waits for may have left.
    pub(crate) fn wait_unless_cancelled(&self, ready: bool) -> Step<()> {
        if ready || self.team().region_cancelled.load(SeqCst) {
            Ok(())
        } else {
            Err(Stall::Wait)
        }
    }
}
