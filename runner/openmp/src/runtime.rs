//! What a rank's threads share, and how it is saved and restored.

use crate::group::Group;
use crate::mirror::Mirror;
use crate::pool::Pool;
use crate::saved::{self, Frame, Member, Place, Region, TaskId, TeamId};
use crate::sync::{AtomicU32, Mutex};
use crate::task::Task;
use crate::team::{Seat, Tally, Team};
use crate::{Environment, Step, Thread, validate};
use crossbeam_utils::CachePadded;
use rove_abi::ThreadId;
use rove_saved::Invalid;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

pub struct Runtime {
    pub(crate) environment: Environment,
    pub(crate) shared: Shared,
}

impl Runtime {
    pub fn new(environment: Environment) -> Self {
        let shared = Shared::default();
        Self {
            environment,
            shared,
        }
    }

    /// No call may be running.
    pub fn save(&self) -> saved::Shared {
        self.shared.to_saved()
    }

    /// Takes all of the rank's threads that have OpenMP state, since they are checked together.
    pub fn restore(
        environment: Environment,
        shared: saved::Shared,
        threads: impl IntoIterator<Item = (ThreadId, saved::Thread)>,
    ) -> Result<(Self, BTreeMap<ThreadId, Thread>), Invalid> {
        let mut threads: BTreeMap<_, _> = threads.into_iter().collect();
        for thread in threads.values_mut() {
            // The first release stored zeros for a worker that had not yet been in a region.
            if thread.member.region == Region::default() {
                thread.member.region = Region::initial(thread.frame.controls);
            }
        }
        validate::check(&shared, &threads)?;
        let threads = (threads.into_iter()).map(|(id, thread)| (id, Thread::from_saved(thread)));
        let mut runtime = Self::new(environment);
        runtime.shared = Shared::from_saved(shared);
        Ok((runtime, threads.collect()))
    }

    #[inline]
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn in_parallel_region(&self) -> bool {
        self.shared.open_regions.load(Relaxed) > 0
    }

    /// The state for a thread's first call: it is the initial thread of a team of one.
    pub fn adopt(&self, id: ThreadId) -> Step<Thread> {
        let (shared, mut thread) = (&self.shared, Thread::default());
        let team = shared.teams.take(&mut thread.solo_teams)?;
        shared.add_seats(team, 1)?;
        let (place, team) = (Place { team, number: 0 }, &shared.teams[team]);
        let region = Region::initial(self.environment.initial);
        team.region.store(region);
        team.seat(0).thread.store(id.0, SeqCst);
        thread.id = id;
        thread.member = Member::new(place, Tally(team.started.load(SeqCst)).epoch(), region, 0);
        thread.frame = Frame::implicit(team.seat(0).task, region.controls);
        Ok(thread)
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

#[derive(Default)]
pub struct Shared {
    /// Boxed, since a pool begins with room for 32, and most ranks need two.
    pub teams: Pool<Box<Team>>,
    pub tasks: Pool<Task>,
    pub groups: Pool<Group>,
    /// Teams whose leader has ended, with their workers.
    pub orphaned_teams: Mutex<Vec<TeamId>>,
    /// Seats whose worker has been asked for and has not yet started.
    pub vacancies: Mutex<Vec<Place>>,
    /// `omp_set_num_teams` and `omp_set_teams_thread_limit`; zero if not called.
    pub league_size: AtomicU32,
    pub league_thread_limit: AtomicU32,
    /// Outermost parallel regions that are running.
    pub open_regions: CachePadded<AtomicU32>,
}

mirror!(Shared: teams, tasks, groups, orphaned_teams, vacancies, league_size, league_thread_limit, open_regions);

impl Shared {
    /// Gives a team at least `size` seats, and returns how many workers must be spawned for them.
    pub fn add_seats(&self, id: TeamId, size: u32) -> Step<u32> {
        let team = &self.teams[id];
        if team.seats.count() >= size as usize {
            return Ok(0);
        }
        let _growing = team.growing.lock();
        let mut workers = 0;
        for number in team.seats.count() as u32..size {
            let place = Place { team: id, number };
            let task = self.tasks.add()?;
            self.tasks[task].make_implicit(place);
            team.seats.push(Seat {
                task,
                ..Seat::default()
            });
            if number > 0 {
                self.vacancies.lock().push(place);
                workers += 1;
            }
        }
        Ok(workers)
    }

    /// The thread of the seat where a task runs or ran.
    pub fn thread_of(&self, task: &Task) -> ThreadId {
        let Place { team, number } = task.place();
        self.teams[team].seat(number).thread()
    }

    pub fn descends(&self, mut task: TaskId, ancestor: TaskId) -> bool {
        for _ in self.tasks[ancestor].depth.load(Relaxed)..self.tasks[task].depth.load(Relaxed) {
            task = self.tasks[task].parent.load(Relaxed);
        }
        task == ancestor
    }
}
