//! Asks the planner, and starts attempts.

use rove_planner::{Pending, Placement, Snapshot};
use rove_protocol::rest::{self, EventKind, HostState};
use rove_protocol::{JobId, Share, name_ranks};

use super::{Activity, Core, Job, Member, Phase, Run, count};

pub(super) fn planner_host(host: &rest::Host) -> rove_planner::Host<'_> {
    rove_planner::Host {
        name: &host.name,
        site: &host.site,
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
        // The user's choice stands until the job has started and can no longer have it: one rank
        // needs any of the chosen hosts, and several need them all.
        let lost = job.pinned.iter().filter(|host| self.is_lost(host)).count();
        let is_free =
            job.shape.is_some() && (lost == job.pinned.len() || lost > 0 && job.world > 1);
        let past = job.past(job.world);
        Pending {
            id: job.id,
            priority: job.spec().priority,
            needs: job.needs(job.world, &past),
            past,
            allowed_hosts: if is_free { &[] } else { &job.pinned },
            avoid: job.setbacks.last_host.as_deref(),
        }
    }

    fn place(&mut self, Placement { job: id, shares }: Placement) {
        let cores = rove_planner::total_cores(&shares);
        if self.jobs[&id].shape.is_some() {
            self.roll_back(id);
        } else {
            match self.jobs[&id].spec().shape(cores) {
                Ok(shape) => self.change(id).shape = Some(shape),
                Err(error) => return self.fail(id, error.to_string()),
            }
        }
        let run = self.new_run(id, shares.clone(), self.jobs[&id].world);
        let (job, hosts) = (self.change(id), run.hosts());
        job.obstacle = None;
        job.ran_past_checkpoint = true;
        if !hosts.iter().all(|host| job.pinned.contains(host)) {
            job.pinned.clear();
        }
        let describe = |share: &Share| {
            let place = format!("on host {} with {}", share.host, count(share.cores, "core"));
            match shares.len() {
                1 => place,
                _ => format!("{} {place}", name_ranks(&share.ranks)),
            }
        };
        let places: Vec<String> = shares.iter().map(describe).collect();
        let activity = Activity::Running;
        self.enter(id, Phase::Placed { run, activity });
        let kind = EventKind::Placed {
            host: hosts.join(","),
            cores,
            placement: shares,
        };
        self.record(id, kind, format!("placed {}", places.join(", ")));
    }

    /// Begins a new attempt from the last checkpoint, or from the start.
    fn roll_back(&mut self, id: JobId) {
        let job = self.change(id);
        job.attempt = job.attempt.next();
        let was_interrupted = job.ran_past_checkpoint;
        let (output, usage, point) = match job.checkpoint.clone() {
            Some(saved) => (
                saved.ranks.iter().map(|rank| rank.output).collect(),
                saved.usage,
                format!("checkpoint {}", saved.number),
            ),
            None => (Vec::new(), Default::default(), "the beginning".into()),
        };
        job.usage = usage;
        let [stdout, stderr] =
            [0, 1].map(|stream| output.iter().map(|it: &[u64; 2]| it[stream]).sum());
        self.effects.cuts.push((id, output));
        if was_interrupted {
            let message = format!("goes back to {point}, with its output and files");
            self.record(id, EventKind::RolledBack { stdout, stderr }, message);
        }
    }

    pub(super) fn new_run(&self, id: JobId, shares: Vec<Share>, world: u32) -> Run {
        let member = |Share { host, cores, ranks }| Member {
            agent_instance: self.hosts[&host].hello.instance.clone(),
            host,
            ranks,
            cores,
            wanted_cores: cores,
            result: None,
            report: None,
        };
        Run {
            number: self.jobs[&id].events,
            members: shares.into_iter().map(member).collect(),
            from_checkpoint: self.jobs[&id].checkpoint_number(),
            supply: Box::default(),
            world,
            started: false,
            resizing: false,
            request: 0,
            round: Default::default(),
        }
    }
}
