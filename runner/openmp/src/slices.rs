//! Re-dividing a running loop.
//!
//! In an elastic job, a region that is one independent loop has no fixed team. Its members take
//! slices from the iterations that remain. An idle worker joins when a core appears for it, and a
//! member leaves after its slice when its core goes. A loop that has always been short keeps its
//! own schedule, which costs nothing and keeps data in the same caches.

use crate::loops::{claim, claim_fixed};
use crate::region::most_slicers;
use crate::schedule::{Chunk, guided_length};
use crate::team::{Place, Tally};
use crate::{Call, GuestPtr, Step};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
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

/// The partial chunk descriptor: the iterations from `next` to `count` remain.
#[derive(Default, Serialize, Deserialize)]
pub struct SlicedLoop {
    next: AtomicU64,
    /// Zero while no loop is being sliced.
    count: AtomicU64,
}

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
#[derive(Default, Serialize, Deserialize)]
pub struct Slicer {
    #[serde(skip)]
    pace: Pace,
}

#[derive(Default)]
struct Pace {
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
pub struct History {
    constructs: BTreeMap<GuestPtr, Record>,
    /// The running construct, when it began, and its iterations once they are known.
    running: Option<(GuestPtr, u64)>,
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
    pub fn begin(&mut self, construct: GuestPtr, now_ns: u64) -> u64 {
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

impl Call<'_> {
    /// Whether the loop that begins runs in slices. Every member decides alike.
    pub(crate) fn begin_slicing(&mut self, count: u64) -> bool {
        let team = self.team();
        let member = &mut self.thread.member;
        let Some(sliced_from) = member.region.sliced_from else {
            return false;
        };
        self.thread.history.count = count;
        if count < sliced_from {
            return false;
        }
        member.slicer.get_or_insert_default();
        if team.sliced.count.load(Relaxed) != count {
            team.sliced.count.store(count, SeqCst);
            team.wake(self.scheduler.cores(), self.scheduler);
        }
        true
    }

    /// The next slice, of at most `most` iterations; empty if none remain.
    pub(crate) fn take_slice(&mut self, count: u64, most: Option<u64>) -> Chunk {
        let next = &self.team().sliced.next;
        let iterations = match most {
            Some(length @ ..=SMALL_CHUNK) => claim_fixed(next, count, length),
            _ => {
                let (now_ns, cores) = (self.scheduler.now_ns(), self.scheduler.cores());
                let pace = &mut self.thread.member.slicer.get_or_insert_default().pace;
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
            ..Chunk::only(iterations, count)
        }
    }

    /// A loop that asks for its chunks needs only one call of the region for all its slices.
    pub(crate) fn next_dispatched_slice(&mut self, count: u64, most: Option<u64>) -> Option<Chunk> {
        let slice = self.has_core().then(|| self.take_slice(count, most));
        let slice = slice.filter(|slice| !slice.iterations.is_empty());
        if slice.is_none() {
            self.thread.member.dispatch = None;
        }
        slice
    }

    /// The iterations of a static slice have run. What follows until the next slice is overhead.
    pub fn end_slice(&mut self) {
        if let Some(slicer) = &mut self.thread.member.slicer {
            slicer.pace.ended_ns = Some(self.scheduler.now_ns());
        }
    }

    pub(crate) fn wants_another_slice(&self) -> bool {
        self.thread.member.slicer.is_some() && self.has_core() && self.team().sliced.has_work()
    }

    fn has_core(&self) -> bool {
        self.thread.member.place.number < self.scheduler.cores()
    }

    /// For an idle worker: becomes a member of region `epoch` if that has slices for it.
    pub(crate) fn join_sliced_loop(&mut self, epoch: u64) -> Step<bool> {
        let team = self.team();
        if !self.runtime.environment.elastic || !team.sliced.has_work() || !self.has_core() {
            return Ok(false);
        }
        // The region can only have been replaced if the tally, below, has another epoch too.
        let region = team.region.read();
        let Place { team: id, number } = self.thread.member.place;
        let enter = |word| {
            let tally = Tally(word);
            (tally.epoch() == epoch && tally.threads() > 0).then_some(word + 1)
        };
        if region.sliced_from.is_none()
            || number >= most_slicers(&region)
            || team.unfinished.fetch_update(SeqCst, SeqCst, enter).is_err()
        {
            return Ok(false);
        }
        self.thread.owed_workers += self
            .runtime
            .shared
            .add_seats(id, self.seats_wanted(&region))?;
        Ok(true)
    }
}
