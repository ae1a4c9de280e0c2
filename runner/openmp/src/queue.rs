//! Queues of ready tasks, and finding one to run while waiting.
//!
//! A member takes the newest task of its own queue, or else the oldest of another's. Such a
//! theft costs its victim more than a tiny task would, so a thief lets some time pass between two.

use crate::saved::{Place, TaskId};
use crate::sync::{AtomicU32, Mutex};
use crate::team::{Tally, lower};
use crate::{Call, Stall, Step, limits, task};
use rove_abi::openmp::Action;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

#[derive(Default)]
pub struct Queue {
    tasks: Mutex<VecDeque<TaskId>>,
    /// The length of `tasks`, for a look without the lock.
    pub length: AtomicU32,
}

mirror!(Queue: tasks, length);

pub(crate) fn enqueue(call: &Call, place: Place, task: TaskId) {
    let team = &call.runtime.shared.teams[place.team];
    let queue = &team.seat(place.number).queue;
    let mut tasks = queue.tasks.lock();
    tasks.push_back(task);
    queue.length.store(tasks.len() as u32, SeqCst);
    drop(tasks);
    if !team.has_tasks.load(SeqCst) {
        team.has_tasks.store(true, SeqCst);
    }
    if lower(&team.has_sleepers) {
        team.wake(limits::TEAM_SIZE, call.scheduler);
    }
}

/// At a barrier: starts any task of the team.
pub(crate) fn help(call: &mut Call) -> Step<Action> {
    start_ready_task(call, None)
}

/// Inside a task: starts only a descendant. Another task might need a lock that this one holds.
pub(crate) fn help_descendants(call: &mut Call) -> Step<Action> {
    let own = task::own_record(call)?;
    start_ready_task(call, Some(own))
}

fn start_ready_task(call: &mut Call, ancestor: Option<TaskId>) -> Step<Action> {
    let team = call.team();
    if call.parking && !team.has_sleepers.load(SeqCst) {
        team.has_sleepers.store(true, SeqCst);
    }
    let found = if team.has_tasks.load(SeqCst) {
        dequeue(call, ancestor)
    } else {
        None
    };
    task::start(call, found.ok_or(Stall::Wait)?)
}

fn dequeue(call: &mut Call, ancestor: Option<TaskId>) -> Option<TaskId> {
    let (team, member) = (call.team(), &call.thread.member);
    let (own, size) = (member.place.number, member.region.size);
    let allowed =
        |&task: &TaskId| ancestor.is_none_or(|from| call.runtime.shared.descends(task, from));
    let mut theft_ns = None;
    let task = (own..size).chain(0..own.min(size)).find_map(|number| {
        let queue = &team.seat(number).queue;
        if queue.length.load(SeqCst) == 0 {
            return None;
        }
        if number != own {
            let now_ns = *theft_ns.get_or_insert_with(|| call.scheduler.now_ns());
            // A thread that will sleep must see every task.
            if now_ns < call.thread.next_theft_ns && !call.parking {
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
        call.thread.next_theft_ns = now_ns + limits::BETWEEN_THEFTS_NS;
    }
    Some(task)
}
