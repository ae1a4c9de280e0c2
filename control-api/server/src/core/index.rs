//! What follows from the jobs: which are on each host with what orders, and which have a deadline.
//! It is kept up job by job, so that a report or a tick costs nothing for the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{discriminant, take};

use rove_protocol::JobId;
use rove_protocol::link::{Goal, Order, RunId};

use super::limits::SLIGHT_BYTES;
use super::{Activity, Job};

#[derive(Default)]
pub struct Index {
    /// The jobs that have not ended.
    active: BTreeMap<JobId, Entry>,
    on_host: HashMap<String, BTreeSet<JobId>>,
    timed: BTreeSet<JobId>,
    hosts_with_new_orders: BTreeSet<String>,
    has_cause_to_plan: bool,
}

#[derive(Default)]
struct Entry {
    fingerprint: u64,
    orders: BTreeMap<String, Vec<Order>>,
}

impl Index {
    pub fn update(&mut self, job: &Job) {
        let has_ended = job.state().has_ended();
        if has_ended && !self.active.contains_key(&job.id) {
            return;
        }
        match job.live.deadline {
            Some(_) => self.timed.insert(job.id),
            None => self.timed.remove(&job.id),
        };
        let entry = self.active.entry(job.id).or_default();
        let (fingerprint, orders) = (fingerprint(job), orders_of(job));
        self.has_cause_to_plan |= entry.fingerprint != fingerprint;
        for host in entry.orders.keys().filter(|it| !orders.contains_key(*it)) {
            self.hosts_with_new_orders.insert(host.clone());
            let jobs = self.on_host.entry(host.clone()).or_default();
            if jobs.remove(&job.id) && jobs.is_empty() {
                self.on_host.remove(host);
            }
        }
        for (host, orders) in &orders {
            if entry.orders.get(host) != Some(orders) {
                self.hosts_with_new_orders.insert(host.clone());
                self.on_host.entry(host.clone()).or_default().insert(job.id);
            }
        }
        (entry.fingerprint, entry.orders) = (fingerprint, orders);
        if has_ended {
            self.active.remove(&job.id);
        }
    }

    pub fn active(&self) -> impl ExactSizeIterator<Item = JobId> {
        self.active.keys().copied()
    }

    pub fn on_host(&self, host: &str) -> impl Iterator<Item = JobId> {
        self.on_host.get(host).into_iter().flatten().copied()
    }

    /// Those that have jobs, known or not.
    pub fn hosts(&self) -> impl Iterator<Item = &String> {
        self.on_host.keys()
    }

    pub fn timed(&self) -> impl Iterator<Item = JobId> {
        self.timed.iter().copied()
    }

    pub fn orders_for(&self, host: &str) -> Vec<Order> {
        let orders = |id| &self.active[&id].orders[host];
        self.on_host(host).flat_map(orders).copied().collect()
    }

    pub fn resend_orders(&mut self, host: String) {
        self.hosts_with_new_orders.insert(host);
    }

    pub fn replan(&mut self) {
        self.has_cause_to_plan = true;
    }

    pub fn take_cause_to_plan(&mut self) -> bool {
        take(&mut self.has_cause_to_plan)
    }

    pub fn take_hosts_with_new_orders(&mut self) -> BTreeSet<String> {
        take(&mut self.hosts_with_new_orders)
    }
}

/// What each of a job's hosts should be doing for it.
fn orders_of(job: &Job) -> BTreeMap<String, Vec<Order>> {
    let mut orders: BTreeMap<String, Vec<Order>> = BTreeMap::new();
    for (run, attempt) in job.runs().zip([job.attempt, job.attempt.next()]) {
        let (is_target, has_a_result) = (attempt != job.attempt, run.has_a_result());
        let gathered = job.group(run).is_some();
        for (index, part) in run.parts.iter().enumerate() {
            let goal = match job.activity() {
                _ if is_target => Goal::Load,
                // This changes nothing for parts that have ended too, and ends those that still load.
                _ if has_a_result => Goal::Cancel,
                Some(Activity::Running | Activity::Copying(_)) => Goal::Run,
                Some(Activity::Stranded { .. } | Activity::Arriving { .. }) => Goal::Run,
                // The home goes first: if it saw another part go, it would not hand in the files.
                Some(Activity::Cancelling) if index == 0 => Goal::Cancel,
                _ => Goal::Hold,
            };
            orders.entry(part.host.clone()).or_default().push(Order {
                run: RunId {
                    job: job.id,
                    attempt,
                    number: run.number,
                },
                origin: run.origin(is_target),
                part: index,
                goal,
                cores: part.wanted_cores,
                request: run.request,
                round: (run.parts.len() > 1).then_some(run.round),
                gathered,
            });
        }
    }
    orders
}

/// Changes when anything about a job does that could change the plan. Memory counts in steps.
fn fingerprint(job: &Job) -> u64 {
    let step = |bytes: u64| (bytes.max(SLIGHT_BYTES) as f64).log(1.25) as u32;
    let mut hasher = DefaultHasher::new();
    let phase = (discriminant(&job.phase), job.activity().map(discriminant));
    let wishes = (job.resized, &job.pinned, job.world, job.adapting_from);
    let memory = [job.usage().memory_bytes, job.size_bytes()].map(step);
    (phase, job.attempt, wishes, memory).hash(&mut hasher);
    for run in job.runs() {
        (run.started, run.resizing).hash(&mut hasher);
        for it in job.parts_of(run) {
            let standing = (it.report.is_some(), it.has_stopped());
            (it.part.cores, it.part.wanted_cores, standing).hash(&mut hasher);
        }
    }
    hasher.finish()
}
