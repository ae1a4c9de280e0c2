//! What users ask of a job. Each request is an event, and a later event tells how it turned out.

use std::time::Duration;

use rove_protocol::rest::{EventKind, JobState, RequestKind, Resume};
use rove_protocol::{Code, JobId, Problem};
use rove_units::format_duration;

use super::{Activity, Checkpoint, Core, Job, Phase, Run};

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

impl Job {
    /// Whether its state allows a request. That may still be refused for what it asks.
    pub fn accepts(&self, kind: RequestKind) -> bool {
        let is_steady = self.steady_run().is_some();
        match kind {
            RequestKind::Migrate | RequestKind::Resize => is_steady || self.is_idle(),
            RequestKind::Checkpoint => is_steady,
            RequestKind::Suspend => is_steady || self.wants_a_host() || self.displaced.is_some(),
            RequestKind::Resume => self.is_resumable(),
            RequestKind::Cancel => !self.state().has_ended(),
            RequestKind::Remove => self.state().has_ended(),
        }
    }

    /// Its run, if it is in the middle of no change.
    pub(super) fn steady_run(&self) -> Option<&Run> {
        match self.placed()? {
            (run, Activity::Running) if !run.is_stopping() => Some(run),
            _ => None,
        }
    }
}

impl Core {
    /// Gives the offset of the request's event.
    pub fn request(&mut self, id: JobId, request: Request) -> Result<u64, Problem> {
        match request {
            Request::Cancel => self.cancel(id),
            Request::Checkpoint => {
                self.accepting(id, RequestKind::Checkpoint)?;
                let request = self.record(id, EventKind::Requested, "asked for a checkpoint");
                self.save(id, request, Activity::Running);
                Ok(request)
            }
            Request::Migrate { to } => self.migrate(id, to),
            Request::Adapt { ranks, cores } => self.adapt(id, ranks, cores),
            Request::Resize { cores } => self.resize(id, cores),
            Request::Suspend => self.suspend(id),
            Request::Resume(wishes) => self.resume(id, wishes),
        }
    }

    /// The job, if its state allows the request. Every request passes here.
    pub(super) fn accepting(&self, id: JobId, kind: RequestKind) -> Result<&Job, Problem> {
        let job = self.job(id)?;
        if job.accepts(kind) {
            return Ok(job);
        }
        let state = job.state();
        let action = match kind {
            RequestKind::Migrate => "moved",
            RequestKind::Resize => "resized",
            RequestKind::Checkpoint => "checkpointed",
            RequestKind::Suspend => "suspended",
            RequestKind::Resume => "resumed",
            RequestKind::Cancel => "cancelled",
            RequestKind::Remove => "removed",
        };
        let cause = match (kind, job.reason()) {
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

    /// Has a checkpoint taken for the event `request`, as the first step of `activity`.
    pub(super) fn save(&mut self, id: JobId, request: u64, activity: Activity) {
        if let Some((run, _)) = self.change(id).placed_mut() {
            run.request = request;
        }
        self.begin(id, activity);
        self.call_round(id);
    }

    fn cancel(&mut self, id: JobId) -> Result<u64, Problem> {
        self.accepting(id, RequestKind::Cancel)?;
        let request = self.record(id, EventKind::Requested, "asked to cancel");
        self.call_off(id, "the job was cancelled");
        match self.jobs[&id].placed() {
            Some((_, Activity::Cancelling)) => {}
            // Its home can hand in the last output and the files.
            Some((run, _)) if self.is_up(&run.parts[0].host) => {
                self.begin(id, Activity::Cancelling)
            }
            _ => self.end_cancelled(id),
        }
        Ok(request)
    }

    fn suspend(&mut self, id: JobId) -> Result<u64, Problem> {
        let is_waiting = self.accepting(id, RequestKind::Suspend)?.wants_a_host();
        let request = self.record(id, EventKind::Requested, "asked to suspend");
        // A stop that the planner has begun becomes the user's.
        let has_begun = self.change(id).displaced.take().is_some();
        if is_waiting {
            self.set_aside(id);
        } else if !has_begun {
            self.save(id, request, Activity::Suspending);
        }
        Ok(request)
    }

    fn resume(&mut self, id: JobId, wishes: Resume) -> Result<u64, Problem> {
        let job = self.accepting(id, RequestKind::Resume)?;
        let state = job.state();
        check_time_left(job, wishes)?;
        let mut message = String::from("asked to resume");
        if wishes.from_start {
            message += " from the beginning";
        }
        if let Some(time) = wishes.time {
            message += &format!(", with a time limit of {}", format_duration(time));
        }
        let request = self.record(id, EventKind::Requested, message);
        let job = self.change(id);
        job.submission.spec.time = wishes.time.or(job.spec().time);
        (job.displaced, job.suspended_for) = (None, None);
        job.setbacks = Default::default();
        if wishes.from_start {
            job.forget_progress();
        }
        if state.has_ended() || wishes.from_start {
            job.logs_at_resume = job.checkpoint.as_ref().map_or([0; 2], Checkpoint::printed);
        }
        self.active.insert(id);
        self.enter(id, Phase::Waiting);
        self.record(id, EventKind::Resumed, "resumed");
        Ok(request)
    }
}

/// Refuses to resume a job that would stop again at once.
fn check_time_left(job: &Job, wishes: Resume) -> Result<(), Problem> {
    let last = job.checkpoint.as_ref().filter(|_| !wishes.from_start);
    let usage = (last.map(|it| &it.usage)).or(job.submission.saved.as_ref().map(|it| &it.usage));
    let ran = usage.and_then(|it| Duration::try_from_secs_f64(it.running_seconds).ok());
    let limit = wishes.time.or(job.spec().time);
    rove_settings::check_time_left(limit, ran.unwrap_or_default()).map_err(|cause| {
        let detail = format!("job {} cannot be resumed: {cause}", job.id);
        Code::WrongState.because(detail).at("time")
    })
}
