//! Makes a loaded part follow its order, by the rules of the agent's driver.

use std::collections::VecDeque;
use std::time::Duration;

use rove_protocol::link::{Commit, Finish, Goal, Hello, Notice, Order, Report, Round, Stage};
use rove_status::{Progress, Status, Usage};

use super::network::{Asker, Assignment, Call};
use super::program::{Computation, Shared, State};
use super::runner::{Halt, Step, answered};
use super::spool::Spool;
use super::{Fault, World, struck};

#[derive(Clone)]
pub enum Ending {
    Finished(Finish),
    Disconnected,
}

enum Saving {
    /// It waits for the other parts to stop too.
    Stopping,
    Flushing(State),
    Committing(State),
}

pub struct Driver {
    shared: Shared,
    part: usize,
    ranks: Vec<u32>,
    time_limit: Option<Duration>,
    disk_limit: Option<u64>,
    pub disk_is_full: bool,
    has_started: bool,
    round: Round,
    saving: Option<Saving>,
    saved_at: Duration,
    /// One streams, and the other confirms a checkpoint's output.
    spools: [Spool; 2],
    uploader: Asker,
    notifier: Asker,
    notices: VecDeque<Notice>,
}

impl Driver {
    pub fn new(
        world: &mut World,
        host: &Hello,
        order: Order,
        assignment: &Assignment,
        state: State,
    ) -> Step<Self> {
        let parts = &assignment.parts;
        // The assignment of a target that is called off may be that of the next run with its attempt.
        let ranks = (parts.get(order.part)).ok_or(Halt::Broken("it has no ranks".into()))?;
        let mut placed = parts.concat();
        placed.sort_unstable();
        placed.retain(|&rank| rank < state.living_ranks());
        let is_whole = placed.iter().copied().eq(0..state.living_ranks());
        if !is_whole {
            return Err(Halt::Broken(format!("BUG: it has the ranks {parts:?}")));
        }
        let mut ranks = ranks.clone();
        ranks.retain(|&rank| rank < state.living_ranks());
        let asker = || Asker::new(&host.name, order.run);
        let spools = [(); 2].map(|()| Spool::new(asker(), &ranks, &state));
        let saved_at = state.running;
        let shared = (world.programs).join(order.run, (order.part, parts.len()), state);
        shared.borrow_mut().seats[order.part].speed = host.speed;
        Ok(Self {
            shared,
            part: order.part,
            ranks,
            time_limit: assignment.time_limit,
            disk_limit: host.job_disk_bytes,
            disk_is_full: false,
            has_started: false,
            round: Round::default(),
            saving: None,
            saved_at,
            spools,
            uploader: asker(),
            notifier: asker(),
            notices: VecDeque::new(),
        })
    }

    /// Its cores and ranks, while it computes.
    pub fn holding(&self) -> Option<(u32, usize)> {
        let computation = self.shared.borrow();
        let living = computation.state.living_ranks();
        let ranks = self.ranks.iter().filter(|&&rank| rank < living).count();
        let cores = computation.seats[self.part].cores;
        computation.is_computing().then_some((cores, ranks))
    }

    pub fn drive(&mut self, world: &mut World, order: Order, report: &mut Report) -> Step<Ending> {
        let shared = self.shared.clone();
        let computation = &mut *shared.borrow_mut();
        let is_due = computation.state.running >= self.saved_at + computation.program.every;
        self.obey(computation, order, is_due);
        computation.seats[self.part].is_stalled = self.disk_is_full || self.is_halted(computation);
        self.save(world, computation);
        if let Some(notice) = self.notices.front()
            && (self.notifier)
                .poll(&mut world.network, || Call::Notice(notice.clone()))
                .is_some()
        {
            self.notices.pop_front();
        }
        let streamed = self.spools[0].stream(&mut world.network, &computation.state);
        if let Err(Halt::Broken(cause)) = streamed {
            return Err(Halt::Broken(cause));
        }

        report.rounds_over = self.round.serial - u64::from(self.saving.is_some());
        report.checkpoint_due = is_due && self.saving.is_none();
        report.stands_still = self.has_started && !computation.seats[self.part].is_running;
        if self.has_started {
            (report.stage, report.status) = (Stage::Started, self.status(computation));
        }
        let ending = self.ending(computation, order).ok_or(Halt::Waiting)?;
        computation.seats[self.part].is_gone = true;
        Ok(ending)
    }

    /// A job on one host stops at a limit by itself.
    fn is_halted(&self, computation: &Computation) -> bool {
        let is_late = (self.time_limit).is_some_and(|limit| computation.state.running >= limit);
        let is_large = (self.disk_limit).is_some_and(|limit| computation.files_bytes() > limit);
        computation.seats.len() == 1 && (is_late || is_large)
    }

    fn ending(&self, computation: &Computation, order: Order) -> Option<Ending> {
        let finish = if computation.state.has_ended() {
            Finish {
                exit_code: computation.program.exit_code,
                cancelled: false,
                reason: None,
                usage: self.usage(computation, &computation.state),
            }
        } else if order.goal == Goal::Cancel {
            Finish::cancelled()
        } else {
            let is_broken = self.has_started && computation.seats.iter().any(|it| it.is_gone);
            return is_broken.then_some(Ending::Disconnected);
        };
        Some(Ending::Finished(finish))
    }

    fn obey(&mut self, computation: &mut Computation, order: Order, is_due: bool) {
        let seat = &mut computation.seats[self.part];
        seat.cores = order.cores;
        let hold = order.goal == Goal::Hold;
        let next = match order.round {
            Some(called) => (called.serial > self.round.serial).then_some(called),
            None => (order.request > self.round.request || is_due && !hold).then_some(Round {
                serial: self.round.serial + 1,
                request: order.request,
                hold,
            }),
        };
        if order.goal != Goal::Run && !(hold && next.is_some()) {
            return;
        }
        (seat.is_running, self.has_started) = (true, true);
        if let Some(round) = next.filter(|_| self.saving.is_none()) {
            let hold = hold && round.hold;
            (self.round, self.saving) = (Round { hold, ..round }, Some(Saving::Stopping));
            (seat.is_running, seat.stops) = (!hold, seat.stops + 1);
            self.saved_at = computation.state.running;
        }
    }

    fn save(&mut self, world: &mut World, computation: &Computation) {
        match self.next_of_saving(world, computation) {
            Ok(next) => self.saving = next,
            Err(Halt::Waiting) => {}
            Err(Halt::Broken(reason)) => {
                self.notices.push_back(Notice::CheckpointFailed {
                    request: self.round.request,
                    reason,
                    is_lasting: false,
                });
                self.saving = None;
            }
        }
    }

    fn next_of_saving(
        &mut self,
        world: &mut World,
        computation: &Computation,
    ) -> Step<Option<Saving>> {
        Ok(match self.saving.as_ref().ok_or(Halt::Waiting)? {
            Saving::Stopping => {
                let stops = computation.seats[self.part].stops;
                let state = computation.snapshots.get(stops - 1).ok_or(Halt::Waiting)?;
                if self.disk_is_full {
                    return Err(Halt::Broken("the disk is full".into()));
                } else if world.fails(Fault::SaveFails, 6) {
                    struck("save fails", format_args!("round {}", self.round.serial));
                    return Err(Halt::Broken("the disk fails".into()));
                }
                Some(Saving::Flushing(state.clone()))
            }
            Saving::Flushing(state) => {
                self.spools[1].flush(&mut world.network, state)?;
                Some(Saving::Committing(state.clone()))
            }
            Saving::Committing(state) => {
                let usage = self.usage(computation, state);
                let commit = Commit {
                    part: self.part,
                    round: self.round,
                    bytes_sent: usage.memory_bytes >> world.rng.u32(0..8),
                    usage,
                    ..Commit::default()
                };
                let call = || Call::Commit(commit, state.clone());
                answered(self.uploader.poll(&mut world.network, call))?;
                None
            }
        })
    }

    fn usage(&self, computation: &Computation, state: &State) -> Usage {
        let running_seconds = state.running.as_secs_f64();
        let progress = Progress {
            done: state.logs[0].len() as u64,
            total: super::program::STEPS as u64,
            seconds_left: (state.done > 0.0)
                .then(|| running_seconds * (1.0 - state.done).max(0.0) / state.done),
        };
        // Not every program tells its progress.
        let tells = (computation.program.work as u64).is_multiple_of(2);
        Usage {
            running_seconds,
            memory_bytes: computation.program.rank_bytes * self.ranks.len() as u64,
            in_parallel_region: true,
            progress: (tells && self.part == 0).then_some(progress),
        }
    }

    fn status(&self, computation: &Computation) -> Status {
        let (state, cores) = (&computation.state, computation.seats[self.part].cores);
        let usage = self.usage(computation, state);
        let load = |&rank: &u32| (rank, cores as f32 / self.ranks.len() as f32);
        Status {
            cores,
            loads: self.ranks.iter().map(load).collect(),
            is_adapting: state.active != state.wanted,
            data_bytes: usage.memory_bytes,
            resident_bytes: None,
            files_bytes: (self.part == 0).then(|| computation.files_bytes()),
            waits_for_disk: self.disk_is_full,
            usage,
        }
    }

    pub fn flush(&mut self, world: &mut World) -> Step<()> {
        self.spools[0].flush(&mut world.network, &self.shared.borrow().state)
    }

    pub fn printed(&self) -> Vec<(u32, Vec<u64>)> {
        self.spools[0].printed(&self.shared.borrow().state)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.shared.borrow_mut().seats[self.part].is_gone = true;
    }
}
