//! Agents: their coming and going, and their leases.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use rove_protocol::JobId;
use rove_protocol::limits::MAX_CORES;
use rove_protocol::link::{Hello, Listener, Order, Report, ToAgent, check_name};
use rove_protocol::rest::{self, EventKind, HostState};

use super::draining::Term;
use super::limits::{HOST_SPEEDS, LOST_HOST_KEPT_FOR};
use super::{Activity, Core, Job, Part, Run};

/// Names one connection of an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LinkId(pub u64);

pub(super) struct Host {
    pub hello: Hello,
    /// Hosts with the same can share a job.
    pub site_key: String,
    pub link: Option<LinkId>,
    /// Where it answers probes.
    pub listener: Option<Listener>,
    pub was_asked_to_measure: bool,
    pub measured: Option<rest::Link>,
    pub term: Option<Term>,
    /// An agent that is leaving has a term without one.
    pub reservation_end: Option<Timestamp>,
    pub knows_it_is_drained: bool,
    said_goodbye: bool,
    /// None once the host is lost or has left.
    lease_ends: Option<Duration>,
    last_heard: Duration,
    /// What was last sent over the present link.
    pub orders: Option<Vec<Order>>,
}

impl Host {
    pub fn state(&self) -> HostState {
        match (self.link, self.lease_ends) {
            (Some(_), _) => HostState::Up,
            (None, Some(_)) => HostState::Unreachable,
            (None, None) if self.said_goodbye => HostState::Left,
            (None, None) => HostState::Lost,
        }
    }
}

impl Core {
    /// Admits an agent, or gives the message that turns it away.
    pub fn connect(&mut self, link: LinkId, hello: Hello) -> Result<(), ToAgent> {
        check_hello(&hello).map_err(|reason| ToAgent::Refused { reason })?;
        if let Some(known) = self.hosts.get(&hello.name)
            && let Some(old_link) = known.link
        {
            if known.hello.instance != hello.instance {
                return Err(ToAgent::NameTaken { lease: self.lease });
            }
            self.effects.hang_ups.push(old_link);
        }
        self.end_back_offs();
        let name = hello.name.clone();
        let is_gone = |it: &Part| it.host == name && it.agent_instance != hello.instance;
        self.break_runs(&name, is_gone, "restarted");
        let earlier = (self.hosts.get(&name)).filter(|it| it.hello.instance == hello.instance);
        let term = earlier
            .filter(|it| it.hello.leaving == hello.leaving)
            .and_then(|it| it.term)
            .or_else(|| Term::of(&hello, self.now));
        let host = Host {
            site_key: super::links::site_key(&hello),
            link: Some(link),
            lease_ends: Some(self.clock + self.lease),
            last_heard: self.clock,
            orders: None,
            listener: None,
            was_asked_to_measure: false,
            measured: earlier.and_then(|it| it.measured),
            term,
            reservation_end: match hello.leaving {
                true => earlier.and_then(|it| it.reservation_end),
                false => term.map(|term| term.end),
            },
            knows_it_is_drained: false,
            said_goodbye: false,
            hello,
        };
        self.hosts.insert(name.clone(), host);
        self.roster.stale.insert(name.clone());
        for id in self.select_on(&name, |job| {
            let is_whole = |run: &Run| run.needed().all(|part| self.is_known(&part.host));
            job.is_stranded() && job.runs().all(is_whole)
        }) {
            self.begin(id, Activity::Running);
            // It may have been migrated meanwhile, but here it loses no work.
            let hosts = self.jobs[&id].view().hosts;
            self.change(id).unpin_unless_on(&hosts);
            let message = format!("host {name} is back, and the job goes on there");
            self.record(id, EventKind::Resumed, message);
        }
        self.must_plan = true;
        Ok(())
    }

    pub(super) fn linked(&mut self, name: &str, link: LinkId) -> Option<&mut Host> {
        (self.hosts.get_mut(name)).filter(|host| host.link == Some(link))
    }

    /// The host keeps its jobs until its lease ends.
    pub fn disconnect(&mut self, name: &str, link: LinkId) {
        if let Some(host) = self.linked(name, link) {
            host.link = None;
            self.must_plan = true;
        }
    }

    /// The host's agent has stopped.
    pub fn goodbye(&mut self, name: &str, link: LinkId) {
        if let Some(host) = self.linked(name, link) {
            (host.said_goodbye, host.reservation_end) = (true, None);
        }
        self.cut_off(name, link);
    }

    /// The host can store nothing more, so its jobs need not wait out its lease.
    pub fn cut_off(&mut self, name: &str, link: LinkId) {
        let has_grace = self.grace_ends.is_some();
        if let Some(host) = self.linked(name, link) {
            (host.link, host.lease_ends) = (None, None);
            // A pool's agent has a new name for each reservation.
            let is_gone_for_good = host.hello.time_left.is_some() && !has_grace;
            self.must_plan = true;
            self.break_runs(name, |part| part.host == name, "stopped");
            if is_gone_for_good && !self.ledger.drained.contains(name) {
                self.hosts.remove(name);
            }
        }
    }

    pub fn hear(&mut self, name: &str, link: LinkId, reports: Vec<Report>) {
        let (clock, lease) = (self.clock, self.lease);
        if let Some(host) = self.linked(name, link) {
            (host.lease_ends, host.last_heard) = (Some(clock + lease), clock);
            for report in reports {
                self.hear_report(name, report);
            }
            self.must_plan |= self.capacity(&self.hosts[name]).excess_memory > 0;
        }
    }

    /// The host's agent has found that it cannot start jobs, or that it can again.
    pub fn hear_health(&mut self, name: &str, link: LinkId, ailment: Option<String>) {
        if let Some(host) = self.linked(name, link) {
            let is_well = ailment.is_none();
            host.hello.ailment = ailment;
            self.must_plan = true;
            if is_well {
                self.end_back_offs();
            }
        }
    }

    pub(super) fn expire_leases(&mut self) {
        let clock = self.clock;
        let mut any_lost = self.grace_ends.take_if(|end| *end <= clock).is_some();
        for host in self.hosts.values_mut() {
            if host.lease_ends.take_if(|end| *end <= clock).is_some() {
                self.effects.hang_ups.extend(host.link.take());
                any_lost = true;
            }
        }
        self.forget_hosts();
        if !any_lost {
            return;
        }
        self.must_plan = true;
        let lost = self.roster.hosts().filter(|host| self.is_lost(host));
        let hit: BTreeSet<JobId> = lost.flat_map(|host| self.roster.jobs_on(host)).collect();
        let select = |core: &Self, wanted: &dyn Fn(&Job) -> bool| -> Vec<JobId> {
            hit.iter()
                .copied()
                .filter(|id| wanted(&core.jobs[id]))
                .collect()
        };
        for id in select(self, &|job| {
            job.target().and_then(|run| self.lost_host(run)).is_some()
        }) {
            self.call_off(id, "its target was lost");
        }
        for id in select(self, &|job| !job.wants_a_host()) {
            let run = self.jobs[&id].runs().next();
            if let Some(host) = run.and_then(|run| self.lost_host(run)) {
                self.strand(id, host);
            }
        }
    }

    /// One that a user has drained is expected back, unless it had a reservation.
    fn forget_hosts(&mut self) {
        let is_long_lost = |host: &Host| {
            host.lease_ends.is_none() && host.last_heard + LOST_HOST_KEPT_FOR <= self.clock
        };
        let is_expected = |name: &String, host: &Host| {
            host.hello.time_left.is_none() && self.ledger.drained.contains(name)
        };
        let hosts = self.hosts.iter();
        let gone = hosts.filter(|(name, host)| is_long_lost(host) && !is_expected(name, host));
        for name in gone.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.hosts.remove(&name);
            if self.ledger.drained.contains(&name) {
                self.change_ledger(|ledger| _ = ledger.drained.remove(&name));
            }
        }
    }

    fn lost_host(&self, run: &Run) -> Option<String> {
        let lost = run.needed().find(|part| self.is_lost(&part.host));
        lost.map(|part| part.host.clone())
    }

    /// It has been heard from within its lease.
    fn is_known(&self, name: &str) -> bool {
        (self.hosts.get(name)).is_some_and(|host| host.lease_ends.is_some())
    }

    /// Or it has left.
    pub(super) fn is_lost(&self, name: &str) -> bool {
        match self.hosts.get(name) {
            Some(host) => host.lease_ends.is_none(),
            None => self.grace_ends.is_none(),
        }
    }

    /// How long a host that is not connected still has to return, rounded up to a second.
    pub(super) fn lease_left(&self, name: &str) -> Option<Duration> {
        let end = match self.hosts.get(name) {
            Some(host) => host.lease_ends.filter(|_| host.link.is_none()),
            None => self.grace_ends,
        };
        let left = end?.saturating_sub(self.clock);
        Some(Duration::from_secs(
            (left.as_secs_f64().ceil() as u64).max(1),
        ))
    }

    pub(super) fn is_up(&self, name: &str) -> bool {
        (self.hosts.get(name)).is_some_and(|host| host.state() == HostState::Up)
    }

    /// For runs whose processes are known to be gone.
    fn break_runs(&mut self, host: &str, is_gone: impl Fn(&Part) -> bool, how: &str) {
        let cause = format!("the agent of host {host} was {how}");
        let is_broken = |run: &Run| run.needed().any(&is_gone);
        for id in self.select_on(host, |job| job.target().is_some_and(is_broken)) {
            self.call_off(id, &cause);
        }
        for id in self.select_on(host, |job| {
            job.placed().is_some_and(|(run, _)| is_broken(run))
        }) {
            self.break_down(id, Some(host), &cause);
        }
    }
}

fn check_hello(hello: &Hello) -> Result<(), String> {
    for name in [&hello.name, &hello.site, &hello.arch] {
        check_name(name).map_err(|error| error.to_string())?;
    }
    if !(1..=MAX_CORES).contains(&hello.cores) {
        return Err(format!("a host needs from 1 to {MAX_CORES} cores"));
    }
    if !HOST_SPEEDS.contains(&hello.speed) {
        let (least, most) = HOST_SPEEDS.into_inner();
        return Err(format!("a host's speed must be from {least} to {most}"));
    }
    Ok(())
}
