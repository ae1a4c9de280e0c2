//! A grid's real hosts as a target.

use serde::Deserialize;

use super::machine::{Link, Machine, SimulatedHost, plausible};
use crate::error::refuse_at;
use crate::summary::Part;
use crate::{Error, limits};

/// What a prediction needs of an entry of `GET /hosts`, under the same names.
#[derive(Clone, Debug, Deserialize)]
pub struct GridHost {
    pub name: String,
    pub site: String,
    pub state: String,
    pub cores: u32,
    pub speed: f64,
    pub link: Option<super::MeasuredLink>,
}

/// None unless its agent has measured one that can be.
pub fn link_of(host: &GridHost) -> Option<Link> {
    let link = host.link?;
    let is_possible = (0.0..=limits::LATENCY_SECONDS).contains(&link.latency_seconds)
        && (1.0..1e18).contains(&link.bytes_per_second);
    is_possible.then_some(Link {
        latency_seconds: link.latency_seconds,
        bytes_per_second: link.bytes_per_second,
        ..Link::BETWEEN
    })
}

/// A host that has measured no link is taken to have its site's worst.
fn as_target(host: &GridHost, grid: &[GridHost]) -> SimulatedHost {
    let worst = || {
        let site = grid.iter().filter(|other| other.site == host.site);
        site.filter_map(link_of).reduce(Link::worse)
    };
    let link = link_of(host).or_else(worst).unwrap_or(Link::BETWEEN);
    SimulatedHost::new(host.cores, plausible(Some(host.speed)), link)
}

/// The hosts of a site that are up, the strongest first.
pub fn site(name: &str, grid: &[GridHost]) -> Result<Vec<SimulatedHost>, Error> {
    let is_up = |host: &&GridHost| host.state == "up" && host.cores > 0;
    let own = grid.iter().filter(is_up).filter(|host| host.site == name);
    let mut hosts: Vec<SimulatedHost> = own.map(|host| as_target(host, grid)).collect();
    let strength = |host: &SimulatedHost| f64::from(host.cores) * host.speed;
    hosts.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
    if hosts.is_empty() {
        let mut sites: Vec<&str> = grid.iter().filter(is_up).map(|it| &*it.site).collect();
        sites.sort_unstable();
        sites.dedup();
        return refuse_at(
            "site",
            match sites.join(", ") {
                none if none.is_empty() => format!("no host is up, in site {name:?} or any other"),
                others => format!("no host of site {name:?} is up: choose one of {others}"),
            },
        );
    }
    Ok(hosts)
}

/// Ranks that have ended are on no host, and are counted to the first.
pub fn machine(parts: &[Part], ranks: usize, grid: &[GridHost], like: &Machine) -> Machine {
    let mut placement = vec![0; ranks];
    for (index, part) in parts.iter().enumerate() {
        let own = part.ranks.iter().filter(|&&rank| (rank as usize) < ranks);
        own.for_each(|&rank| placement[rank as usize] = index);
    }
    let host = |part: &Part| {
        let known = grid.iter().find(|host| host.name == part.name);
        let host = known.map_or(like.hosts[0], |host| as_target(host, grid));
        SimulatedHost::new(part.cores.max(1), host.speed, host.link)
    };
    Machine {
        is_resumed: true,
        ..Machine::new(parts.iter().map(host).collect(), placement, like.threads)
    }
}
