//! Decides where jobs run, and says why. A pure function: it does no I/O and reads no clock.

mod balance;
mod scaling;
mod spread;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use rove_protocol::{CoreRange, JobId, Share, approximate_size};

pub use scaling::Scaling;
pub use spread::{resize, spread_anywhere, spread_over};

/// How many hosts a reason names before it counts the rest.
const HOSTS_IN_A_REASON: usize = 4;
const NO_HOST: &str = "no host is up: start one with `rove agent`";

pub struct Snapshot<'a> {
    /// The hosts that are up.
    pub hosts: Vec<Host<'a>>,
    pub pending: Vec<Pending<'a>>,
}

#[derive(Debug, Clone)]
pub struct Host<'a> {
    pub name: &'a str,
    pub site: &'a str,
    pub cores: u32,
    pub free_cores: u32,
    pub memory: u64,
    pub free_memory: u64,
}

impl Host<'_> {
    fn idle(&self) -> Self {
        Self {
            free_cores: self.cores,
            free_memory: self.memory,
            ..*self
        }
    }
}

#[derive(Debug, Clone)]
pub struct Pending<'a> {
    /// Among equal priorities, lower ids go first.
    pub id: JobId,
    pub priority: i32,
    pub needs: Needs,
    pub past: Past<'a>,
    /// Any, if empty. Several ranks are spread over as many of them as they can use.
    pub allowed_hosts: &'a [String],
    /// Where it last broke down: used only if no other host has room.
    pub avoid: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Needs {
    pub cores: Cores,
    /// How many need a host.
    pub ranks: u32,
    /// The most cores that one rank can use.
    pub rank_cores: u32,
    pub rank_memory: u64,
}

/// What is known of a job that has run.
#[derive(Debug, Clone, Default)]
pub struct Past<'a> {
    /// What it holds now. That is free for the job itself, and its ranks stay where they can.
    pub shares: Vec<Share>,
    /// By rank, the cores that it has kept busy.
    pub loads: Option<&'a BTreeMap<u32, f32>>,
    /// The ranks that need a host though they are beyond the world's size.
    pub leaving: Vec<u32>,
}

impl Past<'_> {
    fn share_on(&self, host: &str) -> Option<&Share> {
        self.shares.iter().find(|share| share.host == host)
    }

    /// A host as it would be without the job.
    fn vacated<'a>(&self, host: &Host<'a>, needs: Needs) -> Host<'a> {
        let (cores, ranks) = (self.share_on(host.name))
            .map_or((0, 0), |share| (share.cores, share.ranks.len() as u64));
        let memory = needs.rank_memory.saturating_mul(ranks);
        Host {
            free_cores: host.cores.min(host.free_cores + cores),
            free_memory: host.memory.min(host.free_memory.saturating_add(memory)),
            ..*host
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cores {
    WholeHost,
    /// This many, or all that a smaller host has; for several ranks, a smaller site.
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
    /// The first has rank 0.
    pub shares: Vec<Share>,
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

/// The cores that a job of one rank would get on a host now.
pub fn fit(needs: Needs, host: &Host) -> Result<u32, Misfit> {
    let cores = match needs.cores {
        Cores::WholeHost => CoreRange::exactly(host.cores),
        Cores::AtMost(cores) => CoreRange::exactly(cores.min(host.cores)),
        Cores::Within(range) => range,
    };
    let memory = needs.rank_memory;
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

/// Places jobs in order of priority, then age. A job that has to wait holds the hosts that it needs
/// against lower priorities; jobs of its own priority may pass it.
pub fn plan(snapshot: Snapshot) -> Plan {
    let Snapshot { hosts, mut pending } = snapshot;
    pending.sort_by_key(|job| (Reverse(job.priority), job.id));
    let mut slots: Vec<Slot> = hosts.into_iter().map(Slot::new).collect();
    let mut plan = Plan::default();
    // Room only shrinks during a pass, so a long queue of like jobs is judged once.
    let mut refused: HashMap<(Needs, &[String], i32), String> = HashMap::new();
    for job in &pending {
        let kind = (job.needs, job.allowed_hosts, job.priority);
        let holds_nothing = job.past.shares.is_empty();
        if let Some(reason) = refused.get(&kind).filter(|_| holds_nothing) {
            plan.waiting.push((job.id, reason.clone()));
            continue;
        }
        let found = match job.needs.ranks {
            1 => place_one(job, &mut slots),
            _ => place_many(job, &mut slots),
        };
        match found {
            Ok(shares) => {
                take(job, &shares, &mut slots);
                let job = job.id;
                plan.placements.push(Placement { job, shares });
            }
            Err(reason) => {
                refused.insert(kind, reason.clone());
                plan.waiting.push((job.id, reason));
            }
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

    fn held_against(&self, job: &Pending) -> Option<JobId> {
        let (holder, priority) = self.held_for?;
        (priority > job.priority).then_some(holder)
    }

    fn fit(&self, job: &Pending) -> Result<u32, Misfit> {
        let cores = fit(job.needs, &self.host)?;
        (self.held_against(job)).map_or(Ok(cores), |holder| Err(Misfit::HeldFor(holder)))
    }
}

fn take(job: &Pending, shares: &[Share], slots: &mut [Slot]) {
    for Slot { host, .. } in slots {
        *host = job.past.vacated(host, job.needs);
        if let Some(share) = shares.iter().find(|share| share.host == host.name) {
            host.free_cores -= share.cores;
            let memory = job.needs.rank_memory * share.ranks.len() as u64;
            host.free_memory = host.free_memory.saturating_sub(memory);
        }
    }
}

/// Takes the host that gives the most cores. Among equals it takes the fullest, which keeps
/// whole hosts free for jobs that need them.
fn place_one(job: &Pending, slots: &mut [Slot]) -> Result<Vec<Share>, String> {
    let best = (slots.iter())
        .filter(|slot| slot.is_allowed(job))
        .filter_map(|slot| Some((slot.fit(job).ok()?, &slot.host)))
        .min_by_key(|(cores, host)| {
            let avoided = job.avoid == Some(host.name);
            (avoided, Reverse(*cores), host.free_cores, host.name)
        });
    if let Some((cores, host)) = best {
        let (host, ranks) = (host.name.into(), vec![0]);
        return Ok(vec![Share { host, cores, ranks }]);
    }
    let reason = explain(job, slots);
    hold_a_host(job, slots);
    Err(reason)
}

fn place_many(job: &Pending, slots: &mut [Slot]) -> Result<Vec<Share>, String> {
    let allowed = || slots.iter().filter(|slot| slot.is_allowed(job));
    let is_absent = |name: &&String| !allowed().any(|slot| slot.host.name == *name);
    if let Some(name) = job.allowed_hosts.iter().find(is_absent) {
        return Err(format!("host {name} is not connected"));
    }
    if slots.is_empty() {
        return Err(NO_HOST.into());
    }
    let lay_out = |hosts: &[Host]| match job.allowed_hosts {
        [] => spread_anywhere(job.needs, &job.past, hosts),
        _ => spread_over(job.needs, &job.past, hosts),
    };
    let open = |slot: &Slot<'_>| slot.held_against(job).is_none();
    let hosts: Vec<Host> = (allowed().map(|slot| Host {
        free_cores: if open(slot) { slot.host.free_cores } else { 0 },
        ..slot.host
    }))
    .collect();
    let found = lay_out(&hosts);
    let mut trusted = hosts.clone();
    trusted.retain(|host| job.avoid != Some(host.name) || !job.allowed_hosts.is_empty());
    let mut reason = match found {
        Ok(shares) if trusted.len() == hosts.len() => return Ok(shares),
        Ok(shares) => {
            let as_good = |other: &Vec<Share>| total_cores(other) >= total_cores(&shares);
            return Ok(lay_out(&trusted).ok().filter(as_good).unwrap_or(shares));
        }
        Err(reason) => reason,
    };
    if let Some((slot, holder)) = allowed().find_map(|slot| Some((slot, slot.held_against(job)?))) {
        reason += &format!("; {}", Misfit::HeldFor(holder).explain(&slot.host));
    }
    let idle: Vec<Host> = hosts.iter().map(Host::idle).collect();
    let wanted = lay_out(&idle).unwrap_or_default();
    for slot in slots {
        if wanted.iter().any(|share| share.host == slot.host.name) {
            slot.held_for.get_or_insert((job.id, job.priority));
        }
    }
    Err(reason)
}

pub fn total_cores(shares: &[Share]) -> u32 {
    shares.iter().map(|share| share.cores).sum()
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
        _ if candidates == 0 => reasons.push(NO_HOST.into()),
        0 => {}
        more => reasons.push(format!("{more} more cannot take it either")),
    }
    reasons.join("; ")
}
