//! A migration's first phase, in which the job runs on.
//!
//! The target compiles the module. If the job is large, the source also stores ordinary checkpoints,
//! which the target loads. Each has less that is new than the one before, or else is the last.

use rove_protocol::link::Commit;
use rove_protocol::{Attempt, JobId};
use serde::{Deserialize, Serialize};

use super::{Activity, Checkpoint, Core, Migration, Part};
use crate::limits::{MOST_PREVIEWS, MOVE_PHASE_TIMEOUT, QUICKLY_MOVED_BYTES};

/// How far a migration's target has been supplied.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Supply {
    /// The checkpoint that it is to load. It is kept for as long as it stands here.
    pub preview: Option<Checkpoint>,
    previews: u32,
    /// The source has been asked for the next.
    is_awaited: bool,
    needs_another: bool,
    /// The request that began the migration.
    request: u64,
}

impl Core {
    /// Begins a migration for the event `request`.
    pub(super) fn begin_move(&mut self, id: JobId, request: u64, mut migration: Migration) {
        let is_large = self.jobs[&id].size_bytes() > QUICKLY_MOVED_BYTES;
        migration.target.from_checkpoint = None;
        *migration.target.supply = Supply {
            is_awaited: is_large,
            request,
            ..Supply::default()
        };
        self.annotate(id).stood_still = None;
        match is_large {
            true => self.save(id, request, Activity::Copying(migration)),
            false => self.begin(id, Activity::Copying(migration)),
        }
    }

    /// The source has stored the checkpoint that was asked of it, and runs on.
    pub(super) fn previewed(&mut self, id: JobId, commit: &Commit) {
        let job = self.change(id);
        let checkpoint = job.checkpoint.clone();
        let Some((_, Activity::Copying(migration))) = job.placed_mut() else {
            return;
        };
        let supply = &mut migration.target.supply;
        if std::mem::take(&mut supply.is_awaited) {
            (supply.preview, supply.previews) = (checkpoint, supply.previews + 1);
            // What the job rewrites all the time would only be sent again.
            let cold_bytes = commit.bytes_sent.saturating_sub(commit.hot_bytes);
            supply.needs_another = supply.previews < MOST_PREVIEWS
                && cold_bytes > QUICKLY_MOVED_BYTES.max(commit.hot_bytes);
        }
    }

    /// A chunk has come from an attempt, or gone to it. A step that waits for that attempt is given
    /// up only for silence, so that no job is too large to be saved or moved.
    pub fn note_transfer(&mut self, id: JobId, attempt: Attempt) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let is_source = attempt == job.attempt;
        let is_awaited = match job.placed() {
            Some((run, _)) if run.is_stopping() => false,
            Some((_, Activity::Suspending | Activity::Saving(_))) => is_source,
            Some((_, Activity::Copying(it))) => is_source == it.target.supply.is_awaited,
            Some((_, Activity::Loading(_))) => !is_source,
            _ => false,
        };
        if is_awaited {
            job.deadline = Some(self.clock + MOVE_PHASE_TIMEOUT);
        }
    }

    /// Asks for the next checkpoint, once all the target's parts have loaded the last.
    pub(super) fn copy_on(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some(Activity::Copying(migration)) = job.activity() else {
            return;
        };
        let supply = &migration.target.supply;
        let origin = migration.target.origin(true);
        let has_loaded = |it: &Part| it.report.as_ref().and_then(|it| it.prepared) == Some(origin);
        if supply.is_awaited || !migration.target.parts.iter().all(has_loaded) {
            return;
        }
        // A preview has added an event, so its offset is a request that is not yet answered.
        let request = match supply.previews {
            0 => supply.request,
            _ => job.events - 1,
        };
        let mut migration = migration.clone();
        migration.target.supply.is_awaited = supply.needs_another;
        match supply.needs_another {
            true => self.save(id, request, Activity::Copying(migration)),
            false => self.save(id, request, Activity::Saving(migration)),
        }
    }
}
