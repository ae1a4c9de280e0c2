//! Where a job's ranks would be after a migration or a resize, or why the request is refused. This
//! changes nothing, so a request and its dry run share it.

use rove_planner::{Cores, Exclusion, HostInfo, Needs, Past, total_cores};
use rove_protocol::rest::RequestKind;
use rove_protocol::{Code, CoreRange, Move, Problem, Share, name_hosts};
use rove_settings::Shape;
use rove_units::count;

use super::snapshot::needs_of;
use super::{GridView, Job, Run, requests};

type Result<T> = std::result::Result<T, Problem>;

/// A migration that has not begun.
#[derive(Default)]
pub struct Route {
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
            ..Self::default()
        }
    }

    /// By name.
    pub fn hosts(&self) -> Vec<String> {
        let mut hosts: Vec<String> = self.shares.iter().map(|it| it.host.clone()).collect();
        hosts.sort();
        hosts
    }
}

/// Where the job would be on exactly these hosts. An idle job can wait until they have room.
pub fn to_hosts(grid: GridView, job: &Job, mut to: Vec<String>) -> Result<Route> {
    requests::check(job, RequestKind::Migrate)?;
    let mut from = job.steady_run().map_or(Vec::new(), Run::hosts);
    from.sort();
    to.sort();
    to.dedup();
    let (id, place, least) = (job.id, name_hosts(&to), to.len() as u32);
    if least > job.world {
        return Err(Code::TooFewRanks.because(match job.world {
            1 => format!("job {id} has one rank, so name exactly one host"),
            ranks => format!("job {id} has {ranks} ranks, so name at most {ranks} hosts"),
        }));
    }
    if from == to {
        return Err(Code::WrongState.because(format!("job {id} is on {place} already")));
    }
    let (mut needs, past) = needs_of(job, job.world);
    // Each host needs a core, and the hosts were asked for later than the cores.
    let names_cores = matches!(needs.cores, Cores::Within(range) if range.max < least);
    if names_cores {
        needs.cores = Cores::Within(CoreRange::exactly(least));
    }
    let targets = to.iter().map(|name| grid.available_for(needs, name));
    let mut targets: Vec<_> = targets.collect::<Result<_>>()?;
    let cure = if job.is_idle() {
        targets = targets.iter().map(HostInfo::idle).collect();
        "choose another host, or resize first"
    } else {
        "choose another host, or make room or resize first"
    };
    let shares = match &targets[..] {
        [host] if needs.ranks == 1 => rove_planner::fit(needs, host)
            .map(|cores| rove_planner::sole_share(host, cores))
            .map_err(|misfit| misfit.explain(host)),
        _ => rove_planner::spread_over(needs, &past, &targets),
    };
    let shares = shares.map_err(no_room(cure))?;
    if !job.is_idle() {
        check_overlap(grid, job, &shares)?;
    }
    Ok(Route {
        names_hosts: true,
        named_cores: names_cores.then_some(least),
        ..Route::to(shares, job.world)
    })
}

/// What the job would have with `cores`. None, if it is on no host.
pub fn to_cores(grid: GridView, job: &Job, cores: u32) -> Result<Option<Vec<Share>>> {
    requests::check(job, RequestKind::Resize)?;
    check_cores(job, job.world, cores)?;
    (job.steady_run().map(|_| share_out(grid, job, cores))).transpose()
}

/// What the job would have while it adapts to `ranks`. Those that leave stay put until they have left.
pub fn to_ranks(grid: GridView, job: &Job, ranks: u32, cores: Option<u32>) -> Result<Vec<Share>> {
    let (id, state) = (job.id, job.state());
    if !job.submission.malleable {
        return Err(Code::NotMalleable.because(format!(
            "job {id} does not use Elastic MPI (MPI_Probe_adapt), so its number of ranks \
             cannot change: use --cores to give its ranks more or fewer cores"
        )));
    }
    requests::check(job, RequestKind::Resize)?;
    let Some(run) = job.steady_run() else {
        return Err(Code::WrongState.because(format!(
            "job {id} is {state}, and only a program that runs can change its ranks"
        )));
    };
    if job.is_adapting() {
        let size = count(job.world, "rank");
        let detail = format!("job {id} has not yet adapted to {size}: wait until it has");
        return Err(Code::WrongState.because(detail));
    }
    cores.map_or(Ok(()), |cores| check_cores(job, ranks, cores))?;
    if ranks == job.world {
        return cores.map_or(Ok(run.shares()), |cores| share_out(grid, job, cores));
    }
    let (mut needs, past) = needs_of(job, ranks);
    let mut site = same_site(grid, needs, &past)?;
    if ranks < job.world && cores.is_none_or(|cores| cores <= run.cores()) {
        return Ok(run.shares());
    }
    if let Cores::Within(range) = &mut needs.cores {
        range.min = range.min.min(run.cores());
        *range = cores.map_or(*range, CoreRange::exactly);
    }
    if cores.is_none() && !job.pinned.is_empty() {
        site.retain(|host| run.part_on(host.name).is_some());
    }
    let shares = rove_planner::spread_anywhere(needs, &past, &site).map_err(no_room(FEWER))?;
    check_overlap(grid, job, &shares)?;
    Ok(shares)
}

/// What the job has, less what its ranks cannot use; but the cores that were named, if it can.
pub fn fitted(grid: GridView, job: &Job) -> Vec<Share> {
    let (needs, Past { mut shares, .. }) = needs_of(job, job.world);
    for share in &mut shares {
        share.cores = share.cores.min(needs.rank_cores * share.ranks.len() as u32);
    }
    shares.retain(|share| share.cores > 0);
    let cores = total_cores(&shares);
    match needs.cores {
        Cores::Within(range) if !(range.min..=range.max).contains(&cores) => {
            share_out(grid, job, cores.clamp(range.min, range.max)).unwrap_or(shares)
        }
        _ => shares,
    }
}

pub fn takes_a_move(before: &[Share], after: &[Share]) -> bool {
    before.len() != after.len() || !Move::between(before, after).is_empty()
}

/// For a job that is on hosts.
fn share_out(grid: GridView, job: &Job, cores: u32) -> Result<Vec<Share>> {
    let (needs, past) = needs_of(job, job.world);
    let site = same_site(grid, needs, &past)?;
    if let ([held], 1) = (&past.shares[..], needs.ranks) {
        let host = grid.available(&held.host)?;
        let (name, most) = (host.name, held.cores + host.free_cores);
        if cores <= most {
            return Ok(rove_planner::sole_share(&host, cores));
        }
        let all = count(host.cores, "core");
        let cause = format!("host {name} can give the job at most {most} of its {all}");
        return Err(no_room("ask for fewer, or migrate first")(cause));
    }
    let shares = rove_planner::resize(needs, &past, &site, cores).map_err(no_room(FEWER))?;
    if takes_a_move(&past.shares, &shares) {
        check_overlap(grid, job, &shares)?;
    }
    Ok(shares)
}

/// A job's own hosts, if none is to lose its jobs, and the others of its site that would take it.
fn same_site<'a>(grid: GridView<'a>, needs: Needs, past: &Past) -> Result<Vec<HostInfo<'a>>> {
    let own = past.shares.iter().map(|it| grid.available(&it.host));
    let own: Vec<HostInfo> = own.collect::<Result<_>>()?;
    let is_open = |host: &HostInfo| host.closed.is_none() && Exclusion::of(needs, host).is_none();
    let is_near = |host: &HostInfo| {
        host.site == own[0].site && (is_open(host) || own.iter().any(|it| it.name == host.name))
    };
    Ok(grid.capacities().filter(is_near).collect())
}

/// Refuses a move for which a host cannot start a runner, or lacks the memory to hold the ranks that
/// stay on it twice.
fn check_overlap(grid: GridView, job: &Job, shares: &[Share]) -> Result<()> {
    let (needs, past) = needs_of(job, job.world);
    let hosts = shares.iter().map(|it| grid.available_for(needs, &it.host));
    let hosts: Vec<_> = hosts.collect::<Result<_>>()?;
    rove_planner::check_overlap((needs, &past, job.used_rank_memory()), shares, &hosts)
        .map_err(no_room("make room, or move all its ranks elsewhere"))
}

fn check_cores(job: &Job, ranks: u32, cores: u32) -> Result<()> {
    let first = match job.shape {
        Some(shape) => Ok(shape),
        None => (job.spec_with(Some(CoreRange::exactly(cores)))).shape(cores),
    };
    let shape = |first| Shape {
        ranks,
        cores,
        ..first
    };
    (first.and_then(|first| shape(first).check_cores()))
        .map_err(|error| Code::TooFewThreads.because(error))
}

const FEWER: &str = "ask for fewer, or make room";

fn no_room(cure: &str) -> impl Fn(String) -> Problem {
    move |cause| Code::NoRoom.because(format!("{cause}: {cure}"))
}
