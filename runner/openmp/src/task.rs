//! The life of explicit tasks and task groups.
//!
//! A task's record lives until the task and all its descendants have ended, so the chain of parents
//! can always be walked. One that is run at once gets its record only if it needs one.
//! Untied tasks run as tied ones, and priorities are not used.

use crate::depend::{Dependence, Graph, Serial};
use crate::team::Place;
use crate::thread::Frame;
use crate::{Action, Call, GuestPtr, Stall, Step, ThreadId, limits};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

pub type TaskId = u32;
pub type GroupId = u32;

const NO_GROUP: Stall = Stall::Misuse("a task group ended that had not begun");

/// A `task` construct.
#[derive(Clone, Copy, Debug)]
pub struct NewTask<'a> {
    pub data: GuestPtr,
    pub is_final: bool,
    /// `if(false)`: it runs at once, and the guest has waited for its dependences.
    pub undeferred: bool,
    pub dependences: &'a [Dependence],
}

#[derive(Default, Serialize, Deserialize)]
#[repr(align(128))]
pub struct Task {
    pub parent: AtomicU32,
    /// Zero for an implicit task.
    pub depth: AtomicU32,
    /// Children that have not ended.
    children: AtomicU32,
    /// One for itself until it ends, and one for each child whose record is still in use.
    references: AtomicU32,
    /// The seat where it runs or ran.
    team: AtomicU32,
    number: AtomicU32,
    /// Its name in its parent's graph; zero if it has no dependences.
    serial: AtomicU64,
    /// Its body has ended, and it waits for its event.
    detached: AtomicBool,
    start: Mutex<Option<(GuestPtr, Frame)>>,
    graph: Mutex<Option<Box<Graph>>>,
}

impl Task {
    pub fn make_implicit(&self, place: Place) {
        self.references.store(1, Relaxed);
        self.set_place(place);
    }

    /// For a task that has not ended: all its descendants have.
    pub fn is_drained(&self) -> bool {
        self.references.load(SeqCst) == 1
    }

    fn set_place(&self, place: Place) {
        self.team.store(place.team, Relaxed);
        self.number.store(place.number, Relaxed);
    }

    fn place(&self) -> Place {
        Place {
            team: self.team.load(Relaxed),
            number: self.number.load(Relaxed),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Group {
    /// Tasks made in it, at any depth, that have not ended.
    unfinished: AtomicU32,
    pub cancelled: AtomicBool,
    owner: AtomicU32,
    /// The group around it, plus one; zero if there is none.
    outer: AtomicU32,
    /// The guest's innermost list of task reductions.
    reductions: AtomicU32,
}

impl Group {
    fn outer(&self) -> Option<GroupId> {
        self.outer.load(Relaxed).checked_sub(1)
    }
}

impl<'a> Call<'a> {
    fn current_task(&self) -> &'a Task {
        &self.runtime.shared.tasks[self.thread.frame.task]
    }

    pub(crate) fn implicit_task_is_drained(&self) -> bool {
        self.current_task().is_drained()
    }

    /// Creates a task. It is deferred if the answer is [`Action::Done`], and has started otherwise.
    #[inline]
    pub fn submit(&mut self, new: NewTask) -> Step<Action> {
        self.own_record()?;
        let (member, creator) = (&self.thread.member, self.thread.frame);
        let queue = &self.team().seat(member.place.number).queue;
        let runs_now = new.undeferred
            || creator.is_final
            || member.region.size == 1
            || queue.length.load(Relaxed) >= limits::QUEUED_TASKS;
        let frame = Frame {
            is_final: creator.is_final || new.is_final,
            is_bare: true,
            ..creator
        };
        if runs_now && new.dependences.is_empty() {
            return Ok(self.enter(new.data, frame));
        }
        self.submit_with_record(new, frame, runs_now)
    }

    fn submit_with_record(&mut self, new: NewTask, bare: Frame, runs_now: bool) -> Step<Action> {
        let id = self.add_record(new.data, bare)?.task;
        let (task, parent) = (&self.runtime.shared.tasks[id], self.current_task());
        if !new.dependences.is_empty() {
            let mut graph = parent.graph.lock();
            let (serial, ready) = graph.get_or_insert_default().add(id, new.dependences);
            task.serial.store(serial, Relaxed);
            if !ready {
                return Ok(Action::Done);
            }
        }
        if runs_now {
            return self.start_task(id);
        }
        self.enqueue(self.thread.member.place, id);
        Ok(Action::Done)
    }

    /// Makes a task known to its parent and its group. Returns the frame that it starts with.
    fn add_record(&mut self, data: GuestPtr, bare: Frame) -> Step<Frame> {
        let shared = &self.runtime.shared;
        let id = shared.tasks.take(&mut self.thread.free_tasks)?;
        let (task, parent) = (&shared.tasks[id], &shared.tasks[bare.task]);
        task.parent.store(bare.task, Relaxed);
        task.depth.store(parent.depth.load(Relaxed) + 1, Relaxed);
        task.references.store(1, Relaxed);
        task.serial.store(0, Relaxed);
        let frame = Frame {
            task: id,
            is_bare: false,
            ..bare
        };
        *task.start.lock() = Some((data, frame));
        parent.children.fetch_add(1, SeqCst);
        parent.references.fetch_add(1, SeqCst);
        if let Some(group) = bare.group {
            shared.groups[group].unfinished.fetch_add(1, SeqCst);
        }
        Ok(frame)
    }

    /// The running task's record, which it gets now if it has none.
    #[inline]
    pub(crate) fn own_record(&mut self) -> Step<TaskId> {
        let frame = self.thread.frame;
        if frame.is_bare {
            // It belongs to its creator's group, and not to one that it has begun since.
            let group = self
                .thread
                .outer_frames
                .last()
                .and_then(|outer| outer.group);
            let id = self.add_record(0, Frame { group, ..frame })?.task;
            self.runtime.shared.tasks[id].set_place(self.thread.member.place);
            (self.thread.frame.task, self.thread.frame.is_bare) = (id, false);
        }
        Ok(self.thread.frame.task)
    }

    pub(crate) fn start_task(&mut self, id: TaskId) -> Step<Action> {
        let task = &self.runtime.shared.tasks[id];
        let (data, frame) = task
            .start
            .lock()
            .ok_or(Stall::Misuse("a task was never made"))?;
        task.set_place(self.thread.member.place);
        Ok(self.enter(data, frame))
    }

    #[inline]
    fn enter(&mut self, data: GuestPtr, frame: Frame) -> Action {
        self.thread.push_frame(frame);
        if self.tasks_are_cancelled(frame.group) {
            Action::DiscardTask(data)
        } else {
            Action::RunTask(data)
        }
    }

    /// The running task's body has ended. If it is `detached`, the task ends only when the guest
    /// passes the result to [`Call::fulfil`].
    #[inline]
    pub fn end_task(&mut self, detached: bool) -> Step<TaskId> {
        if detached {
            self.own_record()?;
        }
        let outer = self
            .thread
            .in_explicit_task()
            .then(|| self.thread.outer_frames.pop());
        let outer = outer
            .flatten()
            .ok_or(Stall::Misuse("a task ended that had not begun"))?;
        let ended = std::mem::replace(&mut self.thread.frame, outer);
        if detached {
            self.runtime.shared.tasks[ended.task]
                .detached
                .store(true, SeqCst);
        } else if !ended.is_bare {
            self.complete(ended.task, ended.group, self.thread.member.place);
        }
        Ok(ended.task)
    }

    /// Ends a detached task. Any thread may do so, also one outside the team.
    pub fn fulfil(&mut self, id: TaskId) -> Step<()> {
        let tasks = &self.runtime.shared.tasks;
        let task = tasks
            .get(id)
            .filter(|task| task.detached.swap(false, SeqCst));
        let task = task.ok_or(Stall::Misuse(
            "omp_fulfill_event got an event that is not pending",
        ))?;
        let group = task.start.lock().and_then(|(_, frame)| frame.group);
        self.complete(id, group, tasks[task.parent.load(Relaxed)].place());
        Ok(())
    }

    /// Tells all who wait for a task that it has ended. Siblings that it frees are queued at `place`.
    fn complete(&mut self, id: TaskId, group: Option<GroupId>, place: Place) {
        let shared = &self.runtime.shared;
        let task = &shared.tasks[id];
        let parent = &shared.tasks[task.parent.load(Relaxed)];
        let serial: Serial = task.serial.load(Relaxed);
        if serial != 0 {
            let freed = parent
                .graph
                .lock()
                .as_mut()
                .map(|graph| graph.finish(serial));
            for sibling in freed.into_iter().flatten() {
                self.enqueue(place, sibling);
            }
        }
        if let Some(group) = group.map(|group| &shared.groups[group]) {
            let owner = group.owner.load(Relaxed);
            if group.unfinished.fetch_sub(1, SeqCst) == 1 {
                self.scheduler.wake(owner);
            }
        }
        if parent.children.fetch_sub(1, SeqCst) == 1 || serial != 0 {
            self.scheduler.wake(self.thread_of(parent));
        }
        self.release(id);
    }

    /// Drops one reference to a task, and to each ancestor that this leaves unused.
    fn release(&mut self, mut id: TaskId) {
        let tasks = &self.runtime.shared.tasks;
        loop {
            let task = &tasks[id];
            let (parent, implicit) = (task.parent.load(Relaxed), task.depth.load(Relaxed) == 0);
            match task.references.fetch_sub(1, SeqCst) {
                2 if implicit => return self.scheduler.wake(self.thread_of(task)),
                1 => tasks.give(&mut self.thread.free_tasks, id),
                _ => return,
            }
            id = parent;
        }
    }

    fn thread_of(&self, task: &Task) -> ThreadId {
        let Place { team, number } = task.place();
        self.runtime.shared.teams[team]
            .seat(number)
            .thread
            .load(SeqCst)
    }

    /// `taskwait`.
    pub fn await_children(&mut self) -> Step<Action> {
        if self.thread.frame.is_bare || self.current_task().children.load(SeqCst) == 0 {
            return Ok(Action::Done);
        }
        self.help_descendants()
    }

    /// `taskwait depend(…)`, which also precedes an undeferred task.
    pub fn await_dependences(&mut self, dependences: &[Dependence]) -> Step<Action> {
        if self.thread.frame.is_bare {
            return Ok(Action::Done);
        }
        let graph = self.current_task().graph.lock();
        if graph
            .as_ref()
            .is_none_or(|graph| graph.blockers(dependences).is_empty())
        {
            return Ok(Action::Done);
        }
        drop(graph);
        self.help_descendants()
    }

    /// `taskyield`: another task to run, if there is one.
    pub fn yield_task(&mut self) -> Step<Action> {
        match self.help_descendants() {
            Err(Stall::Wait) => Ok(Action::Done),
            step => step,
        }
    }

    pub fn begin_group(&mut self) -> Step<()> {
        let groups = &self.runtime.shared.groups;
        let id = groups.take(&mut self.thread.free_groups)?;
        let group = &groups[id];
        group.reductions.store(self.group_reductions(0), Relaxed);
        group.cancelled.store(false, Relaxed);
        group.owner.store(self.thread.id, Relaxed);
        group.outer.store(
            self.thread.frame.group.replace(id).map_or(0, |id| id + 1),
            Relaxed,
        );
        Ok(())
    }

    pub fn end_group(&mut self) -> Step<Action> {
        let groups = &self.runtime.shared.groups;
        let id = self.thread.frame.group.ok_or(NO_GROUP)?;
        if groups[id].unfinished.load(SeqCst) > 0 {
            return self.help_descendants();
        }
        self.thread.frame.group = groups[id].outer();
        groups.give(&mut self.thread.free_groups, id);
        Ok(Action::Done)
    }

    /// Returns the innermost group's list of reductions, and replaces it unless `new` is null.
    pub fn group_reductions(&mut self, new: GuestPtr) -> GuestPtr {
        let Some(group) = self.thread.frame.group else {
            return 0;
        };
        let reductions = &self.runtime.shared.groups[group].reductions;
        if new == 0 {
            reductions.load(SeqCst)
        } else {
            reductions.swap(new, SeqCst)
        }
    }

    #[inline]
    pub(crate) fn tasks_are_cancelled(&self, group: Option<GroupId>) -> bool {
        let groups = &self.runtime.shared.groups;
        self.runtime.environment.cancellation
            && (self.team().region_cancelled.load(SeqCst)
                || std::iter::successors(group, |&id| groups[id].outer())
                    .any(|id| groups[id].cancelled.load(SeqCst)))
    }
}
