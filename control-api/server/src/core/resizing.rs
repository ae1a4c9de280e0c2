//! Changing a job's cores, and a malleable job's ranks.
//!
//! Cores change in place if every rank can stay, and else by a migration. Ranks always change by a
//! migration, whose target tells the program. Once that has adapted, the cores are fitted to it.

use rove_planner::{Cores, Exclusion, HostInfo, Needs};
use rove_protocol::rest::{EventKind, RequestKind};
use rove_protocol::{Code, CoreRange, JobId, Move, Problem, Shape, Share};

use super::moving::Route;
use super::{Activity, Core, Job, Run, count};

/// What the `Resized` event of a change that is under way is to tell.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Resizing {
    /// Of its migrations so far. None if that is not known, as after a restart.
    pub pause_seconds: Option<f64>,
    changes_ranks: bool,
}

impl Resizing {
    pub const BEGUN: Self = Self {
        pause_seconds: Some(0.0),
        changes_ranks: false,
    };
}

impl Job {
    /// Those beyond its world have left.
    fn drop_former_ranks(&mut self) {
        let world = self.world;
        self.adapting_from = None;
        self.loads.retain(|&rank, _| rank < world);
        for part in (self.placed_mut().into_iter()).flat_map(|(run, _)| &mut run.parts) {
            part.ranks.retain(|&rank| rank < world);
        }
    }
}

impl Core {
    /// What the job would have with `cores`. None, if it is on no host.
    pub(super) fn resized(&self, id: JobId, cores: u32) -> Result<Option<Vec<Share>>, Problem> {
        let job = self.accepting(id, RequestKind::Resize)?;
        check_cores(job, job.world, cores)?;
        let share_out = |run| self.share_out(job, run, cores);
        job.steady_run().map(share_out).transpose()
    }

    pub(super) fn resize(&mut self, id: JobId, cores: u32) -> Result<u64, Problem> {
        let shares = self.resized(id, cores)?;
        let request = self.record(
            id,
            EventKind::Requested,
            format!("asked for {}", count(cores, "core")),
        );
        self.annotate(id).notes.resizing = Resizing::BEGUN;
        match shares {
            Some(shares) => self.take_up(id, shares, (request, true)),
            None => {
                self.change(id).resized = Some(CoreRange::exactly(cores));
                self.record_resize(id, cores, "will have");
            }
        }
        Ok(request)
    }

    fn share_out(&self, job: &Job, run: &Run, cores: u32) -> Result<Vec<Share>, Problem> {
        let past = job.past(job.world);
        let needs = job.needs(job.world, &past);
        let site = self.same_site(run, needs)?;
        if let ([held], 1) = (&past.shares[..], needs.ranks) {
            let host = self.available(&held.host)?;
            let most = held.cores + host.free_cores;
            return match cores <= most {
                true => Ok(vec![Share { cores, ..held.clone() }]),
                false => Err(Code::NoRoom.because(format!(
                    "host {} can give the job at most {most} of its {}: ask for fewer, or migrate first",
                    host.name,
                    count(host.cores, "core"),
                ))),
            };
        }
        let shares = rove_planner::resize(needs, &past, &site, cores).map_err(no_room)?;
        if takes_a_move(&past.shares, &shares) {
            self.check_overlap(job, &shares)?;
        }
        Ok(shares)
    }

    /// A run's own hosts, if none is to lose its jobs, and the others of its site that would take it.
    fn same_site(&self, run: &Run, needs: Needs) -> Result<Vec<HostInfo<'_>>, Problem> {
        let own = run.parts.iter().map(|it| self.available(&it.host));
        let own: Vec<HostInfo> = own.collect::<Result<_, _>>()?;
        let is_open =
            |host: &HostInfo| host.closed.is_none() && Exclusion::of(needs, host).is_none();
        let is_near = |host: &HostInfo| {
            host.site == own[0].site && (is_open(host) || run.part_on(host.name).is_some())
        };
        Ok(self.capacities().filter(is_near).collect())
    }

    /// Brings a running job to `shares`, for the event `request`, and records `Resized` when it is.
    pub(super) fn take_up(
        &mut self,
        id: JobId,
        shares: Vec<Share>,
        (request, names_cores): (u64, bool),
    ) {
        let job = self.change(id);
        let (world, cores) = (job.world, rove_planner::total_cores(&shares));
        let Some((run, _)) = job.placed_mut() else {
            return;
        };
        if takes_a_move(&run.shares(), &shares) {
            let route = Route {
                resizing: true,
                named_cores: names_cores.then_some(cores),
                ..Route::to(shares, world)
            };
            return self.set_out(id, request, route);
        }
        let was_settled = run.has_wanted_cores();
        for part in &mut run.parts {
            let share = shares.iter().find(|share| share.host == part.host);
            part.wanted_cores = share.map_or(part.wanted_cores, |share| share.cores);
        }
        run.resizing = true;
        if names_cores {
            job.resized = Some(CoreRange::exactly(cores));
        }
        // Otherwise an earlier change may be just taking effect.
        if was_settled {
            self.note_resize(id);
        }
    }

    pub(super) fn note_resize(&mut self, id: JobId) {
        if let Some((run, _)) = self.annotate(id).placed_mut()
            && run.resizing
            && run.has_wanted_cores()
        {
            run.resizing = false;
            let cores = run.cores();
            self.record_resize(id, cores, "has");
        }
    }

    fn record_resize(&mut self, id: JobId, cores: u32, verb: &str) {
        let job = self.annotate(id);
        let resizing = std::mem::take(&mut job.notes.resizing);
        let kind = EventKind::Resized {
            cores,
            in_parallel_region: job.usage.in_parallel_region,
            placement: job.view().placement,
            pause_seconds: resizing.pause_seconds,
        };
        let mut size = count(cores, "core");
        if resizing.changes_ranks {
            size = format!("{} on {size}", count(job.world, "rank"));
        }
        self.record_outcome(id, kind, format!("{verb} {size}"));
    }

    /// What the job would have while it adapts to `ranks`.
    pub(super) fn adapted(
        &self,
        id: JobId,
        ranks: u32,
        cores: Option<u32>,
    ) -> Result<Vec<Share>, Problem> {
        let job = self.job(id)?;
        if !job.submission.malleable {
            return Err(Code::NotMalleable.because(format!(
                "job {id} does not use Elastic MPI (MPI_Probe_adapt), so its number of ranks \
                 cannot change: use --cores to give its ranks more or fewer cores"
            )));
        }
        let Some(run) = self.accepting(id, RequestKind::Resize)?.steady_run() else {
            return Err(Code::WrongState.because(format!(
                "job {id} is {}, and only a program that runs can change its ranks",
                job.state()
            )));
        };
        if is_changing(job, run) {
            return Err(Code::WrongState.because(format!(
                "job {id} has not yet adapted to {}: wait until it has",
                count(job.world, "rank")
            )));
        }
        cores.map_or(Ok(()), |cores| check_cores(job, ranks, cores))?;
        match cores {
            _ if ranks != job.world => self.make_room(job, run, ranks, cores),
            Some(cores) => self.share_out(job, run, cores),
            None => Ok(run.shares()),
        }
    }

    pub(super) fn adapt(
        &mut self,
        id: JobId,
        ranks: u32,
        cores: Option<u32>,
    ) -> Result<u64, Problem> {
        let shares = self.adapted(id, ranks, cores)?;
        let wish = format!("asked for {}", count(ranks, "rank"));
        let request = self.record(id, EventKind::Requested, wish);
        self.annotate(id).notes.resizing = Resizing::BEGUN;
        if ranks == self.jobs[&id].world {
            self.record_adaptation(id);
            self.take_up(id, shares, (request, cores.is_some()));
        } else {
            let route = Route {
                named_cores: cores,
                ..Route::to(shares, ranks)
            };
            self.set_out(id, request, route);
        }
        Ok(request)
    }

    /// Where the ranks are while the program adapts. Those that leave stay put until they have left.
    fn make_room(
        &self,
        job: &Job,
        run: &Run,
        ranks: u32,
        cores: Option<u32>,
    ) -> Result<Vec<Share>, Problem> {
        let past = job.past(ranks);
        let mut needs = job.needs(ranks, &past);
        let mut site = self.same_site(run, needs)?;
        if ranks < job.world && cores.is_none_or(|cores| cores <= run.cores()) {
            return Ok(run.shares());
        }
        if let Cores::Within(range) = &mut needs.cores {
            range.min = range.min.min(run.cores());
            *range = cores.map_or(*range, CoreRange::exactly);
        }
        if cores.is_none() && !job.pinned.is_empty() {
            site.retain(|host| run.parts.iter().any(|part| part.host == host.name));
        }
        let shares = rove_planner::spread_anywhere(needs, &past, &site).map_err(no_room)?;
        self.check_overlap(job, &shares)?;
        Ok(shares)
    }

    /// Once every rank has adapted, gives up the hosts and cores that those which have left were using.
    pub(super) fn note_adaptation(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        let Some((run, Activity::Running)) = job.placed() else {
            return;
        };
        let has_adapted = (run.statuses()).is_some_and(|all| all.iter().all(|it| !it.is_adapting));
        if !has_adapted || !is_changing(job, run) {
            return;
        }
        self.change(id).drop_former_ranks();
        let request = self.record_adaptation(id);
        let shares = self.fitted(&self.jobs[&id]);
        self.take_up(id, shares, (request, false));
    }

    /// What the job would have once it has shrunk to `ranks`, and the others have left.
    pub(super) fn shrunk(&self, job: &Job, ranks: u32, cores: Option<u32>) -> Vec<Share> {
        let mut job = job.clone();
        (job.world, job.resized) = (ranks, cores.map(CoreRange::exactly).or(job.resized));
        job.drop_former_ranks();
        self.fitted(&job)
    }

    /// What the job has, less what its ranks cannot use; but the cores that were named, if it can.
    fn fitted(&self, job: &Job) -> Vec<Share> {
        let past = job.past(job.world);
        let needs = job.needs(job.world, &past);
        let mut shares = past.shares;
        for share in &mut shares {
            share.cores = share.cores.min(needs.rank_cores * share.ranks.len() as u32);
        }
        shares.retain(|share| share.cores > 0);
        let cores = rove_planner::total_cores(&shares);
        match (needs.cores, job.placed()) {
            (Cores::Within(range), Some((run, _))) if !(range.min..=range.max).contains(&cores) => {
                let named = self.share_out(job, run, cores.clamp(range.min, range.max));
                named.unwrap_or(shares)
            }
            _ => shares,
        }
    }

    fn record_adaptation(&mut self, id: JobId) -> u64 {
        let job = self.annotate(id);
        job.notes.resizing.changes_ranks = true;
        let ranks = job.world;
        let message = format!("has {}", count(ranks, "rank"));
        self.record(id, EventKind::Adapted { ranks }, message)
    }
}

/// After going back to a checkpoint, a program may have to adapt a second time.
pub(super) fn is_changing(job: &Job, run: &Run) -> bool {
    let mut ranks = run.parts.iter().flat_map(|part| &part.ranks);
    job.adapting_from.is_some() || ranks.any(|&rank| rank >= job.world)
}

fn check_cores(job: &Job, ranks: u32, cores: u32) -> Result<(), Problem> {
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

pub(super) fn takes_a_move(before: &[Share], after: &[Share]) -> bool {
    before.len() != after.len() || !Move::between(before, after).is_empty()
}

fn no_room(cause: String) -> Problem {
    Code::NoRoom.because(format!("{cause}: ask for fewer, or make room"))
}
