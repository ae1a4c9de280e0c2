//! How jobs and arrays come to be known, and are forgotten.

use std::collections::{BTreeMap, BTreeSet};

use rove_protocol::rest::{ArrayMember, EventKind, RequestKind};
use rove_protocol::{Attempt, Code, JobId, Problem};
use serde::{Deserialize, Serialize};

use super::snapshot::Notes;
use super::{Core, Job, Phase, Submission};

/// What must outlive the server besides its jobs. The database holds this as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The highest id that has been given out, if no job has it any more.
    pub last_removed: u64,
    /// The hosts that users have drained.
    pub drained: BTreeSet<String>,
}

/// Each user's keys are their own.
fn key_of(submission: &Submission) -> Option<(String, String)> {
    let key = submission.idempotency.as_ref()?.key.clone();
    Some((submission.owner.clone(), key))
}

impl Core {
    /// With the last ledger that was stored.
    pub fn with_ledger(self, ledger: Ledger) -> Self {
        Self { ledger, ..self }
    }

    pub(super) fn change_ledger(&mut self, change: impl FnOnce(&mut Ledger)) {
        change(&mut self.ledger);
        self.effects.ledger = Some(self.ledger.clone());
    }

    /// That of the next job or array.
    pub fn next_id(&self) -> JobId {
        let last = self.jobs.last_key_value().map_or(0, |(id, _)| id.0);
        JobId(last.max(self.ledger.last_removed) + 1)
    }

    /// The job that a user's idempotency key has made.
    pub fn made_by(&self, user_and_key: &(String, String)) -> Option<JobId> {
        self.by_idempotency_key.get(user_and_key).copied()
    }

    /// The job that an earlier request with the same key made.
    pub fn earlier(&self, submission: &Submission) -> Result<Option<JobId>, Problem> {
        match key_of(submission).and_then(|key| self.by_idempotency_key.get(&key)) {
            Some(id) if self.jobs[id].submission.idempotency != submission.idempotency => {
                Err(Code::IdempotencyConflict.because(format!(
                    "this Idempotency-Key made job {id}, from a different upload: use a new key"
                )))
            }
            id => Ok(id.copied()),
        }
    }

    /// Takes a valid spec. Gives the job's id, or that of an array's first job.
    pub fn submit(&mut self, mut submission: Submission) -> JobId {
        let id = self.next_id();
        let Ok(Some(array)) = submission.spec.array_spec() else {
            self.enqueue(id, submission, None);
            return id;
        };
        submission.spec.array = None;
        let (size, limit) = (array.indices.len() as u32, array.limit);
        for (number, index) in (id.0 + 1..).zip(array.indices) {
            let member = Submission {
                spec: submission.spec.member(id, index, size),
                idempotency: submission.idempotency.take(),
                owner: submission.owner.clone(),
                parts: submission.parts.clone(),
                saved: None,
                ..submission
            };
            let place = ArrayMember {
                id,
                index,
                size,
                limit,
            };
            self.enqueue(JobId(number), member, Some(place));
        }
        JobId(id.0 + 1)
    }

    pub(super) fn enqueue(
        &mut self,
        id: JobId,
        submission: Submission,
        array: Option<ArrayMember>,
    ) {
        let beginning = submission.saved.clone().unwrap_or_default();
        self.insert(Job {
            id,
            pinned: submission.spec.host.clone(),
            world: submission.spec.rank_count(),
            adapting_from: beginning.adapting_from,
            submission,
            submitted: self.now,
            started: None,
            array,
            attempt: Attempt::FIRST,
            phase: Phase::Waiting,
            shape: None,
            resized: None,
            checkpoint: None,
            fallback: None,
            checkpoints: 0,
            ran_past_checkpoint: false,
            setbacks: Default::default(),
            suspended_for: None,
            usage: beginning.usage,
            resident_bytes: None,
            files_bytes: beginning.files_bytes,
            logs_at_resume: [0; 2],
            given_up: None,
            events: 0,
            deadline: None,
            stood_still: None,
            obstacle: None,
            displaced: None,
            notes: Notes {
                since: self.clock,
                ..Notes::default()
            },
            loads: BTreeMap::new(),
            scaling: Default::default(),
            stored_bytes: 0,
        });
        self.record(id, EventKind::Submitted, "submitted");
    }

    pub(super) fn insert(&mut self, job: Job) {
        if let Some(key) = key_of(&job.submission) {
            self.by_idempotency_key.insert(key, job.id);
        }
        if !job.state().has_ended() {
            self.active.insert(job.id);
        }
        self.roster.enrol(&job);
        self.jobs.insert(job.id, job);
    }

    /// The jobs of an array that have not been removed.
    pub fn members(&self, array: JobId) -> impl Iterator<Item = &Job> {
        let later = self.jobs.range(array..).map(|(_, job)| job);
        later.take_while(move |job| job.array.is_some_and(|it| it.id == array))
    }

    /// Forgets a job that has ended.
    pub fn remove(&mut self, id: JobId) -> Result<(), Problem> {
        let key = key_of(&self.accepting(id, RequestKind::Remove)?.submission);
        if let Some(key) = key {
            self.by_idempotency_key.remove(&key);
        }
        self.jobs.remove(&id);
        self.effects.changed.remove(&id);
        self.effects.events.retain(|(job, _)| *job != id);
        self.effects.removed.push(id);
        self.retire_ids_through(id);
        Ok(())
    }

    /// No new job gets this id, or a lower one.
    pub fn retire_ids_through(&mut self, id: JobId) {
        if id.0 > self.ledger.last_removed {
            self.change_ledger(|ledger| ledger.last_removed = id.0);
        }
    }

    pub fn set_stored_bytes(&mut self, id: JobId, bytes: u64) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.stored_bytes = bytes;
        }
    }
}
