//! A grid in which every plan takes effect at once.

use super::*;

#[derive(Default)]
pub struct World<'a> {
    /// Idle.
    pub hosts: Vec<HostInfo<'a>>,
    pub pending: Vec<JobInfo<'a>>,
    pub running: Vec<Running<'a>>,
    pub reasons: BTreeMap<u64, String>,
}

pub fn idle(name: &str, cores: u32) -> HostInfo<'_> {
    host(name, cores, cores)
}

impl<'a> World<'a> {
    pub fn of(hosts: &[HostInfo<'a>]) -> Self {
        Self {
            hosts: hosts.to_vec(),
            ..Self::default()
        }
    }

    pub fn snapshot(&self) -> Snapshot<'a> {
        let mut hosts = self.hosts.clone();
        for Running { job, .. } in &self.running {
            for share in &job.past.shares {
                let host = hosts.iter_mut().find(|it| it.name == share.host).unwrap();
                host.free_cores = host.free_cores.strict_sub(share.cores);
                host.free_memory = host.free_memory.strict_sub(job.memory_of(share));
            }
        }
        Snapshot {
            hosts,
            pending: self.pending.clone(),
            running: self.running.clone(),
        }
    }

    /// Gives a line for each placement and change.
    pub fn apply(&mut self, plan: Plan) -> Vec<String> {
        let mut lines = Vec::new();
        let reasons = plan.waiting.iter().map(|(id, why)| (id.0, why.to_string()));
        self.reasons = reasons.collect();
        for change in plan.changes {
            lines.push(format!("{}: {change}", change.job));
            let Change { job, action, .. } = change;
            let place = self.running.iter().position(|it| it.job.id == job).unwrap();
            match action {
                Action::Resize(shares) | Action::Move(shares) => {
                    self.running[place].job.past.shares = shares;
                }
                Action::Suspend | Action::Evict => {
                    let mut job = self.running.remove(place).job;
                    (job.past, job.wait) = Default::default();
                    self.pending.push(job);
                }
            }
        }
        for placement in plan.placements {
            lines.push(format!(
                "{}: {}",
                placement.job,
                describe(&placement.shares)
            ));
            let place = self.pending.iter().position(|it| it.id == placement.job);
            let mut job = self.pending.remove(place.unwrap());
            // As the server has it: a job that named no cores takes up to those that it began with.
            if job.range().is_none() {
                job.needs.cores = within(1, total_cores(&placement.shares));
            }
            job.past.shares = placement.shares;
            self.running.push(Running {
                job,
                state: State::Settled,
                has_turn: placement.has_turn,
            });
        }
        lines
    }

    /// Plans until nothing changes.
    pub fn settle(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for _ in 0..20 {
            match self.apply(plan(&self.snapshot())) {
                more if more.is_empty() => return lines,
                more => lines.extend(more),
            }
        }
        panic!("it does not settle: {lines:#?}");
    }

    pub fn submit(&mut self, job: JobInfo<'a>) -> Vec<String> {
        self.pending.push(job);
        self.settle()
    }

    pub fn add(&mut self, host: HostInfo<'a>) -> Vec<String> {
        self.hosts.push(host);
        self.settle()
    }

    pub fn finish(&mut self, id: u64) -> Vec<String> {
        self.running.retain(|it| it.job.id != JobId(id));
        self.settle()
    }

    /// Of the running jobs, by id.
    pub fn layout(&self) -> String {
        let mut running: Vec<&JobInfo> = self.running.iter().map(|it| &it.job).collect();
        running.sort_by_key(|job| job.id);
        let line = |job: &&JobInfo| format!("{}: {}", job.id, describe(&job.past.shares));
        running.iter().map(line).collect::<Vec<_>>().join("; ")
    }
}

impl<'a> JobInfo<'a> {
    pub fn at(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    pub fn with_ranks(mut self, ranks: u32) -> Self {
        (self.needs.ranks, self.needs.rank_cores) = (ranks, 1);
        self
    }

    pub fn with_memory(mut self, gib: u64) -> Self {
        self.needs.rank_memory = gib * GIB;
        self
    }
}

/// Amdahl's curve, up to 16 cores.
pub fn amdahl(serial: f64) -> Scaling {
    let speedup = |cores: u32| 1.0 / (serial + (1.0 - serial) / f64::from(cores));
    Scaling::new((1..=16).map(|cores| (cores, speedup(cores))).collect())
}

pub const NOTHING: [&str; 0] = [];
