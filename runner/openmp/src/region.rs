//! Starting, running and ending parallel regions and leagues.

use crate::team::{Place, Region, Tally, TeamId};
use crate::thread::{Frame, Member, Stage};
use crate::{Action, Call, GuestPtr, Stall, Step, limits};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// A construct that starts a team.
#[derive(Clone, Copy, Debug)]
pub enum Fork {
    /// `parallel`. It is `redividable` if the compiler found that it may be sliced.
    Parallel {
        closure: GuestPtr,
        redividable: bool,
    },
    /// `parallel if(false)`, whose body the guest calls itself.
    Serialized,
    /// `teams`.
    League { closure: GuestPtr },
}

impl Call<'_> {
    /// Notes the clauses of this thread's next [`Fork`]. Zero stands for no clause.
    pub fn request(&mut self, size: u32, thread_limit: u32) {
        self.thread.requested_size = size;
        self.thread.requested_thread_limit = thread_limit;
    }

    /// Starts a team with this thread as its leader, which then calls [`Call::advance`].
    /// `construct` is an address that no other construct has.
    pub fn fork(&mut self, fork: Fork, construct: GuestPtr) -> Step<()> {
        let shared = &self.runtime.shared;
        let mut region = self.describe(fork, construct);
        region.lineage = self.thread.lineage_of(construct, region.size);
        let id = self.choose_team(&region)?;
        let team = &shared.teams[id];
        self.thread.owed_workers += shared.add_seats(id, self.seats_wanted(&region))?;

        let leader = team.seat(0);
        if leader.thread.load(Relaxed) != self.thread.id {
            leader.thread.store(self.thread.id, SeqCst);
        }
        let epoch = Tally(team.started.load(Relaxed)).epoch() + 1;
        let tally = Tally::new(epoch, region.size);
        team.region.post(region);
        team.unfinished.store(tally.0, Relaxed);
        team.started.store(tally.0, SeqCst);
        team.wake(region.size, self.scheduler);

        self.thread
            .push_frame(Frame::implicit(leader.task, region.controls));
        let depth = self.thread.outer_frames.len();
        let mut member = Member::new(
            Place {
                team: id,
                number: 0,
            },
            epoch,
            region,
            depth,
        );
        if matches!(fork, Fork::Serialized) {
            member.stage = Stage::Running;
        }
        let outer = std::mem::replace(&mut self.thread.member, member);
        if self.thread.outer_members.is_empty() {
            shared.open_regions.fetch_add(1, Relaxed);
        }
        self.thread.outer_members.push(outer);
        Ok(())
    }

    fn describe(&mut self, fork: Fork, construct: GuestPtr) -> Region {
        let environment = &self.runtime.environment;
        let requested = std::mem::take(&mut self.thread.requested_size);
        let outer = &self.thread.member.region;
        let mut region = Region {
            size: 1,
            level: outer.level + 1,
            parent: self.thread.member.place,
            is_league: false,
            controls: self.thread.frame.controls,
            sliced_from: None,
            ..*outer
        };
        let controls = region.controls;
        match fork {
            Fork::Serialized => region.closure = 0,
            Fork::League { closure } => return self.describe_league(closure, requested),
            Fork::Parallel {
                closure,
                redividable,
            } => {
                region.closure = closure;
                if outer.active_level < controls.max_active_levels {
                    let wanted = if requested > 0 {
                        requested
                    } else {
                        controls.threads
                    };
                    region.size = wanted.min(controls.thread_limit / outer.breadth).max(1);
                    if environment.elastic && controls.dynamic {
                        let share = self.scheduler.cores() / outer.breadth / outer.league_size;
                        region.size = region.size.min(share).max(1);
                        let outermost = self.thread.outer_members.is_empty();
                        if redividable && outermost {
                            let now = self.scheduler.now_ns();
                            region.sliced_from = Some(self.thread.history.begin(construct, now));
                        }
                    }
                }
            }
        }
        region.active_level += u32::from(region.size > 1);
        region.breadth *= region.size;
        if let Some(&threads) = environment.nested_threads.get(region.level as usize - 1) {
            region.controls.threads = threads;
        }
        region
    }

    fn describe_league(&mut self, closure: GuestPtr, requested: u32) -> Region {
        let requested_limit = std::mem::take(&mut self.thread.requested_thread_limit);
        let or = |clause: u32, default: u32| if clause > 0 { clause } else { default };
        let most = limits::LEAGUE_SIZE.max(self.runtime.environment.threads);
        let size = or(requested, self.league_size()).clamp(1, most.min(limits::TEAM_SIZE));
        let mut controls = self.thread.frame.controls;
        let limit = or(requested_limit, self.league_thread_limit());
        controls.threads = or(limit, controls.threads / size).clamp(1, controls.threads);
        controls.thread_limit = or(limit, controls.thread_limit).min(limits::TEAM_SIZE);
        Region {
            closure,
            size,
            breadth: 1,
            is_league: true,
            league_size: size,
            controls,
            ..Region::default()
        }
    }

    fn choose_team(&mut self, region: &Region) -> Step<TeamId> {
        let shared = &self.runtime.shared;
        if !has_workers(region) {
            return shared.teams.take(&mut self.thread.solo_teams);
        }
        let idle = self
            .thread
            .idle_teams
            .pop()
            .or_else(|| shared.orphaned_teams.lock().pop());
        idle.map_or_else(|| shared.teams.add(), Ok)
    }

    /// A sliced region keeps one worker in reserve, so that a new core has a thread at once.
    pub(crate) fn seats_wanted(&self, region: &Region) -> u32 {
        match region.sliced_from {
            None => region.size,
            Some(_) => (self.scheduler.cores() + 1)
                .min(most_slicers(region))
                .max(region.size),
        }
    }

    /// Makes a new thread the worker of an empty seat. It then calls [`Call::advance`] for ever.
    pub fn serve(&mut self) -> Step<()> {
        let shared = &self.runtime.shared;
        let vacancy = shared.vacancies.lock().pop();
        let place = vacancy.ok_or(Stall::Misuse("a worker started that no team asked for"))?;
        let seat = shared.teams[place.team].seat(place.number);
        seat.thread.store(self.thread.id, SeqCst);
        self.thread
            .push_frame(Frame::implicit(seat.task, self.thread.frame.controls));
        let mut member = Member::new(place, 0, Region::default(), self.thread.outer_frames.len());
        member.stage = Stage::Finished;
        self.thread
            .outer_members
            .push(std::mem::replace(&mut self.thread.member, member));
        Ok(())
    }

    /// Takes a member through its region. Only a leader is ever [`Action::Done`].
    pub fn advance(&mut self) -> Step<Action> {
        if self.thread.outer_members.is_empty() || self.thread.in_explicit_task() {
            return Err(Stall::Misuse("a parallel region ended that had not begun"));
        }
        loop {
            if self.thread.owed_workers > 0 {
                self.thread.owed_workers -= 1;
                return Ok(Action::SpawnWorker);
            }
            let stage = self.thread.member.stage;
            self.thread.member.stage = match stage {
                Stage::Starting => {
                    self.thread.member.stage = Stage::Running;
                    return Ok(Action::RunRegion(self.thread.member.region.closure));
                }
                Stage::Running if self.wants_another_slice() => Stage::Starting,
                Stage::Running => Stage::Draining,
                Stage::Draining if !self.implicit_task_is_drained() => return self.help(),
                Stage::Draining => {
                    let team = self.team();
                    if self.thread.is_in_outermost_region() {
                        team.unfinished.bring(self.path);
                    }
                    if Tally(team.unfinished.fetch_sub(1, SeqCst)).threads() == 1 {
                        self.scheduler.wake(team.seat(0).thread.load(Relaxed));
                    }
                    Stage::Finished
                }
                Stage::Finished if self.thread.member.place.number == 0 => return self.join(),
                Stage::Finished if self.enter_new_region()? => Stage::Starting,
                Stage::Finished => return self.help(),
            };
        }
    }

    /// For an idle worker: takes its part in the team's newest region, if it has one.
    fn enter_new_region(&mut self) -> Step<bool> {
        let team = self.team();
        let started = Tally(team.started.load(SeqCst));
        let member = &self.thread.member;
        let invited = started.epoch() != member.epoch && member.place.number < started.threads();
        if !invited && !self.join_sliced_loop(started.epoch())? {
            return Ok(false);
        }
        let region = team.region.read();
        let Member {
            place, frame_depth, ..
        } = self.thread.member;
        self.thread.member = Member::new(place, started.epoch(), region, frame_depth);
        self.thread.frame = Frame::implicit(self.thread.frame.task, region.controls);
        Ok(true)
    }

    /// For a leader that has finished: ends the region once every member has.
    fn join(&mut self) -> Step<Action> {
        let (shared, team) = (&self.runtime.shared, self.team());
        if Tally(team.unfinished.load(SeqCst)).threads() > 0 {
            return self.help();
        }
        if self.thread.is_in_outermost_region() {
            team.unfinished.close(self.path);
        }
        let thread = &mut *self.thread;
        let (Some(member), Some(frame)) = (thread.outer_members.pop(), thread.outer_frames.pop())
        else {
            return Err(Stall::Misuse("a parallel region ended that had not begun"));
        };
        let ended = std::mem::replace(&mut thread.member, member);
        thread.frame = frame;
        team.reset(ended.loops);
        if ended.region.sliced_from.is_some() {
            team.sliced.reset();
            thread.history.end(self.scheduler.now_ns());
        }
        if has_workers(&ended.region) {
            thread.idle_teams.push(ended.place.team);
        } else {
            shared.teams.give(&mut thread.solo_teams, ended.place.team);
        }
        if thread.outer_members.is_empty() {
            shared.open_regions.fetch_sub(1, Relaxed);
        }
        Ok(Action::Done)
    }
}

fn has_workers(region: &Region) -> bool {
    region.size > 1 || region.sliced_from.is_some()
}

/// The most threads that may work on a sliced region at once.
pub(crate) fn most_slicers(region: &Region) -> u32 {
    region.controls.threads.min(region.controls.thread_limit)
}
