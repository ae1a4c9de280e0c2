//! What the planner is told: the jobs and hosts as they are, with what time has done to them.

use std::cell::Cell;
use std::time::Duration;

use rove_planner::{Cores, Exclusion, HostInfo, JobInfo, Needs, Past, Running, Snapshot};
use rove_planner::{State, Wait, move_seconds};
use rove_protocol::link::{DEFAULT_SITE, check_name};
use rove_protocol::rest::{Demand, Offer};
use rove_protocol::{Code, CoreRange, Problem, Share};
use rove_settings::limits::MAX_CORES;

use super::limits::{
    LEAST_SAVE_SECONDS, MOST_DOUBLINGS, OVERDUE_AFTER, PASSABLE_FOR, REST, REST_IN_MOVES,
};
use super::setbacks::back_off;
use super::{Activity, GridView, Job, Run, Term};

/// What a job needs for a run with `world` ranks, and those that are leaving it. That run follows
/// the present one, or else the last checkpoint.
pub fn needs_of(job: &Job, world: u32) -> (Needs, Past<'_>) {
    let shares: Vec<Share> = job.parts().map(|it| it.part.held()).collect();
    let mut leaving: Vec<u32> = match job.wants_a_host() {
        true => ((0..).zip(job.saved_ranks()))
            .filter_map(|(index, rank)| (!rank.has_exited).then_some(index))
            .collect(),
        false => shares.iter().flat_map(|it| it.ranks.clone()).collect(),
    };
    leaving.retain(|&rank| rank >= world);
    let first_shape = || job.spec_with(job.resized).shape(MAX_CORES).ok();
    let rank_cores = match job.shape.or_else(first_shape) {
        Some(shape) if !shape.elastic => shape.threads,
        _ => MAX_CORES,
    };
    let within = |min: u32, max: u32| {
        let [min, max] = [min, max].map(|cores| cores.min(world * rank_cores));
        Cores::Within(CoreRange { min, max })
    };
    let threads = job.spec().asked_threads().ok().flatten();
    let needs = Needs {
        cores: match (job.resized.or(job.spec().cores), job.shape, threads) {
            (Some(range), ..) => within(range.min, range.max),
            (None, None, None) if world == 1 => Cores::WholeHost,
            (None, None, _) => Cores::AtMost(world * threads.unwrap_or(1)),
            // No number of cores was ever promised, so a job that has begun takes what there is.
            (None, Some(first), _) => {
                let each = threads.unwrap_or(first.cores.div_ceil(first.ranks));
                within(1, world * each)
            }
        },
        ranks: world + leaving.len() as u32,
        rank_cores,
        rank_memory: job.rank_memory(),
        files_bytes: job.measurements().files_bytes,
        by_admin: job.submission.by_admin,
    };
    let past = Past {
        shares,
        loads: Some(&job.live.loads),
        leaving,
    };
    (needs, past)
}

/// By the job's own report of progress, or else by its time limit.
fn seconds_left(job: &Job) -> Option<f64> {
    let reported = job.usage().progress.as_ref().and_then(|it| it.seconds_left);
    let allowed = (job.spec().time).map(|it| it.as_secs_f64() - job.usage().running_seconds);
    let least = reported.into_iter().chain(allowed).reduce(f64::min)?;
    least.is_finite().then_some(least.max(LEAST_SAVE_SECONDS))
}

/// How many more agents of a pool the jobs could use.
pub fn demand(grid: GridView, offer: &Offer) -> Result<Demand, Problem> {
    let site = offer.site.as_deref().unwrap_or(DEFAULT_SITE);
    check_name(site).map_err(|error| Code::BadRequest.because(error))?;
    if !(1..=MAX_CORES).contains(&offer.cores) {
        return Err(Code::BadRequest.because(format!("`cores` must be from 1 to {MAX_CORES}")));
    }
    let (memory, now) = (offer.memory_bytes.unwrap_or(u64::MAX), grid.clock.now);
    let seconds_open = |seconds| Term::new(now, Duration::from_secs(seconds)).seconds_open(now);
    // A pool's agents are alike, so the next will refuse what those that are here refuse.
    let alike = || grid.capacities().filter(|host| host.site == site);
    let offered = HostInfo {
        site,
        admins_only: alike().next().is_some() && alike().all(|host| host.admins_only),
        job_disk: alike().filter_map(|host| host.job_disk).max(),
        cores: offer.cores,
        memory,
        seconds_left: offer.time_seconds.map(seconds_open),
        ..Default::default()
    };
    let snapshot = Survey::new(grid, Some(offer.ahead_seconds as f64)).snapshot(grid.jobs.active());
    let is_near = |name: &&str| (grid.hosts.find(name)).is_some_and(|it| it.hello.site == site);
    let names = snapshot.hosts.iter().map(|host| host.name);
    Ok(Demand {
        hosts: names.filter(is_near).map(String::from).collect(),
        ..rove_planner::demand(&snapshot, offered.idle())
    })
}

/// Takes a snapshot, and finds out when the passing of time would first make another differ.
pub struct Survey<'a> {
    grid: GridView<'a>,
    /// Hosts that close within this many seconds count as closed.
    ahead: Option<f64>,
    next_change: Cell<Option<Duration>>,
}

impl<'a> Survey<'a> {
    pub fn new(grid: GridView<'a>, ahead: Option<f64>) -> Self {
        Self {
            grid,
            ahead,
            next_change: Cell::new(None),
        }
    }

    pub fn next_change(&self) -> Option<Duration> {
        self.next_change.get()
    }

    /// As if these were the jobs that have not ended.
    pub fn snapshot(&self, jobs: impl Iterator<Item = &'a Job>) -> Snapshot<'a> {
        let mut snapshot = Snapshot::default();
        for mut host in self.grid.capacities() {
            if host.closed.is_none() && self.is_closed(host.name) {
                host.closed = Some("is near the end of its reservation");
            }
            snapshot.hosts.push(host);
        }
        for job in jobs {
            match job.run() {
                _ if job.backs_off() => {}
                _ if job.wants_a_host() => snapshot.pending.push(JobInfo {
                    wait: self.wait(job),
                    ..self.describe(job, true)
                }),
                Some(run) => {
                    let must_leave = run.parts.iter().any(|it| self.is_closed(&it.host));
                    snapshot.running.push(Running {
                        job: self.describe(job, must_leave),
                        state: self.state(job, run, must_leave),
                        has_turn: job.live.turn_ends.is_some_and(|end| !self.has_come(end)),
                    });
                }
                None => {}
            }
        }
        snapshot
    }

    fn has_come(&self, time: Duration) -> bool {
        if time > self.grid.clock.elapsed {
            // In whole seconds, so that a long queue does not call for a pass for each of its jobs.
            let time = Duration::from_secs(time.as_secs_f64().ceil() as u64);
            let earliest = self.next_change.get().map_or(time, |other| other.min(time));
            self.next_change.set(Some(earliest));
        }
        time <= self.grid.clock.elapsed
    }

    fn is_closed(&self, name: &str) -> bool {
        self.grid.hosts.find(name).is_some_and(|host| {
            let open = host.term.map(|term| term.seconds_open(self.grid.clock.now));
            let closes_soon = (open.zip(self.ahead)).is_some_and(|(open, ahead)| open <= ahead);
            closes_soon || self.grid.hosts.closure(host).is_some()
        })
    }

    fn describe(&self, job: &'a Job, needs_hosts: bool) -> JobInfo<'a> {
        let (needs, past) = needs_of(job, job.world);
        let cannot_hold = |host: HostInfo| {
            Exclusion::of(needs, &host).is_some() || host.memory < needs.rank_memory
        };
        // The user's choice stands until the job has started and can no longer have it: one rank
        // needs any of the chosen hosts, and several need them all.
        let is_gone = |host: &&String| {
            let has_failed_it =
                job.started.is_some() && self.grid.capacity_of(host).is_some_and(cannot_hold);
            self.grid.hosts.is_lost(host) || self.is_closed(host) || has_failed_it
        };
        let is_free = needs_hosts && job.shape.is_some() && {
            let gone = job.pinned.iter().filter(is_gone).count();
            gone == job.pinned.len() || gone > 0 && job.world > 1
        };
        JobInfo {
            id: job.id,
            priority: job.spec().priority,
            needs,
            can_shrink: job.resized.is_none() && job.spec().cores.is_some_and(|it| it.min < it.max),
            past,
            allowed_hosts: if is_free { &[] } else { &job.pinned },
            avoid: &job.setbacks.hosts,
            breakdowns: job.setbacks.in_a_row,
            throttle: job.array.and_then(|array| Some((array.id, array.limit?))),
            wait: Wait::Brief,
            scaling: &job.live.scaling,
            used_memory: job.used_rank_memory(),
            reserves_memory: job.spec().memory.is_some(),
            save_seconds: job.save_seconds(),
            seconds_left: seconds_left(job),
        }
    }

    fn wait(&self, job: &Job) -> Wait {
        match job.live.passed_over {
            Some(since) if self.has_come(since + OVERDUE_AFTER) => {
                Wait::Overdue((self.grid.clock.elapsed - since).as_secs())
            }
            _ if self.has_come(job.live.since + PASSABLE_FOR) => Wait::Long,
            _ => Wait::Brief,
        }
    }

    fn state(&self, job: &Job, run: &Run, must_leave: bool) -> State {
        if job.activity() != Some(&Activity::Running) {
            return State::Leaving;
        }
        let (hosts, failed) = (self.grid.hosts, job.failed_try());
        let is_reachable = run.parts.iter().all(|it| hosts.is_up(&it.host));
        // Without a report, a job may have been running ever since the server went down.
        let is_unknown = !run.started && job.reports_of(run).is_none();
        let is_changing = run.resizing || !run.has_wanted_cores() || job.is_adapting();
        // Even the first stop that fails is followed by a pause, in which the job gets work done.
        let must_wait = failed.is_some_and(|it| {
            it.stops > 0 && !self.has_come(it.began + back_off(job.id, it.stops + 2))
        });
        let is_busy = job.is_stopping() || must_wait || is_changing && !must_leave;
        if !is_reachable || is_unknown || is_busy {
            return State::Busy;
        }
        let is_hurried = || run.parts.iter().any(|it| hosts.is_hurried(&it.host));
        if !run.started || is_changing || must_leave && (failed.is_some() || is_hurried()) {
            return State::Immobile;
        }
        let since = failed.map_or(job.live.since, |it| it.began);
        let cost = Duration::from_secs_f64(move_seconds(job.save_seconds()));
        let rest = (REST * (1 << job.live.moves.min(MOST_DOUBLINGS))).max(cost * REST_IN_MOVES);
        match job.pinned.is_empty() && self.has_come(since + rest) {
            true => State::Settled,
            false if failed.is_some() => State::Immobile,
            false => State::Fresh,
        }
    }
}
