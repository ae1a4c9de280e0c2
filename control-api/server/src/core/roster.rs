//! Which jobs are on which hosts, and which have changed, so that a report or a tick costs nothing
//! for the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{discriminant, take};

use rove_protocol::JobId;
use rove_protocol::link::Order;

use super::{Core, Job};

/// Use of memory below this is alike to the planner.
const SLIGHT_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Roster {
    /// By host, the jobs that hold anything there, with their orders.
    on_host: HashMap<String, BTreeMap<JobId, Vec<Order>>>,
    /// Jobs that may have changed since the last review.
    pub touched: BTreeSet<JobId>,
    /// Hosts whose orders may differ from those that were sent.
    pub stale: BTreeSet<String>,
    /// Jobs that have a deadline.
    pub timed: BTreeSet<JobId>,
}

fn hosts_of(job: &Job) -> impl Iterator<Item = &String> {
    (job.runs().flat_map(|run| &run.parts)).map(|part| &part.host)
}

impl Roster {
    pub fn enrol(&mut self, job: &Job) {
        self.touched.insert(job.id);
        for host in hosts_of(job) {
            let jobs = self.on_host.entry(host.clone()).or_default();
            jobs.entry(job.id).or_default();
        }
    }

    pub fn strike(&mut self, job: &Job) {
        for host in hosts_of(job) {
            self.stale.insert(host.clone());
            if let Some(jobs) = self.on_host.get_mut(host) {
                jobs.remove(&job.id);
                if jobs.is_empty() {
                    self.on_host.remove(host);
                }
            }
        }
    }

    pub fn jobs_on(&self, host: &str) -> impl Iterator<Item = JobId> {
        (self.on_host.get(host).into_iter()).flat_map(|jobs| jobs.keys().copied())
    }

    /// Those that have jobs, known or not.
    pub fn hosts(&self) -> impl Iterator<Item = &String> {
        self.on_host.keys()
    }

    fn post_orders(&mut self, job: &Job) {
        let mut by_host: BTreeMap<&str, Vec<Order>> = BTreeMap::new();
        for (host, order) in job.orders() {
            by_host.entry(host).or_default().push(order);
        }
        for (host, orders) in by_host {
            let posted = (self.on_host.get_mut(host)).and_then(|jobs| jobs.get_mut(&job.id));
            if let Some(posted) = posted.filter(|posted| **posted != orders) {
                *posted = orders;
                self.stale.insert(host.into());
            }
        }
    }
}

/// Changes when anything about a job does that could change the plan. Memory counts in steps.
fn footprint(job: &Job) -> u64 {
    let step = |bytes: u64| (bytes.max(SLIGHT_BYTES) as f64).log(1.25) as u32;
    let mut hasher = DefaultHasher::new();
    let phase = (discriminant(&job.phase), job.activity().map(discriminant));
    let wishes = (job.resized, &job.pinned, job.world, job.adapting_from);
    let memory = [job.usage.memory_bytes, job.size_bytes()].map(step);
    (phase, job.attempt, wishes, memory).hash(&mut hasher);
    for run in job.runs() {
        (run.started, run.resizing).hash(&mut hasher);
        for part in &run.parts {
            let standing = (part.report.is_some(), part.has_stopped());
            (part.cores, part.wanted_cores, standing).hash(&mut hasher);
        }
    }
    hasher.finish()
}

impl Core {
    /// The jobs on a host for which `wanted` holds.
    pub(super) fn select_on(&self, host: &str, wanted: impl Fn(&Job) -> bool) -> Vec<JobId> {
        (self
            .roster
            .jobs_on(host)
            .filter(|id| wanted(&self.jobs[id])))
        .collect()
    }

    /// Draws the consequences of what has happened to jobs, for orders, deadlines and the plan.
    pub(super) fn review(&mut self) {
        for id in take(&mut self.roster.touched) {
            let mut job = self.jobs.get_mut(&id);
            match job.as_ref().and_then(|job| job.deadline) {
                Some(_) => self.roster.timed.insert(id),
                None => self.roster.timed.remove(&id),
            };
            let footprint = job.as_deref().map_or(0, footprint);
            let last = job.as_mut().map(|job| &mut job.notes.footprint);
            self.must_plan |=
                last.is_none_or(|last| std::mem::replace(last, footprint) != footprint);
            job.into_iter().for_each(|job| self.roster.post_orders(job));
        }
    }

    /// Tells each connected host what it should be doing, if that has changed.
    pub(super) fn issue_orders(&mut self) {
        for name in take(&mut self.roster.stale) {
            let jobs = self.roster.on_host.get(&name).into_iter();
            let orders: Vec<Order> = jobs.flat_map(BTreeMap::values).flatten().copied().collect();
            if let Some(host) = self.hosts.get_mut(&name)
                && let Some(link) = host.link
                && host.orders.as_ref() != Some(&orders)
            {
                self.effects.orders.push((link, orders.clone()));
                host.orders = Some(orders);
            }
        }
    }
}
