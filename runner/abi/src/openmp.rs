//! What the guest's OpenMP library asks of the runtime in the host.

use crate::{Address, Ptr, ROVE};
use serde::{Deserialize, Serialize};

describe! {
    /// What clang passes to say where a construct is.
    struct Location {
        reserved: i32,
        flags: i32,
        reserved_2: i32,
        reserved_3: i32,
        /// `;file;function;line;column;;`
        text: Ptr<u8> as "const char *",
    }

    /// What a thread does next, in the bits of `ACTION_TAG`, and with what, in the others. After
    /// any but the first two it repeats its call.
    newtype Action: usize {
        DONE = 0,
        /// Done, because the region was cancelled.
        CANCELLED = 1,
        RUN_REGION = 2,
        RUN_TASK = 3,
        /// End a cancelled task without running its body.
        DISCARD_TASK = 4,
        /// Create a thread that calls `serve`.
        SPAWN_WORKER = 5,
    }
    const ACTION_TAG: usize = 7;

    /// `parallel`, `parallel if(false)`, whose body the guest calls itself, or `teams`.
    enum ForkKind: u32 { Parallel, Serialized, League }

    /// What a `cancel` or `cancellation point` directive names, as clang numbers it.
    enum Construct: u32 { Region = 1, Loop, Sections, TaskGroup }

    /// Whether a thread is in a block that it runs for the whole team, or is about to take its
    /// share of such blocks from a static loop.
    enum Sharing: u32 { WithTeam, InBlock, InSections }

    #[derive(Default, Serialize, Deserialize)]
    enum ScheduleKind: u32 {
        #[default]
        Static as omp_sched_static = 1,
        Dynamic as omp_sched_dynamic,
        Guided as omp_sched_guided,
        Auto as omp_sched_auto,
    }
    const MONOTONIC: u32 as omp_sched_monotonic = 1 << 31;
    /// A dispatched loop's kind is a `ScheduleKind` or this, plus `ORDERED_LOOP`.
    const RUNTIME_SCHEDULE: u32 = 0;
    const ORDERED_LOOP: u32 = 8;

    /// For one thread to run: the iterations from `start` up to, but without, `end`.
    struct Chunk {
        /// The value of the loop variable in iteration zero, if the guest left it with the runtime.
        base: u64,
        start: u64,
        end: u64,
        /// The compiled loop adds this to both ends for its next chunk, until it passes the end.
        stride: u64,
        /// This chunk, or one that the stride leads to, has the loop's last iteration.
        has_last: bool,
        /// It is a slice of a re-dividable loop, whose end the runtime wants to hear of.
        is_slice: bool,
    }

    /// As clang lays it out. Flags that are not `DEPEND_IN` and lack `DEPEND_ALL` mean a write.
    struct Dependence { address: Address, length: usize, flags: u8 }
    const DEPEND_IN: u8 = 1;
    const DEPEND_ALL: u8 = 0x80;

    /// An undeferred task runs at once, and the guest has waited for its dependences.
    flags TaskFlags: u32 { SUBMIT_FINAL = 1, SUBMIT_UNDEFERRED = 2 }

    enum Property: u32 {
        ThreadNumber, TeamSize, MaxThreads, Processors, Dynamic, MaxActiveLevels,
        SupportedActiveLevels, Level, ActiveLevel, AncestorThreadNumber, AncestorTeamSize,
        ScheduleKind, ScheduleChunk, ThreadLimit, Cancellation, InFinal, InExplicitTask,
        CurrentTask, MaxTaskPriority, LeagueNumber, LeagueSize, MaxLeagueSize, LeagueThreadLimit,
        DefaultDevice, DefaultAllocator, StackSize,
        /// These three are the traits in `OMP_ALLOCATOR`.
        AllocatorAlignment, AllocatorPoolSize, AllocatorFallback,
    }
    /// The handle of the allocator with those traits, after the predefined ones. The guest builds it.
    const ALLOCATOR_WITH_TRAITS: usize = 9;
    /// It counts from `omp_atv_default_mem_fb`.
    enum Fallback: u32 { ToDefault, ToNull, ToAbort, ToAllocator }

    trait Regions in ROVE, "omp_" {
        /// The clauses of this thread's next `fork`. Zero stands for no clause.
        fn request(size: u32, thread_limit: u32);
        fn fork(kind: ForkKind, closure: Address as const, location: Ptr<Location> as const);
        fn serve();
        fn advance() -> Action, pauses;
        fn barrier() -> Action, pauses;
        fn single() -> bool;
        fn broadcast(data: Address) -> Address;
        fn begin_reduction(), pauses;
        fn end_reduction();
        fn cancel(construct: Construct) -> bool;
        fn is_cancelled(construct: Construct) -> bool;

        /// This and the next two are for the job's profile only.
        fn alone(sharing: Sharing);
        fn begin_critical();
        /// The run that was timed stands for the `untimed` runs before it too. The answer is how
        /// many to leave untimed next.
        fn end_critical(untimed: u32) -> u32;
    }

    trait Loops in ROVE, "omp_" {
        fn static_loop(count: u64, chunk_size: u64, share: Ptr<Chunk>);
        fn distribute(count: u64, chunk_size: u64, share: Ptr<Chunk>);
        fn end_slice();
        fn begin_dispatch(kind: u32, base: u64, count: u64, chunk_size: u64), pauses;
        fn next_chunk(next: Ptr<Chunk>) -> bool;
        fn begin_ordered(), pauses;
        fn end_ordered();
        fn end_ordered_iteration(), pauses;
        fn begin_doacross(extents: Ptr<u64> as const, depth: u32), pauses;
        fn await_iteration(iteration: Ptr<i64> as const), pauses;
        fn post_iteration(iteration: Ptr<i64> as const);
        fn end_doacross();
    }

    trait Tasks in ROVE, "omp_" {
        fn submit(task: Address, flags: TaskFlags, list: Ptr<Dependence> as const, count: u32) -> Action;
        fn end_task(detached: bool) -> u32;
        fn fulfil(task: u32);
        fn await_children() -> Action, pauses;
        fn await_dependences(list: Ptr<Dependence> as const, count: u32) -> Action, pauses;
        fn yield_task() -> Action;
        fn begin_group();
        fn end_group() -> Action, pauses;
        fn group_reductions(replacement: Address) -> Address;
    }

    trait Properties in ROVE, "omp_" {
        /// A value is as wide as a pointer, for allocators. Most are an `int`, in its low bits.
        fn get(property: Property, level: i32) -> usize;
        fn set(property: Property, value: usize);
        /// Apart from `get`, so that a module's imports show whether it asks about its team.
        fn thread_number() -> u32;
        fn team_size() -> u32;
        /// Writes what fits of the text for `omp_display_env`, and returns its whole length.
        fn describe_environment(text: Address, size: usize) -> usize;
    }
}

impl Action {
    /// The guest aligns what it names, so that the tag has room.
    #[inline]
    pub fn with(self, data: Address) -> Self {
        Self(self.0 | data.0 as usize)
    }
}
