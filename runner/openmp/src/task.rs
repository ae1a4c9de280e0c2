//! The life of explicit tasks.
//!
//! A task's record lives until the task and all its descendants have ended, so the chain of parents
//! can always be walked. One that is run at once gets its record only if it needs one.
//! Untied tasks run as tied ones, and priorities are not used.

use crate::saved::{Frame, Graph, GroupId, Place, Serial, TaskId};
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, Mutex};
use crate::{Call, Stall, Step, group, limits, queue};
use rove_abi::openmp::{Action, Dependence, TaskFlags};
use rove_abi::{Address, ThreadId};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Task {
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
    start: Mutex<Option<(Address, Frame)>>,
    graph: Mutex<Option<Box<Graph>>>,
}

mirror!(Task: parent, depth, children, references, team, number, serial, detached, start, graph);

// A larger record would double what each task costs in memory and in caches.
const _: () = assert!(cfg!(loom) || size_of::<Task>() == 128);

impl Task {
    pub fn make_implicit(&self, place: Place) {
        self.references.store(1, Relaxed);
        self.set_place(place);
    }

    /// For a task that has not ended: all its descendants have.
    #[inline]
    pub fn is_drained(&self) -> bool {
        self.references.load(SeqCst) == 1
    }

    /// The group that it was made in.
    pub fn group(&self) -> Option<GroupId> {
        self.start.lock().and_then(|(_, frame)| frame.group)
    }

    fn set_place(&self, place: Place) {
        self.team.store(place.team, Relaxed);
        self.number.store(place.number, Relaxed);
    }

    pub fn place(&self) -> Place {
        Place {
            team: self.team.load(Relaxed),
            number: self.number.load(Relaxed),
        }
    }
}

/// Creates a task. It is deferred if the answer is [`Action::DONE`], and has started otherwise.
#[inline]
pub fn submit(
    call: &mut Call,
    data: Address,
    flags: TaskFlags,
    dependences: &[Dependence],
) -> Step<Action> {
    own_record(call)?;
    let (member, creator) = (&call.thread.member, call.thread.frame);
    let queue = &call.team().seat(member.place.number).queue;
    let runs_now = flags.contains(TaskFlags::SUBMIT_UNDEFERRED)
        || creator.is_final
        || member.region.size == 1
        || queue.length.load(Relaxed) >= limits::QUEUED_TASKS;
    let frame = Frame {
        is_final: creator.is_final || flags.contains(TaskFlags::SUBMIT_FINAL),
        is_bare: true,
        ..creator
    };
    if runs_now && dependences.is_empty() {
        return Ok(enter(call, data, frame));
    }
    submit_with_record(call, data, dependences, frame, runs_now)
}

fn submit_with_record(
    call: &mut Call,
    data: Address,
    dependences: &[Dependence],
    bare: Frame,
    runs_now: bool,
) -> Step<Action> {
    let id = add_record(call, data, bare)?.task;
    let (task, parent) = (&call.runtime.shared.tasks[id], call.task());
    if !dependences.is_empty() {
        let mut graph = parent.graph.lock();
        let (serial, ready) = graph.get_or_insert_default().add(id, dependences);
        task.serial.store(serial, Relaxed);
        if !ready {
            return Ok(Action::DONE);
        }
    }
    if runs_now {
        return start(call, id);
    }
    queue::enqueue(call, call.thread.member.place, id);
    Ok(Action::DONE)
}

/// Makes a task known to its parent and its group. Returns the frame that it starts with.
fn add_record(call: &mut Call, data: Address, bare: Frame) -> Step<Frame> {
    let shared = &call.runtime.shared;
    let id = shared.tasks.take(&mut call.thread.free_tasks)?;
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
pub(crate) fn own_record(call: &mut Call) -> Step<TaskId> {
    let frame = call.thread.frame;
    if frame.is_bare {
        // It belongs to its creator's group, and not to one that it has begun since.
        let group = (call.thread.outer_frames.last()).and_then(|outer| outer.group);
        let id = add_record(call, Address::NULL, Frame { group, ..frame })?.task;
        call.runtime.shared.tasks[id].set_place(call.thread.member.place);
        (call.thread.frame.task, call.thread.frame.is_bare) = (id, false);
    }
    Ok(call.thread.frame.task)
}

pub(crate) fn start(call: &mut Call, id: TaskId) -> Step<Action> {
    let task = &call.runtime.shared.tasks[id];
    let start = *task.start.lock();
    let (data, frame) = start.ok_or(Stall::Misuse("a task was never made"))?;
    task.set_place(call.thread.member.place);
    Ok(enter(call, data, frame))
}

#[inline]
fn enter(call: &mut Call, data: Address, frame: Frame) -> Action {
    call.thread.push_frame(frame);
    if group::is_cancelled(call, frame.group) {
        Action::DISCARD_TASK.with(data)
    } else {
        Action::RUN_TASK.with(data)
    }
}

/// The running task's body has ended. If it is `detached`, the task ends only when the guest
/// passes the result to [`fulfil`].
#[inline]
pub fn end(call: &mut Call, detached: bool) -> Step<TaskId> {
    if detached {
        own_record(call)?;
    }
    let is_explicit = call.thread.in_explicit_task();
    let outer = call.thread.outer_frames.pop_if(|_| is_explicit);
    let outer = outer.ok_or(Stall::Misuse("a task ended that had not begun"))?;
    let ended = std::mem::replace(&mut call.thread.frame, outer);
    if detached {
        call.runtime.shared.tasks[ended.task]
            .detached
            .store(true, SeqCst);
    } else if !ended.is_bare {
        complete(call, ended.task, ended.group, call.thread.member.place);
    }
    Ok(ended.task)
}

/// Ends a detached task. Any thread may do so, also one outside the team.
pub fn fulfil(call: &mut Call, id: TaskId) -> Step<()> {
    let tasks = &call.runtime.shared.tasks;
    let task = tasks
        .get(id)
        .filter(|task| task.detached.swap(false, SeqCst));
    let task = task.ok_or(Stall::Misuse(
        "omp_fulfill_event got an event that is not pending",
    ))?;
    let place = tasks[task.parent.load(Relaxed)].place();
    complete(call, id, task.group(), place);
    Ok(())
}

/// Tells all who wait for a task that it has ended. Siblings that it frees are queued at `place`.
fn complete(call: &mut Call, id: TaskId, group: Option<GroupId>, place: Place) {
    let shared = &call.runtime.shared;
    let task = &shared.tasks[id];
    let parent = &shared.tasks[task.parent.load(Relaxed)];
    let serial: Serial = task.serial.load(Relaxed);
    if serial != 0 {
        let freed = (parent.graph.lock().as_mut()).map(|graph| graph.finish(serial));
        for sibling in freed.into_iter().flatten() {
            queue::enqueue(call, place, sibling);
        }
    }
    if let Some(group) = group.map(|group| &shared.groups[group]) {
        let owner = ThreadId(group.owner.load(Relaxed));
        if group.unfinished.fetch_sub(1, SeqCst) == 1 {
            call.scheduler.wake(owner);
        }
    }
    if parent.children.fetch_sub(1, SeqCst) == 1 || serial != 0 {
        call.scheduler.wake(shared.thread_of(parent));
    }
    release(call, id);
}

/// Drops one reference to a task, and to each ancestor that this leaves unused.
fn release(call: &mut Call, mut id: TaskId) {
    let (shared, tasks) = (&call.runtime.shared, &call.runtime.shared.tasks);
    loop {
        let task = &tasks[id];
        let (parent, implicit) = (task.parent.load(Relaxed), task.depth.load(Relaxed) == 0);
        match task.references.fetch_sub(1, SeqCst) {
            2 if implicit => return call.scheduler.wake(shared.thread_of(task)),
            1 => tasks.give(&mut call.thread.free_tasks, id),
            _ => return,
        }
        id = parent;
    }
}

/// `taskwait`.
pub fn await_children(call: &mut Call) -> Step<Action> {
    if call.thread.frame.is_bare || call.task().children.load(SeqCst) == 0 {
        return Ok(Action::DONE);
    }
    queue::help_descendants(call)
}

/// `taskwait depend(…)`, which also precedes an undeferred task.
pub fn await_dependences(call: &mut Call, dependences: &[Dependence]) -> Step<Action> {
    if call.thread.frame.is_bare {
        return Ok(Action::DONE);
    }
    let is_blocked = |graph: &Graph| !graph.blockers(dependences).is_empty();
    if !call.task().graph.lock().as_deref().is_some_and(is_blocked) {
        return Ok(Action::DONE);
    }
    queue::help_descendants(call)
}

/// `taskyield`: another task to run, if there is one.
pub fn yield_task(call: &mut Call) -> Step<Action> {
    match queue::help_descendants(call) {
        Err(Stall::Wait) => Ok(Action::DONE),
        step => step,
    }
}
