//! A migration, from top to bottom:
//!
//! 1. Saving: the source stops, and stores its output and a checkpoint.
//! 2. Loading: the target restores the checkpoint, and runs no guest code.
//! 3. The point of no return: the attempt rises, which fences the source.
//! 4. Arriving: the target runs.
//!
//! Before 3, any trouble calls it off and the source goes on. After it, trouble is a breakdown like
//! any other, and the job is placed anew from the checkpoint. A suspension is step 1 alone.

use rove_protocol::rest::{EventKind, HostState};
use rove_protocol::{Code, JobId, Problem};

use super::placing::planner_host;
use super::{Activity, Core, Phase, count_cores};

impl Core {
    pub(super) fn begin_saving(&mut self, id: JobId, to: &str) -> Result<u64, Problem> {
        let source = &self.steady_run(id, "moved")?.host;
        if source == to {
            return Err(Code::WrongState.because(format!("job {id} is on host {to} already")));
        }
        let cores = self.room_on(to, id)?;
        let target = self.new_run(id, to, cores);
        let request = self.request_checkpoint(id, format!("asked to move to host {to}"));
        self.begin(id, Activity::Saving { target });
        Ok(request)
    }

    fn room_on(&self, name: &str, id: JobId) -> Result<u32, Problem> {
        let hosts = self.hosts();
        let Some(host) = hosts.iter().find(|host| host.name == name) else {
            let detail = format!("there is no host {name:?}: see `rove hosts`");
            return Err(Code::HostUnavailable.because(detail));
        };
        if host.state != HostState::Up {
            return Err(Code::HostUnavailable.because(format!("host {name} is {}", host.state)));
        }
        let host = planner_host(host);
        rove_planner::fit(self.jobs[&id].needs(), &host).map_err(|misfit| {
            let cause = misfit.explain(&host);
            Code::NoRoom.because(format!(
                "{cause}: choose another host, or make room or resize first"
            ))
        })
    }

    /// The source has stored the checkpoint at which it stands still.
    pub(super) fn saved(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        match job.activity().cloned() {
            Some(Activity::Saving { mut target }) => {
                target.from_checkpoint = job.checkpoint_number();
                self.begin(id, Activity::Loading { target });
            }
            Some(Activity::Suspending) => {
                self.change(id).ran_past_checkpoint = false;
                self.enter(id, Phase::Suspended);
                self.record(id, EventKind::Suspended, "suspended");
            }
            _ => {}
        }
    }

    /// THE POINT OF NO RETURN. The target is ready; from here on the source can commit nothing.
    pub(super) fn switch_to_target(&mut self, id: JobId) {
        let job = self.change(id);
        let Some((source, Activity::Loading { target })) = job.placed() else {
            return;
        };
        let (from, run) = (source.host.clone(), target.clone());
        job.attempt = job.attempt.next();
        job.pinned = vec![run.host.clone()];
        let activity = Activity::Arriving { from };
        self.enter(id, Phase::Placed { run, activity });
    }

    pub(super) fn arrived(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, Activity::Arriving { from })) = job.placed() else {
            return;
        };
        let (from, to, cores) = (from.clone(), run.host.clone(), count_cores(run.cores));
        let saved = job.checkpoint.as_ref();
        let in_parallel_region = saved.is_some_and(|saved| saved.usage.in_parallel_region);
        let message = format!("moved from host {from} to host {to}, with {cores}");
        self.begin(id, Activity::Running);
        let kind = EventKind::Migrated {
            from,
            to,
            in_parallel_region,
        };
        self.record(id, kind, message);
    }

    /// Ends a migration or suspension that has not reached its goal. Does nothing otherwise.
    pub(super) fn call_off(&mut self, id: JobId, cause: &str) {
        let Some((run, activity)) = self.jobs[&id].placed() else {
            return;
        };
        let (kind, what) = match activity {
            Activity::Saving { target } | Activity::Loading { target } => (
                EventKind::MigrationFailed,
                format!("the move to host {}", target.host),
            ),
            Activity::Arriving { .. } => (
                EventKind::MigrationFailed,
                format!("the move to host {}", run.host),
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
        self.record(id, kind, format!("{what} failed: {cause}"));
    }
}
