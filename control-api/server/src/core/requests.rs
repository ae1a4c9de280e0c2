//! What users ask of a job. Each request is an event, and a later event tells how it turned out.

use std::time::Duration;

use jiff::Timestamp;
use rove_protocol::rest::{ArrayMember, EventKind, JobState, RequestKind, Resume};
use rove_protocol::{Code, CoreRange, JobId, Problem, name_hosts};
use rove_units::format_duration;

use super::attempts::save;
use super::routing::Route;
use super::{Activity, Checkpoint, Job, JobMut, JobRecord, Phase, Submission};
use super::{ending, migration, view};

#[derive(Debug, Clone)]
pub enum Request {
    Cancel,
    Checkpoint,
    Migrate { to: Vec<String> },
    Resize { cores: u32 },
    Adapt { ranks: u32, cores: Option<u32> },
    Suspend,
    Resume(Resume),
}

/// The jobs that a submission makes. An array takes `id` itself, and its jobs those that follow.
pub fn records(id: JobId, mut submission: Submission, now: Timestamp) -> Vec<JobRecord> {
    let Ok(Some(array)) = submission.spec.array_spec() else {
        return vec![JobRecord::new(id, submission, now)];
    };
    submission.spec.array = None;
    let (size, limit) = (array.indices.len() as u32, array.limit);
    let record = |(number, index)| {
        let member = Submission {
            spec: submission.spec.member(id, index, size),
            idempotency: submission.idempotency.take(),
            owner: submission.owner.clone(),
            parts: submission.parts.clone(),
            saved: None,
            ..submission
        };
        let mut record = JobRecord::new(JobId(number), member, now);
        record.array = Some(ArrayMember {
            id,
            index,
            size,
            limit,
        });
        record
    };
    (id.0 + 1..).zip(array.indices).map(record).collect()
}

/// Refuses a request that the job's state does not allow. Every request passes here.
pub fn check(job: &Job, kind: RequestKind) -> Result<(), Problem> {
    if job.accepts(kind) {
        return Ok(());
    }
    let (id, state) = (job.id, job.state());
    let action = match kind {
        RequestKind::Migrate => "moved",
        RequestKind::Resize => "resized",
        RequestKind::Checkpoint => "checkpointed",
        RequestKind::Suspend => "suspended",
        RequestKind::Resume => "resumed",
        RequestKind::Cancel => "cancelled",
        RequestKind::Remove => "removed",
    };
    let cause = match (kind, view::reason(job)) {
        (RequestKind::Remove, _) => format!(" while it is {state}: cancel it first"),
        (RequestKind::Resume, _) if matches!(state, JobState::Failed | JobState::Cancelled) => {
            ": the release under which it ended kept neither its module nor its checkpoints, \
             so submit it again"
                .into()
        }
        _ if state.has_ended() => format!(": it has ended ({state})"),
        (_, Some(reason)) => format!(" while it is {state} ({reason})"),
        (_, None) => format!(" while it is {state}"),
    };
    Err(Code::WrongState.because(format!("job {id} cannot be {action}{cause}")))
}

pub fn checkpoint(job: &mut JobMut) -> Result<u64, Problem> {
    check(job, RequestKind::Checkpoint)?;
    let request = job.emit(EventKind::Requested, "asked for a checkpoint");
    save(job, request, Activity::Running);
    Ok(request)
}

pub fn cancel(job: &mut JobMut) -> Result<u64, Problem> {
    check(job, RequestKind::Cancel)?;
    let request = job.emit(EventKind::Requested, "asked to cancel");
    migration::call_off(job, "the job was cancelled");
    match job.placed() {
        Some((_, Activity::Cancelling)) => {}
        // Its home can hand in the last output and the files.
        Some((run, _)) if job.hosts.is_up(&run.parts[0].host) => job.begin(Activity::Cancelling),
        _ => ending::cancel(job),
    }
    Ok(request)
}

pub fn suspend(job: &mut JobMut) -> Result<u64, Problem> {
    check(job, RequestKind::Suspend)?;
    let request = job.emit(EventKind::Requested, "asked to suspend");
    // A stop that the planner has begun becomes the user's.
    let has_begun = job.edit().displaced.take().is_some();
    if job.wants_a_host() {
        ending::set_aside(job);
    } else if !has_begun {
        save(job, request, Activity::Suspending);
    }
    Ok(request)
}

pub fn resume(job: &mut JobMut, wishes: Resume) -> Result<u64, Problem> {
    check(job, RequestKind::Resume)?;
    check_time_left(job, wishes)?;
    let mut message = String::from("asked to resume");
    if wishes.from_start {
        message += " from the beginning";
    }
    if let Some(time) = wishes.time {
        message += &format!(", with a time limit of {}", format_duration(time));
    }
    let request = job.emit(EventKind::Requested, message);
    job.edit().submission.spec.time = wishes.time.or(job.spec().time);
    (job.edit().displaced, job.edit().suspended_for) = (None, None);
    job.forget_setbacks();
    if wishes.from_start {
        job.edit().forget_progress();
        job.live.loads.clear();
    }
    if job.state().has_ended() || wishes.from_start {
        job.edit().logs_at_resume = job.checkpoint.as_ref().map_or([0; 2], Checkpoint::printed);
    }
    job.enter(Phase::Waiting);
    job.emit(EventKind::Resumed, "resumed");
    Ok(request)
}

/// Refuses to resume a job that would stop again at once.
fn check_time_left(job: &Job, wishes: Resume) -> Result<(), Problem> {
    let ran = Duration::try_from_secs_f64(job.saved_usage(wishes.from_start).running_seconds);
    let limit = wishes.time.or(job.spec().time);
    rove_settings::check_time_left(limit, ran.unwrap_or_default()).map_err(|cause| {
        let detail = format!("job {} cannot be resumed: {cause}", job.id);
        Code::WrongState.because(detail).at("time")
    })
}

pub fn migrate(job: &mut JobMut, route: Route) -> u64 {
    let hosts = route.hosts();
    let place = name_hosts(&hosts);
    let request = job.emit(EventKind::Requested, format!("asked to move to {place}"));
    if job.is_idle() {
        pin(job, &route);
        job.replan();
        job.emit(EventKind::Pinned { hosts }, format!("will run on {place}"));
    } else {
        migration::begin(job, request, route);
    }
    request
}

/// Migrates an idle job, which only says where it is to be placed.
pub fn pin(job: &mut Job, route: &Route) {
    job.edit().pinned = route.hosts();
    job.edit().resized = route.named_cores.map(CoreRange::exactly).or(job.resized);
    // These hosts may do better than those that have failed.
    if job.backs_off() {
        job.live.deadline = None;
    }
}
