//! Asks the planner, and starts attempts.

use rove_planner::{Pending, Placement, Snapshot};
use rove_protocol::JobId;
use rove_protocol::rest::{self, EventKind, HostState};

use super::{Activity, Core, Job, Phase, Run, count_cores};

pub(super) fn planner_host(host: &rest::Host) -> rove_planner::Host<'_> {
    rove_planner::Host {
        name: &host.name,
        cores: host.cores,
        free_cores: host.free_cores,
        memory: host.memory_bytes,
        free_memory: host.free_memory_bytes,
    }
}

impl Core {
    pub(super) fn place_jobs(&mut self) {
        let hosts = self.hosts();
        let up = hosts.iter().filter(|host| host.state == HostState::Up);
        let waiting = self.active_jobs().filter(|job| job.wants_a_host());
        let plan = rove_planner::plan(Snapshot {
            hosts: up.map(planner_host).collect(),
            pending: waiting.map(|job| self.pending(job)).collect(),
        });
        for (id, reason) in plan.waiting {
            self.annotate(id).obstacle = Some(reason);
        }
        for placement in plan.placements {
            self.place(placement);
        }
    }

    fn pending<'a>(&self, job: &'a Job) -> Pending<'a> {
        // The user's choice stands until the job has started and all the chosen hosts are lost.
        let is_free = job.shape.is_some() && job.pinned.iter().all(|host| self.is_lost(host));
        Pending {
            id: job.id,
            priority: job.spec().priority,
            needs: job.needs(),
            allowed_hosts: if is_free { &[] } else { &job.pinned },
            avoid: job.setbacks.last_host.as_deref(),
        }
    }

    fn place(&mut self, placement: Placement) {
        let Placement {
            job: id,
            host,
            cores,
        } = placement;
        if self.jobs[&id].shape.is_some() {
            self.roll_back(id);
        } else {
            match self.jobs[&id].spec().shape(cores) {
                Ok(shape) => self.change(id).shape = Some(shape),
                Err(error) => return self.fail(id, error.to_string()),
            }
        }
        let run = self.new_run(id, &host, cores);
        let job = self.change(id);
        job.obstacle = None;
        job.ran_past_checkpoint = true;
        if !job.pinned.contains(&host) {
            job.pinned.clear();
        }
        let activity = Activity::Running;
        self.enter(id, Phase::Placed { run, activity });
        let message = format!("placed on host {host} with {}", count_cores(cores));
        self.record(id, EventKind::Placed { host, cores }, message);
    }

    /// Begins a new attempt from the last checkpoint, or from the start.
    fn roll_back(&mut self, id: JobId) {
        let job = self.change(id);
        job.attempt = job.attempt.next();
        let was_interrupted = job.ran_past_checkpoint;
        let (output, usage, point) = match job.checkpoint.clone() {
            Some(saved) => (
                saved.output,
                saved.usage,
                format!("checkpoint {}", saved.number),
            ),
            None => ([0, 0], Default::default(), "the beginning".into()),
        };
        job.usage = usage;
        self.effects.cuts.push((id, output));
        if was_interrupted {
            let [stdout, stderr] = output;
            let message = format!("goes back to {point}, with its output and files");
            self.record(id, EventKind::RolledBack { stdout, stderr }, message);
        }
    }

    pub(super) fn new_run(&self, id: JobId, host: &str, cores: u32) -> Run {
        Run {
            host: host.into(),
            agent_instance: self.hosts[host].hello.instance.clone(),
            from_checkpoint: self.jobs[&id].checkpoint_number(),
            started: false,
            cores,
            wanted_cores: cores,
            resizing: false,
            request: 0,
        }
    }
}
