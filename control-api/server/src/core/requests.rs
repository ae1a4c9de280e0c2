//! What users ask of a job. Each request is an event, and a later event tells how it turned out.

use rove_protocol::rest::{EventKind, JobState};
use rove_protocol::{Code, JobId, Problem};

use super::{Activity, Core, Phase, Run};

#[derive(Debug, Clone)]
pub enum Request {
    Cancel,
    Checkpoint,
    Migrate { to: Vec<String> },
    Resize { cores: u32 },
    Adapt { ranks: u32, cores: Option<u32> },
    Suspend,
    Resume,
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
            Request::Resume => self.resume(id),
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

    fn resume(&mut self, id: JobId) -> Result<u64, Problem> {
        if self.jobs[&id].state() != JobState::Suspended {
            return Err(self.wrong_state(id, "resumed"));
        }
        let request = self.record(id, EventKind::Requested, "asked to resume");
        self.change(id).displaced = None;
        self.enter(id, Phase::Waiting);
        self.record(id, EventKind::Resumed, "resumed");
        Ok(request)
    }
}
