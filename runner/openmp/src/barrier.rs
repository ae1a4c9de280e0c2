//! Barriers, `single`, the order of reductions, and cancellation.
//!
//! A team's barrier is one word: a generation above a count of arrivals. The last to arrive starts
//! the next generation. A member arrives only when every task descended from its implicit task has
//! ended, so a full count also means that the team has no task left.

use crate::{Action, Call, GuestPtr, Stall, Step};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// In a generation's lowest bit: the barrier before it reset the counts of constructs.
const WAS_RESET: u32 = 1;

/// What a `cancel` or `cancellation point` directive names.
#[derive(Clone, Copy, Debug)]
pub enum Construct {
    Parallel,
    /// `for` or `sections`.
    Loop,
    TaskGroup,
}

impl Call<'_> {
    pub fn barrier(&mut self) -> Step<Action> {
        if self.thread.in_explicit_task() {
            return Err(Stall::Misuse(
                "a barrier is inside a task, which OpenMP forbids",
            ));
        }
        if self.thread.member.slicer.is_some() {
            return Ok(Action::Done);
        }
        let team = self.team();
        let arrived_in = match self.thread.member.arrived_in {
            Some(generation) => generation,
            None if !self.implicit_task_is_drained() => return self.help(),
            None if team.region_cancelled.load(SeqCst) => return Ok(Action::Cancelled),
            None => self.arrive(),
        };
        let generation = (team.barrier.load(SeqCst) >> 32) as u32;
        let cancelled = team.region_cancelled.load(SeqCst);
        let member = &mut self.thread.member;
        if generation == arrived_in && !cancelled {
            return self.help();
        }
        member.arrived_in = None;
        if generation == arrived_in {
            return Ok(Action::Cancelled);
        }
        if generation & WAS_RESET != 0 {
            (member.singles, member.reductions, member.loops) = (0, 0, 0);
            member.dispatch = None;
        }
        Ok(Action::Done)
    }

    fn arrive(&mut self) -> u32 {
        let team = self.team();
        let is_measured = self.thread.is_in_outermost_region();
        if is_measured {
            team.barrier.bring(self.path);
        }
        let word = team.barrier.fetch_add(1, SeqCst);
        let generation = (word >> 32) as u32;
        self.thread.member.arrived_in = Some(generation);
        if word as u32 + 1 == self.thread.member.region.size {
            let mut next = (generation & !WAS_RESET).wrapping_add(2);
            // Members left a cancelled loop at different points, so their counts disagree.
            if team.loop_cancelled.load(SeqCst) {
                team.reset_constructs(self.thread.member.loops);
                next |= WAS_RESET;
            }
            if is_measured {
                team.barrier.close(self.path);
                self.path.barriers += 1;
            }
            team.barrier.store(u64::from(next) << 32, SeqCst);
            self.wake_team();
        }
        generation
    }

    /// Whether this thread is the first to meet this `single` construct.
    pub fn single(&mut self) -> bool {
        let (claimed, met) = (&self.team().singles, self.thread.member.singles);
        self.thread.member.singles += 1;
        claimed.load(Relaxed) == met
            && claimed
                .compare_exchange(met, met + 1, SeqCst, Relaxed)
                .is_ok()
    }

    /// Sets the team's `copyprivate` data unless `data` is null, and returns it.
    pub fn broadcast(&mut self, data: GuestPtr) -> GuestPtr {
        if data != 0 {
            self.team().broadcast.store(data, SeqCst);
        }
        self.team().broadcast.load(SeqCst)
    }

    /// Waits until the members before this one have combined their part of a reduction. The guest
    /// holds a lock while it combines, which is all that orders slices and cancelled constructs.
    pub fn begin_reduction(&mut self) -> Step<()> {
        let (team, member) = (self.team(), &self.thread.member);
        let turn =
            member.reductions * u64::from(member.region.size) + u64::from(member.place.number);
        if member.slicer.is_some()
            || team.reduction_turn.load(SeqCst) == turn
            || team.is_cancelled()
        {
            return Ok(());
        }
        Err(Stall::Wait)
    }

    pub fn end_reduction(&mut self) {
        let (team, member) = (self.team(), &mut self.thread.member);
        if member.slicer.is_none() {
            member.reductions += 1;
            team.reduction_turn.fetch_add(1, SeqCst);
            let next = (member.place.number + 1) % member.region.size;
            self.scheduler.wake(team.seat(next).thread.load(SeqCst));
        }
    }

    /// Cancels the innermost such construct. Returns false if `OMP_CANCELLATION` is off.
    pub fn cancel(&mut self, construct: Construct) -> bool {
        if !self.runtime.environment.cancellation {
            return false;
        }
        let team = self.team();
        let flag = match (construct, self.thread.frame.group) {
            (Construct::Parallel, _) => &team.region_cancelled,
            (Construct::Loop, _) => &team.loop_cancelled,
            (Construct::TaskGroup, Some(group)) => &self.runtime.shared.groups[group].cancelled,
            (Construct::TaskGroup, None) => return false,
        };
        flag.store(true, SeqCst);
        self.wake_team();
        true
    }

    pub fn is_cancelled(&self, construct: Construct) -> bool {
        match construct {
            Construct::Parallel => self.team().region_cancelled.load(SeqCst),
            Construct::Loop => self.team().loop_cancelled.load(SeqCst),
            Construct::TaskGroup => self.tasks_are_cancelled(self.thread.frame.group),
        }
    }
}
