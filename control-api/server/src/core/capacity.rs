//! What a host's jobs leave free, as users and the planner see it.

use rove_protocol::rest::{self, HostState};
use rove_protocol::{Code, Problem};

use super::hosts::Host;
use super::{Activity, Core, Job, Member, Run};

/// Of one host, by one job or by all.
#[derive(Default)]
struct Load {
    cores: u32,
    memory: u64,
    /// The part of each that a change which is under way gives up.
    freeing_cores: u32,
    freeing_memory: u64,
}

impl Load {
    fn add(&mut self, job: &Job, host: &str) {
        let Some((run, activity)) = job.placed() else {
            return;
        };
        let (source, target) = (
            run.member_on(host),
            job.target().and_then(|it| it.member_on(host)),
        );
        let cores = |it: Option<&Member>| it.map_or(0, |it| it.cores.max(it.wanted_cores));
        let ranks = |it: Option<&Member>| it.map_or(0, |it| it.ranks.len() as u64);
        // A move's source and target never compute at once, so they share cores. But each has its
        // own memory, so a rank that stays is there twice.
        let held_cores = cores(source).max(cores(target));
        let reserved = (job.rank_memory()).saturating_mul(ranks(source).max(ranks(target)));
        let copies = (job.used_rank_memory()).saturating_mul(ranks(source).min(ranks(target)));
        let held_memory = reserved.saturating_add(copies);
        let staying = match activity {
            Activity::Suspending | Activity::Cancelling => None,
            _ if job.target().is_some() => target,
            _ => source.filter(|_| !Run::is_stopping(run)),
        };
        let kept_memory = job.rank_memory().saturating_mul(ranks(staying));
        self.cores = self.cores.saturating_add(held_cores);
        self.memory = self.memory.saturating_add(held_memory);
        let freeing_cores = held_cores - staying.map_or(0, |member| member.wanted_cores);
        self.freeing_cores = self.freeing_cores.saturating_add(freeing_cores);
        self.freeing_memory = self
            .freeing_memory
            .saturating_add(held_memory - kept_memory);
    }
}

impl Core {
    pub(super) fn capacity<'a>(&self, host: &'a Host) -> rove_planner::Host<'a> {
        let (hello, mut load) = (&host.hello, Load::default());
        for id in self.roster.jobs_on(&hello.name) {
            load.add(&self.jobs[&id], &hello.name);
        }
        // Jobs that reserve no memory may have come to use more than there is.
        let excess_memory = load.memory.saturating_sub(hello.memory_bytes);
        rove_planner::Host {
            name: &hello.name,
            site: &host.site_key,
            cores: hello.cores,
            free_cores: hello.cores.saturating_sub(load.cores),
            memory: hello.memory_bytes,
            free_memory: hello.memory_bytes.saturating_sub(load.memory),
            freeing_cores: load.freeing_cores,
            freeing_memory: load.freeing_memory.saturating_sub(excess_memory),
            speed: hello.speed,
            seconds_left: host.term.map(|term| term.seconds_open(self.now)),
            closed: self.closure(host),
        }
    }

    /// Of the hosts that are connected.
    pub(super) fn capacities(&self) -> impl Iterator<Item = rove_planner::Host<'_>> {
        let connected = self.hosts.values().filter(|host| host.link.is_some());
        connected.map(|host| self.capacity(host))
    }

    /// Of a host that can take a job now.
    pub(super) fn available(&self, name: &str) -> Result<rove_planner::Host<'_>, Problem> {
        let detail = match self.hosts.get(name) {
            Some(host) => match self.closure(host) {
                _ if host.link.is_none() => format!("host {name} is {}", host.state()),
                Some(closure) => format!("host {name} {closure}"),
                None => return Ok(self.capacity(host)),
            },
            None => format!("there is no host {name:?}: see `rove hosts`"),
        };
        Err(Code::HostUnavailable.because(detail))
    }

    fn view_host(&self, host: &Host) -> rest::Host {
        let (hello, capacity) = (&host.hello, self.capacity(host));
        let jobs: Vec<_> = self.roster.jobs_on(&hello.name).collect();
        let stuck = jobs.iter().find(|id| self.jobs[id].has_failed_to_stop());
        rest::Host {
            name: hello.name.clone(),
            arch: hello.arch.clone(),
            site: hello.site.clone(),
            state: match (host.state(), capacity.closed) {
                (HostState::Up, Some(_)) if jobs.is_empty() => HostState::Drained,
                (HostState::Up, Some(_)) => HostState::Draining,
                (state, _) => state,
            },
            reason: capacity.closed.map(|closure| match stuck {
                Some(id) => {
                    format!("it {closure}, but job {id} could not be saved: see its events")
                }
                None => format!("it {closure}"),
            }),
            drain_requested: self.ledger.drained.contains(&hello.name),
            speed: hello.speed,
            reservation_end: host.term.map(|term| term.end),
            link: host.measured,
            cores: hello.cores,
            free_cores: capacity.free_cores,
            memory_bytes: hello.memory_bytes,
            free_memory_bytes: capacity.free_memory,
            jobs,
        }
    }

    /// By name.
    pub fn hosts(&self) -> Vec<rest::Host> {
        self.hosts.values().map(|it| self.view_host(it)).collect()
    }

    pub fn host(&self, name: &str) -> Result<rest::Host, Problem> {
        let missing = || format!("there is no host {name:?}: see `rove hosts`");
        let host = self.hosts.get(name);
        Ok(self.view_host(host.ok_or_else(|| Code::NoSuchHost.because(missing()))?))
    }
}
