//! Every decision of the server, as synchronous functions over one state.
//!
//! It does no I/O and reads no clock. Its owner feeds it, calls [`Core::settle`], and carries out
//! the [`Effects`] before anyone is answered.

mod attempts;
mod capacity;
mod copying;
mod demand;
mod draining;
mod ending;
mod halting;
mod hosts;
mod job;
mod limits;
mod links;
mod migration;
mod moving;
mod needs;
mod placing;
mod planning;
mod preview;
mod recovering;
mod register;
mod requests;
mod resizing;
mod roster;
mod run;
mod setbacks;
mod snapshot;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use rove_protocol::link::{Finish, Order, ToAgent};
use rove_protocol::rest::{Event, EventKind, JobState};
use rove_protocol::{Code, JobId, Problem};
use rove_units::count;

use hosts::Host;
pub use hosts::LinkId;
pub use job::{
    Activity, Beginning, Checkpoint, End, Idempotency, Job, Migration, Phase, SavedRank, Submission,
};
pub use planning::Displacement;
pub use recovering::Findings;
pub use register::Ledger;
pub use requests::Request;
use roster::Roster;
pub use run::{Part, Run};

use crate::limits::{CANCEL_TIMEOUT, MOVE_PHASE_TIMEOUT};

/// In the order in which they must be carried out.
#[derive(Debug, Default)]
pub struct Effects {
    /// Logs to cut back, to these lengths by rank. They are stored with the attempt that rises.
    pub cuts: Vec<(JobId, Vec<[u64; 2]>)>,
    /// Jobs to store, in one transaction with the events.
    pub changed: BTreeSet<JobId>,
    pub events: Vec<(JobId, Event)>,
    /// Jobs to delete with their events, in the same transaction, and then with all their files.
    pub removed: Vec<JobId>,
    /// To store in the same transaction, in place of the last.
    pub ledger: Option<Ledger>,
    pub orders: Vec<(LinkId, Vec<Order>)>,
    /// Whatever else agents are to be told.
    pub messages: Vec<(LinkId, ToAgent)>,
    pub hang_ups: Vec<LinkId>,
    /// Jobs that have ended, though some may be resumed.
    pub ended: Vec<JobId>,
    /// The planner has made a pass.
    pub planned: bool,
}

pub struct Core {
    jobs: BTreeMap<JobId, Job>,
    /// The jobs that have not ended.
    active: BTreeSet<JobId>,
    by_idempotency_key: HashMap<(String, String), JobId>,
    ledger: Ledger,
    hosts: BTreeMap<String, Host>,
    roster: Roster,
    lease: Duration,
    /// How long the server has been able to listen. Leases and deadlines count in this.
    clock: Duration,
    /// For the record, and for reservations, which run out whatever the server does.
    now: Timestamp,
    /// Until then, hosts that were known before a restart may still come back.
    grace_ends: Option<Duration>,
    /// Something has changed that could change the plan.
    must_plan: bool,
    /// When time alone will have.
    plan_by: Option<Duration>,
    /// The planner rests until then.
    plan_after: Duration,
    effects: Effects,
}

impl Core {
    pub fn new(stored: Vec<Job>, lease: Duration, now: Timestamp) -> Self {
        let mut core = Self {
            jobs: BTreeMap::new(),
            active: BTreeSet::new(),
            by_idempotency_key: HashMap::new(),
            ledger: Ledger::default(),
            hosts: BTreeMap::new(),
            lease,
            clock: Duration::ZERO,
            now,
            grace_ends: Some(lease),
            must_plan: true,
            plan_by: None,
            plan_after: Duration::ZERO,
            roster: Roster::default(),
            effects: Effects::default(),
        };
        for mut job in stored {
            job.deadline = job.activity().and_then(patience);
            core.insert(job);
        }
        core
    }

    pub fn lease(&self) -> Duration {
        self.lease
    }

    pub fn jobs(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.jobs.values()
    }

    pub fn job(&self, id: JobId) -> Result<&Job, Problem> {
        self.jobs.get(&id).ok_or_else(|| {
            Code::NoSuchJob.because(match self.members(id).next() {
                Some(first) => format!(
                    "{id} is an array: name one of its jobs, such as {}",
                    first.id
                ),
                None => format!("there is no job {id}: see `rove ls`"),
            })
        })
    }

    pub fn advance(&mut self, elapsed: Duration, now: Timestamp) {
        self.clock += elapsed;
        self.now = now;
    }

    /// Acts on the leases and deadlines that have run out.
    pub fn expire(&mut self) {
        self.expire_leases();
        self.advance_terms();
        self.review();
        let is_due = |id: &JobId| self.jobs[id].deadline.is_some_and(|it| it <= self.clock);
        let due: Vec<JobId> = self.roster.timed.iter().copied().filter(is_due).collect();
        for id in due {
            match self.jobs[&id].placed() {
                Some((run, now)) if run.is_stopping() || *now == Activity::Cancelling => {
                    self.conclude(id);
                }
                Some((_, Activity::Halting(halt))) => self.halt_again(id, halt.clone()),
                Some(_) => self.call_off(id, "it took too long"),
                None => self.try_again(id),
            }
        }
    }

    /// Places what can be placed, and hands over all that has to be done.
    pub fn settle(&mut self) -> Effects {
        self.review();
        self.plan_if_due();
        self.review();
        self.issue_orders();
        std::mem::take(&mut self.effects)
    }

    fn active_jobs(&self) -> impl Iterator<Item = &Job> {
        self.active.iter().map(|id| &self.jobs[id])
    }

    /// For changes that must be stored.
    fn change(&mut self, id: JobId) -> &mut Job {
        self.effects.changed.insert(id);
        self.annotate(id)
    }

    /// For changes that a restart may forget.
    fn annotate(&mut self, id: JobId) -> &mut Job {
        self.roster.touched.insert(id);
        self.jobs.get_mut(&id).expect("the caller has looked it up")
    }

    /// The only way in which a job's hosts change.
    fn enter(&mut self, id: JobId, phase: Phase) {
        self.roster.strike(&self.jobs[&id]);
        let clock = self.clock;
        let job = self.change(id);
        let was_waiting = job.wants_a_host();
        job.phase = phase;
        job.deadline = job.activity().and_then(patience).map(|time| clock + time);
        let has_arrived = matches!(job.activity(), Some(Activity::Arriving { .. }));
        if has_arrived || was_waiting != job.wants_a_host() {
            (job.notes.since, job.notes.passed_over, job.obstacle) = (clock, None, None);
        }
        if job.phase != Phase::Waiting && job.activity() != Some(&Activity::Suspending) {
            job.displaced = None;
        }
        self.roster.enrol(&self.jobs[&id]);
    }

    /// Changes what a placed job is doing, on the same run.
    fn begin(&mut self, id: JobId, activity: Activity) {
        if let Some((run, _)) = self.jobs[&id].placed() {
            let run = run.clone();
            self.enter(id, Phase::Placed { run, activity });
        }
    }

    /// Adds an event, and gives its offset.
    fn record(&mut self, id: JobId, kind: EventKind, message: impl Into<String>) -> u64 {
        let time = self.now;
        let job = self.change(id);
        if matches!(kind, EventKind::Requested | EventKind::Placed { .. }) {
            job.notes.cause = None;
        }
        let (offset, attempt) = (job.events, job.attempt);
        job.events += 1;
        let event = Event {
            offset,
            time,
            attempt,
            kind,
            message: message.into(),
        };
        self.effects.events.push((id, event));
        offset
    }

    fn end(&mut self, id: JobId, finish: Finish, delivered: bool) {
        let state = match finish.exit_code {
            _ if finish.cancelled => JobState::Cancelled,
            0 => JobState::Succeeded,
            _ => JobState::Failed,
        };
        let message = match &finish.reason {
            Some(reason) if state == JobState::Failed => format!("failed: {reason}"),
            _ => state.to_string(),
        };
        let exit_code = finish.exit_code;
        let end = End {
            state,
            exit_code,
            reason: finish.reason,
            time: self.now,
            placement: (self.jobs[&id].placed()).map_or(Vec::new(), |(run, _)| run.shares()),
            delivered,
            resumable: state != JobState::Succeeded,
        };
        // A short job's result can overtake the report of its start.
        let ran = Duration::try_from_secs_f64(finish.usage.running_seconds).ok();
        let began = ran
            .filter(|it| !it.is_zero())
            .and_then(|it| self.now.checked_sub(it).ok());
        let job = self.change(id);
        job.started = job.started.or(began);
        // A run that ends before it has started knows less than the checkpoint.
        if finish.usage != Default::default() {
            self.change(id).usage = finish.usage;
        }
        self.change(id).usage.in_parallel_region = false;
        self.enter(id, Phase::Ended(end));
        self.active.remove(&id);
        self.effects.ended.push(id);
        self.record(id, EventKind::Ended { state, exit_code }, message);
    }

    fn end_cancelled(&mut self, id: JobId) {
        self.end(id, Finish::cancelled(), false);
    }

    /// Fails a job that gave no result of its own.
    fn fail(&mut self, id: JobId, reason: String) {
        self.end(id, Finish::failed(reason), false);
    }
}

/// How long an activity may last.
fn patience(activity: &Activity) -> Option<Duration> {
    match activity {
        Activity::Suspending
        | Activity::Copying(_)
        | Activity::Saving(_)
        | Activity::Loading(_) => Some(MOVE_PHASE_TIMEOUT),
        Activity::Cancelling => Some(CANCEL_TIMEOUT),
        Activity::Halting(halt) => halt.pause(),
        Activity::Running | Activity::Stranded { .. } | Activity::Arriving { .. } => None,
    }
}
