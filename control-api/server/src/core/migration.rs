//! A migration, from top to bottom:
//!
//! 1. Copying: the source runs on, while the target compiles and loads most of it. See `copying`.
//! 2. Saving: the source stops, and stores its output and a checkpoint.
//! 3. Loading: the target restores the checkpoint, and runs no guest code.
//! 4. The point of no return: the attempt rises, which fences the source.
//! 5. Arriving: the target runs.
//!
//! Before 4, any trouble calls it off and the source goes on. After it, trouble is a breakdown like
//! any other, and the job is placed anew from the checkpoint. A suspension is step 2 alone.
//!
//! Source and target may each be several hosts, and may overlap. A step is done when all of them have
//! done it. Ranks that stay get a new process too, which restores them from their host's own chunks.

use std::collections::BTreeSet;

use rove_protocol::link::Stage;
use rove_protocol::rest::EventKind;
use rove_protocol::{CoreRange, JobId, Move, Share, name_ranks};

use super::{Activity, Core, Part, Phase, Run, count};

impl Core {
    /// The source has stored the checkpoint at which it stands still.
    pub(super) fn saved(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        match job.activity().cloned() {
            Some(Activity::Saving(mut migration)) => {
                migration.target.from_checkpoint = job.checkpoint_number();
                self.begin(id, Activity::Loading(migration));
            }
            Some(Activity::Suspending) => self.suspended(id),
            Some(Activity::Halting(halt)) => self.halted(id, halt),
            _ => {}
        }
    }

    /// THE POINT OF NO RETURN, once all the target's parts are ready. From here on the source can
    /// commit nothing.
    pub(super) fn switch_if_ready(&mut self, id: JobId) {
        let Some((source, Activity::Loading(migration))) = self.jobs[&id].placed() else {
            return;
        };
        let is_ready = |part: &Part| part.stage() == Some(&Stage::Ready);
        if !migration.target.parts.iter().all(is_ready) {
            return;
        }
        let (from, migration) = (source.shares(), migration.clone());
        let (job, mut run) = (self.change(id), migration.target);
        run.supply = Box::default();
        job.attempt = job.attempt.next();
        if migration.names_hosts || !job.pinned.is_empty() {
            job.pinned = run.hosts();
        }
        job.resized = migration
            .named_cores
            .map(CoreRange::exactly)
            .or(job.resized);
        if job.world != run.world {
            job.adapting_from = Some(std::mem::replace(&mut job.world, run.world));
        }
        let activity = Activity::Arriving { from };
        self.enter(id, Phase::Placed { run, activity });
    }

    pub(super) fn arrived(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, Activity::Arriving { from })) = job.placed() else {
            return;
        };
        let moves = Move::between(from, &run.shares());
        let mut message = describe(from, run, &moves);
        if job.adapting_from.is_some() {
            message += &format!(", and is to adapt to {}", count(job.world, "rank"));
        }
        let pause_seconds =
            (job.stood_still).map(|since| self.now.duration_since(since).as_secs_f64().max(0.0));
        let hosts: Vec<&str> = from.iter().map(|share| share.host.as_str()).collect();
        let reports = run.parts.iter().filter_map(|it| it.report.as_ref());
        let kind = EventKind::Migrated {
            from: hosts.join(","),
            to: run.hosts().join(","),
            in_parallel_region: (job.checkpoint.as_ref())
                .is_some_and(|it| it.usage.in_parallel_region),
            moves,
            bytes_fetched: reports.map(|report| report.bytes_fetched).sum(),
            pause_seconds,
            placement: run.shares(),
        };
        let total = &mut self.annotate(id).notes.resizing.pause_seconds;
        *total = total.zip(pause_seconds).map(|(total, pause)| total + pause);
        self.begin(id, Activity::Running);
        self.record_outcome(id, kind, message);
    }

    /// Ends a migration or suspension that has not reached its goal. Does nothing otherwise.
    pub(super) fn call_off(&mut self, id: JobId, cause: &str) {
        let Some((run, activity)) = self.jobs[&id].placed() else {
            return;
        };
        let (kind, what) = match activity {
            Activity::Copying(it) | Activity::Saving(it) | Activity::Loading(it) => (
                EventKind::MigrationFailed,
                match it.target.world {
                    world if world == run.world => format!("the move to {}", it.target.place()),
                    world => format!("the change to {}", count(world, "rank")),
                },
            ),
            Activity::Arriving { .. } => (
                EventKind::MigrationFailed,
                format!("the move to {}", run.place()),
            ),
            Activity::Suspending => {
                let request = run.request;
                (
                    EventKind::CheckpointFailed { request },
                    "the suspension".into(),
                )
            }
            _ => return,
        };
        self.begin(id, Activity::Running);
        self.annotate(id).notes.cause = None;
        self.record(id, kind, format!("{what} failed: {cause}"));
    }
}

/// Says which ranks moved, stayed and joined.
fn describe(before: &[Share], run: &Run, moves: &[Move]) -> String {
    let cores = count(run.cores(), "core");
    let ranks = |shares: &[Share]| -> BTreeSet<u32> {
        shares.iter().flat_map(|it| it.ranks.clone()).collect()
    };
    let (old, mut stayed) = (ranks(before), ranks(&run.shares()));
    if let ([Move { from, to, .. }], 1) = (moves, stayed.len()) {
        return format!("moved from host {from} to host {to}, with {cores}");
    }
    let mut clauses = Vec::new();
    for Move { ranks, from, to } in moves {
        stayed.retain(|rank| ranks.binary_search(rank).is_err());
        clauses.push(format!(
            "{} moved from host {from} to host {to}",
            name_ranks(ranks)
        ));
    }
    let (stayed, joined): (Vec<u32>, Vec<u32>) = stayed.iter().partition(|rank| old.contains(rank));
    for (ranks, verb) in [(stayed, "stayed"), (joined, "started")] {
        if !ranks.is_empty() {
            clauses.push(format!("{} {verb}", name_ranks(&ranks)));
        }
    }
    format!("{}; it has {cores} on {}", clauses.join("; "), run.place())
}
