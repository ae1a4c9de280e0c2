//! Re-dividing a running loop.
//!
//! In an elastic job, a region that is one independent loop has no fixed team. Its members take
//! slices from the iterations that remain. An idle worker joins when a core appears for it, and a
//! member leaves after its slice when its core goes. A loop that has always been short keeps its
//! own schedule, which costs nothing and keeps data in the same caches.

use crate::loops::{claim, claim_fixed};
use crate::region::{self, most_slicers};
use crate::saved::{Place, Slicer};
use crate::schedule::{guided_length, only_chunk};
use crate::sync::AtomicU64;
use crate::team::Tally;
use crate::{Call, Step};
use rove_abi::Address;
use rove_abi::openmp::Chunk;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// How long a slice should take, and the least that is worth taking near a loop's end.
const SLICE_NS: u64 = 10_000_000;
const SHORTEST_SLICE_NS: u64 = 20_000;
/// A slice also takes this many times as long as it costs to start one and combine its results.
const AMORTIZATION: u64 = 50;
/// A slice is at most this many times the one before, since iterations may grow dearer.
const GROWTH: u64 = 8;
/// Dynamic chunks up to this length are slices as they stand, and are not timed.
const SMALL_CHUNK: u64 = 64;
/// A loop that is expected to end within this time is not sliced.
const SHORT_LOOP_NS: u64 = 20_000_000;
/// Runs of a construct before its timings are believed. The first are often a warm-up.
const TRUSTED_AFTER: u32 = 16;

/// The iterations from `next` to `count` remain.
#[derive(Default)]
pub(crate) struct SlicedLoop {
    next: AtomicU64,
    /// Zero while no loop is being sliced.
    count: AtomicU64,
}

mirror!(SlicedLoop: next, count);

impl SlicedLoop {
    fn has_work(&self) -> bool {
        self.count.load(SeqCst) > self.next.load(SeqCst)
    }

    pub fn reset(&self) {
        if self.count.load(Relaxed) != 0 {
            self.count.store(0, SeqCst);
            self.next.store(0, SeqCst);
        }
    }
}

/// One member's measure of how long a slice should be. A restore measures afresh.
#[derive(Default)]
pub(crate) struct Pace {
    /// The last slice: its iterations, when it began, and when it ended if it has.
    length: u64,
    began_ns: u64,
    ended_ns: Option<u64>,
    /// The least time seen between one slice's end and the next one's start.
    overhead_ns: Option<u64>,
}

impl Pace {
    /// The least and the most iterations for the next slice.
    fn next_lengths(&mut self, now_ns: u64) -> (u64, u64) {
        if self.length == 0 {
            return (1, 1);
        }
        let ended_ns = self.ended_ns.take().unwrap_or(now_ns);
        let between = now_ns.saturating_sub(ended_ns);
        let overhead = self.overhead_ns.map_or(between, |least| least.min(between));
        self.overhead_ns = Some(overhead);
        let per_ns = self.length as f64 / ended_ns.saturating_sub(self.began_ns).max(1) as f64;
        let lasting = |ns: u64| {
            let length = per_ns * ns.max(AMORTIZATION * overhead) as f64;
            (length as u64).clamp(1, self.length.saturating_mul(GROWTH))
        };
        (lasting(SHORTEST_SLICE_NS), lasting(SLICE_NS))
    }
}

/// How long each re-dividable construct that a thread leads has taken.
#[derive(Default)]
pub(crate) struct History {
    constructs: BTreeMap<Address, Record>,
    /// The running construct, when it began, and its iterations once they are known.
    running: Option<(Address, u64)>,
    count: u64,
}

#[derive(Default)]
struct Record {
    runs: u32,
    /// The iterations that would take [`SHORT_LOOP_NS`], as a power of two so that it seldom changes.
    short_count: u64,
}

impl History {
    /// Returns the number of iterations from which this run should be sliced.
    pub fn begin(&mut self, construct: Address, now_ns: u64) -> u64 {
        (self.running, self.count) = (Some((construct, now_ns)), 0);
        let record = self.constructs.get(&construct);
        record
            .filter(|record| record.runs >= TRUSTED_AFTER)
            .map_or(0, |record| record.short_count)
    }

    pub fn end(&mut self, now_ns: u64) {
        if let Some((construct, began_ns)) = self.running.take().filter(|_| self.count > 0) {
            let elapsed = now_ns.saturating_sub(began_ns).max(1);
            let short_count = (self.count.saturating_mul(SHORT_LOOP_NS) / elapsed).max(1);
            let record = self.constructs.entry(construct).or_default();
            record.runs = record.runs.saturating_add(1);
            record.short_count = 1 << short_count.ilog2();
        }
    }
}

/// Whether the loop that begins runs in slices. Every member decides alike.
pub(crate) fn begin(call: &mut Call, count: u64) -> bool {
    let team = call.team();
    let member = &mut call.thread.member;
    let Some(sliced_from) = member.region.sliced_from else {
        return false;
    };
    call.thread.history.count = count;
    // Flang also begins loops that have no iterations, and a count of zero means that none is sliced.
    if count < sliced_from.max(1) {
        return false;
    }
    if member.slicer.replace(Slicer {}).is_none() {
        call.thread.pace = Pace::default();
    }
    if team.sliced.count.load(Relaxed) != count {
        team.sliced.count.store(count, SeqCst);
        team.wake(call.scheduler.cores(), call.scheduler);
    }
    true
}

/// The next slice, of at most `most` iterations; empty if none remain.
pub(crate) fn take(call: &mut Call, count: u64, most: Option<u64>) -> Chunk {
    let next = &call.team().sliced.next;
    let iterations = match most {
        Some(length @ ..=SMALL_CHUNK) => claim_fixed(next, count, length),
        _ => {
            let (now_ns, cores) = (call.scheduler.now_ns(), call.scheduler.cores());
            let pace = &mut call.thread.pace;
            let (shortest, longest) = pace.next_lengths(now_ns);
            let longest = longest.min(most.unwrap_or(u64::MAX));
            let length = |remaining| guided_length(remaining, shortest, cores).min(longest);
            let iterations = claim(next, count, length);
            (pace.length, pace.began_ns) = (iterations.end - iterations.start, now_ns);
            iterations
        }
    };
    Chunk {
        is_slice: true,
        ..only_chunk(iterations, count)
    }
}

/// A loop that asks for its chunks needs only one call of the region for all its slices.
pub(crate) fn next_dispatched(call: &mut Call, count: u64, most: Option<u64>) -> Option<Chunk> {
    let slice = has_core(call).then(|| take(call, count, most));
    let slice = slice.filter(|slice| slice.start < slice.end);
    if slice.is_none() {
        call.thread.member.dispatch = None;
    }
    slice
}

/// The iterations of a static slice have run. What follows until the next slice is overhead.
pub fn end(call: &mut Call) {
    if call.thread.member.slicer.is_some() {
        call.thread.pace.ended_ns = Some(call.scheduler.now_ns());
    }
}

pub(crate) fn wants_another(call: &Call) -> bool {
    call.thread.member.slicer.is_some() && has_core(call) && call.team().sliced.has_work()
}

fn has_core(call: &Call) -> bool {
    call.thread.member.place.number < call.scheduler.cores()
}

/// For an idle worker: becomes a member of region `epoch` if that has slices for it.
pub(crate) fn join(call: &mut Call, epoch: u64) -> Step<bool> {
    let team = call.team();
    if !call.runtime.environment.elastic || !team.sliced.has_work() || !has_core(call) {
        return Ok(false);
    }
    // The region can only have been replaced if the tally, below, has another epoch too.
    let region = team.region.load();
    let Place { team: id, number } = call.thread.member.place;
    let is_open = |tally: Tally| tally.epoch() == epoch && tally.threads() > 0;
    let enter = |word| is_open(Tally(word)).then_some(word + 1);
    let unfinished = &team.unfinished.word;
    if region.sliced_from.is_none()
        || number >= most_slicers(&region)
        || unfinished.fetch_update(SeqCst, SeqCst, enter).is_err()
    {
        return Ok(false);
    }
    let seats = region::seats_wanted(call, &region);
    call.thread.owed_workers += call.runtime.shared.add_seats(id, seats)?;
    Ok(true)
}
