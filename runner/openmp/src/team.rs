//! What the threads of one team share. A team outlives its regions, and keeps its workers.

use crate::cells::{List, Notice, Padded};
use crate::controls::Controls;
use crate::path::{Lineage, Meeting};
use crate::slices::SlicedLoop;
use crate::task::TaskId;
use crate::{GuestPtr, Scheduler, Shared, Step, limits};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

pub type TeamId = u32;

/// A seat in a team. `number` is what `omp_get_thread_num` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub team: TeamId,
    pub number: u32,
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

/// What a leader tells its team about a region.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub closure: GuestPtr,
    pub size: u32,
    pub level: u32,
    pub active_level: u32,
    /// The product of this team's size and its ancestors'.
    pub breadth: u32,
    pub parent: Place,
    /// This is a `teams` construct: each member is the initial thread of a team of its own.
    pub is_league: bool,
    /// What `omp_get_team_num` and `omp_get_num_teams` say.
    pub league_number: u32,
    pub league_size: u32,
    pub controls: Controls,
    /// The region is one re-dividable loop, which runs in slices from this many iterations on.
    pub sliced_from: Option<u64>,
    #[serde(default)]
    pub lineage: Lineage,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seat {
    /// The seat's implicit task.
    pub task: TaskId,
    pub thread: AtomicU32,
    pub queue: Padded<Queue>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Queue {
    pub tasks: Mutex<VecDeque<TaskId>>,
    /// The length of `tasks`, for a look without the lock.
    pub length: AtomicU32,
}

/// The shared state of one loop. Loop `n` of a region uses slot `n % LOOPS_AHEAD`.
#[derive(Default, Serialize, Deserialize)]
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

impl LoopSlot {
    pub fn reset(&self, round: u64) {
        self.next_iteration.store(0, Relaxed);
        self.finished_threads.store(0, Relaxed);
        self.ordered_turn.store(0, Relaxed);
        *self.posted.lock() = Vec::new();
        self.round.store(round, SeqCst);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Team {
    pub seats: List<Seat>,
    /// Held while seats are added.
    #[serde(skip)]
    growing: Mutex<()>,
    pub region: Notice<Region>,
    /// A [`Tally`] of the newest region and its size. Storing it starts the workers.
    pub started: Padded<AtomicU64>,
    /// A [`Tally`] of the members that have not yet finished it.
    pub unfinished: Padded<Meeting>,
    /// See `barrier.rs`.
    pub barrier: Padded<Meeting>,
    /// `single` constructs that have been claimed.
    pub singles: Padded<AtomicU64>,
    /// Contributions that have been combined, over all the region's reductions.
    pub reduction_turn: Padded<AtomicU64>,
    pub loops: [Padded<LoopSlot>; limits::LOOPS_AHEAD],
    pub sliced: Padded<SlicedLoop>,
    /// The data of a `copyprivate` clause.
    pub broadcast: AtomicU32,
    pub region_cancelled: AtomicBool,
    pub loop_cancelled: AtomicBool,
    /// A task has been queued in this region, so waiting threads look for work.
    pub has_tasks: AtomicBool,
    /// A member that could run a task may be asleep.
    pub has_sleepers: Padded<AtomicBool>,
}

impl Team {
    #[inline]
    pub fn seat(&self, number: u32) -> &Seat {
        &self.seats[number as usize]
    }

    /// Wakes the first `size` seats. An empty one names thread 0, for which a wake-up is harmless.
    pub fn wake(&self, size: u32, scheduler: &dyn Scheduler) {
        let seats = (0..size).map_while(|number| self.seats.get(number as usize));
        scheduler.wake_all(&mut seats.map(|seat| seat.thread.load(SeqCst)));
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
            self.barrier.store(0, Relaxed);
        }
        lower(&self.has_tasks);
    }
}

/// Clears a flag, without a write if it is clear. Returns whether it was set.
pub fn lower(flag: &AtomicBool) -> bool {
    flag.load(SeqCst) && flag.swap(false, SeqCst)
}

impl Shared {
    /// Gives a team at least `size` seats, and returns how many workers must be spawned for them.
    pub(crate) fn add_seats(&self, id: TeamId, size: u32) -> Step<u32> {
        let team = &self.teams[id];
        if team.seats.count() >= size as usize {
            return Ok(0);
        }
        let _growing = team.growing.lock();
        let mut workers = 0;
        for number in team.seats.count() as u32..size {
            let place = Place { team: id, number };
            let task = self.tasks.add()?;
            self.tasks[task].make_implicit(place);
            team.seats.push(Seat {
                task,
                ..Seat::default()
            });
            if number > 0 {
                self.vacancies.lock().push(place);
                workers += 1;
            }
        }
        Ok(workers)
    }
}
