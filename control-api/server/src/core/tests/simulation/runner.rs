//! One part of a run, from its assignment to its result, as the agent's supervisor sees it through.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use rove_protocol::link::{
    Blame, Finish, Goal, Hello, Listener, Order, Origin, Report, Secret, Stage,
};
use rove_protocol::{Code, Problem};

use super::agent::Condition;
use super::driver::{Driver, Ending};
use super::network::{Answer, Asker, Assignment, Call};
use super::program::State;
use super::{Chance, World, now};

pub enum Halt {
    Waiting,
    Broken(String),
}

pub type Step<T> = Result<T, Halt>;

pub fn answered(answer: Option<Result<Answer, Problem>>) -> Step<Answer> {
    let answer = answer.ok_or(Halt::Waiting)?;
    answer.map_err(|problem| Halt::Broken(problem.detail))
}

enum Phase {
    Assigning,
    /// It compiles or restores until then, and has then done all that it can for this origin.
    Preparing(Duration, Origin),
    Fetching(Origin),
    Gathering,
    Driving,
    Flushing(Ending),
    /// The files take until then.
    HandingIn(Duration, Finish),
    Over,
}

pub struct Runner {
    pub order: Order,
    pub report: Report,
    host: Hello,
    phase: Phase,
    asker: Asker,
    assignment: Assignment,
    loaded: State,
    driver: Option<Driver>,
}

impl Runner {
    pub fn new(host: &Hello, order: Order) -> Self {
        Self {
            order,
            report: Report::loading(order),
            host: host.clone(),
            phase: Phase::Assigning,
            asker: Asker::new(&host.name, order.run),
            assignment: Assignment::default(),
            loaded: State::default(),
            driver: None,
        }
    }

    /// The cores and the reserved memory that it computes with.
    pub fn holding(&self) -> Option<(u32, u64)> {
        let (cores, ranks) = self.driver.as_ref()?.holding()?;
        Some((cores, self.assignment.reserved_bytes * ranks as u64))
    }

    pub fn die(&mut self, cause: String, blame: Blame) {
        if !matches!(self.phase, Phase::Over) {
            self.report.blame = blame;
            self.end(Stage::Broken(cause));
        }
    }

    fn end(&mut self, stage: Stage) {
        (self.report.stage, self.phase, self.driver) = (stage, Phase::Over, None);
    }

    pub fn tick(&mut self, world: &mut World, condition: Condition) {
        let is_loading = self.driver.is_none() && self.report.stage == Stage::Loading;
        if condition.is_failing || condition.is_full && is_loading {
            self.die("its runner cannot be started".into(), Blame::Host);
        } else if self.driver.is_some() && world.programs.is_poisoned(self.order.run.job) {
            self.die("its runner died".into(), Blame::Job);
        }
        if let Some(driver) = &mut self.driver {
            driver.disk_is_full = condition.is_full;
        }
        let is_loading = is_loading && !matches!(self.phase, Phase::Over);
        let is_cancelled = is_loading && self.order.goal == Goal::Cancel;
        if is_cancelled && !matches!(self.phase, Phase::HandingIn(..)) {
            self.asker.give_up();
            self.phase = Phase::HandingIn(now(), Finish::cancelled());
        }
        match self.next_phase(world) {
            Ok(phase) => self.phase = phase,
            Err(Halt::Waiting) => {}
            Err(Halt::Broken(cause)) => self.die(cause, Blame::Host),
        }
    }

    fn ask(&mut self, world: &mut World, call: Call) -> Step<Answer> {
        answered(self.asker.poll(&mut world.network, || call))
    }

    fn next_phase(&mut self, world: &mut World) -> Step<Phase> {
        let order = self.order;
        Ok(match &self.phase {
            Phase::Assigning => {
                if let Answer::Assignment(assignment) = self.ask(world, Call::Assignment)? {
                    self.assignment = assignment;
                }
                let compiled = now() + world.rng.seconds(0..2);
                Phase::Preparing(compiled, Origin::Upcoming { preview: None })
            }
            Phase::Preparing(until, _) if now() < *until => return Err(Halt::Waiting),
            Phase::Preparing(_, Origin::Checkpoint(_)) => Phase::Gathering,
            Phase::Preparing(..) if order.origin == Origin::Beginning => Phase::Gathering,
            &Phase::Preparing(_, prepared) => {
                self.report.prepared = Some(prepared);
                if order.origin == prepared {
                    return Err(Halt::Waiting);
                }
                Phase::Fetching(order.origin)
            }
            &Phase::Fetching(origin) => {
                let (Origin::Checkpoint(number)
                | Origin::Upcoming {
                    preview: Some(number),
                }) = origin
                else {
                    panic!("the order of {} has gone back to {origin:?}", order.run);
                };
                if let Answer::Checkpoint(state) = self.ask(world, Call::Fetch(number))? {
                    self.loaded = state;
                }
                Phase::Preparing(now() + world.rng.seconds(0..1), origin)
            }
            Phase::Gathering => {
                self.gather(world)?;
                let state = self.loaded.clone().with_world(self.assignment.world);
                let driver = Driver::new(world, &self.host, order, &self.assignment, state)?;
                (self.driver, self.report.stage) = (Some(driver), Stage::Ready);
                Phase::Driving
            }
            Phase::Driving => {
                let driver = self.driver.as_mut().expect("it is loaded");
                Phase::Flushing(driver.drive(world, order, &mut self.report)?)
            }
            Phase::Flushing(ending) => {
                if let Some(driver) = &mut self.driver {
                    driver.flush(world)?;
                }
                match ending.clone() {
                    Ending::Finished(finish) => {
                        Phase::HandingIn(now() + world.rng.seconds(0..3), finish)
                    }
                    Ending::Disconnected => {
                        self.end(Stage::Disconnected("it lost another host".into()));
                        Phase::Over
                    }
                }
            }
            Phase::HandingIn(until, _) if now() < *until => return Err(Halt::Waiting),
            Phase::HandingIn(_, finish) => self.hand_in(world, finish.clone())?,
            Phase::Over => Phase::Over,
        })
    }

    fn gather(&mut self, world: &mut World) -> Step<()> {
        if self.assignment.parts.len() == 1 {
            return Ok(());
        }
        self.report.listener = Some(Listener {
            encrypted: true,
            address: SocketAddr::from((Ipv4Addr::LOCALHOST, 1)),
            secret: Secret([0; 32]),
        });
        if !self.order.gathered && !self.asker.is_waiting() {
            return Err(Halt::Waiting);
        }
        match self.ask(world, Call::Group)? {
            Answer::Whether(true) => Ok(()),
            _ => Err(Halt::Waiting),
        }
    }

    fn hand_in(&mut self, world: &mut World, finish: Finish) -> Step<Phase> {
        let answer = self.asker.poll(&mut world.network, || {
            let printed = self.driver.as_ref().map_or(Vec::new(), Driver::printed);
            Call::Finish(self.order.part, finish.clone(), printed)
        });
        if let Some(Err(problem)) = &answer
            && problem.code == Code::Incomplete
        {
            return Ok(Phase::Flushing(Ending::Finished(finish)));
        }
        answered(answer)?;
        self.end(Stage::Broken("its supervisor has stopped".into()));
        Ok(Phase::Over)
    }
}
