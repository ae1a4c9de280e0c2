//! Checks a saved state, so that no call on it can panic or go on for ever.
//!
//! Every id must be in range, and every team, seat, task and group may have one holder at most. The
//! counts of tasks are made anew and compared. They may be too high, since a thread that exits inside
//! a task leaves them so. A stale thread id is harmless, as it is only ever woken.

use crate::saved::*;
use crate::team::Tally;
use crate::{doacross, limits};
use rove_abi::ThreadId;
use rove_saved::{Invalid, ensure};
use std::collections::{BTreeMap, HashSet};

type Checked<T = ()> = Result<T, Invalid>;

#[derive(PartialEq, Eq, Hash)]
enum Held {
    Seat(Place),
    Task(TaskId),
    Group(GroupId),
}

struct Checker<'a> {
    teams: &'a [Team],
    tasks: &'a [Task],
    groups: &'a [Group],
    held: HashSet<Held>,
    /// What has been found, by task: its references and its unfinished children; and by group, its tasks.
    references: Vec<u32>,
    children: Vec<u32>,
    members: Vec<u32>,
}

pub fn check(shared: &Shared, threads: &BTreeMap<ThreadId, Thread>) -> Checked {
    let (tasks, groups) = (&shared.tasks.records, &shared.groups.records);
    let mut checker = Checker {
        teams: &shared.teams.records,
        tasks,
        groups,
        held: HashSet::new(),
        references: vec![0; tasks.len()],
        children: vec![0; tasks.len()],
        members: vec![0; groups.len()],
    };
    checker.unused(
        [&shared.teams.free, &shared.orphaned_teams],
        &shared.tasks.free,
        &shared.groups.free,
    )?;
    for (id, team) in (0..).zip(checker.teams) {
        checker.team(id, team)?;
    }
    for (id, task) in (0..).zip(tasks) {
        checker.task(id, task)?;
    }
    let mut owed = 0;
    for (&id, thread) in threads {
        ensure(thread.id == id, "a thread has another's OpenMP state")?;
        checker.thread(thread)?;
        owed += thread.owed_workers as usize;
    }
    for &place in &shared.vacancies {
        ensure(place.number > 0, "a team's leader is yet to start")?;
        checker.take_seat(place)?;
    }
    ensure(
        owed <= shared.vacancies.len(),
        "more workers are to start than seats are empty",
    )?;
    checker.counts()
}

fn find<T>(records: &[T], id: u32) -> Checked<&T> {
    let missing = || Invalid("an OpenMP team, seat, task or task group is missing".into());
    records.get(id as usize).ok_or_else(missing)
}

fn controls(controls: &Controls) -> Checked {
    let is_sound = controls.threads > 0 && (1..=limits::TEAM_SIZE).contains(&controls.thread_limit);
    ensure(is_sound, "a limit on a team's size is out of range")
}

impl<'a> Checker<'a> {
    fn hold(&mut self, held: Held) -> Checked {
        ensure(
            self.held.insert(held),
            "an OpenMP team, seat, task or task group is in two places",
        )
    }

    fn seat(&self, place: Place) -> Checked<&'a Seat> {
        find(&find(self.teams, place.team)?.seats, place.number)
    }

    /// The first seat stands for the team, which a thread leads or which is unused.
    fn take_seat(&mut self, place: Place) -> Checked<&'a Seat> {
        self.hold(Held::Seat(place))?;
        self.seat(place)
    }

    fn unused(&mut self, teams: [&[TeamId]; 2], tasks: &[TaskId], groups: &[GroupId]) -> Checked {
        for team in teams.concat() {
            self.take_seat(Place { team, number: 0 })?;
        }
        for &id in tasks {
            self.hold(Held::Task(id))?;
            ensure(
                find(self.tasks, id)?.references == 0,
                "a free task is in use",
            )?;
        }
        for &id in groups {
            self.hold(Held::Group(id))?;
            ensure(
                find(self.groups, id)?.unfinished == 0,
                "a free task group is in use",
            )?;
        }
        Ok(())
    }

    fn region(&self, region: &Region, team: &Team) -> Checked {
        self.seat(region.parent)?;
        controls(&region.controls)?;
        let is_sound = (1..=team.seats.len()).contains(&(region.size as usize))
            && region.breadth.min(region.league_size) > 0
            // Each level has a team of its own.
            && (region.active_level..self.teams.len() as u32).contains(&region.level);
        ensure(is_sound, "a region's size or level is out of range")
    }

    fn team(&mut self, id: TeamId, team: &Team) -> Checked {
        self.region(&team.region, team)?;
        let tallies = [team.started, team.unfinished].map(|word| Tally(word).threads());
        let mut counts = (team.loops.iter().map(|slot| slot.finished_threads))
            .chain(tallies)
            .chain([team.barrier as u32]);
        let seats = team.seats.len() as u32;
        ensure(
            seats <= limits::TEAM_SIZE && counts.all(|count| count <= seats),
            "a team counts more members than it can have",
        )?;
        for (number, Seat { task, queue, .. }) in (0..).zip(&team.seats) {
            let implicit = find(self.tasks, *task)?;
            ensure(
                (implicit.depth, implicit.team, implicit.number) == (0, id, number),
                "a seat has another's implicit task",
            )?;
            self.references[*task as usize] += 1;
            ensure(
                queue.length as usize == queue.tasks.len(),
                "a queue of tasks has the wrong length",
            )?;
            for &task in &queue.tasks {
                self.unfinished(task)?;
            }
        }
        Ok(())
    }

    fn task(&mut self, id: TaskId, task: &Task) -> Checked {
        let seat = find(&find(self.teams, task.team)?.seats, task.number)?;
        if task.references > 0 && seat.task != id {
            let depth = find(self.tasks, task.parent)?.depth.checked_add(1);
            ensure(
                depth == Some(task.depth),
                "a task is not one level below its parent",
            )?;
            self.references[task.parent as usize] += 1;
        }
        if task.detached {
            self.unfinished(id)?;
        }
        task.graph
            .iter()
            .try_for_each(|graph| self.graph(id, graph))
    }

    fn graph(&mut self, parent: TaskId, graph: &Graph) -> Checked {
        // Only an earlier sibling blocks a task, so each count is whole when its task comes up.
        let mut blockers = BTreeMap::<Serial, u32>::new();
        for (&serial, node) in &graph.unfinished {
            let task = find(self.tasks, node.task)?;
            let is_sound = (task.parent, task.serial) == (parent, serial)
                && (1..=graph.last_serial).contains(&serial)
                && node.blockers == blockers.remove(&serial).unwrap_or(0);
            ensure(is_sound, "a task disagrees with its dependences")?;
            if node.blockers > 0 {
                self.unfinished(node.task)?;
            }
            (node.successors.iter()).for_each(|&later| *blockers.entry(later).or_default() += 1);
        }
        ensure(
            blockers.is_empty() && graph.fence <= graph.last_serial,
            "a dependence names no later task",
        )
    }

    /// For an explicit task that is queued, blocked, running or detached. Returns its group.
    fn unfinished(&mut self, id: TaskId) -> Checked<Option<GroupId>> {
        self.hold(Held::Task(id))?;
        let task = find(self.tasks, id)?;
        let start =
            (task.start).filter(|(_, frame)| frame.task == id && !frame.is_bare && task.depth > 0);
        let (_, frame) = start.ok_or_else(|| Invalid("a task was never made".into()))?;
        controls(&frame.controls)?;
        find(self.tasks, task.parent)?;
        self.references[id as usize] += 1;
        self.children[task.parent as usize] += 1;
        if let Some(group) = frame.group {
            find(self.groups, group)?;
            self.members[group as usize] += 1;
        }
        Ok(frame.group)
    }

    fn thread(&mut self, thread: &Thread) -> Checked {
        self.unused(
            [&thread.idle_teams, &thread.solo_teams],
            &thread.free_tasks,
            &thread.free_groups,
        )?;
        let members = thread.outer_members.iter().chain([&thread.member]);
        let frames = thread.outer_frames.iter().chain([&thread.frame]);
        let (mut members, mut outer) = (members.peekable(), None::<&Frame>);
        for (depth, frame) in frames.enumerate() {
            controls(&frame.controls)?;
            let inherited = match (members.next_if(|it| it.frame_depth == depth), outer) {
                (Some(member), _) => self.member(thread.id, member, frame).map(|()| None)?,
                (None, Some(_)) if !frame.is_bare => self.unfinished(frame.task)?,
                (None, Some(outer)) if !outer.is_bare && outer.task == frame.task => outer.group,
                _ => return Err(Invalid("a thread's task has no creator".into())),
            };
            // The groups that the task has begun lead back to the one that it was made in.
            let mut group = frame.group;
            while let Some(id) = group.filter(|_| group != inherited) {
                self.hold(Held::Group(id))?;
                group = find(self.groups, id)?.outer.checked_sub(1);
            }
            ensure(group == inherited, "a task has left its group")?;
            outer = Some(frame);
        }
        ensure(members.next().is_none(), "a thread's region has no task")
    }

    fn member(&mut self, thread: ThreadId, member: &Member, frame: &Frame) -> Checked {
        let seat = self.take_seat(member.place)?;
        let team = find(self.teams, member.place.team)?;
        ensure(
            (seat.thread, seat.task) == (thread, frame.task) && !frame.is_bare,
            "a thread is in another's seat",
        )?;
        self.region(&member.region, team)?;
        let is_current =
            (member.epoch, member.region.size) == (Tally(team.started).epoch(), team.region.size);
        ensure(
            is_current || member.stage == Stage::Finished,
            "a thread is in another region than its team",
        )?;
        member.doacross.iter().try_for_each(|nest| {
            ensure(
                doacross::fits(&nest.extents),
                limits::TOO_MANY_DOACROSS_ITERATIONS,
            )
        })
    }

    fn counts(&self) -> Checked {
        for ((task, &references), &children) in
            self.tasks.iter().zip(&self.references).zip(&self.children)
        {
            let is_sound = (references..=references + 1).contains(&task.references)
                && (children..=task.references).contains(&task.children);
            ensure(is_sound, "a task has a wrong count of its children")?;
        }
        let is_sound = (self.groups.iter().zip(&self.members)).all(|(group, &members)| {
            group.unfinished >= members && group.outer as usize <= self.groups.len()
        });
        ensure(
            is_sound,
            "a task group has a wrong count of its tasks, or no outer group",
        )
    }
}
