//! Jobs of which the store knows more than the database.

use rove_checkpoint::{Digest, Manifest};
use rove_protocol::Attempt;
use rove_protocol::rest::EventKind;

use super::{Beginning, JobMut, JobRecord, Phase, ending};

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

pub fn reinstate(job: &mut JobMut) {
    let was_cancelling = job.is_cancelling();
    leave_hosts(job);
    let message = "recovered from the store, without its earlier events";
    job.emit(EventKind::Warning, message);
    if was_cancelling {
        ending::cancel(job);
    }
}

/// True if the findings have changed the job.
pub fn catch_up(job: &mut JobMut, findings: Findings) -> bool {
    let events = job.events;
    if findings.was_behind {
        let message = "the database had lost its latest events; its state is the store's";
        job.emit(EventKind::Warning, message);
    }
    if let Some(attempt) = findings.attempt.filter(|it| *it > job.attempt) {
        skip_to(job, attempt);
    }
    for (digest, manifest) in &findings.checkpoints {
        adopt_checkpoint(job.edit(), *digest, manifest);
    }
    list_checkpoints_after(job, findings.listed_checkpoints);
    if findings.lacks_parts && !job.state().has_ended() {
        let reason = "the store no longer has its module and inputs: it has ended or was \
                      removed, and the database is too old to know";
        ending::fail(job, reason);
    } else if findings.has_printed && job.shape.is_none() && !job.state().has_ended() {
        // A first placement cuts no log, since it expects none.
        skip_to(job, job.attempt.next());
        job.cut_logs(Vec::new());
    }
    job.events > events
}

fn leave_hosts(job: &mut JobMut) {
    if job.placed().is_some() {
        job.enter(Phase::Waiting);
    }
}

/// The attempt that the record knows is over.
fn skip_to(job: &mut JobMut, attempt: Attempt) {
    leave_hosts(job);
    (job.edit().attempt, job.edit().ran_past_checkpoint) = (attempt, true);
    let message = "the store shows that it has run further than its record says";
    job.emit(EventKind::Warning, message);
}

fn adopt_checkpoint(record: &mut JobRecord, digest: Digest, manifest: &Manifest) {
    let saved = Beginning::from(manifest);
    // With the serial 0, an attempt that is still on its hosts may commit any round after it.
    record.add_checkpoint((0, digest), saved.ranks, saved.usage);
    record.shape.get_or_insert(manifest.settings.shape());
}

/// Users find a job's checkpoints by their events.
fn list_checkpoints_after(job: &mut JobMut, listed: u64) {
    let unlisted = (job.fallback.iter().chain(&job.checkpoint))
        .filter(|it| it.number > listed && job.keeps(it.number));
    for checkpoint in Vec::from_iter(unlisted.map(|it| it.view(job.clock.now))) {
        let message = format!("found checkpoint {} in the store", checkpoint.number);
        let kind = EventKind::Checkpointed {
            request: 0,
            checkpoint,
        };
        job.emit(kind, message);
    }
}
