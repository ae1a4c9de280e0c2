//! What an attempt tells the server while it runs, and the checkpoints that are asked of it.

use rove_checkpoint::Digest;
use rove_protocol::link::{Blame, Commit, Notice, Report, Round, Stage};
use rove_protocol::rest::EventKind;
use rove_protocol::{Attempt, Code, Problem};
use rove_status::Usage;

use super::migration::{self, Progress};
use super::record::Measurements;
use super::{Activity, Clock, GridView, Hosts, JobMut, Jobs, SavedRank};
use super::{ending, failures, halting, resizing, routing};
use crate::limits::MOVE_PHASE_TIMEOUT;

/// Changes only the report's job, but may have to know what the others leave free.
pub fn hear(jobs: &mut Jobs, hosts: &Hosts, clock: Clock, host: &str, report: Report) {
    let id = report.run.job;
    if jobs.find(id).is_none() {
        return;
    }
    let lacked_memory = Some(host).filter(|_| report.blame == Blame::Memory);
    let capacity = lacked_memory.and_then(|it| GridView { jobs, hosts, clock }.capacity_of(it));
    let free_memory = capacity.map_or(0, |it| it.free_memory);
    let mut job = jobs.edit(id, hosts, clock);
    if !take_report(&mut job, host, report, free_memory) || !take_statuses(&mut job) {
        return;
    }
    if resizing::has_adapted(&job) {
        resizing::drop_former_ranks(&mut job);
        let (request, shrunk) = (resizing::emit_adapted(&mut job), job.clone());
        drop(job);
        let shares = routing::fitted(GridView { jobs, hosts, clock }, &shrunk);
        job = jobs.edit(id, hosts, clock);
        resizing::take_up(&mut job, shares, request, false);
    }
    resizing::note_cores(&mut job);
    halting::enforce_limits(&mut job);
    call_round(&mut job);
}

/// Gives whether it comes from a part that runs.
fn take_report(job: &mut JobMut, host: &str, report: Report, free_memory: u64) -> bool {
    let run = (job.run_of(report.run.attempt)).filter(|run| run.number == report.run.number);
    let parts = run.map_or(&[][..], |run| &run.parts);
    let Some(index) = (parts.iter()).position(|it| it.host == host && it.result.is_none()) else {
        return false;
    };
    let (cores, ranks) = (parts[index].cores, parts[index].ranks.len());
    let (stage, blame) = (report.stage.clone(), report.blame);
    let is_target = report.run.attempt != job.attempt;
    if stage == Stage::Started && !is_target && cores != report.status.cores {
        job.edit().run_mut().parts[index].cores = report.status.cores;
    }
    if report.stands_still && matches!(job.activity(), Some(Activity::Saving(_))) {
        job.live.stood_still = job.live.stood_still.or(Some(job.clock.now));
    }
    job.keep_report(index, report);
    match (stage, is_target) {
        (Stage::Loading, true) => migration::advance(job, Progress::TargetIsPrepared),
        (Stage::Ready, true) => migration::advance(job, Progress::TargetIsReady),
        (Stage::Broken(cause) | Stage::Disconnected(cause), true) => {
            migration::call_off(job, &cause)
        }
        (Stage::Broken(cause), false) => {
            let spare_rank_memory = free_memory / ranks.max(1) as u64;
            failures::runner_failed(job, host, (blame, &cause), spare_rank_memory);
        }
        (Stage::Disconnected(_), false) => ending::part_stopped(job),
        // Parts that were told to hold before they had started wait for the round.
        (Stage::Ready, false) => call_round(job),
        (Stage::Started, false) => return true,
        _ => {}
    }
    false
}

/// Sums up what the parts have said. Gives whether all of them run.
fn take_statuses(job: &mut JobMut) -> bool {
    let (Some(run), Some(statuses)) = (job.run(), job.statuses()) else {
        return false;
    };
    let add = |sum: u64, bytes: Option<u64>| Some(sum.saturating_add(bytes?));
    let measurements = Measurements {
        usage: Usage::of_parts(statuses.iter().map(|it| &it.usage)),
        resident_bytes: statuses.iter().map(|it| it.resident_bytes).try_fold(0, add),
        files_bytes: (statuses[0].files_bytes).unwrap_or(job.measurements().files_bytes),
    };
    let start = (!run.started).then(|| (run.hosts().join(","), run.place()));
    job.measure(measurements);
    if let Some((host, place)) = start {
        job.edit().run_mut().started = true;
        job.edit().started = job.started.or(Some(job.clock.now));
        match job.activity() {
            Some(Activity::Arriving { .. }) => migration::advance(job, Progress::TargetRuns),
            _ => _ = job.emit(EventKind::Started { host }, format!("started on {place}")),
        }
    }
    true
}

/// Has a checkpoint taken for the event `request`, as the first step of `activity`.
pub fn save(job: &mut JobMut, request: u64, activity: Activity) {
    job.edit().run_mut().request = request;
    job.begin(activity);
    call_round(job);
}

/// Has all parts take a checkpoint, if one is wanted and each has finished with the last. So they
/// pause equally often, and none waits paused for another's upload.
fn call_round(job: &mut JobMut) {
    let (run, hold) = match job.placed() {
        Some((run, Activity::Running | Activity::Copying(_))) => (run, false),
        Some((run, Activity::Saving(_) | Activity::Suspending | Activity::Halting(_))) => {
            (run, true)
        }
        _ => return,
    };
    let Some(reports) = job.reports_of(run).filter(|reports| reports.len() > 1) else {
        return;
    };
    let is_due = !hold && reports.iter().any(|report| report.checkpoint_due);
    let is_free = reports.iter().all(|it| it.rounds_over == run.round.serial)
        && run.parts.iter().all(|part| job.hosts.is_up(&part.host));
    if is_free && (is_due || run.request > run.round.request) {
        job.edit().run_mut().round = Round {
            serial: run.round.serial + 1,
            request: run.request,
            hold,
        };
    }
}

pub fn commit(
    job: &mut JobMut,
    commit: &Commit,
    manifest: Digest,
    ranks: Vec<SavedRank>,
) -> Result<(), Problem> {
    let (round, now) = (commit.round, job.clock.now);
    let last = job.checkpoint.as_ref();
    if last.is_some_and(|last| last.attempt == job.attempt && last.serial >= round.serial) {
        return Ok(());
    }
    if let Some(Activity::Loading(_)) = job.activity() {
        return Err(Code::WrongState.because("the last checkpoint is being restored"));
    }
    job.forget_setbacks();
    let added = (job.edit()).add_checkpoint((round.serial, manifest), ranks, commit.usage.clone());
    let (request, mut checkpoint) = (round.request, added.view(now));
    (checkpoint.bytes_sent, checkpoint.pause_seconds) = (commit.bytes_sent, commit.pause_seconds);
    let message = format!("stored checkpoint {}", checkpoint.number);
    let kind = EventKind::Checkpointed {
        request,
        checkpoint,
    };
    job.emit(kind, message);
    if job.run().is_none_or(|run| run.request != request) {
        return Ok(());
    }
    if round.hold {
        job.edit().stored_measurements.usage = commit.usage.clone();
    }
    match (job.activity().cloned(), round.hold) {
        (Some(Activity::Suspending), true) => ending::suspend(job),
        (Some(Activity::Halting(halt)), true) => halting::saved(job, halt),
        (_, true) => migration::advance(job, Progress::SourceIsSaved),
        (_, false) => migration::advance(job, Progress::PreviewIsStored(commit)),
    }
    Ok(())
}

pub fn notice(job: &mut JobMut, notice: Notice) {
    match notice {
        Notice::Warning(message) => _ = job.emit(EventKind::Warning, message),
        Notice::CheckpointFailed {
            request,
            reason,
            is_lasting,
        } => match job.placed() {
            Some((run, Activity::Halting(halt))) => {
                if run.request == request && halt.trouble.is_none() && !job.is_stopping() {
                    let halt = halt.clone();
                    halting::save_failed(job, halt, (request, reason), is_lasting);
                }
            }
            Some((run, Activity::Copying(_) | Activity::Saving(_) | Activity::Suspending))
                if run.request == request =>
            {
                migration::call_off(job, &reason);
            }
            _ => {
                let message = format!("a checkpoint failed, and the job runs on: {reason}");
                job.emit(EventKind::CheckpointFailed { request }, message);
            }
        },
    }
}

/// A step that waits for the attempt's chunks is given up only for silence, so that no job is too
/// large to be saved or moved.
pub fn note_transfer(job: &mut JobMut, attempt: Attempt) {
    let is_source = attempt == job.attempt;
    let is_awaited = match job.activity() {
        Some(Activity::Suspending | Activity::Saving(_)) => is_source,
        Some(Activity::Copying(it)) => is_source == it.target.precopy.is_awaited,
        Some(Activity::Loading(_)) => !is_source,
        _ => false,
    };
    if is_awaited && !job.is_stopping() {
        job.live.deadline = Some(job.clock.elapsed + MOVE_PHASE_TIMEOUT);
    }
}
