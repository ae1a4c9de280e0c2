//! A migration, from top to bottom:
//!
//! 1. Saving: the source stops, and stores its output and a checkpoint.
//! 2. Loading: the target restores the checkpoint, and runs no guest code.
//! 3. The point of no return: the attempt rises, which fences the source.
//! 4. Arriving: the target runs.
//!
//! Before 3, any trouble calls it off and the source goes on. After it, trouble is a breakdown like
//! any other, and the job is placed anew from the checkpoint. A suspension is step 1 alone.
//!
//! Source and target may each be several hosts, and may overlap. A step is done when all of them have
//! done it. Ranks that stay get a new process too, which restores them from their host's own chunks.

use std::collections::BTreeSet;

use rove_planner::{Cores, Needs, Past};
use rove_protocol::link::Stage;
use rove_protocol::rest::{self, EventKind, HostState};
use rove_protocol::{Code, CoreRange, JobId, Move, Problem, Share, name_hosts, name_ranks};

use super::placing::planner_host;
use super::{Activity, Core, Member, Migration, Phase, Run, count};

impl Core {
    pub(super) fn migrate(&mut self, id: JobId, mut to: Vec<String>) -> Result<u64, Problem> {
        let mut from = self.steady_run(id, "moved")?.hosts();
        from.sort();
        to.sort();
        to.dedup();
        let (job, place) = (&self.jobs[&id], name_hosts(&to));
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
        let hosts = self.hosts();
        let targets = to.iter().map(|name| available(&hosts, name));
        let targets: Vec<_> = targets.collect::<Result<_, _>>()?;
        let shares = lay_out(needs, &past, &targets).map_err(|cause| {
            Code::NoRoom.because(format!(
                "{cause}: choose another host, or make room or resize first"
            ))
        })?;
        let migration = Migration {
            target: self.new_run(id, shares, job.world),
            names_hosts: true,
            named_cores: names_cores.then_some(least),
        };
        let request = self.record(
            id,
            EventKind::Requested,
            format!("asked to move to {place}"),
        );
        self.save(id, request, Activity::Saving(migration));
        Ok(request)
    }

    /// The source has stored the checkpoint at which it stands still.
    pub(super) fn saved(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        match job.activity().cloned() {
            Some(Activity::Saving(mut migration)) => {
                migration.target.from_checkpoint = job.checkpoint_number();
                self.begin(id, Activity::Loading(migration));
            }
            Some(Activity::Suspending) => {
                self.change(id).ran_past_checkpoint = false;
                self.enter(id, Phase::Suspended);
                self.record(id, EventKind::Suspended, "suspended");
            }
            _ => {}
        }
    }

    /// THE POINT OF NO RETURN, once all the target's members are ready. From here on the source can
    /// commit nothing.
    pub(super) fn switch_if_ready(&mut self, id: JobId) {
        let Some((source, Activity::Loading(migration))) = self.jobs[&id].placed() else {
            return;
        };
        let is_ready = |member: &Member| member.stage() == Some(&Stage::Ready);
        if !migration.target.members.iter().all(is_ready) {
            return;
        }
        let (from, migration) = (source.shares(), migration.clone());
        let (job, run) = (self.change(id), migration.target);
        job.attempt = job.attempt.next();
        if migration.names_hosts || !job.pinned.is_empty() {
            job.pinned = run.hosts();
        }
        job.resized = migration
            .named_cores
            .map(CoreRange::exactly)
            .or(job.resized);
        if job.world != run.world {
            job.adapting_from = Some(std::mem::replace(&mut job.world, run.world));
        }
        let activity = Activity::Arriving { from };
        self.enter(id, Phase::Placed { run, activity });
    }

    pub(super) fn arrived(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, Activity::Arriving { from })) = job.placed() else {
            return;
        };
        let moves = Move::between(from, &run.shares());
        let message = describe(from, run, &moves);
        let hosts: Vec<&str> = from.iter().map(|share| share.host.as_str()).collect();
        let reports = run.members.iter().filter_map(|it| it.report.as_ref());
        let kind = EventKind::Migrated {
            from: hosts.join(","),
            to: run.hosts().join(","),
            in_parallel_region: (job.checkpoint.as_ref())
                .is_some_and(|it| it.usage.in_parallel_region),
            moves,
            bytes_fetched: reports.map(|report| report.bytes_fetched).sum(),
        };
        self.begin(id, Activity::Running);
        self.record(id, kind, message);
    }

    /// Ends a migration or suspension that has not reached its goal. Does nothing otherwise.
    pub(super) fn call_off(&mut self, id: JobId, cause: &str) {
        let Some((run, activity)) = self.jobs[&id].placed() else {
            return;
        };
        let (kind, what) = match activity {
            Activity::Saving(it) | Activity::Loading(it) => (
                EventKind::MigrationFailed,
                match it.target.world {
                    world if world == run.world => format!("the move to {}", it.target.place()),
                    world => format!("the change to {}", count(world, "rank")),
                },
            ),
            Activity::Arriving { .. } => (
                EventKind::MigrationFailed,
                format!("the move to {}", run.place()),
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

pub(super) fn available<'a>(
    hosts: &'a [rest::Host],
    name: &str,
) -> Result<rove_planner::Host<'a>, Problem> {
    let detail = match hosts.iter().find(|host| host.name == name) {
        Some(host) if host.state == HostState::Up => return Ok(planner_host(host)),
        Some(host) => format!("host {name} is {}", host.state),
        None => format!("there is no host {name:?}: see `rove hosts`"),
    };
    Err(Code::HostUnavailable.because(detail))
}

fn lay_out(needs: Needs, past: &Past, hosts: &[rove_planner::Host]) -> Result<Vec<Share>, String> {
    match hosts {
        [host] if needs.ranks == 1 => Ok(vec![Share {
            host: host.name.into(),
            cores: rove_planner::fit(needs, host).map_err(|misfit| misfit.explain(host))?,
            ranks: vec![0],
        }]),
        _ => rove_planner::spread_over(needs, past, hosts),
    }
}

/// Says which ranks moved, stayed and joined.
fn describe(before: &[Share], run: &Run, moves: &[Move]) -> String {
    let cores = count(run.cores(), "core");
    let ranks = |shares: &[Share]| -> BTreeSet<u32> {
        shares.iter().flat_map(|it| it.ranks.clone()).collect()
    };
    let (old, mut stayed) = (ranks(before), ranks(&run.shares()));
    if let ([Move { from, to, .. }], 1) = (moves, stayed.len()) {
        return format!("moved from host {from} to host {to}, with {cores}");
    }
    let mut clauses = Vec::new();
    for Move { ranks, from, to } in moves {
        stayed.retain(|rank| ranks.binary_search(rank).is_err());
        clauses.push(format!(
            "{} moved from host {from} to host {to}",
            name_ranks(ranks)
        ));
    }
    let (stayed, joined): (Vec<u32>, Vec<u32>) = stayed.iter().partition(|rank| old.contains(rank));
    for (ranks, verb) in [(stayed, "stayed"), (joined, "started")] {
        if !ranks.is_empty() {
            clauses.push(format!("{} {verb}", name_ranks(&ranks)));
        }
    }
    format!("{}; it has {cores} on {}", clauses.join("; "), run.place())
}
