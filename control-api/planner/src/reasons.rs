//! Why a job cannot be placed, in words.

use std::collections::HashMap;

use rove_protocol::link::name_hint;
use rove_units::approximate_size;

use crate::limits::HOSTS_IN_A_REASON;
use crate::schedule::{Bin, Hold, Schedule};
use crate::score::has_time;
use crate::{Exclusion, JobInfo, fit};

const NO_HOST: &str = "no host is up: start one with `rove agent`";

fn absent(schedule: &Schedule, host: &str) -> String {
    let hint = name_hint(host, schedule.bins.iter().map(|bin| bin.host.name));
    format!("host {host} is not connected{hint}")
}

fn unsuitable(job: &JobInfo, bin: &Bin) -> Option<String> {
    let name = bin.host.name;
    match (bin.host.closed, Exclusion::of(job.needs, &bin.host)) {
        (Some(closed), _) => Some(format!("host {name} {closed}")),
        (None, Some(exclusion)) => Some(exclusion.explain(&bin.host)),
        (None, None) => (!has_time(job, &bin.host)).then(|| {
            format!(
                "host {name} has too little of its reservation left for the job to gain anything"
            )
        }),
    }
}

fn held(job: &JobInfo, bin: &Bin) -> Option<String> {
    let hold: Hold = bin.barring_hold()?;
    let which = match hold.priority > job.priority {
        true => "has a higher priority",
        false => "has waited longer",
    };
    let (name, holder) = (bin.host.name, hold.job);
    Some(format!(
        "host {name} is held for job {holder}, which {which}"
    ))
}

/// Several ranks need all the hosts that were named for them.
pub fn missing_host(schedule: &Schedule, job: &JobInfo) -> Option<String> {
    let missing = |name: &String| match schedule.bin(name) {
        Some(bin) => unsuitable(job, bin),
        None => Some(absent(schedule, name)),
    };
    let named = job.allowed_hosts.iter().filter(|_| job.needs.ranks > 1);
    named.into_iter().find_map(missing)
}

fn considered<'a>(schedule: &'a Schedule, job: &'a JobInfo) -> impl Iterator<Item = &'a Bin<'a>> {
    let names = job.allowed_hosts;
    let all = schedule.bins.iter().filter(|_| names.is_empty());
    let named = names.iter().filter_map(|name| schedule.bin(name));
    named.chain(all)
}

/// `cause` is what laying out several ranks has said.
pub fn explain(schedule: &Schedule, job: &JobInfo, cause: String) -> String {
    if schedule.bins.is_empty() && job.allowed_hosts.is_empty() {
        return NO_HOST.into();
    }
    let mut reason = explain_hosts(schedule, job, cause);
    if has_outgrown_its_hosts(schedule, job) {
        reason += "; it keeps to the hosts that were named for it, so migrate or resize it";
    }
    reason
}

/// It would wait for ever, even beside an idle host that is large enough.
fn has_outgrown_its_hosts(schedule: &Schedule, job: &JobInfo) -> bool {
    let cores = |name: &String| Some(schedule.bin(name)?.host.cores);
    let named: Option<Vec<u32>> = job.allowed_hosts.iter().map(cores).collect();
    let most = named.and_then(|named| match job.needs.ranks {
        1 => named.into_iter().max(),
        _ => named.into_iter().reduce(u32::saturating_add),
    });
    (most.zip(job.range())).is_some_and(|(most, range)| most < range.min)
}

fn explain_hosts(schedule: &Schedule, job: &JobInfo, cause: String) -> String {
    if job.needs.ranks > 1 {
        let closed = considered(schedule, job).find_map(|bin| unsuitable(job, bin));
        let held = considered(schedule, job).find_map(|bin| held(job, bin));
        let mut parts: Vec<String> = [cause].into_iter().chain(held).chain(closed).collect();
        parts.retain(|part| !part.is_empty());
        return parts.join("; ");
    }
    let misfit = |bin: &Bin| {
        let host = bin.unheld();
        let misfit = || Some(fit(job.needs, &host).err()?.explain(&host));
        (unsuitable(job, bin).or_else(misfit)).or_else(|| held(job, bin))
    };
    let gone = (job.allowed_hosts.iter()).filter(|it| schedule.bin(it).is_none());
    let all = gone.map(|name| absent(schedule, name));
    let all = all.chain(considered(schedule, job).filter_map(misfit));
    let mut reasons: Vec<String> = all.take(HOSTS_IN_A_REASON).collect();
    let candidates = match job.allowed_hosts.len() {
        0 => schedule.bins.len(),
        named => named,
    };
    if let more @ 1.. = candidates.saturating_sub(HOSTS_IN_A_REASON) {
        reasons.push(format!("{more} more cannot take it either"));
    }
    reasons.join("; ")
}

/// The most that the grid could give any job, by which most hopeless ones are told at a glance.
pub struct Largest {
    host_cores: u32,
    host_memory: u64,
    site_cores: u32,
}

impl Largest {
    pub fn of(schedule: &Schedule) -> Self {
        let hosts = || schedule.bins.iter().map(|bin| &bin.host);
        let mut sites: HashMap<&str, u32> = HashMap::new();
        for host in hosts() {
            *sites.entry(host.site).or_default() += host.cores;
        }
        Self {
            host_cores: hosts().map(|host| host.cores).max().unwrap_or(0),
            host_memory: hosts().map(|host| host.memory).max().unwrap_or(0),
            site_cores: sites.into_values().max().unwrap_or(0),
        }
    }

    /// Why the job would not fit even an idle grid.
    pub fn shortfall(&self, job: &JobInfo) -> Option<String> {
        let least = job.range().map_or(1, |range| range.min);
        let (place, most) = match job.needs.ranks {
            1 => ("host", self.host_cores),
            _ => ("site", self.site_cores),
        };
        if most == 0 {
            Some(NO_HOST.into())
        } else if least > most {
            Some(format!("no {place} has the {least} cores needed"))
        } else if job.needs.rank_memory > self.host_memory {
            let memory = approximate_size(job.needs.rank_memory);
            Some(format!("no host has the {memory} of memory needed"))
        } else {
            None
        }
    }
}
