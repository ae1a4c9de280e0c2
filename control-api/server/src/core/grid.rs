//! Jobs and hosts seen together, to read: what each host's jobs leave free.

use rove_planner::{Exclusion, HostInfo, Needs};
use rove_protocol::rest::HostState;
use rove_protocol::{Code, Problem};

use super::hosts::KnownHost;
use super::{Activity, Clock, Hosts, Job, Jobs, Part};

#[derive(Clone, Copy)]
pub struct GridView<'a> {
    pub jobs: &'a Jobs,
    pub hosts: &'a Hosts,
    pub clock: Clock,
}

/// Of one host, by all its jobs.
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
        let [source, target] = [job.run(), job.target()].map(|run| run?.part_on(host));
        let cores = |it: Option<&Part>| it.map_or(0, |it| it.cores.max(it.wanted_cores));
        let ranks = |it: Option<&Part>| it.map_or(0, |it| it.ranks.len() as u64);
        // A move's source and target never compute at once, so they share cores. But each has its
        // own memory, so a rank that stays is there twice.
        let held_cores = cores(source).max(cores(target));
        let reserved = (job.rank_memory()).saturating_mul(ranks(source).max(ranks(target)));
        let copies = (job.used_rank_memory()).saturating_mul(ranks(source).min(ranks(target)));
        let held_memory = reserved.saturating_add(copies);
        let staying = match job.activity() {
            Some(Activity::Suspending | Activity::Halting(_) | Activity::Cancelling) => None,
            _ if job.target().is_some() => target,
            _ => source.filter(|_| !job.is_stopping()),
        };
        let freeing_cores = held_cores - staying.map_or(0, |part| part.wanted_cores);
        let freeing_memory = held_memory - job.rank_memory().saturating_mul(ranks(staying));
        self.cores = self.cores.saturating_add(held_cores);
        self.memory = self.memory.saturating_add(held_memory);
        self.freeing_cores = self.freeing_cores.saturating_add(freeing_cores);
        self.freeing_memory = self.freeing_memory.saturating_add(freeing_memory);
    }
}

impl<'a> GridView<'a> {
    pub fn capacity(self, host: &'a KnownHost) -> HostInfo<'a> {
        let (hello, mut load) = (&host.hello, Load::default());
        for job in self.jobs.on_host(&hello.name) {
            load.add(job, &hello.name);
        }
        // Jobs that reserve no memory may have come to use more than there is.
        let excess_memory = load.memory.saturating_sub(hello.memory_bytes);
        HostInfo {
            name: &hello.name,
            site: &host.site_key,
            cores: hello.cores,
            free_cores: hello.cores.saturating_sub(load.cores),
            memory: hello.memory_bytes,
            free_memory: hello.memory_bytes.saturating_sub(load.memory),
            freeing_cores: load.freeing_cores,
            freeing_memory: load.freeing_memory.saturating_sub(excess_memory),
            excess_memory: excess_memory.saturating_sub(load.freeing_memory),
            job_disk: hello.job_disk_bytes,
            admins_only: hello.admins_only,
            speed: hello.speed,
            seconds_left: host.term.map(|term| term.seconds_open(self.clock.now)),
            closed: self.hosts.closure(host),
            fault: host.fault(),
        }
    }

    pub fn capacity_of(self, name: &str) -> Option<HostInfo<'a>> {
        Some(self.capacity(self.hosts.find(name)?))
    }

    /// Of the hosts that are connected.
    pub fn capacities(self) -> impl Iterator<Item = HostInfo<'a>> {
        let connected = self.hosts.iter().filter(|it| it.state() == HostState::Up);
        connected.map(move |host| self.capacity(host))
    }

    /// Of a host that can take a job now.
    pub fn available(self, name: &str) -> Result<HostInfo<'a>, Problem> {
        let unavailable = |detail: String| Code::HostUnavailable.because(detail);
        let host = self.hosts.get(name).map_err(unavailable)?;
        Err(unavailable(
            match (host.state(), self.hosts.closure(host)) {
                (HostState::Up, None) => return Ok(self.capacity(host)),
                (HostState::Up, Some(closure)) => format!("host {name} {closure}"),
                (HostState::Left, _) => format!("host {name} has left"),
                (state, _) => format!("host {name} is {state}"),
            },
        ))
    }

    /// Of a host that can start a runner for a job with these needs.
    pub fn available_for(self, needs: Needs, name: &str) -> Result<HostInfo<'a>, Problem> {
        let host = self.available(name)?;
        match Exclusion::of(needs, &host) {
            Some(exclusion) => Err(Code::HostUnavailable.because(exclusion.explain(&host))),
            None => Ok(host),
        }
    }
}
