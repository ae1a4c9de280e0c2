//! What users ask of a job. Each request is an event, and a later event tells how it turned out.

use rove_protocol::rest::EventKind;
use rove_protocol::{Code, CoreRange, JobId, Problem, Shape};

use super::{Activity, Core, Phase, Run, count_cores};

#[derive(Debug, Clone)]
pub enum Request {
    Cancel,
    Checkpoint,
    Migrate { to: String },
    Resize { cores: u32 },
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
                Ok(self.request_checkpoint(id, "asked for a checkpoint".into()))
            }
            Request::Migrate { to } => self.begin_saving(id, &to),
            Request::Resize { cores } => self.resize(id, cores),
            Request::Suspend => self.suspend(id),
            Request::Resume => self.resume(id),
        }
    }

    fn wrong_state(&self, id: JobId, action: &str) -> Problem {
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
            Some((run, Activity::Running)) => Ok(run),
            _ => Err(self.wrong_state(id, action)),
        }
    }

    pub(super) fn request_checkpoint(&mut self, id: JobId, message: String) -> u64 {
        let request = self.record(id, EventKind::Requested, message);
        if let Some((run, _)) = self.change(id).placed_mut() {
            run.request = request;
        }
        request
    }

    fn cancel(&mut self, id: JobId) -> Result<u64, Problem> {
        if self.jobs[&id].state().has_ended() {
            return Err(self.wrong_state(id, "cancelled"));
        }
        let request = self.record(id, EventKind::Requested, "asked to cancel");
        self.call_off(id, "the job was cancelled");
        match self.jobs[&id].placed() {
            Some((_, Activity::Cancelling)) => {}
            // Its host can hand in the last output and the files.
            Some((run, _)) if self.is_up(&run.host) => self.begin(id, Activity::Cancelling),
            _ => self.end_cancelled(id),
        }
        Ok(request)
    }

    fn resize(&mut self, id: JobId, cores: u32) -> Result<u64, Problem> {
        let job = &self.jobs[&id];
        let Some(shape) = job.shape else {
            return Err(self.wrong_state(id, "resized"));
        };
        let is_idle = job.wants_a_host() || job.phase == Phase::Suspended;
        let run = (!is_idle)
            .then(|| self.steady_run(id, "resized"))
            .transpose()?;
        (Shape { cores, ..shape }.check_cores())
            .map_err(|error| Code::TooFewThreads.because(error))?;
        if let Some(run) = run {
            self.check_room_to_grow(run, cores)?;
        }
        let is_done = run.is_none_or(|run| run.cores == cores && run.wanted_cores == cores);
        let message = format!("asked for {}", count_cores(cores));
        let request = self.record(id, EventKind::Requested, message);
        let job = self.change(id);
        job.resized = Some(CoreRange::exactly(cores));
        if let Some((run, _)) = job.placed_mut().filter(|_| !is_idle) {
            run.wanted_cores = cores;
            run.resizing = !is_done;
        }
        if is_done {
            self.record_resize(id, cores);
        }
        Ok(request)
    }

    fn check_room_to_grow(&self, run: &Run, cores: u32) -> Result<(), Problem> {
        let held = run.cores.max(run.wanted_cores);
        let hosts = self.hosts();
        let name = &run.host;
        match hosts.iter().find(|host| host.name == *name && self.is_up(name)) {
            None => Err(Code::HostUnavailable.because(format!("host {name} is unreachable"))),
            Some(host) if cores > held + host.free_cores => Err(Code::NoRoom.because(format!(
                "host {name} can give the job at most {} of its {}: ask for fewer, or migrate first",
                held + host.free_cores,
                count_cores(host.cores),
            ))),
            Some(_) => Ok(()),
        }
    }

    pub(super) fn record_resize(&mut self, id: JobId, cores: u32) {
        let job = &self.jobs[&id];
        let is_on_a_host = job.placed().is_some() && !job.wants_a_host();
        let verb = if is_on_a_host { "has" } else { "will have" };
        let kind = EventKind::Resized {
            cores,
            in_parallel_region: job.usage.in_parallel_region,
        };
        self.record(id, kind, format!("{verb} {}", count_cores(cores)));
    }

    fn suspend(&mut self, id: JobId) -> Result<u64, Problem> {
        let message = "asked to suspend";
        if self.jobs[&id].wants_a_host() {
            let request = self.record(id, EventKind::Requested, message);
            self.enter(id, Phase::Suspended);
            self.record(id, EventKind::Suspended, "suspended");
            return Ok(request);
        }
        self.steady_run(id, "suspended")?;
        let request = self.request_checkpoint(id, message.into());
        self.begin(id, Activity::Suspending);
        Ok(request)
    }

    fn resume(&mut self, id: JobId) -> Result<u64, Problem> {
        if self.jobs[&id].phase != Phase::Suspended {
            return Err(self.wrong_state(id, "resumed"));
        }
        let request = self.record(id, EventKind::Requested, "asked to resume");
        self.enter(id, Phase::Waiting);
        self.record(id, EventKind::Resumed, "resumed");
        Ok(request)
    }
}
