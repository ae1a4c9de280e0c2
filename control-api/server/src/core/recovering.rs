//! Jobs of which the store knows more than the database.

use rove_checkpoint::{Digest, Manifest};
use rove_protocol::rest::{self, EventKind, Usage};
use rove_protocol::{Attempt, JobId};

use super::{Checkpoint, Core, Job, Phase, SavedRank, Submission};

/// What the store has of a job.
#[derive(Default)]
pub struct Findings {
    /// The job's record has come from the store, in place of an older one in the database.
    pub was_behind: bool,
    /// The checkpoints for which the database has events.
    pub listed_checkpoints: u64,
    /// The newest that has left a trace.
    pub attempt: Option<Attempt>,
    pub has_printed: bool,
    /// Whole ones that the record does not know, oldest first.
    pub checkpoints: Vec<(Digest, Manifest)>,
    /// Its module or inputs have gone, as they do when a job succeeds or is removed.
    pub lacks_parts: bool,
}

impl Core {
    /// Takes a job that was set aside. No agent has had orders for it since.
    pub fn reinstate(&mut self, mut job: Job) {
        let (id, was_cancelling) = (job.id, job.is_cancelling());
        if job.placed().is_some() {
            job.phase = Phase::Waiting;
        }
        self.insert(job);
        let message = "recovered from the store, without its earlier events";
        self.record(id, EventKind::Warning, message);
        if was_cancelling {
            self.end_cancelled(id);
        }
    }

    pub fn reinstate_unrecorded(&mut self, id: JobId, submission: Submission) {
        self.enqueue(id, submission, None);
        let reason = "its record was lost, so it is not known how it ended";
        self.fail(id, reason.into());
    }

    /// Has the store's blobs of a job removed, though the core does not know it.
    pub fn remove_unknown(&mut self, id: JobId) {
        self.effects.removed.push(id);
    }

    /// True if the findings have changed the job.
    pub fn catch_up(&mut self, id: JobId, findings: Findings) -> bool {
        let events = self.jobs[&id].events;
        if findings.was_behind {
            let message = "the database had lost its latest events; its state is the store's";
            self.record(id, EventKind::Warning, message);
        }
        if let Some(attempt) = findings.attempt.filter(|it| *it > self.jobs[&id].attempt) {
            self.leave_hosts_for(id, attempt);
        }
        for (digest, manifest) in &findings.checkpoints {
            self.adopt_checkpoint(id, *digest, manifest);
        }
        self.list_checkpoints_after(id, findings.listed_checkpoints);
        let job = &self.jobs[&id];
        if findings.lacks_parts && !job.state().has_ended() {
            let reason = "the store no longer has its module and inputs: it has ended or was \
                          removed, and the database is too old to know";
            self.fail(id, reason.into());
        } else if findings.has_printed && job.shape.is_none() && !job.state().has_ended() {
            // A first placement cuts no log, since it expects none.
            self.leave_hosts_for(id, job.attempt.next());
            self.effects.cuts.push((id, Vec::new()));
        }
        self.jobs[&id].events > events
    }

    /// The attempt that the record knows is over.
    fn leave_hosts_for(&mut self, id: JobId, attempt: Attempt) {
        if self.jobs[&id].placed().is_some() {
            self.enter(id, Phase::Waiting);
        }
        let job = self.change(id);
        (job.attempt, job.ran_past_checkpoint) = (attempt, true);
        let message = "the store shows that it has run further than its record says";
        self.record(id, EventKind::Warning, message);
    }

    fn adopt_checkpoint(&mut self, id: JobId, digest: Digest, manifest: &Manifest) {
        let (job, settings) = (self.change(id), &manifest.settings);
        let ranks = manifest.ranks.iter().map(|rank| SavedRank {
            output: rank.output,
            has_exited: rank.exit.is_some(),
        });
        job.checkpoints += 1;
        job.fallback = job.checkpoint.replace(Checkpoint {
            number: job.checkpoints,
            attempt: job.attempt,
            // An attempt that is still on its hosts may commit any round after it.
            serial: 0,
            manifest: digest,
            ranks: ranks.collect(),
            usage: Usage {
                running_seconds: manifest.running_time.as_secs_f64(),
                memory_bytes: manifest.ranks.iter().map(|rank| rank.memory.length).sum(),
                ..Usage::default()
            },
        });
        job.shape.get_or_insert(settings.shape());
    }

    /// Users find a job's checkpoints by their events.
    fn list_checkpoints_after(&mut self, id: JobId, listed: u64) {
        let job = &self.jobs[&id];
        let unlisted = (job.fallback.iter().chain(&job.checkpoint))
            .filter(|it| it.number > listed && job.keeps(it.number));
        let describe = |it: &Checkpoint| rest::Checkpoint {
            number: it.number,
            attempt: it.attempt,
            time: self.now,
            running_seconds: it.usage.running_seconds,
            in_parallel_region: it.usage.in_parallel_region,
            bytes_sent: 0,
            kept: true,
            pause_seconds: 0.0,
        };
        for checkpoint in unlisted.map(describe).collect::<Vec<_>>() {
            let message = format!("found checkpoint {} in the store", checkpoint.number);
            let request = 0;
            self.record(
                id,
                EventKind::Checkpointed {
                    request,
                    checkpoint,
                },
                message,
            );
        }
    }
}
