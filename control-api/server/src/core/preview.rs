//! What a request would do, and what is predicted of a job.

use rove_planner::Scaling;
use rove_protocol::rest::Preview;
use rove_protocol::{Code, JobId, Move, Problem, name_hosts, name_ranks};

use super::resizing::takes_a_move;
use super::{Core, Request, count};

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
        let (placement, ranks, named_cores) = match request {
            Request::Migrate { to } => (self.route(id, to)?.shares, job.world, None),
            Request::Resize { cores } => {
                let shares = self.resized(id, cores)?.unwrap_or_default();
                (shares, job.world, Some(cores))
            }
            Request::Adapt { ranks, cores } => (self.adapted(id, ranks, cores)?, ranks, cores),
            _ => return Err(Code::BadRequest.because("only migrate and resize have a dry run")),
        };
        let before = job.view().placement;
        let cores = named_cores.unwrap_or_else(|| rove_planner::total_cores(&placement));
        let moves = Move::between(&before, &placement);
        let place = match placement[..] {
            [] => "when it is next placed".into(),
            _ => format!("on {}", name_hosts(placement.iter().map(|it| &it.host))),
        };
        let mut reason = format!("it would have {} {place}", count(cores, "core"));
        if ranks != job.world {
            reason += &format!(", with {}", count(ranks, "rank"));
        }
        for Move { ranks, from, to } in moves.iter().filter(|_| job.world > 1) {
            reason += &format!("; {} would move from {from} to {to}", name_ranks(ranks));
        }
        let move_seconds = match ranks != job.world
            || !placement.is_empty() && takes_a_move(&before, &placement)
        {
            true => rove_planner::move_seconds(job.save_seconds()),
            false => 0.0,
        };
        Ok(Preview {
            before,
            placement,
            cores,
            ranks,
            moves,
            move_seconds,
            reason,
        })
    }
}
