//! Queues of ready tasks, and finding one to run while waiting.
//!
//! A member takes the newest task of its own queue, or else the oldest of another's. Such a
//! theft costs its victim more than a tiny task would, so a thief lets some time pass between two.

use crate::task::TaskId;
use crate::team::{Place, Tally, lower};
use crate::{Action, Call, Stall, Step, limits};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

impl Call<'_> {
    pub(crate) fn enqueue(&self, place: Place, task: TaskId) {
        let team = &self.runtime.shared.teams[place.team];
        let queue = &team.seat(place.number).queue;
        let mut tasks = queue.tasks.lock();
        tasks.push_back(task);
        queue.length.store(tasks.len() as u32, SeqCst);
        drop(tasks);
        if !team.has_tasks.load(SeqCst) {
            team.has_tasks.store(true, SeqCst);
        }
        if lower(&team.has_sleepers) {
            team.wake(limits::TEAM_SIZE, self.scheduler);
        }
    }

    /// At a barrier: starts any task of the team.
    pub(crate) fn help(&mut self) -> Step<Action> {
        self.start_ready_task(None)
    }

    /// Inside a task: starts only a descendant. Another task might need a lock that this one holds.
    pub(crate) fn help_descendants(&mut self) -> Step<Action> {
        let own = self.own_record()?;
        self.start_ready_task(Some(own))
    }

    fn start_ready_task(&mut self, ancestor: Option<TaskId>) -> Step<Action> {
        let team = self.team();
        if self.parking && !team.has_sleepers.load(SeqCst) {
            team.has_sleepers.store(true, SeqCst);
        }
        let found = if team.has_tasks.load(SeqCst) {
            self.dequeue(ancestor)
        } else {
            None
        };
        self.start_task(found.ok_or(Stall::Wait)?)
    }

    fn dequeue(&mut self, ancestor: Option<TaskId>) -> Option<TaskId> {
        let (team, member) = (self.team(), &self.thread.member);
        let (own, size) = (member.place.number, member.region.size);
        let allowed = |&task: &TaskId| ancestor.is_none_or(|from| self.descends(task, from));
        let mut theft_ns = None;
        let task = (own..size).chain(0..own.min(size)).find_map(|number| {
            let queue = &team.seat(number).queue;
            if queue.length.load(SeqCst) == 0 {
                return None;
            }
            if number != own {
                let now_ns = *theft_ns.get_or_insert_with(|| self.scheduler.now_ns());
                // A thread that will sleep must see every task.
                if now_ns < self.thread.next_theft_ns && !self.parking {
                    return None;
                }
            }
            let mut tasks = queue.tasks.lock();
            // A worker that has finished may still be looking when the next region makes tasks.
            if Tally(team.started.load(SeqCst)).epoch() != member.epoch {
                return None;
            }
            let position = if number == own {
                tasks.iter().rposition(allowed)?
            } else {
                tasks.iter().take(1).position(allowed)?
            };
            queue.length.store(tasks.len() as u32 - 1, Relaxed);
            tasks.remove(position)
        })?;
        if let Some(now_ns) = theft_ns {
            self.thread.next_theft_ns = now_ns + limits::BETWEEN_THEFTS_NS;
        }
        Some(task)
    }

    fn descends(&self, mut task: TaskId, ancestor: TaskId) -> bool {
        let tasks = &self.runtime.shared.tasks;
        for _ in tasks[ancestor].depth.load(Relaxed)..tasks[task].depth.load(Relaxed) {
            task = tasks[task].parent.load(Relaxed);
        }
        task == ancestor
    }
}
