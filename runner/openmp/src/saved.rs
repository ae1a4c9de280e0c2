//! What a checkpoint holds of the runtime: plain data, whose field names are part of its format.
//!
//! The first types mirror live ones of the same name, which explain their fields. The others are
//! values that the live state holds as they are.

use rove_abi::openmp::ScheduleKind;
use rove_abi::{Address, ThreadId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

pub type TeamId = u32;
pub type TaskId = u32;
pub type GroupId = u32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shared {
    pub teams: Pool<Team>,
    pub tasks: Pool<Task>,
    pub groups: Pool<Group>,
    pub orphaned_teams: Vec<TeamId>,
    pub vacancies: Vec<Place>,
    pub league_size: u32,
    pub league_thread_limit: u32,
    pub open_regions: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pool<T> {
    pub records: Vec<T>,
    pub free: Vec<u32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Team {
    pub seats: Vec<Seat>,
    pub region: Region,
    pub started: u64,
    pub unfinished: u64,
    pub barrier: u64,
    pub singles: u64,
    pub reduction_turn: u64,
    pub loops: [LoopSlot; crate::limits::LOOPS_AHEAD],
    pub sliced: SlicedLoop,
    pub broadcast: Address,
    pub region_cancelled: bool,
    pub loop_cancelled: bool,
    pub has_tasks: bool,
    pub has_sleepers: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Seat {
    pub task: TaskId,
    pub thread: ThreadId,
    pub queue: Queue,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Queue {
    pub tasks: VecDeque<TaskId>,
    pub length: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LoopSlot {
    pub round: u64,
    pub next_iteration: u64,
    pub finished_threads: u32,
    pub ordered_turn: u64,
    pub posted: Vec<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SlicedLoop {
    pub next: u64,
    pub count: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Task {
    pub parent: TaskId,
    pub depth: u32,
    pub children: u32,
    pub references: u32,
    pub team: TeamId,
    pub number: u32,
    pub serial: Serial,
    pub detached: bool,
    pub start: Option<(Address, Frame)>,
    pub graph: Option<Box<Graph>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Group {
    pub unfinished: u32,
    pub cancelled: bool,
    pub owner: ThreadId,
    pub outer: u32,
    pub reductions: Address,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Thread {
    pub id: ThreadId,
    pub member: Member,
    pub outer_members: Vec<Member>,
    pub frame: Frame,
    pub outer_frames: Vec<Frame>,
    pub idle_teams: Vec<TeamId>,
    pub solo_teams: Vec<TeamId>,
    pub free_tasks: Vec<TaskId>,
    pub free_groups: Vec<GroupId>,
    pub owed_workers: u32,
    pub requested_size: u32,
    pub requested_thread_limit: u32,
}

/// A seat in a team. `number` is what `omp_get_thread_num` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub team: TeamId,
    pub number: u32,
}

/// What a leader tells its team about a region.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub closure: Address,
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
    /// The oldest stored checkpoints lack it, as they do `Frame::is_bare`.
    #[serde(default)]
    pub lineage: Lineage,
}

/// The outermost region that a region is, or is within. Its member `n` has the number
/// `first + n * stride` there.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub construct: Address,
    pub team: u32,
    pub first: u32,
    pub stride: u32,
    pub is_outermost: bool,
}

/// The internal control variables that each task inherits and may change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// The size of the next team, or its upper bound in an elastic job.
    pub threads: u32,
    pub dynamic: bool,
    pub max_active_levels: u16,
    /// What `schedule(runtime)` means.
    pub schedule: Schedule,
    pub thread_limit: u32,
    pub default_device: i32,
    pub default_allocator: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub kind: ScheduleKind,
    /// Zero if none was given.
    pub chunk: u64,
    /// Only remembered for `omp_get_schedule`: every schedule here is monotonic.
    pub monotonic: bool,
}

/// How far a member is through its region.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Starting,
    Running,
    /// Its body has returned, and tasks that it made remain.
    Draining,
    Finished,
}

/// A thread's part in one region.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Member {
    pub place: Place,
    pub epoch: u64,
    pub region: Region,
    pub stage: Stage,
    /// The length of `outer_frames` while its implicit task runs.
    pub frame_depth: usize,
    /// The barrier generation that it has arrived in, while it waits there.
    pub arrived_in: Option<u32>,
    /// Constructs that it has met, which is how members agree on which is which.
    pub singles: u64,
    pub reductions: u64,
    pub loops: u64,
    pub dispatch: Option<Dispatch>,
    pub doacross: Option<Doacross>,
    /// Set once it has found the region's loop to be run in slices.
    pub slicer: Option<Slicer>,
}

/// A member's place in a loop whose chunks it asks for one by one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dispatch {
    /// Which of the region's loops this is; `None` if it runs in slices.
    pub index: Option<u64>,
    pub base: u64,
    pub count: u64,
    pub schedule: Schedule,
    /// Chunks taken so far.
    pub round: u64,
    /// In an ordered loop: what is left of the chunk, from the running iteration on.
    pub remaining: Option<Range<u64>>,
    /// The running iteration has passed the ordered turn on.
    pub passed_turn: bool,
}

/// A member's loop nest with `ordered(n)`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Doacross {
    /// Which of the region's loops this is.
    pub index: u64,
    /// Iterations of each loop, outermost first.
    pub extents: Vec<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Slicer {}

/// A task that has started on this thread.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Frame {
    pub task: TaskId,
    pub controls: Controls,
    pub is_final: bool,
    /// The innermost task group that new tasks would belong to.
    pub group: Option<GroupId>,
    /// It was run at once and has needed no record so far, so `task` is still its parent.
    #[serde(default)]
    pub is_bare: bool,
}

/// Numbers siblings in the order of their creation, from 1. Unlike a [`TaskId`] it is never reused.
pub type Serial = u64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Graph {
    pub last_serial: Serial,
    /// The siblings that have not ended. A serial that is not here names one that has.
    pub unfinished: BTreeMap<Serial, Node>,
    pub users: BTreeMap<Address, Users>,
    /// The last sibling that named all memory.
    pub fence: Serial,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub task: TaskId,
    pub blockers: u32,
    pub successors: Vec<Serial>,
    pub addresses: Vec<Address>,
}

/// The last writer of an address and the readers since. It goes when they have all ended.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Users {
    pub writer: Option<Serial>,
    pub readers: BTreeSet<Serial>,
}
