//! Changing a job's cores, and a malleable job's ranks. `routing` finds the shares for that.
//!
//! Cores change in place if every rank can stay, and else by a migration. Ranks always change by a
//! migration, whose target tells the program. Once that has adapted, the cores are fitted to it.

use rove_planner::total_cores;
use rove_protocol::rest::EventKind;
use rove_protocol::{CoreRange, Share};
use rove_units::count;

use super::job::Resizing;
use super::routing::{Route, takes_a_move};
use super::{Activity, Job, JobMut, migration};

/// An idle job has no `shares`.
pub fn resize(job: &mut JobMut, cores: u32, shares: Option<Vec<Share>>) -> u64 {
    let request = emit_request(job, count(cores, "core"));
    match shares {
        Some(shares) => take_up(job, shares, request, true),
        None => {
            job.edit().resized = Some(CoreRange::exactly(cores));
            emit_resized(job, cores, "will have");
        }
    }
    request
}

pub fn adapt(job: &mut JobMut, ranks: u32, cores: Option<u32>, shares: Vec<Share>) -> u64 {
    let request = emit_request(job, count(ranks, "rank"));
    if ranks == job.world {
        emit_adapted(job);
        take_up(job, shares, request, cores.is_some());
    } else {
        let mut route = Route::to(shares, ranks);
        route.named_cores = cores;
        migration::begin(job, request, route);
    }
    request
}

/// Brings a running job to `shares`, for the event `request`, and emits `Resized` when it is there.
pub fn take_up(job: &mut JobMut, shares: Vec<Share>, request: u64, names_cores: bool) {
    let named_cores = names_cores.then(|| total_cores(&shares));
    if takes_a_move(&job.placement(), &shares) {
        let mut route = Route::to(shares, job.world);
        (route.resizing, route.named_cores) = (true, named_cores);
        return migration::begin(job, request, route);
    }
    job.edit().resized = named_cores.map(CoreRange::exactly).or(job.resized);
    let run = job.edit().run_mut();
    let was_settled = run.has_wanted_cores();
    for part in &mut run.parts {
        let share = shares.iter().find(|share| share.host == part.host);
        part.wanted_cores = share.map_or(part.wanted_cores, |share| share.cores);
    }
    run.resizing = true;
    // Otherwise an earlier change may be just taking effect.
    if was_settled {
        note_cores(job);
    }
}

/// Ends a resize if every part has the cores that it is to have.
pub fn note_cores(job: &mut JobMut) {
    if (job.run()).is_some_and(|run| run.resizing && run.has_wanted_cores()) {
        let run = job.edit().run_mut();
        run.resizing = false;
        let cores = run.cores();
        emit_resized(job, cores, "has");
    }
}

/// Whether its program has just adapted to a new number of ranks.
pub fn has_adapted(job: &Job) -> bool {
    let is_done = || (job.statuses()).is_some_and(|all| all.iter().all(|it| !it.is_adapting));
    job.activity() == Some(&Activity::Running) && job.is_adapting() && is_done()
}

/// Those beyond its world have left.
pub fn drop_former_ranks(job: &mut Job) {
    let world = job.world;
    job.edit().adapting_from = None;
    job.live.loads.retain(|&rank, _| rank < world);
    for part in &mut job.edit().run_mut().parts {
        part.ranks.retain(|&rank| rank < world);
    }
}

fn emit_request(job: &mut JobMut, size: String) -> u64 {
    job.live.resizing = Resizing::BEGUN;
    job.emit(EventKind::Requested, format!("asked for {size}"))
}

pub fn emit_adapted(job: &mut JobMut) -> u64 {
    job.live.resizing.changes_ranks = true;
    let (ranks, size) = (job.world, count(job.world, "rank"));
    job.emit(EventKind::Adapted { ranks }, format!("has {size}"))
}

fn emit_resized(job: &mut JobMut, cores: u32, verb: &str) {
    let resizing = std::mem::take(&mut job.live.resizing);
    let kind = EventKind::Resized {
        cores,
        in_parallel_region: job.usage().in_parallel_region,
        placement: job.placement(),
        pause_seconds: resizing.pause_seconds,
    };
    let mut size = count(cores, "core");
    if resizing.changes_ranks {
        size = format!("{} on {size}", count(job.world, "rank"));
    }
    job.emit_outcome(kind, format!("{verb} {size}"));
}
