//! What a host's jobs leave free, as users and the planner see it.

use rove_planner::{Exclusion, Needs};
use rove_protocol::link::name_hint;
use rove_protocol::rest::{self, HostState};
use rove_protocol::{Code, JobId, Problem};
use rove_units::format_duration;

use super::hosts::Host;
use super::{Activity, Core, Job, Part, Run};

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
            run.part_on(host),
            job.target().and_then(|it| it.part_on(host)),
        );
        let cores = |it: Option<&Part>| it.map_or(0, |it| it.cores.max(it.wanted_cores));
        let ranks = |it: Option<&Part>| it.map_or(0, |it| it.ranks.len() as u64);
        // A move's source and target never compute at once, so they share cores. But each has its
        // own memory, so a rank that stays is there twice.
        let held_cores = cores(source).max(cores(target));
        let reserved = (job.rank_memory()).saturating_mul(ranks(source).max(ranks(target)));
        let copies = (job.used_rank_memory()).saturating_mul(ranks(source).min(ranks(target)));
        let held_memory = reserved.saturating_add(copies);
        let staying = match activity {
            Activity::Suspending | Activity::Halting(_) | Activity::Cancelling => None,
            _ if job.target().is_some() => target,
            _ => source.filter(|_| !Run::is_stopping(run)),
        };
        let kept_memory = job.rank_memory().saturating_mul(ranks(staying));
        self.cores = self.cores.saturating_add(held_cores);
        self.memory = self.memory.saturating_add(held_memory);
        let freeing_cores = held_cores - staying.map_or(0, |part| part.wanted_cores);
        self.freeing_cores = self.freeing_cores.saturating_add(freeing_cores);
        self.freeing_memory = self
            .freeing_memory
            .saturating_add(held_memory - kept_memory);
    }
}

impl Core {
    pub(super) fn capacity<'a>(&self, host: &'a Host) -> rove_planner::HostInfo<'a> {
        let (hello, mut load) = (&host.hello, Load::default());
        for id in self.roster.jobs_on(&hello.name) {
            load.add(&self.jobs[&id], &hello.name);
        }
        // Jobs that reserve no memory may have come to use more than there is.
        let excess_memory = load.memory.saturating_sub(hello.memory_bytes);
        rove_planner::HostInfo {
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
            seconds_left: host.term.map(|term| term.seconds_open(self.now)),
            closed: self.closure(host),
            ailment: hello.ailment.as_deref(),
        }
    }

    /// Of the hosts that are connected.
    pub(super) fn capacities(&self) -> impl Iterator<Item = rove_planner::HostInfo<'_>> {
        let connected = self.hosts.values().filter(|host| host.link.is_some());
        connected.map(|host| self.capacity(host))
    }

    /// Of a host that can take a job now.
    pub(super) fn available(&self, name: &str) -> Result<rove_planner::HostInfo<'_>, Problem> {
        let detail = match self.hosts.get(name) {
            Some(host) => match self.closure(host) {
                _ if host.state() == HostState::Left => format!("host {name} has left"),
                _ if host.link.is_none() => format!("host {name} is {}", host.state()),
                Some(closure) => format!("host {name} {closure}"),
                None => return Ok(self.capacity(host)),
            },
            None => self.no_such_host(name),
        };
        Err(Code::HostUnavailable.because(detail))
    }

    /// Of a host that can start a runner for a job with these needs.
    pub(super) fn available_for(
        &self,
        needs: Needs,
        name: &str,
    ) -> Result<rove_planner::HostInfo<'_>, Problem> {
        let host = self.available(name)?;
        match Exclusion::of(needs, &host) {
            Some(bar) => Err(Code::HostUnavailable.because(bar.explain(&host))),
            None => Ok(host),
        }
    }

    fn no_such_host(&self, name: &str) -> String {
        let hint = name_hint(name, self.hosts.keys().map(String::as_str));
        format!("there is no host {name:?}{hint}: see `rove hosts`")
    }

    /// Why it takes no jobs.
    fn host_reason(&self, host: &Host) -> Option<String> {
        let name = &host.hello.name;
        if let Some(left) = self.lease_left(name) {
            let left = format_duration(left);
            return Some(format!("it is lost unless its agent returns within {left}"));
        }
        let is_stuck = |id: &JobId| self.jobs[id].has_failed_to_stop();
        match (host.state(), self.closure(host)) {
            (HostState::Left, _) => Some("its agent was stopped".into()),
            (HostState::Lost, _) => Some("its agent is no longer heard from".into()),
            (_, Some(closure)) => Some(match self.roster.jobs_on(name).find(is_stuck) {
                Some(id) => {
                    format!("it {closure}, but job {id} could not be saved: see its events")
                }
                None => format!("it {closure}"),
            }),
            (_, None) => host.hello.ailment.clone(),
        }
    }

    fn view_host(&self, host: &Host) -> rest::Host {
        let hello = &host.hello;
        // A job that could go on there if a lost host returned is not on it.
        let (capacity, jobs) = match self.is_lost(&hello.name) {
            true => (self.capacity(host).idle(), Vec::new()),
            false => (
                self.capacity(host),
                self.roster.jobs_on(&hello.name).collect(),
            ),
        };
        rest::Host {
            name: hello.name.clone(),
            arch: hello.arch.clone(),
            site: hello.site.clone(),
            state: match (host.state(), capacity.closed) {
                (HostState::Up, Some(_)) if jobs.is_empty() => HostState::Drained,
                (HostState::Up, Some(_)) => HostState::Draining,
                (HostState::Up, None) if hello.ailment.is_some() => HostState::Closed,
                (state, _) => state,
            },
            reason: self.host_reason(host),
            drain_requested: self.ledger.drained.contains(&hello.name),
            speed: hello.speed,
            reservation_end: host.reservation_end,
            link: host.measured,
            cores: hello.cores,
            free_cores: capacity.free_cores,
            memory_bytes: hello.memory_bytes,
            free_memory_bytes: capacity.free_memory,
            job_disk_bytes: hello.job_disk_bytes,
            admins_only: hello.admins_only,
            jobs,
        }
    }

    /// By name.
    pub fn hosts(&self) -> Vec<rest::Host> {
        self.hosts.values().map(|it| self.view_host(it)).collect()
    }

    pub fn host(&self, name: &str) -> Result<rest::Host, Problem> {
        let missing = || Code::NoSuchHost.because(self.no_such_host(name));
        Ok(self.view_host(self.hosts.get(name).ok_or_else(missing)?))
    }
}
