//! Decides where jobs run, and says why. A pure function: it does no I/O and reads no clock.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;

use rove_protocol::{CoreRange, JobId, approximate_size};

/// How many hosts a reason names before it counts the rest.
const HOSTS_IN_A_REASON: usize = 4;

pub struct Snapshot<'a> {
    /// The hosts that are up.
    pub hosts: Vec<Host<'a>>,
    pub pending: Vec<Pending<'a>>,
}

#[derive(Debug, Clone)]
pub struct Host<'a> {
    pub name: &'a str,
    pub cores: u32,
    pub free_cores: u32,
    pub memory: u64,
    pub free_memory: u64,
}

#[derive(Debug, Clone)]
pub struct Pending<'a> {
    /// Among equal priorities, lower ids go first.
    pub id: JobId,
    pub priority: i32,
    pub needs: Needs,
    /// Any, if empty.
    pub allowed_hosts: &'a [String],
    /// Where it last broke down: used only if no other host has room.
    pub avoid: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Needs {
    pub cores: Cores,
    pub memory: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cores {
    WholeHost,
    /// This many, or the whole of a smaller host.
    AtMost(u32),
    /// As many as are free, within the range.
    Within(CoreRange),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub placements: Vec<Placement>,
    /// Every other pending job, with its reason.
    pub waiting: Vec<(JobId, String)>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Placement {
    pub job: JobId,
    pub host: String,
    pub cores: u32,
}

/// Why a host cannot take a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    TooFewCores { needed: u32 },
    TooLittleMemory { needed: u64 },
    CoresInUse { needed: u32 },
    MemoryInUse { needed: u64 },
    HeldFor(JobId),
}

impl Misfit {
    pub fn explain(self, host: &Host) -> String {
        let has = match self {
            Self::TooFewCores { needed } => {
                format!("has only {} of the {needed} cores needed", host.cores)
            }
            Self::CoresInUse { needed } => format!(
                "has {} of its {} cores free, and the job needs {needed}",
                host.free_cores, host.cores
            ),
            Self::TooLittleMemory { needed } => format!(
                "has only {} of the {} of memory needed",
                approximate_size(host.memory),
                approximate_size(needed)
            ),
            Self::MemoryInUse { needed } => format!(
                "has {} of memory free, and the job needs {}",
                approximate_size(host.free_memory),
                approximate_size(needed)
            ),
            Self::HeldFor(job) => format!("is held for job {job}, which has a higher priority"),
        };
        format!("host {} {has}", host.name)
    }

    /// Whether it ends when other jobs do.
    fn passes(self) -> bool {
        matches!(self, Self::CoresInUse { .. } | Self::MemoryInUse { .. })
    }
}

/// The cores that a job would get on a host now.
pub fn fit(needs: Needs, host: &Host) -> Result<u32, Misfit> {
    let cores = match needs.cores {
        Cores::WholeHost => CoreRange::exactly(host.cores),
        Cores::AtMost(cores) => CoreRange::exactly(cores.min(host.cores)),
        Cores::Within(range) => range,
    };
    let memory = needs.memory;
    if cores.min > host.cores {
        Err(Misfit::TooFewCores { needed: cores.min })
    } else if memory > host.memory {
        Err(Misfit::TooLittleMemory { needed: memory })
    } else if cores.min > host.free_cores {
        Err(Misfit::CoresInUse { needed: cores.min })
    } else if memory > host.free_memory {
        Err(Misfit::MemoryInUse { needed: memory })
    } else {
        Ok(cores.max.min(host.free_cores))
    }
}

/// Places jobs in order of priority, then age. A job that has to wait holds one host against
/// lower priorities; jobs of its own priority may pass it.
pub fn plan(snapshot: Snapshot) -> Plan {
    let Snapshot { hosts, mut pending } = snapshot;
    pending.sort_by_key(|job| (Reverse(job.priority), job.id));
    let mut slots: Vec<Slot> = hosts.into_iter().map(Slot::new).collect();
    let mut plan = Plan::default();
    // Room only shrinks during a pass, so a long queue of like jobs is judged once.
    let mut refused: HashMap<(Needs, &[String], i32), String> = HashMap::new();
    for job in &pending {
        let kind = (job.needs, job.allowed_hosts, job.priority);
        if let Some(reason) = refused.get(&kind) {
            plan.waiting.push((job.id, reason.clone()));
        } else if let Some(placement) = place(job, &mut slots) {
            plan.placements.push(placement);
        } else {
            let reason = explain(job, &slots);
            hold_a_host(job, &mut slots);
            refused.insert(kind, reason.clone());
            plan.waiting.push((job.id, reason));
        }
    }
    plan
}

/// A host during a pass.
struct Slot<'a> {
    host: Host<'a>,
    held_for: Option<(JobId, i32)>,
}

impl<'a> Slot<'a> {
    fn new(host: Host<'a>) -> Self {
        Self {
            host,
            held_for: None,
        }
    }

    fn is_allowed(&self, job: &Pending) -> bool {
        let allowed = job.allowed_hosts;
        allowed.is_empty() || allowed.iter().any(|name| name == self.host.name)
    }

    fn fit(&self, job: &Pending) -> Result<u32, Misfit> {
        let cores = fit(job.needs, &self.host)?;
        match self.held_for {
            Some((holder, priority)) if priority > job.priority => Err(Misfit::HeldFor(holder)),
            _ => Ok(cores),
        }
    }
}

/// Takes the host that gives the most cores. Among equals it takes the fullest, which keeps
/// whole hosts free for jobs that need them.
fn place(job: &Pending, slots: &mut [Slot]) -> Option<Placement> {
    let (cores, host) = (slots.iter_mut())
        .filter(|slot| slot.is_allowed(job))
        .filter_map(|slot| Some((slot.fit(job).ok()?, &mut slot.host)))
        .min_by_key(|(cores, host)| {
            let avoided = job.avoid == Some(host.name);
            (avoided, Reverse(*cores), host.free_cores, host.name)
        })?;
    host.free_cores -= cores;
    host.free_memory -= job.needs.memory;
    Some(Placement {
        job: job.id,
        host: host.name.into(),
        cores,
    })
}

fn hold_a_host(job: &Pending, slots: &mut [Slot]) {
    let nearest_to_free = (slots.iter_mut())
        .filter(|slot| slot.held_for.is_none() && slot.is_allowed(job))
        .filter(|slot| slot.fit(job).is_err_and(Misfit::passes))
        .max_by_key(|slot| slot.host.free_cores);
    if let Some(slot) = nearest_to_free {
        slot.held_for = Some((job.id, job.priority));
    }
}

fn explain(job: &Pending, slots: &[Slot]) -> String {
    let absent = (job.allowed_hosts.iter())
        .filter(|name| !slots.iter().any(|slot| slot.host.name == *name))
        .map(|name| format!("host {name} is not connected"));
    let misfits = (slots.iter())
        .filter(|slot| slot.is_allowed(job))
        .filter_map(|slot| Some(slot.fit(job).err()?.explain(&slot.host)));
    let mut reasons: Vec<String> = absent.chain(misfits).take(HOSTS_IN_A_REASON).collect();
    let candidates = match job.allowed_hosts.len() {
        0 => slots.len(),
        named => named,
    };
    match candidates.saturating_sub(HOSTS_IN_A_REASON) {
        _ if candidates == 0 => reasons.push("no host is up: start one with `rove agent`".into()),
        0 => {}
        more => reasons.push(format!("{more} more cannot take it either")),
    }
    reasons.join("; ")
}
