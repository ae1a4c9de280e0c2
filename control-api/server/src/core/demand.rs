//! How many more agents the jobs could use, for pools.

use std::time::Duration;

use rove_protocol::limits::MAX_CORES;
use rove_protocol::link::{DEFAULT_SITE, check_name};
use rove_protocol::rest::{Demand, Offer};
use rove_protocol::{Code, Problem};

use super::Core;
use super::draining::Term;
use super::snapshot::Survey;

impl Core {
    pub fn demand(&self, offer: &Offer) -> Result<Demand, Problem> {
        let site = offer.site.as_deref().unwrap_or(DEFAULT_SITE);
        check_name(site).map_err(|error| Code::BadRequest.because(error))?;
        if !(1..=MAX_CORES).contains(&offer.cores) {
            return Err(Code::BadRequest.because(format!("`cores` must be from 1 to {MAX_CORES}")));
        }
        let memory = offer.memory_bytes.unwrap_or(u64::MAX);
        let term = |seconds| Term::new(self.now, Duration::from_secs(seconds));
        // A pool's agents are alike, so the next will refuse what those that are here refuse.
        let alike = || self.capacities().filter(|host| host.site == site);
        let offered = rove_planner::HostInfo {
            site,
            admins_only: alike().next().is_some() && alike().all(|host| host.admins_only),
            job_disk: alike().filter_map(|host| host.job_disk).max(),
            cores: offer.cores,
            free_cores: offer.cores,
            memory,
            free_memory: memory,
            seconds_left: offer.time_seconds.map(|it| term(it).seconds_open(self.now)),
            ..Default::default()
        };
        let snapshot = Survey::new(self, Some(offer.ahead_seconds as f64)).snapshot();
        let near = snapshot
            .hosts
            .iter()
            .filter(|host| self.hosts[host.name].hello.site == site);
        Ok(Demand {
            hosts: near.map(|host| host.name.into()).collect(),
            ..rove_planner::demand(&snapshot, offered)
        })
    }
}
