//! How many more agents the jobs could use, for pools.

use rove_protocol::limits::MAX_CORES;
use rove_protocol::link::{DEFAULT_SITE, check_name};
use rove_protocol::rest::{Demand, Offer};
use rove_protocol::{Code, Problem};

use super::Core;

impl Core {
    pub fn demand(&self, offer: &Offer) -> Result<Demand, Problem> {
        let site = offer.site.as_deref().unwrap_or(DEFAULT_SITE);
        check_name(site).map_err(|error| Code::BadRequest.because(error))?;
        if !(1..=MAX_CORES).contains(&offer.cores) {
            return Err(Code::BadRequest.because(format!("`cores` must be from 1 to {MAX_CORES}")));
        }
        let waiting_jobs = self.select(|job| job.wants_a_host()).len() as u32;
        Ok(Demand {
            agents: waiting_jobs,
            waiting_jobs,
            hosts: (self.hosts.iter())
                .filter(|(_, host)| host.link.is_some() && host.hello.site == site)
                .map(|(name, _)| name.clone())
                .collect(),
            ..Demand::default()
        })
    }
}
