//! The machine that a trace is replayed on, with the job's place on it.

use crate::summary::Summary;
use crate::workload::{Sizing, Team};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// One way, from a small message's send until its receive has ended.
    pub latency_seconds: f64,
    pub bytes_per_second: f64,
    /// What a message takes of a core at each end. It is part of the latency.
    pub cpu_seconds: f64,
    /// How long the sender's call goes on after the message has left. A ping-pong hides that, and
    /// an exchange does not.
    pub linger_seconds: f64,
}

impl Link {
    /// As the `mpi` section of the `runtime` benchmark measures them.
    pub const WITHIN: Self = Self {
        latency_seconds: 0.3e-6,
        bytes_per_second: 20e9,
        cpu_seconds: 0.1e-6,
        linger_seconds: 0.0,
    };
    /// A cluster's Ethernet. The costs of a socket follow from that section's round trip and
    /// allreduce over TCP.
    pub const BETWEEN: Self = Self {
        latency_seconds: 50e-6,
        bytes_per_second: (1 << 30) as f64,
        cpu_seconds: 3e-6,
        linger_seconds: 3e-6,
    };
    pub const FREE: Self = Self {
        latency_seconds: 0.0,
        bytes_per_second: f64::INFINITY,
        cpu_seconds: 0.0,
        linger_seconds: 0.0,
    };

    /// The part of the latency that takes no core.
    pub fn flight_seconds(&self) -> f64 {
        (self.latency_seconds - 2.0 * self.cpu_seconds).max(0.0)
    }

    /// What a message takes of the cores at both ends.
    pub fn message_seconds(&self) -> f64 {
        2.0 * self.cpu_seconds + self.linger_seconds
    }

    pub fn slowed(self, factor: f64) -> Self {
        Self {
            latency_seconds: self.latency_seconds * factor,
            bytes_per_second: self.bytes_per_second / factor,
            ..self
        }
    }

    /// The way through both.
    pub fn worse(self, other: Self) -> Self {
        Self {
            latency_seconds: self.latency_seconds.max(other.latency_seconds),
            bytes_per_second: self.bytes_per_second.min(other.bytes_per_second),
            cpu_seconds: self.cpu_seconds.max(other.cpu_seconds),
            linger_seconds: self.linger_seconds.max(other.linger_seconds),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SimulatedHost {
    pub cores: u32,
    pub ranks: u32,
    pub speed: f64,
    /// To every other host.
    pub link: Link,
    /// The cores that elastic teams are sized by. They are `cores`, unless those are imagined.
    pub team_cores: u32,
}

impl SimulatedHost {
    /// Its ranks are counted when it becomes part of a machine.
    pub fn new(cores: u32, speed: f64, link: Link) -> Self {
        Self {
            cores,
            ranks: 0,
            speed,
            link,
            team_cores: cores,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub hosts: Vec<SimulatedHost>,
    /// By rank, an index into `hosts`.
    pub placement: Vec<usize>,
    /// For each rank; the most, where teams follow the cores.
    pub threads: u32,
    pub within: Link,
    /// The job is not started here, but goes on here.
    pub is_resumed: bool,
    /// The runtimes cost nothing.
    pub is_ideal: bool,
}

impl Machine {
    pub fn new(mut hosts: Vec<SimulatedHost>, placement: Vec<usize>, threads: u32) -> Self {
        hosts.iter_mut().for_each(|host| host.ranks = 0);
        placement.iter().for_each(|&host| hosts[host].ranks += 1);
        Self {
            hosts,
            placement,
            threads,
            within: Link::WITHIN,
            is_resumed: false,
            is_ideal: false,
        }
    }

    /// Where the job ran last. A summary does not tell the links.
    pub fn profiled(summary: &Summary) -> Self {
        let mut placement = vec![0; summary.world_size as usize];
        for (index, host) in summary.hosts.iter().enumerate() {
            for &rank in host.ranks.iter().filter(|&&rank| rank < summary.world_size) {
                placement[rank as usize] = index;
            }
        }
        let hosts = summary.hosts.iter();
        let hosts =
            hosts.map(|host| SimulatedHost::new(host.cores, plausible(host.speed), Link::BETWEEN));
        Self::new(hosts.collect(), placement, summary.threads)
    }

    pub fn host_of(&self, rank: u32) -> &SimulatedHost {
        &self.hosts[self.placement[rank as usize]]
    }

    pub fn cores(&self) -> u32 {
        total_cores(&self.hosts)
    }

    /// The work that all cores do in a second.
    pub fn capacity(&self) -> f64 {
        let hosts = self.hosts.iter();
        hosts.map(|host| f64::from(host.cores) * host.speed).sum()
    }

    pub fn slowest_speed(&self) -> f64 {
        (self.hosts.iter()).fold(f64::INFINITY, |least, host| least.min(host.speed))
    }

    pub fn slowest_link(&self) -> Link {
        (self.hosts.iter()).fold(Link::FREE, |link, host| link.worse(host.link))
    }

    pub fn team_size(&self, team: &Team, rank: u32) -> usize {
        let host = self.host_of(rank);
        match team.sizing {
            Sizing::Fixed => team.useful.len(),
            Sizing::Cores if self.is_resumed && team.is_lasting => team.useful.len(),
            Sizing::Threads => self.threads as usize,
            Sizing::Cores => (host.team_cores / host.ranks).clamp(1, self.threads) as usize,
        }
    }

    /// With a core for each thread.
    pub fn unshared(&self) -> Self {
        self.with_each_host(|host| host.cores = u32::MAX)
    }

    /// With a core for each thread, and communication that costs nothing.
    pub fn ideal(&self) -> Self {
        Self {
            within: Link::FREE,
            is_ideal: true,
            ..self.unshared().with_each_host(|it| it.link = Link::FREE)
        }
    }

    pub fn with_each_host(&self, change: impl FnMut(&mut SimulatedHost)) -> Self {
        let mut machine = self.clone();
        machine.hosts.iter_mut().for_each(change);
        machine
    }
}

pub fn total_cores(hosts: &[SimulatedHost]) -> u32 {
    (hosts.iter()).fold(0, |sum, host| sum.saturating_add(host.cores))
}

/// A measured speed, or that of the reference.
pub fn plausible(speed: Option<f64>) -> f64 {
    speed.filter(|it| (1e-4..1e4).contains(it)).unwrap_or(1.0)
}
