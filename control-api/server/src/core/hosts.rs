//! Agents: their coming and going, their leases and their orders.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use rove_protocol::limits::MAX_CORES;
use rove_protocol::link::{Door, Hello, Order, Report, ToAgent, check_name};
use rove_protocol::rest::{self, EventKind, HostState};

use super::{Activity, Core, Member, Run};

/// Names one connection of an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LinkId(pub u64);

pub(super) struct Host {
    pub hello: Hello,
    pub link: Option<LinkId>,
    /// Where it answers probes.
    pub door: Option<Door>,
    pub was_asked_to_measure: bool,
    pub measured: Option<rest::Link>,
    /// When its reservation ends, or its agent goes.
    pub ends: Option<Timestamp>,
    /// None once the host is lost.
    lease_ends: Option<Duration>,
    /// What was last sent over the present link.
    orders: Option<Vec<Order>>,
}

impl Host {
    fn state(&self) -> HostState {
        match (self.link, self.lease_ends) {
            (Some(_), _) => HostState::Up,
            (None, Some(_)) => HostState::Unreachable,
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
        let name = hello.name.clone();
        let is_gone = |it: &Member| it.host == name && it.agent_instance != hello.instance;
        self.break_runs(&name, is_gone, "restarted");
        let host = Host {
            link: Some(link),
            lease_ends: Some(self.clock + self.lease),
            orders: None,
            door: None,
            was_asked_to_measure: false,
            measured: None,
            ends: (hello.time_left).and_then(|left| self.now.checked_add(left).ok()),
            hello,
        };
        self.hosts.insert(name.clone(), host);
        for id in self.select(|job| {
            let is_whole = |run: &Run| run.needed().all(|member| self.is_known(&member.host));
            job.is_stranded() && job.runs().all(is_whole)
        }) {
            self.begin(id, Activity::Running);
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

    pub fn goodbye(&mut self, name: &str, link: LinkId) {
        if let Some(host) = self.linked(name, link) {
            (host.link, host.lease_ends) = (None, None);
            self.must_plan = true;
            self.break_runs(name, |member| member.host == name, "stopped");
        }
    }

    pub fn hear(&mut self, name: &str, link: LinkId, reports: Vec<Report>) {
        let lease_ends = self.clock + self.lease;
        if let Some(host) = self.linked(name, link) {
            host.lease_ends = Some(lease_ends);
            for report in reports {
                self.hear_report(name, report);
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
        if !any_lost {
            return;
        }
        self.must_plan = true;
        for id in self.select(|job| job.target().and_then(|run| self.lost_host(run)).is_some()) {
            self.call_off(id, "its target was lost");
        }
        for id in self.select(|job| !job.wants_a_host()) {
            let run = self.jobs[&id].runs().next();
            if let Some(host) = run.and_then(|run| self.lost_host(run)) {
                self.strand(id, host);
            }
        }
    }

    fn lost_host(&self, run: &Run) -> Option<String> {
        let lost = run.needed().find(|member| self.is_lost(&member.host));
        lost.map(|member| member.host.clone())
    }

    /// It has been heard from within its lease.
    fn is_known(&self, name: &str) -> bool {
        (self.hosts.get(name)).is_some_and(|host| host.state() != HostState::Lost)
    }

    pub(super) fn is_lost(&self, name: &str) -> bool {
        match self.hosts.get(name) {
            Some(host) => host.state() == HostState::Lost,
            None => self.grace_ends.is_none(),
        }
    }

    pub(super) fn is_up(&self, name: &str) -> bool {
        (self.hosts.get(name)).is_some_and(|host| host.state() == HostState::Up)
    }

    /// For runs whose processes are known to be gone.
    fn break_runs(&mut self, host: &str, is_gone: impl Fn(&Member) -> bool, how: &str) {
        let cause = format!("the agent of host {host} was {how}");
        let is_broken = |run: &Run| run.needed().any(&is_gone);
        for id in self.select(|job| job.target().is_some_and(is_broken)) {
            self.call_off(id, &cause);
        }
        for id in self.select(|job| job.placed().is_some_and(|(run, _)| is_broken(run))) {
            self.break_down(id, Some(host), &cause);
        }
    }

    /// By name, each with what its jobs leave free.
    pub fn hosts(&self) -> Vec<rest::Host> {
        let view = |host: &Host| rest::Host {
            name: host.hello.name.clone(),
            arch: host.hello.arch.clone(),
            site: host.hello.site.clone(),
            state: host.state(),
            reason: None,
            drain_requested: self.ledger.drained.contains(&host.hello.name),
            speed: host.hello.speed,
            reservation_end: host.ends,
            link: host.measured,
            cores: host.hello.cores,
            free_cores: host.hello.cores,
            memory_bytes: host.hello.memory_bytes,
            free_memory_bytes: host.hello.memory_bytes,
            jobs: Vec::new(),
        };
        let mut views: BTreeMap<_, _> = (self.hosts.iter())
            .map(|(name, host)| (name, view(host)))
            .collect();
        for job in self.active_jobs() {
            // A migration's source and target never compute at once, so they share a host's room.
            let mut held: BTreeMap<&String, (u32, usize)> = BTreeMap::new();
            for member in job.runs().flat_map(|run| &run.members) {
                let (cores, ranks) = held.entry(&member.host).or_default();
                *cores = member.cores.max(member.wanted_cores).max(*cores);
                *ranks = member.ranks.len().max(*ranks);
            }
            for (name, (cores, ranks)) in held {
                if let Some(host) = views.get_mut(name) {
                    let memory = job.rank_memory().saturating_mul(ranks as u64);
                    host.free_cores = host.free_cores.saturating_sub(cores);
                    host.free_memory_bytes = host.free_memory_bytes.saturating_sub(memory);
                    host.jobs.push(job.id);
                }
            }
        }
        for view in views.values_mut() {
            if view.state == HostState::Up && view.drain_requested {
                view.state = match view.jobs.is_empty() {
                    true => HostState::Drained,
                    false => HostState::Draining,
                };
            }
        }
        views.into_values().collect()
    }

    /// Tells each connected host what it should be doing, if that has changed.
    pub(super) fn issue_orders(&mut self) {
        let mut wanted: HashMap<&str, Vec<Order>> = HashMap::new();
        for (host, order) in self.active.iter().flat_map(|id| self.jobs[id].orders()) {
            wanted.entry(host).or_default().push(order);
        }
        for (name, host) in &mut self.hosts {
            let orders = wanted.remove(name.as_str()).unwrap_or_default();
            if let Some(link) = host.link
                && host.orders.as_ref() != Some(&orders)
            {
                self.effects.orders.push((link, orders.clone()));
                host.orders = Some(orders);
            }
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
    Ok(())
}
