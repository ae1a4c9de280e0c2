//! What a request would do, and what is predicted of a job.

use rove_planner::{Scaling, total_cores};
use rove_protocol::rest::Preview;
use rove_protocol::{Code, CoreRange, JobId, Move, Problem, Share, name_hosts, name_ranks};

use super::resizing::takes_a_move;
use super::snapshot::Survey;
use super::{Core, Job, Phase, Request, count};

impl Core {
    /// Tells the planner a job's predicted speedup over one core, by cores.
    pub fn set_scaling(&mut self, id: JobId, speedups: Vec<(u32, f64)>) {
        let scaling = Scaling::new(speedups);
        if let Some(job) = (self.jobs.get_mut(&id)).filter(|job| !job.scaling.resembles(&scaling)) {
            job.scaling = scaling;
            self.must_plan = true;
        }
    }

    /// Changes nothing, and refuses what the request itself would.
    pub fn dry_run(&self, id: JobId, request: Request) -> Result<Preview, Problem> {
        let job = self.job(id)?;
        let mut changed = job.clone();
        match request {
            Request::Migrate { to } => {
                let route = self.route(id, to)?;
                if !job.is_idle() {
                    return Ok(preview_on_hosts(job, route.shares, job.world));
                }
                changed.pin(&route);
                Ok(self.preview_idle(changed, total_cores(&route.shares)))
            }
            Request::Resize { cores } => {
                if let Some(shares) = self.resized(id, cores)? {
                    return Ok(preview_on_hosts(job, shares, job.world));
                }
                changed.resized = Some(CoreRange::exactly(cores));
                Ok(self.preview_idle(changed, cores))
            }
            Request::Adapt { ranks, cores } => {
                let mut shares = self.adapted(id, ranks, cores)?;
                if ranks < job.world {
                    shares = self.shrunk(job, ranks, cores);
                }
                Ok(preview_on_hosts(job, shares, ranks))
            }
            _ => Err(Code::BadRequest.because("only migrate and resize have a dry run")),
        }
    }

    /// For an idle job as the request would leave it. `cores` is what it would wait for.
    fn preview_idle(&self, mut job: Job, cores: u32) -> Preview {
        let mut when = "";
        if job.phase == Phase::Suspended {
            (job.phase, job.setbacks) = (Phase::Waiting, Default::default());
            job.notes.since = self.clock;
            when = "once it is resumed, ";
        }
        let foreseen = self.foresee(&job);
        let cores = foreseen
            .as_ref()
            .map_or(cores, |shares| total_cores(shares));
        let size = count(cores, "core");
        let reason = match &foreseen {
            Ok(shares) => format!("{when}it would have {size} on {}", place(shares)),
            Err(_) if job.pinned.is_empty() => format!("{when}it would wait for {size}"),
            Err(_) => format!(
                "{when}it would wait for {size} on {}",
                name_hosts(&job.pinned)
            ),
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
    fn foresee(&self, job: &Job) -> Result<Vec<Share>, String> {
        let jobs = (self.active_jobs()).map(|it| if it.id == job.id { job } else { it });
        let plan = rove_planner::plan(&Survey::new(self, None).snapshot_of(jobs));
        if let Some(placement) = plan.placements.into_iter().find(|it| it.job == job.id) {
            return Ok(placement.shares);
        }
        // The planner is not told of a job that backs off.
        let waiting = plan.waiting.iter().find(|(id, _)| *id == job.id);
        Err(waiting.map_or_else(|| job.why_it_waits(), |(_, reason)| reason.to_string()))
    }
}

fn place(shares: &[Share]) -> String {
    name_hosts(shares.iter().map(|share| &share.host))
}

fn preview_on_hosts(job: &Job, placement: Vec<Share>, ranks: u32) -> Preview {
    let (before, cores) = (job.view().placement, total_cores(&placement));
    let moves = Move::between(&before, &placement);
    let mut reason = format!(
        "it would have {} on {}",
        count(cores, "core"),
        place(&placement)
    );
    if ranks != job.world {
        reason += &format!(", with {} instead of {}", count(ranks, "rank"), job.world);
    }
    for Move { ranks, from, to } in moves.iter().filter(|_| job.world > 1) {
        reason += &format!("; {} would move from {from} to {to}", name_ranks(ranks));
    }
    let move_seconds = match ranks != job.world || takes_a_move(&before, &placement) {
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
