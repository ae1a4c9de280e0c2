//! What each thread keeps to itself.

use crate::controls::Controls;
use crate::doacross::Doacross;
use crate::loops::Dispatch;
use crate::pool::Stash;
use crate::slices::{History, Slicer};
use crate::task::{GroupId, TaskId};
use crate::team::{Place, Region, TeamId};
use crate::{Runtime, Step, ThreadId};
use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering::SeqCst;

/// One thread's OpenMP state. Its serialized form is part of a checkpoint.
#[derive(Serialize, Deserialize)]
pub struct Thread {
    pub(crate) id: ThreadId,
    /// Its part in the innermost region, and in those around that, outermost first.
    pub(crate) member: Member,
    pub(crate) outer_members: Vec<Member>,
    /// The task that it runs, and those suspended beneath that, over all its regions.
    pub(crate) frame: Frame,
    pub(crate) outer_frames: Vec<Frame>,
    /// Teams with workers that it has led and is not leading now. The last one is used next, so
    /// that consecutive regions meet the same threads, as `threadprivate` needs.
    pub(crate) idle_teams: Vec<TeamId>,
    /// Free teams with no workers.
    pub(crate) solo_teams: Stash,
    pub(crate) free_tasks: Stash,
    pub(crate) free_groups: Stash,
    /// Workers that it must create before it goes on.
    pub(crate) owed_workers: u32,
    /// The `num_threads` or `num_teams` clause of its next region, and a league's `thread_limit`.
    pub(crate) requested_size: u32,
    pub(crate) requested_thread_limit: u32,
    /// Timings, which mean nothing on another host.
    #[serde(skip)]
    pub(crate) history: History,
    /// The running time before which it takes no task from another thread.
    #[serde(skip)]
    pub(crate) next_theft_ns: u64,
}

/// How far a member is through its region.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Starting,
    Running,
    /// Its body has returned, and tasks that it made remain.
    Draining,
    Finished,
}

/// A thread's part in one region.
#[derive(Serialize, Deserialize)]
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

impl Member {
    pub fn new(place: Place, epoch: u64, mut region: Region, frame_depth: usize) -> Self {
        if region.is_league {
            region.league_number = place.number;
        }
        Self {
            place,
            epoch,
            region,
            stage: Stage::Starting,
            frame_depth,
            arrived_in: None,
            singles: 0,
            reductions: 0,
            loops: 0,
            dispatch: None,
            doacross: None,
            slicer: None,
        }
    }
}

/// A task that has started on this thread.
#[derive(Clone, Copy, Serialize, Deserialize)]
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

impl Frame {
    pub fn implicit(task: TaskId, controls: Controls) -> Self {
        Self {
            task,
            controls,
            is_final: false,
            group: None,
            is_bare: false,
        }
    }
}

impl Thread {
    /// A worker's number in the team that it serves; `None` for the program's own threads.
    pub fn worker_number(&self) -> Option<u32> {
        let members = self.outer_members.iter().chain([&self.member]);
        members
            .map(|member| member.place.number)
            .find(|&number| number > 0)
    }

    #[inline]
    pub(crate) fn push_frame(&mut self, frame: Frame) {
        self.outer_frames
            .push(std::mem::replace(&mut self.frame, frame));
    }

    /// Whether it is a worker that has finished its part of a region.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.member.stage == Stage::Finished && self.member.place.number > 0
    }

    #[inline]
    pub fn in_explicit_task(&self) -> bool {
        self.outer_frames.len() > self.member.frame_depth
    }
}

impl Runtime {
    /// The state for a thread's first call: it is the initial thread of a team of one.
    pub fn adopt(&self, id: ThreadId) -> Step<Thread> {
        let mut solo_teams = Stash::default();
        let team = self.shared.teams.take(&mut solo_teams)?;
        self.shared.add_seats(team, 1)?;
        let controls = self.environment.initial;
        let region = Region {
            size: 1,
            breadth: 1,
            league_size: 1,
            controls,
            ..Region::default()
        };
        self.shared.teams[team].region.post(region);
        let seat = self.shared.teams[team].seat(0);
        seat.thread.store(id, SeqCst);
        let epoch = crate::team::Tally(self.shared.teams[team].started.load(SeqCst)).epoch();
        Ok(Thread {
            id,
            member: Member::new(Place { team, number: 0 }, epoch, region, 0),
            outer_members: Vec::new(),
            frame: Frame::implicit(seat.task, controls),
            outer_frames: Vec::new(),
            idle_teams: Vec::new(),
            solo_teams,
            free_tasks: Stash::default(),
            free_groups: Stash::default(),
            owed_workers: 0,
            requested_size: 0,
            requested_thread_limit: 0,
            history: History::default(),
            next_theft_ns: 0,
        })
    }

    /// Leaves an ended thread's teams and records for other threads to use.
    pub fn retire(&self, mut thread: Thread) {
        let shared = &self.shared;
        let team = thread.member.place.team;
        if thread.outer_members.is_empty() && shared.tasks[thread.frame.task].is_drained() {
            shared.teams[team].reset(thread.member.loops);
            shared.teams.give(&mut thread.solo_teams, team);
        }
        shared.orphaned_teams.lock().extend(thread.idle_teams);
        shared.teams.absorb(thread.solo_teams);
        shared.tasks.absorb(thread.free_tasks);
        shared.groups.absorb(thread.free_groups);
    }
}
