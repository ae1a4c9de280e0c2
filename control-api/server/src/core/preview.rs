//! What a request would do. It is tried on a copy of the job.

use rove_planner::total_cores;
use rove_protocol::rest::Preview;
use rove_protocol::{Code, CoreRange, Move, Problem, Share, name_hosts, name_ranks};
use rove_units::count;

use super::{GridView, Job, Phase, Request, Survey, requests, resizing, routing, view};

pub fn dry_run(grid: GridView, job: &Job, request: Request) -> Result<Preview, Problem> {
    let mut copy = job.clone();
    match request {
        Request::Migrate { to } => {
            let route = routing::to_hosts(grid, job, to)?;
            if !job.is_idle() {
                return Ok(on_hosts(job, route.shares, job.world));
            }
            requests::pin(&mut copy, &route);
            Ok(while_idle(grid, copy, total_cores(&route.shares)))
        }
        Request::Resize { cores } => {
            if let Some(shares) = routing::to_cores(grid, job, cores)? {
                return Ok(on_hosts(job, shares, job.world));
            }
            copy.edit().resized = Some(CoreRange::exactly(cores));
            Ok(while_idle(grid, copy, cores))
        }
        Request::Adapt { ranks, cores } => {
            let mut shares = routing::to_ranks(grid, job, ranks, cores)?;
            if ranks < job.world {
                // Users want to know what it has once the other ranks have left.
                copy.edit().world = ranks;
                copy.edit().resized = cores.map(CoreRange::exactly).or(job.resized);
                resizing::drop_former_ranks(&mut copy);
                shares = routing::fitted(grid, &copy);
            }
            Ok(on_hosts(job, shares, ranks))
        }
        _ => Err(Code::BadRequest.because("only migrate and resize have a dry run")),
    }
}

/// For an idle job as the request would leave it. `cores` is what it would wait for.
fn while_idle(grid: GridView, mut job: Job, cores: u32) -> Preview {
    let mut when = "";
    if job.phase == Phase::Suspended {
        job.forget_setbacks();
        job.set_phase(Phase::Waiting, grid.clock);
        when = "once it is resumed, ";
    }
    let foreseen = foresee(grid, &job);
    let cores = foreseen.as_deref().map_or(cores, total_cores);
    let (size, pinned) = (count(cores, "core"), name_hosts(&job.pinned));
    let reason = match &foreseen {
        Ok(shares) => format!("{when}it would have {size} on {}", place(shares)),
        Err(_) if job.pinned.is_empty() => format!("{when}it would wait for {size}"),
        Err(_) => format!("{when}it would wait for {size} on {pinned}"),
    };
    Preview {
        before: Vec::new(),
        placement: Vec::new(),
        cores,
        ranks: job.world,
        moves: Vec::new(),
        move_seconds: 0.0,
        reason,
        obstacle: foreseen.err(),
    }
}

/// What the planner would give a waiting job if it were like this, or why it would give nothing.
fn foresee(grid: GridView, job: &Job) -> Result<Vec<Share>, String> {
    let jobs = (grid.jobs.active()).map(|it| if it.id == job.id { job } else { it });
    let plan = rove_planner::plan(&Survey::new(grid, None).snapshot(jobs));
    if let Some(placement) = plan.placements.into_iter().find(|it| it.job == job.id) {
        return Ok(placement.shares);
    }
    // The planner is not told of a job that backs off.
    let waiting = plan.waiting.iter().find(|(id, _)| *id == job.id);
    Err(waiting.map_or_else(|| view::why_it_waits(job), |(_, it)| it.to_string()))
}

fn place(shares: &[Share]) -> String {
    name_hosts(shares.iter().map(|share| &share.host))
}

fn on_hosts(job: &Job, placement: Vec<Share>, ranks: u32) -> Preview {
    let (before, cores) = (job.placement(), total_cores(&placement));
    let (moves, size) = (Move::between(&before, &placement), count(cores, "core"));
    let mut reason = format!("it would have {size} on {}", place(&placement));
    if ranks != job.world {
        reason += &format!(", with {} instead of {}", count(ranks, "rank"), job.world);
    }
    for Move { ranks, from, to } in moves.iter().filter(|_| job.world > 1) {
        reason += &format!("; {} would move from {from} to {to}", name_ranks(ranks));
    }
    let move_seconds = match ranks != job.world || routing::takes_a_move(&before, &placement) {
        true => rove_planner::move_seconds(job.save_seconds()),
        false => 0.0,
    };
    Preview {
        before,
        placement,
        cores,
        ranks,
        moves,
        move_seconds,
        reason,
        obstacle: None,
    }
}
