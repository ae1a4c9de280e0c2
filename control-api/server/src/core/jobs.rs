//! The table of all jobs, and the guard through which one of them changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rove_protocol::rest::{Event, EventKind};
use rove_protocol::{Attempt, Code, JobId, Problem};

use super::index::Index;
use super::stored::Stored;
use super::{Activity, Clock, Hosts, Job, JobRecord, Phase, Run, Submission};
use crate::logs::Cut;

/// What is to be stored of the jobs, in one transaction.
#[derive(Debug, Default)]
pub struct Writes {
    /// Logs to cut back. A cut is stored with the attempt that rises.
    pub cuts: Vec<(JobId, Cut)>,
    pub changed: BTreeSet<JobId>,
    pub events: Vec<(JobId, Event)>,
    /// Jobs to delete with their events, and then with all their files.
    pub removed: Vec<JobId>,
}

pub struct Jobs {
    jobs: BTreeMap<JobId, Job>,
    by_idempotency_key: HashMap<(String, String), JobId>,
    /// The highest id that has been given out, if no job has it any more.
    last_removed: Stored<u64>,
    index: Index,
    writes: Writes,
}

/// Each user's keys are their own.
fn key_of(submission: &Submission) -> Option<(String, String)> {
    let key = submission.idempotency.as_ref()?.key.clone();
    Some((submission.owner.clone(), key))
}

fn fenced(id: JobId, attempt: Attempt) -> Problem {
    Code::Fenced.because(format!("attempt {attempt} no longer has job {id}"))
}

impl Jobs {
    pub(super) fn new(last_removed: u64) -> Self {
        Self {
            jobs: BTreeMap::new(),
            by_idempotency_key: HashMap::new(),
            last_removed: Stored::new(last_removed),
            index: Index::default(),
            writes: Writes::default(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.jobs.values()
    }

    pub(super) fn find(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id)
    }

    /// The jobs of an array that have not been removed.
    pub fn members(&self, array: JobId) -> impl Iterator<Item = &Job> {
        let later = self.jobs.range(array..).map(|(_, job)| job);
        later.take_while(move |job| job.array.is_some_and(|it| it.id == array))
    }

    pub(super) fn get(&self, id: JobId) -> Result<&Job, Problem> {
        self.find(id).ok_or_else(|| {
            Code::NoSuchJob.because(match self.members(id).next().map(|it| it.id) {
                Some(first) => format!("{id} is an array: name one of its jobs, such as {first}"),
                None => format!("there is no job {id}: see `rove ls`"),
            })
        })
    }

    /// The fence: only the newest attempt of a job that is on a host may write.
    pub fn writer(&self, id: JobId, attempt: Attempt) -> Result<&Job, Problem> {
        let job = self.get(id)?;
        let is_newest = job.attempt == attempt && job.placed().is_some();
        is_newest.then_some(job).ok_or_else(|| fenced(id, attempt))
    }

    /// A migration's target may read as well.
    pub fn reader(&self, id: JobId, attempt: Attempt) -> Result<(&Job, &Run), Problem> {
        let job = self.get(id)?;
        Ok((job, job.run_of(attempt).ok_or_else(|| fenced(id, attempt))?))
    }

    /// That of the next job or array.
    pub fn next_id(&self) -> JobId {
        let last = self.jobs.last_key_value().map_or(0, |(id, _)| id.0);
        JobId(last.max(*self.last_removed) + 1)
    }

    /// The job that a user's idempotency key has made.
    pub fn made_by(&self, user_and_key: &(String, String)) -> Option<JobId> {
        self.by_idempotency_key.get(user_and_key).copied()
    }

    /// The job that an earlier request with the same key made.
    pub fn earlier(&self, submission: &Submission) -> Result<Option<JobId>, Problem> {
        match key_of(submission).and_then(|key| self.made_by(&key)) {
            Some(id) if self.jobs[&id].submission.idempotency != submission.idempotency => {
                Err(Code::IdempotencyConflict.because(format!(
                    "this Idempotency-Key made job {id}, from a different upload: use a new key"
                )))
            }
            id => Ok(id),
        }
    }

    pub(super) fn index(&self) -> &Index {
        &self.index
    }

    pub(super) fn index_mut(&mut self) -> &mut Index {
        &mut self.index
    }

    /// Those that have not ended.
    pub(super) fn active(&self) -> impl Iterator<Item = &Job> {
        self.index.active().map(|id| &self.jobs[&id])
    }

    /// Those that hold anything there.
    pub(super) fn on_host(&self, host: &str) -> impl Iterator<Item = &Job> {
        self.index.on_host(host).map(|id| &self.jobs[&id])
    }

    /// Those that have a deadline.
    pub(super) fn timed(&self) -> impl Iterator<Item = &Job> {
        self.index.timed().map(|id| &self.jobs[&id])
    }

    pub(super) fn insert(&mut self, record: JobRecord, clock: Clock) {
        let job = Job::new(record, clock);
        (self.by_idempotency_key).extend(key_of(&job.submission).map(|key| (key, job.id)));
        self.index.update(&job);
        self.jobs.insert(job.id, job);
    }

    /// Forgets a job that has ended, or that only the store knows.
    pub(super) fn remove(&mut self, id: JobId) {
        if let Some(key) = self.jobs.remove(&id).and_then(|it| key_of(&it.submission)) {
            self.by_idempotency_key.remove(&key);
        }
        self.writes.changed.remove(&id);
        self.writes.events.retain(|(job, _)| *job != id);
        self.writes.removed.push(id);
        self.retire_ids_through(id);
    }

    pub(super) fn retire_ids_through(&mut self, id: JobId) {
        if id.0 > *self.last_removed {
            *self.last_removed.edit() = id.0;
        }
    }

    /// For a job that the caller has looked up.
    pub(super) fn edit<'a>(&'a mut self, id: JobId, hosts: &'a Hosts, clock: Clock) -> JobMut<'a> {
        JobMut {
            job: self.jobs.get_mut(&id).expect("the job is known"),
            index: &mut self.index,
            writes: &mut self.writes,
            hosts,
            clock,
        }
    }

    /// Notes why the planner has left a job waiting. It does so for the whole queue in each pass, and
    /// the index does not depend on it, so this goes without the guard.
    pub(super) fn hold_back(&mut self, id: JobId, reason: Arc<str>, top: Option<i32>, at: Clock) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.live.obstacle = Some(reason);
            if top > Some(job.spec().priority) {
                job.live.passed_over.get_or_insert(at.elapsed);
            }
        }
    }

    pub(super) fn set_stored_bytes(&mut self, id: JobId, bytes: u64) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.live.stored_bytes = bytes;
        }
    }

    pub(super) fn take_writes(&mut self) -> Writes {
        std::mem::take(&mut self.writes)
    }

    /// With whether it has changed since the last call.
    pub(super) fn take_last_removed(&mut self) -> (u64, bool) {
        (*self.last_removed, self.last_removed.take_change())
    }
}

/// The guard through which one job changes and gets its events. The hosts and the clock can only be
/// read. When it is dropped, an edited record is queued for writing, and the index follows the job.
pub struct JobMut<'a> {
    job: &'a mut Job,
    index: &'a mut Index,
    writes: &'a mut Writes,
    pub hosts: &'a Hosts,
    pub clock: Clock,
}

impl JobMut<'_> {
    /// Adds an event, and gives its offset.
    pub fn emit(&mut self, kind: EventKind, message: impl Into<String>) -> u64 {
        if matches!(kind, EventKind::Requested | EventKind::Placed { .. }) {
            self.live.cause = None;
        }
        let offset = self.events;
        self.edit().events += 1;
        let event = Event {
            offset,
            time: self.clock.now,
            attempt: self.attempt,
            kind,
            message: message.into(),
        };
        self.writes.events.push((self.job.id, event));
        offset
    }

    /// Tells how a move or a resize has turned out, and why it was begun if the planner began it.
    pub fn emit_outcome(&mut self, kind: EventKind, mut message: String) {
        if let Some(cause) = self.live.cause.take() {
            message += &format!(", because {cause}");
        }
        self.emit(kind, message);
    }

    pub fn enter(&mut self, phase: Phase) {
        self.job.set_phase(phase, self.clock);
    }

    /// Changes what a placed job is doing, on the same run.
    pub fn begin(&mut self, activity: Activity) {
        if let Some(run) = self.run().cloned() {
            self.enter(Phase::Placed { run, activity });
        }
    }

    /// Has its logs cut back to these lengths, by rank.
    pub fn cut_logs(&mut self, lengths: Vec<[u64; 2]>) {
        let (id, attempt) = (self.id, self.attempt);
        self.writes.cuts.push((id, Cut { attempt, lengths }));
    }

    /// For a change that matters to the planner, and that the index does not see.
    pub fn replan(&mut self) {
        self.index.replan();
    }
}

impl Deref for JobMut<'_> {
    type Target = Job;

    fn deref(&self) -> &Job {
        self.job
    }
}

impl DerefMut for JobMut<'_> {
    fn deref_mut(&mut self) -> &mut Job {
        self.job
    }
}

impl Drop for JobMut<'_> {
    fn drop(&mut self) {
        if self.job.take_change() {
            self.writes.changed.insert(self.job.id);
        }
        self.index.update(self.job);
    }
}
