//! The core, driven as its owner and the agents would drive it.

mod draining;
mod halting;
mod idle;
mod links;
mod migration;
mod planning;
mod ranks;
mod recovery;
mod register;
mod requests;
mod setbacks;
mod simulation;
mod stored;
mod view;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use rove_checkpoint::Digest;
use rove_protocol::link::{Commit, Finish, Goal, Hello, Order, Origin, Report, Round, Stage};
use rove_protocol::rest::{self, Event, EventKind, JobState};
use rove_protocol::{Attempt, Code, JobId};
use rove_status::{Status, Usage};

use super::*;

const LEASE: Duration = Duration::from_secs(15);

struct Grid {
    core: Core,
    /// The last that was sent over each link.
    orders: HashMap<LinkId, Vec<Order>>,
    stored: BTreeMap<JobId, String>,
    ledger: Ledger,
    messages: Vec<(LinkId, ToAgent)>,
    passes: u32,
    events: Vec<(JobId, Event)>,
    /// Rank 0's.
    cuts: Vec<[u64; 2]>,
    serial: u64,
}

fn link(host: &str) -> LinkId {
    LinkId(host.as_bytes()[0].into())
}

fn hello(host: &str, instance: &str) -> Hello {
    Hello {
        name: host.into(),
        instance: instance.into(),
        arch: "x86_64".into(),
        site: "default".into(),
        cores: 2,
        memory_bytes: 8 << 30,
        ..Hello::default()
    }
}

fn exited(exit_code: u8) -> Finish {
    Finish {
        exit_code,
        cancelled: false,
        reason: None,
        usage: Usage::default(),
    }
}

impl Grid {
    /// With hosts of two cores each.
    fn new(hosts: &[&str]) -> Self {
        let mut grid = Self {
            core: Core::new(Vec::new(), Ledger::default(), LEASE, Timestamp::UNIX_EPOCH),
            orders: HashMap::new(),
            stored: BTreeMap::new(),
            ledger: Ledger::default(),
            messages: Vec::new(),
            passes: 0,
            events: Vec::new(),
            cuts: Vec::new(),
            serial: 0,
        };
        hosts.iter().for_each(|host| grid.connect(host));
        grid
    }

    /// With a job of two threads that runs on one core of host a.
    fn with_job(hosts: &[&str]) -> (Self, JobId) {
        let mut grid = Self::new(hosts);
        let id = grid.submit(r#"{"cores": 1, "threads": 2, "host": "a"}"#);
        grid.report("a", Stage::Started);
        (grid, id)
    }

    fn step<T>(&mut self, act: impl FnOnce(&mut Core) -> T) -> T {
        let result = act(&mut self.core);
        let effects = self.core.settle();
        for id in effects.writes.changed {
            let record = serde_json::to_string(self.core.job(id).unwrap().record()).unwrap();
            self.stored.insert(id, record);
        }
        (self.stored).retain(|id, _| !effects.writes.removed.contains(id));
        self.ledger = effects.ledger.unwrap_or(self.ledger.clone());
        self.messages.extend(effects.outbox.messages);
        self.passes += u32::from(effects.planned);
        self.cuts.extend(
            effects
                .writes
                .cuts
                .iter()
                .map(|cut| cut.1.lengths.first().copied().unwrap_or_default()),
        );
        self.events.extend(effects.writes.events);
        self.orders.extend(effects.outbox.orders);
        result
    }

    fn connect(&mut self, host: &str) {
        self.connect_as(host, |_| {});
    }

    fn say(&mut self, host: &str, message: ToServer) {
        self.step(|core| core.receive(host, link(host), message));
    }

    fn restart_server(&mut self) {
        let jobs = self
            .stored
            .values()
            .map(|record| serde_json::from_str(record).unwrap());
        let (ledger, now) = (self.ledger.clone(), self.core.clock.now);
        self.core = Core::new(jobs.collect(), ledger, LEASE, now);
        self.orders.clear();
    }

    /// Time passes, and only these hosts are heard from.
    fn pass(&mut self, time: Duration, alive: &[&str]) {
        self.step(|core| {
            core.advance(time, core.clock.now + time);
            alive
                .iter()
                .for_each(|host| core.hear(host, link(host), Vec::new()));
            core.expire();
        });
    }

    /// A job whose name says so is malleable.
    fn submit(&mut self, spec: &str) -> JobId {
        let submission = Submission {
            spec: serde_json::from_str(spec).unwrap(),
            malleable: spec.contains("malleable"),
            ..Submission::default()
        };
        self.step(|core| core.submit(submission))
    }

    fn ask(&mut self, id: JobId, request: Request) -> Result<u64, Code> {
        let asked = self.step(|core| core.request(id, request));
        self.prepare_targets();
        asked.map_err(|problem| problem.code)
    }

    /// Every migration's target has done what it can ahead, which ends a small job's first phase.
    fn prepare_targets(&mut self) {
        for (link, orders) in self.orders.clone() {
            let host = self
                .core
                .jobs
                .iter()
                .filter_map(|job| job.target())
                .flat_map(Run::hosts)
                .find(|host| self::link(host) == link);
            let upcoming = orders
                .iter()
                .filter(|it| matches!(it.origin, Origin::Upcoming { .. }));
            let reports = upcoming.map(|&order| Report {
                prepared: Some(order.origin),
                ..Report::loading(order)
            });
            if let Some(host) = host {
                self.step(|core| core.hear(&host, link, reports.collect()));
            }
        }
    }

    fn migrate(&mut self, id: JobId, to: &str) -> Result<u64, Code> {
        self.ask(
            id,
            Request::Migrate {
                to: to.split(',').map(String::from).collect(),
            },
        )
    }

    fn order(&self, host: &str) -> Order {
        self.orders[&link(host)][0]
    }

    fn goals(&self, host: &str) -> Vec<Goal> {
        self.orders[&link(host)]
            .iter()
            .map(|order| order.goal)
            .collect()
    }

    fn report(&mut self, host: &str, stage: Stage) {
        self.report_on(host, self.order(host), stage);
    }

    fn report_on(&mut self, host: &str, order: Order, stage: Stage) {
        let report = Report {
            stage,
            ..Report::loading(order)
        };
        self.step(|core| core.hear(host, link(host), vec![report]));
    }

    /// The host's first run has started, and has this status.
    fn report_status(&mut self, host: &str, change: impl FnOnce(&mut Status)) {
        let mut report = Report::loading(self.order(host));
        report.stage = Stage::Started;
        change(&mut report.status);
        self.step(|core| core.hear(host, link(host), vec![report]));
    }

    fn resume(&mut self, id: JobId) -> Result<u64, Code> {
        self.ask(id, Request::Resume(Default::default()))
    }

    /// Commits a checkpoint that was begun under this order.
    fn commit(&mut self, order: Order) -> Result<(), Code> {
        self.commit_as(order, Commit::default())
    }

    fn commit_as(&mut self, order: Order, sizes: Commit) -> Result<(), Code> {
        self.serial += 1;
        let commit = Commit {
            part: 0,
            round: Round {
                serial: self.serial,
                request: order.request,
                hold: order.goal == Goal::Hold,
            },
            ..sizes
        };
        let caller = (order.run.job, order.run.attempt);
        let parts = self
            .core
            .job(order.run.job)
            .unwrap()
            .runs()
            .next()
            .map(|run| run.shares());
        let count = parts.iter().flatten().map(|share| share.ranks.len()).sum();
        let ranks = vec![
            SavedRank {
                output: [30, 4],
                has_exited: false
            };
            count
        ];
        let committed = self.step(|core| core.commit(caller, &commit, Digest::of(b""), ranks));
        committed.map_err(|problem| problem.code)
    }

    fn finish(&mut self, order: Order, finish: Finish) -> Result<(), Code> {
        let finished =
            self.step(|core| core.finish((order.run.job, order.run.attempt), order.part, finish));
        finished.map_err(|problem| problem.code)
    }

    /// The hosts do all that they are told, until they are told nothing new.
    fn obey(&mut self, hosts: &[&str]) {
        for _ in 0..8 {
            self.prepare_targets();
            for host in hosts {
                for order in self.orders[&link(host)].clone() {
                    match order.goal {
                        Goal::Run => self.report_on(host, order, Stage::Started),
                        Goal::Hold => _ = self.commit(order),
                        Goal::Load if matches!(order.origin, Origin::Upcoming { .. }) => {}
                        Goal::Load => self.report_on(host, order, Stage::Ready),
                        Goal::Cancel => _ = self.finish(order, Finish::cancelled()),
                    }
                }
            }
        }
    }

    fn connect_as(&mut self, host: &str, change: impl FnOnce(&mut Hello)) {
        let mut hello = hello(host, "first");
        change(&mut hello);
        self.step(|core| core.connect(link(host), hello)).unwrap();
    }

    /// What the planner has given as its reasons for changing a job.
    fn planned(&self, id: JobId) -> Vec<&str> {
        let events = self
            .events
            .iter()
            .filter(|(job, it)| *job == id && it.kind == EventKind::Planned);
        events.map(|(_, event)| event.message.as_str()).collect()
    }

    fn has_lost_work(&self) -> bool {
        let is_loss = |kind: &EventKind| {
            matches!(kind, EventKind::Interrupted | EventKind::RolledBack { .. })
        };
        self.events.iter().any(|(_, event)| is_loss(&event.kind))
    }

    fn job(&self, id: JobId) -> rest::Job {
        self.core.view(self.core.job(id).unwrap())
    }

    /// State, hosts and attempt.
    fn standing(&self, id: JobId) -> String {
        let job = self.job(id);
        format!("{} [{}] {}", job.state, job.hosts.concat(), job.attempt)
    }

    fn has_event(&self, kind: &EventKind) -> bool {
        self.events.iter().any(|(_, event)| event.kind == *kind)
    }

    fn free_cores(&self) -> Vec<u32> {
        self.core
            .hosts()
            .iter()
            .map(|host| host.free_cores)
            .collect()
    }
}
