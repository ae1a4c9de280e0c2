//! The hosts: their agents' coming and going, their leases, and what they are told. Nothing here
//! knows a job.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{replace, take};
use std::time::Duration;

use jiff::Timestamp;
use rove_protocol::link::{
    Hello, LEAST_LINK_VERSION, LINK_VERSION, Listener, Order, ToAgent, check_name, name_hint,
};
use rove_protocol::rest::{self, HostState};
use rove_settings::limits::MAX_CORES;

use super::Clock;
use super::limits::{HOST_SPEEDS, LOST_HOST_KEPT_FOR, SAVED_BYTES_PER_SECOND};
use super::stored::Stored;
use super::term::Term;

/// Names one connection of an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LinkId(pub u64);

/// What agents are to be told, in this order.
#[derive(Debug, Default)]
pub struct Outbox {
    pub orders: Vec<(LinkId, Vec<Order>)>,
    pub messages: Vec<(LinkId, ToAgent)>,
    pub hang_ups: Vec<LinkId>,
}

/// Others are only ever lent one to read.
pub struct KnownHost {
    pub hello: Hello,
    /// Hosts with the same can share a job.
    pub site_key: String,
    pub measured: Option<rest::Link>,
    pub term: Option<Term>,
    /// An agent that is leaving has a term without one.
    pub reservation_end: Option<Timestamp>,
    link: Option<LinkId>,
    /// Where it answers probes.
    listener: Option<Listener>,
    was_asked_to_measure: bool,
    knows_it_is_drained: bool,
    said_goodbye: bool,
    /// None once the host is lost or has left.
    lease_ends: Option<Duration>,
    last_heard: Duration,
    /// What was last sent over the present link.
    orders: Option<Vec<Order>>,
}

impl KnownHost {
    /// Why it cannot start jobs. It keeps those that it has.
    pub fn fault(&self) -> Option<&str> {
        let outdated = "its agent is of an earlier release, which can neither run 64-bit programs \
                        nor restore new checkpoints: upgrade it";
        let is_outdated = self.hello.link_version < LEAST_LINK_VERSION;
        (is_outdated.then_some(outdated)).or(self.hello.fault.as_deref())
    }

    pub fn state(&self) -> HostState {
        match (self.link, self.lease_ends) {
            (Some(_), _) => HostState::Up,
            (None, Some(_)) => HostState::Unreachable,
            (None, None) if self.said_goodbye => HostState::Left,
            (None, None) => HostState::Lost,
        }
    }
}

pub struct Hosts {
    hosts: BTreeMap<String, KnownHost>,
    /// Those that users have drained, known or not.
    drained: Stored<BTreeSet<String>>,
    lease: Duration,
    /// Until then, hosts that were known before a restart may still come back.
    grace_ends: Option<Duration>,
    outbox: Outbox,
    has_cause_to_plan: bool,
}

impl Hosts {
    pub fn new(drained: BTreeSet<String>, lease: Duration) -> Self {
        Self {
            hosts: BTreeMap::new(),
            drained: Stored::new(drained),
            lease,
            grace_ends: Some(lease),
            outbox: Outbox::default(),
            has_cause_to_plan: true,
        }
    }

    pub fn lease(&self) -> Duration {
        self.lease
    }

    /// By name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &KnownHost> {
        self.hosts.values()
    }

    /// Fails with the sentence that says that there is no such host.
    pub fn get(&self, name: &str) -> Result<&KnownHost, String> {
        self.find(name).ok_or_else(|| {
            let hint = name_hint(name, self.hosts.keys().map(String::as_str));
            format!("there is no host {name:?}{hint}: see `rove hosts`")
        })
    }

    pub fn find(&self, name: &str) -> Option<&KnownHost> {
        self.hosts.get(name)
    }

    pub fn is_up(&self, name: &str) -> bool {
        self.find(name).is_some_and(|host| host.link.is_some())
    }

    /// It has been heard from within its lease.
    pub fn has_lease(&self, name: &str) -> bool {
        (self.find(name)).is_some_and(|host| host.lease_ends.is_some())
    }

    /// Or it has left.
    pub fn is_lost(&self, name: &str) -> bool {
        (self.find(name).map_or(self.grace_ends, |it| it.lease_ends)).is_none()
    }

    /// How long a host that is not connected still has to return, rounded up to a second.
    pub fn lease_left(&self, name: &str, clock: Clock) -> Option<Duration> {
        let end = match self.find(name) {
            Some(host) => host.lease_ends.filter(|_| host.link.is_none()),
            None => self.grace_ends,
        };
        let seconds = end?.saturating_sub(clock.elapsed).as_secs_f64().ceil();
        Some(Duration::from_secs((seconds as u64).max(1)))
    }

    pub fn drained(&self) -> &BTreeSet<String> {
        &self.drained
    }

    /// Why it takes no jobs, as in "host a is drained".
    pub fn closure(&self, host: &KnownHost) -> Option<&'static str> {
        if host.hello.leaving {
            Some("is leaving")
        } else if host.term.is_some_and(Term::is_closed) {
            Some("is at the end of its reservation")
        } else {
            (self.drained.contains(&host.hello.name)).then_some("is drained")
        }
    }

    pub fn is_hurried(&self, name: &str) -> bool {
        (self.find(name).and_then(|host| host.term)).is_some_and(Term::is_hurried)
    }

    /// Admits an agent, or gives the message that turns it away.
    pub fn connect(&mut self, link: LinkId, hello: Hello, clock: Clock) -> Result<(), ToAgent> {
        check_hello(&hello).map_err(|reason| ToAgent::Refused { reason })?;
        let known = self.hosts.get(&hello.name);
        let earlier = known.filter(|it| it.hello.instance == hello.instance);
        if let Some(old_link) = known.and_then(|it| it.link) {
            earlier.ok_or(ToAgent::NameTaken { lease: self.lease })?;
            self.outbox.hang_ups.push(old_link);
        }
        let new_term = || match hello.leaving {
            true => Some(Term::leaving(clock.now, hello.time_left?)),
            false => Some(Term::new(clock.now, hello.time_left?)),
        };
        let unchanged = earlier.filter(|it| it.hello.leaving == hello.leaving);
        let term = unchanged.and_then(|it| it.term).or_else(new_term);
        let host = KnownHost {
            site_key: site_key(&hello),
            measured: earlier.and_then(|it| it.measured),
            term,
            reservation_end: match hello.leaving {
                true => earlier.and_then(|it| it.reservation_end),
                false => term.map(Term::end),
            },
            link: Some(link),
            listener: None,
            was_asked_to_measure: false,
            knows_it_is_drained: false,
            said_goodbye: false,
            lease_ends: Some(clock.elapsed + self.lease),
            last_heard: clock.elapsed,
            orders: None,
            hello,
        };
        self.hosts.insert(host.hello.name.clone(), host);
        self.has_cause_to_plan = true;
        Ok(())
    }

    /// A message counts only if it has come over the host's present link.
    fn linked(&mut self, name: &str, link: LinkId) -> Option<&mut KnownHost> {
        (self.hosts.get_mut(name)).filter(|host| host.link == Some(link))
    }

    /// For a message that matters to the planner. Gives whether it counts.
    fn change(&mut self, name: &str, link: LinkId, change: impl FnOnce(&mut KnownHost)) -> bool {
        let counts = self.linked(name, link).map(change).is_some();
        self.has_cause_to_plan |= counts;
        counts
    }

    pub fn renew_lease(&mut self, name: &str, link: LinkId, clock: Clock) -> bool {
        let times = (Some(clock.elapsed + self.lease), clock.elapsed);
        let renew = |host: &mut KnownHost| (host.lease_ends, host.last_heard) = times;
        self.linked(name, link).map(renew).is_some()
    }

    pub fn set_fault(&mut self, name: &str, link: LinkId, fault: Option<String>) -> bool {
        self.change(name, link, |host| host.hello.fault = fault)
    }

    pub fn disconnect(&mut self, name: &str, link: LinkId) {
        self.change(name, link, |host| host.link = None);
    }

    /// Ends the host's link and its lease.
    pub fn dismiss(&mut self, name: &str, link: LinkId, said_goodbye: bool) -> bool {
        let counts = self.change(name, link, |host| {
            (host.link, host.lease_ends, host.said_goodbye) = (None, None, said_goodbye);
            host.reservation_end.take_if(|_| said_goodbye);
        });
        // A pool's agent has a new name for each reservation.
        let is_gone_for_good = counts && self.hosts[name].hello.time_left.is_some();
        if is_gone_for_good && self.grace_ends.is_none() && !self.drained.contains(name) {
            self.hosts.remove(name);
        }
        counts
    }

    pub fn begin_leaving(&mut self, name: &str, link: LinkId, term: Term) {
        self.change(name, link, |host| {
            let sooner = (host.term).filter(|it| it.is_closed() && it.end() <= term.end());
            host.term = sooner.or(Some(term));
            (host.hello.leaving, host.knows_it_is_drained) = (true, false);
        });
    }

    pub fn set_drained(&mut self, name: &str, is_drained: bool) {
        match is_drained {
            true => self.drained.edit().insert(name.into()),
            false => self.drained.edit().remove(name),
        };
        self.has_cause_to_plan = true;
    }

    /// Each host measures its link to another of its site, once for each connection.
    pub fn set_listener(&mut self, name: &str, link: LinkId, listener: Listener) {
        let Some(host) = self.linked(name, link) else {
            return;
        };
        host.listener = Some(listener);
        let site = host.site_key.clone();
        let peer = self.hosts.iter().find_map(|(other, host)| {
            let is_near = other != name && host.site_key == site && host.link.is_some();
            Some((other.clone(), host.listener.filter(|_| is_near)?))
        });
        if let Some((peer, peer_listener)) = peer {
            self.ask_to_measure(name, peer_listener);
            self.ask_to_measure(&peer, listener);
        }
    }

    fn ask_to_measure(&mut self, name: &str, peer: Listener) {
        if let Some(host) = self.hosts.get_mut(name)
            && let Some(link) = host.link
            && !replace(&mut host.was_asked_to_measure, true)
        {
            self.outbox.messages.push((link, ToAgent::Measure(peer)));
        }
    }

    pub fn set_measured(&mut self, name: &str, link: LinkId, measured: rest::Link) {
        let figures = [measured.latency_seconds, measured.bytes_per_second];
        let is_sound = figures.iter().all(|it| it.is_finite() && *it > 0.0);
        if let Some(host) = self.linked(name, link).filter(|_| is_sound) {
            host.measured = Some(measured);
        }
    }

    /// Gives whether any host has been lost.
    pub fn expire_leases(&mut self, clock: Clock) -> bool {
        let is_over = |end: &mut Duration| *end <= clock.elapsed;
        let mut any_lost = self.grace_ends.take_if(is_over).is_some();
        self.hosts.retain(|name, host| {
            if host.lease_ends.take_if(is_over).is_some() {
                self.outbox.hang_ups.extend(host.link.take());
                any_lost = true;
            }
            if host.lease_ends.is_some() || clock.elapsed < host.last_heard + LOST_HOST_KEPT_FOR {
                return true;
            }
            // One that a user has drained is expected back, unless it had a reservation.
            if self.drained.contains(name) && host.hello.time_left.is_some() {
                self.drained.edit().remove(name);
            }
            self.drained.contains(name)
        });
        self.has_cause_to_plan |= any_lost;
        any_lost
    }

    pub fn advance_terms(&mut self, clock: Clock) {
        for term in self.hosts.values_mut().filter_map(|it| it.term.as_mut()) {
            self.has_cause_to_plan |= term.advance(clock.now);
        }
    }

    /// Sets aside enough of each reservation to store all the host's jobs, which share its link.
    pub fn set_margins(&mut self, bytes_on: impl Fn(&str) -> f64) {
        for (name, host) in &mut self.hosts {
            if let Some(term) = host.term.as_mut().filter(|it| !it.is_closed()) {
                let link = host.measured.map_or(f64::MAX, |it| it.bytes_per_second);
                term.set_margin(bytes_on(name) / SAVED_BYTES_PER_SECOND.min(link));
            }
        }
    }

    /// Lets the agents go that are waiting for their hosts to be empty.
    pub fn release_leavers(&mut self, is_empty: impl Fn(&str) -> bool) {
        for (name, host) in &mut self.hosts {
            if let Some(link) = host.link.filter(|_| host.hello.leaving && is_empty(name))
                && !replace(&mut host.knows_it_is_drained, true)
            {
                self.outbox.messages.push((link, ToAgent::Drained));
            }
        }
    }

    /// Tells a connected host what it should be doing, unless it has been told that already.
    pub fn send_orders(&mut self, name: &str, orders: Vec<Order>) {
        if let Some(host) = self.hosts.get_mut(name)
            && let Some(link) = host.link
            && host.orders.as_ref() != Some(&orders)
        {
            self.outbox.orders.push((link, orders.clone()));
            host.orders = Some(orders);
        }
    }

    pub fn take_outbox(&mut self) -> Outbox {
        take(&mut self.outbox)
    }

    pub fn take_drained_change(&mut self) -> bool {
        self.drained.take_change()
    }

    pub fn take_cause_to_plan(&mut self) -> bool {
        take(&mut self.has_cause_to_plan)
    }
}

/// The site, as the planner sees it and names it in its reasons. During an upgrade, agents of two
/// releases would refuse each other's links, so they count as two sites.
fn site_key(hello: &Hello) -> String {
    let site = &hello.site;
    match hello.link_version {
        LINK_VERSION => site.clone(),
        other => format!("{site} (another release, with link version {other})"),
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
