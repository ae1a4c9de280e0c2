//! What the threads of one team share. A team outlives its regions, and keeps its workers.

use crate::limits::LOOPS_AHEAD;
use crate::queue::Queue;
use crate::saved::{Controls, Region, TaskId};
use crate::slices::SlicedLoop;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, Mutex};
use crate::{Scheduler, Stall, Step};
use crossbeam_utils::{CachePadded, atomic::AtomicCell};
use rove_abi::ThreadId;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

impl Region {
    /// What a thread is in before any parallel region.
    pub fn initial(controls: Controls) -> Self {
        Self {
            size: 1,
            breadth: 1,
            league_size: 1,
            controls,
            ..Self::default()
        }
    }
}

/// A region's number within its team, and a count of threads, in one atomic word.
#[derive(Clone, Copy)]
pub struct Tally(pub u64);

impl Tally {
    pub fn new(epoch: u64, threads: u32) -> Self {
        Self(epoch << 16 | u64::from(threads))
    }

    pub fn epoch(self) -> u64 {
        self.0 >> 16
    }

    pub fn threads(self) -> u32 {
        (self.0 & 0xffff) as u32
    }
}

#[derive(Default)]
pub struct Seat {
    /// The seat's implicit task.
    pub task: TaskId,
    pub thread: AtomicU32,
    pub queue: CachePadded<Queue>,
}

mirror!(Seat: thread, queue; plain task);

impl Seat {
    #[inline]
    pub fn thread(&self) -> ThreadId {
        ThreadId(self.thread.load(SeqCst))
    }
}

/// A word in which members count themselves, and in its cache line the word of their observers.
#[derive(Default)]
pub struct Arrivals {
    pub word: AtomicU64,
    pub observed: std::sync::atomic::AtomicU64,
}

mirror!([] Arrivals, u64, |it| it.word.to_saved(), |saved| Self { word: AtomicU64::new(saved), ..Self::default() });

/// The shared state of one loop. Loop `n` of a region uses slot `n % LOOPS_AHEAD`.
#[derive(Default)]
pub struct LoopSlot {
    /// `n / LOOPS_AHEAD` of the loop that may use the slot now.
    pub round: AtomicU64,
    pub next_iteration: AtomicU64,
    pub finished_threads: AtomicU32,
    /// The iteration whose `ordered` block may run.
    pub ordered_turn: AtomicU64,
    /// A bit for each doacross iteration that has posted.
    pub posted: Mutex<Vec<u64>>,
}

mirror!(LoopSlot: round, next_iteration, finished_threads, ordered_turn, posted);

impl LoopSlot {
    pub fn reset(&self, round: u64) {
        self.next_iteration.store(0, Relaxed);
        self.finished_threads.store(0, Relaxed);
        self.ordered_turn.store(0, Relaxed);
        *self.posted.lock() = Vec::new();
        self.round.store(round, SeqCst);
    }
}

#[derive(Default)]
pub struct Team {
    pub seats: boxcar::Vec<Seat>,
    /// Held while seats are added.
    pub growing: Mutex<()>,
    /// Members read it without writing to any cache line.
    pub region: AtomicCell<Region>,
    /// A [`Tally`] of the newest region and its size. Storing it starts the workers.
    pub started: CachePadded<AtomicU64>,
    /// A [`Tally`] of the members that have not yet finished it.
    pub unfinished: CachePadded<Arrivals>,
    /// A generation above a count of arrivals.
    pub barrier: CachePadded<Arrivals>,
    /// `single` constructs that have been claimed.
    pub singles: CachePadded<AtomicU64>,
    /// Contributions that have been combined, over all the region's reductions.
    pub reduction_turn: CachePadded<AtomicU64>,
    pub loops: [CachePadded<LoopSlot>; LOOPS_AHEAD],
    pub sliced: CachePadded<SlicedLoop>,
    /// The data of a `copyprivate` clause.
    pub broadcast: AtomicU64,
    pub region_cancelled: AtomicBool,
    pub loop_cancelled: AtomicBool,
    /// A task has been queued in this region, so waiting threads look for work.
    pub has_tasks: AtomicBool,
    /// A member that could run a task may be asleep.
    pub has_sleepers: CachePadded<AtomicBool>,
}

mirror!(Team: seats, region, started, unfinished, barrier, singles, reduction_turn, loops, sliced,
    broadcast, region_cancelled, loop_cancelled, has_tasks, has_sleepers; fresh growing);

impl Team {
    #[inline]
    pub fn seat(&self, number: u32) -> &Seat {
        &self.seats[number as usize]
    }

    /// The slot of the region's loop number `index`.
    #[inline]
    pub fn slot(&self, index: u64) -> &LoopSlot {
        &self.loops[index as usize % LOOPS_AHEAD]
    }

    /// Nobody waits in a cancelled region, since whoever it waits for may have left.
    pub fn wait_unless_cancelled(&self, ready: bool) -> Step<()> {
        (ready || self.region_cancelled.load(SeqCst))
            .then_some(())
            .ok_or(Stall::Wait)
    }

    /// Wakes the first `size` seats. An empty one names thread 0, for which a wake-up is harmless.
    pub fn wake(&self, size: u32, scheduler: &dyn Scheduler) {
        let seats = (0..size).map_while(|number| self.seats.get(number as usize));
        scheduler.wake_all(&mut seats.map(Seat::thread));
    }

    pub fn is_cancelled(&self) -> bool {
        self.region_cancelled.load(SeqCst) || self.loop_cancelled.load(SeqCst)
    }

    /// Counts constructs from zero again. No member may be inside one.
    pub fn reset_constructs(&self, loops_used: u64) {
        let dirty = if self.is_cancelled() {
            u64::MAX
        } else {
            loops_used
        };
        for (slot, _) in self.loops.iter().zip(0..dirty) {
            slot.reset(0);
        }
        // Testing first leaves the lines that nobody wrote in every core's cache.
        for counter in [&self.singles, &self.reduction_turn] {
            if counter.load(Relaxed) != 0 {
                counter.store(0, Relaxed);
            }
        }
        lower(&self.loop_cancelled);
    }

    /// Makes the team as new, once every member has finished the region.
    pub fn reset(&self, loops_used: u64) {
        self.reset_constructs(loops_used);
        if lower(&self.region_cancelled) {
            self.barrier.word.store(0, Relaxed);
        }
        lower(&self.has_tasks);
    }
}

/// Clears a flag, without a write if it is clear. Returns whether it was set.
pub fn lower(flag: &AtomicBool) -> bool {
    flag.load(SeqCst) && flag.swap(false, SeqCst)
}
