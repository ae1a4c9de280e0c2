//! A migration, from top to bottom. [`advance`] lists its steps.
//!
//! Before the point of no return, any trouble calls it off and the source goes on. After it, trouble
//! is a breakdown like any other, and the job is placed anew from the checkpoint.
//!
//! Source and target may each be several hosts, and may overlap. A step is done when all of them have
//! done it. Ranks that stay get a new process too, which restores them from their host's own chunks.

use std::collections::BTreeSet;

use rove_protocol::link::{Commit, Report, Stage};
use rove_protocol::rest::EventKind;
use rove_protocol::{CoreRange, Move, Share, name_ranks};
use rove_units::count;

use super::attempts::save;
use super::placing::new_run;
use super::routing::Route;
use super::run::Migration;
use super::{Activity, JobMut, Phase, Run};
use crate::limits::{MOST_PREVIEWS, QUICKLY_MOVED_BYTES};

pub enum Progress<'a> {
    /// The source has stored the checkpoint that was asked of it, and runs on.
    PreviewIsStored(&'a Commit),
    /// A part of the target may have compiled the module, and loaded the last preview.
    TargetIsPrepared,
    /// The source has stored the checkpoint at which it stands still.
    SourceIsSaved,
    /// A part of the target has restored that, and runs no guest code yet.
    TargetIsReady,
    TargetRuns,
}

pub fn advance(job: &mut JobMut, progress: Progress) {
    use {Activity::*, Progress::*};
    match (job.activity().cloned(), progress) {
        (Some(Copying(it)), PreviewIsStored(commit)) => offer_preview(job, it, commit),
        (Some(Copying(it)), TargetIsPrepared) => copy_more_or_stop_source(job, it),
        (Some(Saving(it)), SourceIsSaved) => load_target(job, it),
        (Some(Loading(it)), TargetIsReady) => pass_point_of_no_return(job, it),
        (Some(Arriving { from }), TargetRuns) => arrive(job, &from),
        _ => {}
    }
}

/// Begins a migration for the event `request`. The source runs on while the target compiles. If the
/// job is large, the source also stores ordinary checkpoints, as previews for the target to load.
pub fn begin(job: &mut JobMut, request: u64, route: Route) {
    let is_large = job.size_bytes() > QUICKLY_MOVED_BYTES;
    let mut target = new_run(job, route.shares, route.world);
    (target.from_checkpoint, target.resizing) = (None, route.resizing);
    (target.precopy.request, target.precopy.is_awaited) = (request, is_large);
    let activity = Activity::Copying(Migration {
        target,
        names_hosts: route.names_hosts,
        named_cores: route.named_cores,
    });
    job.live.stood_still = None;
    match is_large {
        true => save(job, request, activity),
        false => job.begin(activity),
    }
}

/// Each preview has less that is new than the one before, or else is the last.
fn offer_preview(job: &mut JobMut, mut migration: Migration, commit: &Commit) {
    let precopy = &mut migration.target.precopy;
    if std::mem::take(&mut precopy.is_awaited) {
        (precopy.preview, precopy.previews) = (job.checkpoint.clone(), precopy.previews + 1);
        // What the job rewrites all the time would only be sent again.
        let cold_bytes = commit.bytes_sent.saturating_sub(commit.hot_bytes);
        precopy.needs_another = precopy.previews < MOST_PREVIEWS
            && cold_bytes > QUICKLY_MOVED_BYTES.max(commit.hot_bytes);
        job.begin(Activity::Copying(migration));
    }
}

fn copy_more_or_stop_source(job: &mut JobMut, mut migration: Migration) {
    let origin = migration.target.origin(true);
    let is_prepared = all_report(job, &migration.target, |it| it.prepared == Some(origin));
    let precopy = &mut migration.target.precopy;
    if precopy.is_awaited || !is_prepared {
        return;
    }
    // A preview has added an event, so its offset is a request that is not yet answered.
    let request = match precopy.previews {
        0 => precopy.request,
        _ => job.events - 1,
    };
    precopy.is_awaited = precopy.needs_another;
    match precopy.needs_another {
        true => save(job, request, Activity::Copying(migration)),
        false => save(job, request, Activity::Saving(migration)),
    }
}

fn load_target(job: &mut JobMut, mut migration: Migration) {
    migration.target.from_checkpoint = job.checkpoint_number();
    job.begin(Activity::Loading(migration));
}

/// The attempt rises, which fences the source: from here on it can commit nothing.
fn pass_point_of_no_return(job: &mut JobMut, migration: Migration) {
    if !all_report(job, &migration.target, |it| it.stage == Stage::Ready) {
        return;
    }
    let (from, record, mut run) = (job.placement(), job.edit(), migration.target);
    run.precopy = Box::default();
    record.attempt = record.attempt.next();
    if migration.names_hosts || !record.pinned.is_empty() {
        record.pinned = run.hosts();
    }
    record.resized = (migration.named_cores.map(CoreRange::exactly)).or(record.resized);
    if record.world != run.world {
        record.adapting_from = Some(std::mem::replace(&mut record.world, run.world));
    }
    let activity = Activity::Arriving { from };
    job.enter(Phase::Placed { run, activity });
}

fn arrive(job: &mut JobMut, from: &[Share]) {
    let Some(run) = job.run() else { return };
    let moves = Move::between(from, &run.shares());
    let mut message = describe(from, run, &moves);
    if job.adapting_from.is_some() {
        message += &format!(", and is to adapt to {}", count(job.world, "rank"));
    }
    let seconds_since = |time| job.clock.now.duration_since(time).as_secs_f64().max(0.0);
    let pause_seconds = job.live.stood_still.map(seconds_since);
    let hosts: Vec<&str> = from.iter().map(|share| share.host.as_str()).collect();
    let reports = job.parts().filter_map(|it| it.report);
    let kind = EventKind::Migrated {
        from: hosts.join(","),
        to: run.hosts().join(","),
        in_parallel_region: (job.checkpoint.as_ref()).is_some_and(|it| it.usage.in_parallel_region),
        moves,
        bytes_fetched: reports.map(|report| report.bytes_fetched).sum(),
        pause_seconds,
        placement: run.shares(),
    };
    let total = &mut job.live.resizing.pause_seconds;
    *total = total.zip(pause_seconds).map(|(total, pause)| total + pause);
    job.begin(Activity::Running);
    job.emit_outcome(kind, message);
}

/// Ends a migration or suspension that has not reached its goal. Does nothing otherwise.
pub fn call_off(job: &mut JobMut, cause: &str) {
    let mut kind = EventKind::MigrationFailed;
    let what = match (job.placed(), job.target()) {
        (Some((run, _)), Some(target)) if target.world != run.world => {
            format!("the change to {}", count(target.world, "rank"))
        }
        (_, Some(run)) | (Some((run, Activity::Arriving { .. })), _) => {
            format!("the move to {}", run.place())
        }
        (Some((&Run { request, .. }, Activity::Suspending)), _) => {
            kind = EventKind::CheckpointFailed { request };
            "the suspension".into()
        }
        _ => return,
    };
    job.begin(Activity::Running);
    job.live.cause = None;
    job.emit(kind, format!("{what} failed: {cause}"));
}

fn all_report(job: &JobMut, run: &Run, holds: impl Fn(&Report) -> bool) -> bool {
    job.parts_of(run).all(|it| it.report.is_some_and(&holds))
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
