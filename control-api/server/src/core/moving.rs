//! Where a migration goes, and its start. `migration` has what follows.

use rove_planner::{Cores, Needs, Past};
use rove_protocol::rest::{EventKind, RequestKind};
use rove_protocol::{Code, CoreRange, JobId, Problem, Share, name_hosts};

use super::{Core, Job, Migration, Run};

/// A migration that has not begun.
pub(super) struct Route {
    pub shares: Vec<Share>,
    pub world: u32,
    /// The user has named the hosts.
    pub names_hosts: bool,
    pub named_cores: Option<u32>,
    /// Someone waits for `Resized`.
    pub resizing: bool,
}

impl Route {
    pub fn to(shares: Vec<Share>, world: u32) -> Self {
        Self {
            shares,
            world,
            names_hosts: false,
            named_cores: None,
            resizing: false,
        }
    }

    /// By name.
    fn hosts(&self) -> Vec<String> {
        let mut hosts: Vec<String> = self.shares.iter().map(|it| it.host.clone()).collect();
        hosts.sort();
        hosts
    }
}

impl Job {
    /// Migrates an idle job, which only says where it is to be placed.
    pub(super) fn pin(&mut self, route: &Route) {
        self.pinned = route.hosts();
        self.resized = route.named_cores.map(CoreRange::exactly).or(self.resized);
        // These hosts may do better than those that have failed.
        if self.backs_off() {
            self.deadline = None;
        }
    }

    /// The user's word on hosts ends when the job goes to any other.
    pub(super) fn unpin_unless_on<'a>(&mut self, hosts: impl IntoIterator<Item = &'a String>) {
        if !hosts.into_iter().all(|host| self.pinned.contains(host)) {
            self.pinned.clear();
        }
    }
}

impl Core {
    /// Begins every migration, for the event `request`.
    pub(super) fn set_out(&mut self, id: JobId, request: u64, route: Route) {
        let migration = Migration {
            target: Run {
                resizing: route.resizing,
                ..self.new_run(id, route.shares, route.world)
            },
            names_hosts: route.names_hosts,
            named_cores: route.named_cores,
        };
        self.begin_move(id, request, migration);
    }

    /// Refuses a move for which a host cannot start a runner, or lacks the memory to hold the ranks
    /// that stay on it twice.
    pub(super) fn check_overlap(&self, job: &Job, shares: &[Share]) -> Result<(), Problem> {
        let past = job.past(job.world);
        let needs = job.needs(job.world, &past);
        let mover = (needs, &past, job.used_rank_memory());
        let hosts = shares.iter().map(|it| self.available_for(needs, &it.host));
        let hosts: Vec<_> = hosts.collect::<Result<_, _>>()?;
        rove_planner::check_overlap(mover, shares, &hosts).map_err(|cause| {
            Code::NoRoom.because(format!(
                "{cause}: make room, or move all its ranks elsewhere"
            ))
        })
    }

    pub(super) fn migrate(&mut self, id: JobId, to: Vec<String>) -> Result<u64, Problem> {
        let route = self.route(id, to)?;
        let hosts = route.hosts();
        let place = name_hosts(&hosts);
        let request = self.record(
            id,
            EventKind::Requested,
            format!("asked to move to {place}"),
        );
        if self.jobs[&id].is_idle() {
            self.change(id).pin(&route);
            self.must_plan = true;
            self.record(
                id,
                EventKind::Pinned { hosts },
                format!("will run on {place}"),
            );
        } else {
            self.set_out(id, request, route);
        }
        Ok(request)
    }

    /// Where the job would be on exactly these hosts. An idle job can wait until they have room.
    pub(super) fn route(&self, id: JobId, mut to: Vec<String>) -> Result<Route, Problem> {
        let job = self.accepting(id, RequestKind::Migrate)?;
        let mut from = job.steady_run().map_or(Vec::new(), Run::hosts);
        from.sort();
        to.sort();
        to.dedup();
        let place = name_hosts(&to);
        if to.len() > job.world as usize {
            return Err(Code::TooFewRanks.because(match job.world {
                1 => format!("job {id} has one rank, so name exactly one host"),
                ranks => format!("job {id} has {ranks} ranks, so name at most {ranks} hosts"),
            }));
        }
        if from == to {
            return Err(Code::WrongState.because(format!("job {id} is on {place} already")));
        }
        let past = job.past(job.world);
        let mut needs = job.needs(job.world, &past);
        let least = to.len() as u32;
        // Each host needs a core, and the word on hosts is the later one.
        let names_cores = matches!(needs.cores, Cores::Within(range) if range.max < least);
        if names_cores {
            needs.cores = Cores::Within(CoreRange::exactly(least));
        }
        let targets = to.iter().map(|name| self.available_for(needs, name));
        let mut targets: Vec<_> = targets.collect::<Result<_, _>>()?;
        let cure = if job.is_idle() {
            targets = targets.iter().map(rove_planner::HostInfo::idle).collect();
            "choose another host, or resize first"
        } else {
            "choose another host, or make room or resize first"
        };
        let shares = lay_out(needs, &past, &targets)
            .map_err(|cause| Code::NoRoom.because(format!("{cause}: {cure}")))?;
        if !job.is_idle() {
            self.check_overlap(job, &shares)?;
        }
        Ok(Route {
            names_hosts: true,
            named_cores: names_cores.then_some(least),
            ..Route::to(shares, job.world)
        })
    }
}

fn lay_out(
    needs: Needs,
    past: &Past,
    hosts: &[rove_planner::HostInfo],
) -> Result<Vec<Share>, String> {
    match hosts {
        [host] if needs.ranks == 1 => Ok(vec![Share {
            host: host.name.into(),
            cores: rove_planner::fit(needs, host).map_err(|misfit| misfit.explain(host))?,
            ranks: vec![0],
        }]),
        _ => rove_planner::spread_over(needs, past, hosts),
    }
}
