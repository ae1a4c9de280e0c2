//! From what a user asks to a machine.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::grid::{self, GridHost, link_of};
use super::machine::{Link, Machine, SimulatedHost, total_cores};
use super::model::Model;
use crate::error::refuse_at;
use crate::{Error, limits};
use rove_units::{approximate_duration, count};

/// What is left open stays as it was in the profiled run.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub cores: Option<u32>,
    pub ranks: Option<u32>,
    pub threads: Option<u32>,
    pub hosts: Option<u32>,
    /// ÷ that of the profiled cores, or of the site's.
    pub speed: Option<f64>,
    /// Between hosts.
    pub latency_seconds: Option<f64>,
    pub bytes_per_second: Option<f64>,
    /// Between the ranks of one host.
    pub local_latency_seconds: Option<f64>,
    pub local_bytes_per_second: Option<f64>,
    /// Its hosts in `grid` are the target.
    pub site: Option<String>,
    pub grid: Vec<GridHost>,
}

impl Question {
    pub fn check(&self) -> Result<(), Error> {
        let require = |field, rule| Err(Error::OutOfRange { field, rule });
        for (field, number, most) in [
            ("cores", self.cores, limits::CORES),
            ("ranks", self.ranks, limits::TARGET_RANKS),
            ("threads", self.threads, limits::THREADS),
            ("hosts", self.hosts, limits::TARGET_RANKS),
        ] {
            if number.is_some_and(|number| !(1..=most).contains(&number)) {
                return require(field, format!("a number from 1 to {most}"));
            }
        }
        let (least, most) = (1.0 / limits::SPEED, limits::SPEED);
        if self.speed.is_some_and(|it| !(least..=most).contains(&it)) {
            let rule = format!("a number from {least} to {most}, such as 2 for twice as fast");
            return require("speed", rule);
        }
        for (field, latency) in [
            ("latency", self.latency_seconds),
            ("local_latency", self.local_latency_seconds),
        ] {
            if latency.is_some_and(|it| !(0.0..=limits::LATENCY_SECONDS).contains(&it)) {
                let most = approximate_duration(limits::LATENCY_SECONDS);
                return require(field, format!("at most {most}, such as 50us"));
            }
        }
        for (field, bandwidth) in [
            ("bandwidth", self.bytes_per_second),
            ("local_bandwidth", self.local_bytes_per_second),
        ] {
            if bandwidth.is_some_and(|it| !(1.0..=f64::MAX).contains(&it)) {
                return require(field, "at least a byte a second, such as 1GiB/s".into());
            }
        }
        Ok(())
    }

    /// `model` has the ranks that are asked for.
    pub(super) fn machine(&self, model: &Model) -> Result<Machine, Error> {
        let (profiled, ranks) = (&model.profiled, model.workload.ranks.len() as u32);
        // Threads that are given without cores get a core each, even if they are the profiled ones.
        let has_same_threads =
            (self.threads).is_none_or(|it| it == profiled.threads && self.cores.is_some());
        let is_same_job = ranks as usize == profiled.placement.len() && has_same_threads;
        let is_same_place = self.site.is_none()
            && self.cores.is_none_or(|cores| cores == profiled.cores())
            && (self.hosts).is_none_or(|hosts| hosts as usize == profiled.hosts.len());
        let mut machine = match is_same_job && is_same_place {
            true => profiled.clone(),
            false => self.arrange(model, is_same_job)?,
        };
        for host in &mut machine.hosts {
            host.speed *= self.speed.unwrap_or(1.0);
            let link = &mut host.link;
            link.latency_seconds = self.latency_seconds.unwrap_or(link.latency_seconds);
            link.bytes_per_second = self.bytes_per_second.unwrap_or(link.bytes_per_second);
        }
        let link = &mut machine.within;
        link.latency_seconds = self.local_latency_seconds.unwrap_or(link.latency_seconds);
        link.bytes_per_second = self.local_bytes_per_second.unwrap_or(link.bytes_per_second);
        Ok(machine)
    }

    fn arrange(&self, model: &Model, is_same_job: bool) -> Result<Machine, Error> {
        let (profiled, ranks) = (&model.profiled, model.workload.ranks.len() as u32);
        if let Some(hosts) = self.hosts.filter(|&hosts| hosts > ranks) {
            return refuse_at(
                "hosts",
                format!(
                    "{hosts} hosts are more than the job's {}, and a rank cannot span hosts: \
                     ask for fewer hosts, or for more ranks if it is an MPI program",
                    count(ranks, "rank")
                ),
            );
        }
        if let Some((hosts, cores)) = self.hosts.zip(self.cores).filter(|(a, b)| a > b) {
            return refuse_at(
                "hosts",
                format!("{hosts} hosts need a core each, and the whole job would have {cores}"),
            );
        }
        let width = self.threads.unwrap_or_else(|| model.width());
        let usual = match is_same_job && self.site.is_none() {
            true => profiled.cores(),
            false => ranks.saturating_mul(width).min(limits::CORES),
        };
        let wanted = self.cores.unwrap_or(usual.max(self.hosts.unwrap_or(1)));
        let hosts = match &self.site {
            Some(site) => self.hosts_of_site(site, ranks, wanted)?,
            None => {
                let usual = (profiled.hosts.len() as u32).min(ranks).min(wanted);
                let like =
                    SimulatedHost::new(wanted, profiled.slowest_speed(), profiled.slowest_link());
                vec![like; self.hosts.unwrap_or(usual) as usize]
            }
        };
        let cores = wanted.min(total_cores(&hosts));
        let threads = self.threads.unwrap_or(match model.workload.can_widen() {
            true => (cores / ranks).min(limits::THREADS).max(profiled.threads),
            false => profiled.threads,
        });
        if u64::from(ranks) * u64::from(threads) > limits::CORES.into() {
            return refuse_at(
                self.threads.map_or("ranks", |_| "threads"),
                format!(
                    "{ranks} ranks of {threads} threads are more than the {} threads that a \
                     prediction may have: ask for fewer ranks or threads",
                    limits::CORES
                ),
            );
        }
        Ok(spread(hosts, ranks, cores, threads))
    }

    /// The fewest that have `wanted` cores, unless their number is asked for.
    fn hosts_of_site(
        &self,
        site: &str,
        ranks: u32,
        wanted: u32,
    ) -> Result<Vec<SimulatedHost>, Error> {
        let mut hosts = grid::site(site, &self.grid)?;
        let up = hosts.len() as u32;
        if let Some(asked) = self.hosts.filter(|&asked| asked > up) {
            let up = count(up, "host");
            return refuse_at(
                "hosts",
                format!("site {site:?} has {up} up, and not {asked}"),
            );
        }
        let is_enough = |&number: &u32| total_cores(&hosts[..number as usize]) >= wanted;
        let enough = (1..up.min(ranks)).find(is_enough);
        hosts.truncate(self.hosts.or(enough).unwrap_or(up.min(ranks)) as usize);
        if self.cores.is_some() && total_cores(&hosts) < wanted {
            return refuse_at(
                "cores",
                format!(
                    "site {site:?} can give the job's {} at most {} on {}, and not {wanted}",
                    count(ranks, "rank"),
                    count(total_cores(&hosts), "core"),
                    count(hosts.len() as u32, "host"),
                ),
            );
        }
        Ok(hosts)
    }

    /// What the answer for `machine` takes for granted.
    pub(super) fn assumptions(&self, model: &Model, machine: &Machine) -> Vec<String> {
        let mut assumptions = Vec::new();
        let mut assume = |holds: bool, text: &str| assumptions.extend(holds.then(|| text.into()));
        let (threads, ranks) = (machine.threads, machine.placement.len() as u32);
        let is_spread = machine.hosts.len() > 1;
        assume(
            threads > model.profiled.threads && self.threads.is_none(),
            &format!(
                "The job is started with {threads} threads a rank, so that it can use the cores."
            ),
        );
        let mut teams = (0..).zip(&model.workload.ranks).flat_map(|(rank, work)| {
            let teams = work.teams.iter();
            teams.map(move |team| (team.useful.len(), machine.team_size(team, rank)))
        });
        assume(
            teams.any(|(profiled, asked)| asked > profiled),
            "The teams are larger than the profiled ones. Each profiled thread's work is taken to \
             divide evenly; a profile with that many threads, even on one core, shows the truth.",
        );
        assume(
            !model.workload.can_widen() && machine.cores() > ranks.saturating_mul(model.width()),
            "No team of the job grows with its threads, so some of the cores stay idle.",
        );
        let has_network = self.latency_seconds.is_some() || self.bytes_per_second.is_some();
        assume(
            has_network && !is_spread,
            "The job is on one host, where the latency and bandwidth between hosts change nothing: \
             ask for more hosts.",
        );
        let is_measured = match &self.site {
            Some(site) => (self.grid.iter()).any(|it| it.site == *site && link_of(it).is_some()),
            None => {
                model.profiled.hosts.len() > 1 || model.profiled.slowest_link() != Link::BETWEEN
            }
        };
        assume(
            is_spread && !is_measured && !has_network,
            "No link was measured or given, so the hosts are joined by a cluster's usual Ethernet.",
        );
        assumptions
    }
}

/// Gives neighbouring ranks to each host by its strength, and then the cores by its ranks.
fn spread(mut hosts: Vec<SimulatedHost>, ranks: u32, cores: u32, threads: u32) -> Machine {
    let strengths = hosts
        .iter()
        .map(|it| (f64::from(it.cores) * it.speed, ranks));
    let counts = apportion(ranks, &strengths.collect::<Vec<_>>());
    let claims = (counts.iter().zip(&hosts)).map(|(&ranks, host)| (f64::from(ranks), host.cores));
    let granted = apportion(cores, &claims.collect::<Vec<_>>());
    for (host, cores) in hosts.iter_mut().zip(granted) {
        *host = SimulatedHost::new(cores, host.speed, host.link);
    }
    let placement = (counts.iter().enumerate())
        .flat_map(|(host, &ranks)| std::iter::repeat_n(host, ranks as usize));
    Machine::new(hosts, placement.collect(), threads)
}

/// Each claim has a weight and a limit, and gets at least one.
fn apportion(total: u32, claims: &[(f64, u32)]) -> Vec<u32> {
    let mut granted = vec![1; claims.len()];
    let next = |index: usize, has: u32| {
        let (weight, most) = claims[index];
        (has < most).then(|| ((weight / f64::from(has)).to_bits(), Reverse(index)))
    };
    let mut queue: BinaryHeap<_> = (0..claims.len()).filter_map(|it| next(it, 1)).collect();
    for _ in claims.len() as u32..total {
        let Some((_, Reverse(index))) = queue.pop() else {
            break;
        };
        granted[index] += 1;
        queue.extend(next(index, granted[index]));
    }
    granted
}
