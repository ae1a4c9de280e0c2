//! What each thread keeps to itself.

use crate::Role;
use crate::mirror::Mirror;
use crate::pool::Stash;
use crate::saved::{self, Controls, Frame, Lineage, Member, Place, Region, Stage, TaskId, TeamId};
use crate::slices::{History, Pace};
use rove_abi::{Address, ThreadId};

#[derive(Default)]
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
    pub(crate) history: History,
    pub(crate) pace: Pace,
    /// The running time before which it takes no task from another thread.
    pub(crate) next_theft_ns: u64,
}

mirror!(Thread: ;
    plain id, member, outer_members, frame, outer_frames, idle_teams, solo_teams, free_tasks,
        free_groups, owed_workers, requested_size, requested_thread_limit;
    fresh history, pace, next_theft_ns);

impl Member {
    pub fn new(place: Place, epoch: u64, mut region: Region, frame_depth: usize) -> Self {
        if region.is_league {
            region.league_number = place.number;
        }
        Self {
            place,
            epoch,
            region,
            frame_depth,
            ..Self::default()
        }
    }
}

impl Frame {
    pub fn implicit(task: TaskId, controls: Controls) -> Self {
        Self {
            task,
            controls,
            ..Self::default()
        }
    }
}

impl Thread {
    pub fn save(&self) -> saved::Thread {
        self.to_saved()
    }

    /// Notes the clauses of its next region. Zero stands for no clause.
    pub fn request(&mut self, size: u32, thread_limit: u32) {
        (self.requested_size, self.requested_thread_limit) = (size, thread_limit);
    }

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

    /// Becomes a member of a team, within the region that it is in. `task` is the seat's own.
    #[inline]
    pub(crate) fn take_seat(&mut self, place: Place, task: TaskId, epoch: u64, region: Region) {
        self.push_frame(Frame::implicit(task, region.controls));
        let member = Member::new(place, epoch, region, self.outer_frames.len());
        (self.outer_members).push(std::mem::replace(&mut self.member, member));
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

    /// Of a region of `size` that the thread starts.
    pub(crate) fn lineage_of(&self, construct: Address, size: u32) -> Lineage {
        if self.outer_members.is_empty() {
            return Lineage {
                construct,
                team: size,
                first: 0,
                stride: 1,
                is_outermost: true,
            };
        }
        let outer = &self.member.region;
        Lineage {
            first: self.role().map_or(0, |role| role.number),
            stride: outer.lineage.stride.saturating_mul(outer.size),
            is_outermost: false,
            ..outer.lineage
        }
    }

    /// `None` outside regions. An idle worker has its role in the last.
    #[inline]
    pub fn role(&self) -> Option<Role> {
        let lineage = &self.member.region.lineage;
        let offset = self.member.place.number.saturating_mul(lineage.stride);
        (lineage.team > 0).then_some(Role {
            construct: lineage.construct,
            team: lineage.team,
            number: lineage.first.saturating_add(offset),
        })
    }

    #[inline]
    pub fn is_in_outermost_region(&self) -> bool {
        self.member.region.lineage.is_outermost
    }
}
