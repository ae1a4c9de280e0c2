//! Why a job cannot be placed, in words.

use std::collections::HashMap;

use rove_protocol::link::name_hint;
use rove_units::approximate_size;

use crate::board::{Board, Hold, Slot};
use crate::limits::HOSTS_IN_A_REASON;
use crate::worth::has_time;
use crate::{Bar, Job, fit};

const NO_HOST: &str = "no host is up: start one with `rove agent`";

pub fn cores(count: u32) -> String {
    rove_units::count(count, "core")
}

fn absent(board: &Board, host: &str) -> String {
    let hint = name_hint(host, board.slots.iter().map(|slot| slot.host.name));
    format!("host {host} is not connected{hint}")
}

fn unsuitable(job: &Job, slot: &Slot) -> Option<String> {
    let name = slot.host.name;
    match (slot.host.closed, Bar::of(job.needs, &slot.host)) {
        (Some(closed), _) => Some(format!("host {name} {closed}")),
        (None, Some(bar)) => Some(bar.explain(&slot.host)),
        (None, None) => (!has_time(job, &slot.host)).then(|| {
            format!(
                "host {name} has too little of its reservation left for the job to gain anything"
            )
        }),
    }
}

fn held(job: &Job, slot: &Slot) -> Option<String> {
    let hold: Hold = slot.barring_hold()?;
    let which = match hold.priority > job.priority {
        true => "has a higher priority",
        false => "has waited longer",
    };
    let (name, holder) = (slot.host.name, hold.job);
    Some(format!(
        "host {name} is held for job {holder}, which {which}"
    ))
}

/// Several ranks need all the hosts that were named for them.
pub fn missing_host(board: &Board, job: &Job) -> Option<String> {
    let missing = |name: &String| match board.slot(name) {
        Some(slot) => unsuitable(job, slot),
        None => Some(absent(board, name)),
    };
    let named = job.allowed_hosts.iter().filter(|_| job.needs.ranks > 1);
    named.into_iter().find_map(missing)
}

fn considered<'a>(board: &'a Board<'a>, job: &'a Job) -> impl Iterator<Item = &'a Slot<'a>> {
    let all = board.slots.iter().filter(|_| job.allowed_hosts.is_empty());
    let named = job.allowed_hosts.iter().filter_map(|name| board.slot(name));
    named.chain(all)
}

/// `cause` is what laying out several ranks has said.
pub fn explain(board: &Board, job: &Job, cause: String) -> String {
    if board.slots.is_empty() && job.allowed_hosts.is_empty() {
        return NO_HOST.into();
    }
    let mut reason = explain_hosts(board, job, cause);
    if has_outgrown_its_hosts(board, job) {
        reason += "; it keeps to the hosts that were named for it, so migrate or resize it";
    }
    reason
}

/// It would wait for ever, even beside an idle host that is large enough.
fn has_outgrown_its_hosts(board: &Board, job: &Job) -> bool {
    let cores = |name: &String| Some(board.slot(name)?.host.cores);
    let named: Option<Vec<u32>> = job.allowed_hosts.iter().map(cores).collect();
    let most = named.and_then(|named| match job.needs.ranks {
        1 => named.into_iter().max(),
        _ => named.into_iter().reduce(u32::saturating_add),
    });
    (most.zip(job.range())).is_some_and(|(most, range)| most < range.min)
}

fn explain_hosts(board: &Board, job: &Job, cause: String) -> String {
    if job.needs.ranks > 1 {
        let closed = considered(board, job).find_map(|slot| unsuitable(job, slot));
        let held = considered(board, job).find_map(|slot| held(job, slot));
        let mut parts: Vec<String> = [cause].into_iter().chain(held).chain(closed).collect();
        parts.retain(|part| !part.is_empty());
        return parts.join("; ");
    }
    let misfit = |slot: &Slot| {
        let host = slot.unheld();
        let misfit = || Some(fit(job.needs, &host).err()?.explain(&host));
        (unsuitable(job, slot).or_else(misfit)).or_else(|| held(job, slot))
    };
    let gone = job
        .allowed_hosts
        .iter()
        .filter(|it| board.slot(it).is_none());
    let all = gone.map(|name| absent(board, name));
    let all = all.chain(considered(board, job).filter_map(misfit));
    let mut reasons: Vec<String> = all.take(HOSTS_IN_A_REASON).collect();
    let candidates = match job.allowed_hosts.len() {
        0 => board.slots.len(),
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
    pub fn of(board: &Board) -> Self {
        let hosts = || board.slots.iter().map(|slot| &slot.host);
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
    pub fn shortfall(&self, job: &Job) -> Option<String> {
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
