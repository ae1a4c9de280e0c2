//! Hosts, and their agents, which dial, report, obey and leave as the real ones do.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use rove_protocol::link::{Blame, Goal, Hello, Order, Report, RunId, ToAgent, ToServer};

use super::runner::Runner;
use super::{Chance, LEASE, STORM, World, now, struck, tell};

pub const LEAST_CORES: u32 = 2;
pub const MEMORY_BYTES: u64 = 8 << 30;
/// The `--job-disk` of the hosts that have one.
pub const JOB_DISK_BYTES: u64 = 1 << 30;
const HEARTBEAT: Duration = Duration::from_millis(1500);
const GRACE: Duration = Duration::from_secs(25);

pub struct Host {
    pub offer: Hello,
    /// How long each of its agents may stay.
    pub reservation: Option<Duration>,
    agent: Option<Agent>,
    /// Until then it does nothing: it is frozen, or has no agent.
    wakes: Duration,
    starts: u32,
    disk_is_full_until: Duration,
    /// Once it breaks every run, whether its own check notices.
    fails: Option<bool>,
}

/// What a host's runners meet in this tick.
#[derive(Clone, Copy)]
pub struct Condition {
    pub is_full: bool,
    pub is_failing: bool,
    is_closed: bool,
}

struct Agent {
    hello: Hello,
    link: Option<Link>,
    runs: BTreeMap<RunId, Runner>,
    reservation_end: Option<Duration>,
    /// Once it is leaving, by when.
    deadline: Option<Duration>,
}

struct Link {
    number: u64,
    is_welcome: bool,
    has_said_leaving: bool,
    has_said_closed: bool,
    last_heard: Duration,
    next_beat: Duration,
    last_reports: Vec<Report>,
}

impl Host {
    /// The first two are always there and share a site, and the first is as large as any.
    pub fn choose(rng: &mut Rng) -> Vec<Self> {
        let names = &["a", "b", "c", "d", "e"][..rng.usize(2..=5)];
        let host = |(index, name): (usize, &&str)| {
            let is_far = index > 1 && rng.u32(0..3) == 0;
            let offer = Hello {
                name: name.to_string(),
                site: if is_far { "far" } else { "near" }.into(),
                cores: match index {
                    0 => 8,
                    _ => LEAST_CORES << rng.u32(0..3),
                },
                memory_bytes: MEMORY_BYTES,
                job_disk_bytes: (index > 0 && rng.bool()).then_some(JOB_DISK_BYTES),
                speed: [0.5, 1.0, 1.0, 1.05, 2.0][rng.usize(0..5)],
                ..Hello::default()
            };
            let reservation = (index > 1 && rng.bool()).then(|| rng.seconds(90..400));
            tell(format_args!("{offer:?}, for {reservation:?}"));
            Self {
                offer,
                reservation,
                agent: None,
                wakes: rng.seconds(0..20),
                starts: 0,
                disk_is_full_until: Duration::ZERO,
                fails: None,
            }
        };
        names.iter().enumerate().map(host).collect()
    }

    pub fn name(&self) -> &str {
        &self.offer.name
    }

    pub fn runners(&self) -> impl Iterator<Item = &Runner> {
        self.agent.iter().flat_map(|agent| agent.runs.values())
    }

    pub fn has_runs(&self) -> bool {
        self.runners().next().is_some()
    }

    pub fn is_in_a_move(&self) -> bool {
        self.runners().any(|it| it.order.goal != Goal::Run)
    }

    pub fn crash(&mut self, world: &mut World) {
        if let Some(mut agent) = self.agent.take() {
            struck("agent dies", format_args!("{}", self.name()));
            let is_noticed = world.rng.bool();
            agent.hang_up(world, is_noticed);
            self.wakes = now() + world.rng.seconds(0..25);
        }
    }

    pub fn kill_a_runner(&mut self, rng: &mut Rng, blame: Blame) {
        let runs = self.agent.as_mut().map(|agent| agent.runs.values_mut());
        if let Some(runner) = runs.and_then(|runs| rng.choice(runs)) {
            let (run, host) = (runner.order.run, &self.offer.name);
            let kind = match blame {
                Blame::Memory => "out of memory",
                _ => "runner dies",
            };
            struck(kind, format_args!("{run} on {host}"));
            runner.die("its runner died".into(), blame);
        }
    }

    pub fn fill_disk(&mut self, time: Duration) {
        struck("full disk", format_args!("{}, for {time:?}", self.name()));
        self.disk_is_full_until = now() + time;
    }

    pub fn fail_always(&mut self, is_noticed: bool) {
        if self.fails.is_none() {
            struck("failing host", format_args!("{}", self.name()));
            self.fails = Some(is_noticed);
        }
    }

    fn condition(&self) -> Condition {
        let fails = self.fails.filter(|_| now() < STORM);
        let is_full = now() < self.disk_is_full_until;
        Condition {
            is_full,
            is_failing: fails.is_some(),
            is_closed: is_full || fails == Some(true),
        }
    }

    pub fn stop_within(&mut self, time: Duration) {
        if let Some(agent) = &mut self.agent {
            struck(
                "agent stops",
                format_args!("{}, in {time:?}", self.offer.name),
            );
            agent.deadline.get_or_insert(now() + time);
        }
    }

    pub fn freeze(&mut self, time: Duration) {
        struck(
            "agent freezes",
            format_args!("{}, for {time:?}", self.name()),
        );
        self.wakes = now() + time;
    }

    pub fn tick(&mut self, world: &mut World) {
        if now() < self.wakes {
            return;
        }
        let condition = self.condition();
        let agent = self.agent.get_or_insert_with(|| {
            self.starts += 1;
            tell(format_args!("an agent starts on {}", self.offer.name));
            Agent {
                hello: Hello {
                    instance: self.starts.to_string(),
                    ..self.offer.clone()
                },
                link: None,
                runs: BTreeMap::new(),
                reservation_end: self.reservation.map(|time| now() + time),
                deadline: None,
            }
        });
        if !agent.tick(world, condition) {
            tell(format_args!("the agent of {} leaves", self.offer.name));
            if let Some(link) = agent.link.as_ref().filter(|link| link.is_welcome) {
                world.network.send_up(link.number, ToServer::Goodbye);
            }
            agent.hang_up(world, true);
            (self.agent, self.wakes) = (None, now() + world.rng.seconds(1..40));
        }
    }
}

impl Agent {
    /// Whether it stays.
    fn tick(&mut self, world: &mut World, condition: Condition) -> bool {
        if let Some(end) = self.reservation_end.filter(|end| *end <= now() + GRACE) {
            self.deadline = Some(self.deadline.map_or(end, |it| it.min(end)));
        }
        if self.deadline.is_some_and(|deadline| deadline <= now()) || !self.listen(world) {
            return false;
        }
        self.runs
            .values_mut()
            .for_each(|runner| runner.tick(world, condition));
        self.speak(world, condition.is_closed);
        true
    }

    fn hang_up(&mut self, world: &mut World, is_noticed: bool) {
        if let Some(link) = self.link.take() {
            world.network.agent_hangs_up(link.number, is_noticed);
        }
    }

    fn listen(&mut self, world: &mut World) -> bool {
        while let Some(link) = &mut self.link {
            let Some(message) = world.network.next_for_agent(link.number) else {
                if link.last_heard + LEASE < now() {
                    self.hang_up(world, true);
                }
                break;
            };
            link.last_heard = now();
            match message {
                None | Some(ToAgent::NameTaken { .. }) => self.hang_up(world, true),
                Some(ToAgent::Welcome { .. }) => link.is_welcome = true,
                Some(ToAgent::Refused { reason }) => panic!("an agent is refused: {reason}"),
                Some(ToAgent::Orders(orders)) => self.obey(orders),
                Some(ToAgent::Drained) if self.deadline.is_some() => return false,
                Some(_) => {}
            }
        }
        true
    }

    fn obey(&mut self, orders: Vec<Order>) {
        let mut withdrawn = std::mem::take(&mut self.runs);
        for order in orders {
            let known = withdrawn.remove(&order.run);
            if known.as_ref().is_none_or(|runner| runner.order != order) {
                tell(format_args!("  {} gets {order:?}", self.hello.name));
            }
            let mut runner = known.unwrap_or_else(|| Runner::new(&self.hello, order));
            runner.order = order;
            self.runs.insert(order.run, runner);
        }
    }

    fn speak(&mut self, world: &mut World, is_closed: bool) {
        let fault = || is_closed.then(|| "it fails its check".into());
        let until = |end: Duration| end.saturating_sub(now());
        let network = &mut world.network;
        let link = self.link.get_or_insert_with(|| {
            let number = network.dial(&self.hello.name);
            let hello = Hello {
                time_left: self.deadline.or(self.reservation_end).map(until),
                leaving: self.deadline.is_some(),
                fault: fault(),
                ..self.hello.clone()
            };
            network.send_up(number, ToServer::Hello(hello));
            Link {
                number,
                is_welcome: false,
                has_said_leaving: false,
                has_said_closed: is_closed,
                last_heard: now(),
                next_beat: now(),
                last_reports: Vec::new(),
            }
        });
        if !link.is_welcome {
            return;
        }
        if let Some(time_left) = self.deadline.map(until)
            && !std::mem::replace(&mut link.has_said_leaving, true)
        {
            network.send_up(link.number, ToServer::Leaving { time_left });
        }
        if std::mem::replace(&mut link.has_said_closed, is_closed) != is_closed {
            network.send_up(link.number, ToServer::Health(fault()));
        }
        let reports = || self.runs.values().map(|runner| &runner.report);
        let is_urgent = !(reports().map(awaited)).eq(link.last_reports.iter().map(awaited));
        if is_urgent || link.next_beat <= now() {
            (link.last_reports, link.next_beat) = (reports().cloned().collect(), now() + HEARTBEAT);
            network.send_up(link.number, ToServer::Reports(link.last_reports.clone()));
        }
    }
}

/// What the server hears of before the next heartbeat.
fn awaited(it: &Report) -> impl PartialEq {
    let status = (it.status.cores, it.status.is_adapting);
    let checkpoints = (it.rounds_over, it.checkpoint_due, it.stands_still);
    (&it.stage, it.listener, it.prepared, status, checkpoints)
}
