//! What users ask of a job. Each request is an event, and a later event tells how it turned out.

use std::time::Duration;

use rove_protocol::rest::{EventKind, JobState, Resume};
use rove_protocol::{Code, JobId, JobSpec, Problem, format_duration};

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

impl Core {
    /// Gives the offset of the request's event.
    pub fn request(&mut self, id: JobId, request: Request) -> Result<u64, Problem> {
        self.job(id)?;
        match request {
            Request::Cancel => self.cancel(id),
            Request::Checkpoint => {
                self.steady_run(id, "checkpointed")?;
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

    pub(super) fn wrong_state(&self, id: JobId, action: &str) -> Problem {
        let job = &self.jobs[&id];
        let state = job.state();
        Code::WrongState.because(match job.reason() {
            _ if state.has_ended() => {
                format!("job {id} cannot be {action}: it has ended ({state})")
            }
            Some(reason) => format!("job {id} cannot be {action} while it is {state} ({reason})"),
            None => format!("job {id} cannot be {action} while it is {state}"),
        })
    }

    /// The job's run, if it is in the middle of no other change.
    pub(super) fn steady_run(&self, id: JobId, action: &str) -> Result<&Run, Problem> {
        match self.jobs[&id].placed() {
            Some((run, Activity::Running)) if !run.is_stopping() => Ok(run),
            _ => Err(self.wrong_state(id, action)),
        }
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
        if self.jobs[&id].state().has_ended() {
            return Err(self.wrong_state(id, "cancelled"));
        }
        let request = self.record(id, EventKind::Requested, "asked to cancel");
        self.call_off(id, "the job was cancelled");
        match self.jobs[&id].placed() {
            Some((_, Activity::Cancelling)) => {}
            // Its home can hand in the last output and the files.
            Some((run, _)) if self.is_up(&run.members[0].host) => {
                self.begin(id, Activity::Cancelling)
            }
            _ => self.end_cancelled(id),
        }
        Ok(request)
    }

    fn suspend(&mut self, id: JobId) -> Result<u64, Problem> {
        let message = "asked to suspend";
        let job = &self.jobs[&id];
        let is_waiting = job.wants_a_host();
        if is_waiting || job.displaced.is_some() {
            let request = self.record(id, EventKind::Requested, message);
            // A stop that the planner has begun becomes the user's.
            self.change(id).displaced = None;
            if is_waiting {
                self.set_aside(id);
            }
            return Ok(request);
        }
        self.steady_run(id, "suspended")?;
        let request = self.record(id, EventKind::Requested, message);
        self.save(id, request, Activity::Suspending);
        Ok(request)
    }

    fn resume(&mut self, id: JobId, wishes: Resume) -> Result<u64, Problem> {
        let job = &self.jobs[&id];
        let state = job.state();
        if state.has_ended() && state != JobState::Succeeded && !job.is_resumable() {
            return Err(Code::WrongState.because(format!(
                "job {id} cannot be resumed: the release under which it ended kept neither its \
                 module nor its checkpoints, so submit it again"
            )));
        } else if !job.is_resumable() {
            return Err(self.wrong_state(id, "resumed"));
        }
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
    let changes = JobSpec {
        time: wishes.time,
        ..JobSpec::default()
    };
    let checked = changes.check_time_left(job.spec().time, ran.unwrap_or_default());
    checked.map_err(|Problem { detail, .. }| {
        let detail = format!("job {} cannot be resumed: {detail}", job.id);
        Code::WrongState.because(detail).at("time")
    })
}
