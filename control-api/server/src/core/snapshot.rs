//! What the planner is told: the jobs and hosts as they are, with what time has done to them.

use std::cell::Cell;
use std::time::Duration;

use rove_planner::{Exclusion, Needs, Running, Snapshot, State, Wait};
use rove_protocol::Attempt;

use super::limits::{
    LEAST_SAVE_SECONDS, MOST_DOUBLINGS, OVERDUE_AFTER, PASSABLE_FOR, REST, REST_IN_MOVES,
    SAVED_BYTES_PER_SECOND, STOP_RETRY_PAUSE,
};
use super::resizing::{Resizing, is_changing};
use super::{Activity, Core, Job, Run};

/// What the core remembers of a job for the planner. Times are by its clock. A restart forgets it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Notes {
    pub(super) footprint: u64,
    /// When it last began to wait, or came to its hosts.
    pub(super) since: Duration,
    /// When a higher priority was first placed while it waited.
    pub(super) passed_over: Option<Duration>,
    pub(super) turn_ends: Option<Duration>,
    /// How often the planner has set out to move it.
    pub(super) moves: u32,
    pub(super) last_try: Option<Try>,
    /// Of the move or resize that the planner has begun.
    pub(super) cause: Option<String>,
    pub(super) resizing: Resizing,
}

/// A move or a stop of the planner's. It has failed if the job runs on under the same attempt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Try {
    pub attempt: Attempt,
    pub began: Duration,
    /// How many stops have been tried under this attempt. With none, it was a move.
    pub stops: u32,
}

fn doubled(time: Duration, times: u32) -> Duration {
    time * (1 << times.min(MOST_DOUBLINGS))
}

impl Job {
    /// About what each of its hosts has to store for a checkpoint.
    pub(super) fn size_for_each_host(&self) -> u64 {
        let hosts = self.placed().map_or(1, |(run, _)| run.parts.len());
        self.size_bytes() / hosts.max(1) as u64
    }

    /// An estimate. All its hosts send to the one server.
    pub(super) fn save_seconds(&self) -> f64 {
        LEAST_SAVE_SECONDS + self.size_bytes() as f64 / SAVED_BYTES_PER_SECOND
    }

    pub(super) fn failed_try(&self) -> Option<Try> {
        let runs_on = self.activity() == Some(&Activity::Running);
        (self.notes.last_try).filter(|it| runs_on && it.attempt == self.attempt)
    }

    pub(super) fn has_failed_to_stop(&self) -> bool {
        self.failed_try().is_some_and(|it| it.stops > 0)
    }

    /// By its own report of progress, or else by its time limit.
    fn seconds_left(&self) -> Option<f64> {
        let reported = self.usage.progress.as_ref().and_then(|it| it.seconds_left);
        let allowed = (self.spec().time).map(|it| it.as_secs_f64() - self.usage.running_seconds);
        let least = reported.into_iter().chain(allowed).reduce(f64::min)?;
        least.is_finite().then_some(least.max(LEAST_SAVE_SECONDS))
    }
}

/// Takes a snapshot, and finds out when the passing of time would first make another differ.
pub(super) struct Survey<'a> {
    core: &'a Core,
    /// Hosts that close within this many seconds count as closed.
    ahead: Option<f64>,
    next_change: Cell<Option<Duration>>,
}

impl<'a> Survey<'a> {
    pub fn new(core: &'a Core, ahead: Option<f64>) -> Self {
        Self {
            core,
            ahead,
            next_change: Cell::new(None),
        }
    }

    pub fn next_change(&self) -> Option<Duration> {
        self.next_change.get()
    }

    pub fn snapshot(&self) -> Snapshot<'a> {
        self.snapshot_of(self.core.active_jobs())
    }

    /// As if these were the jobs that have not ended.
    pub fn snapshot_of(&self, jobs: impl Iterator<Item = &'a Job>) -> Snapshot<'a> {
        let close = |mut host: rove_planner::HostInfo<'a>| {
            if self.is_closed(host.name) {
                host.closed
                    .get_or_insert("is near the end of its reservation");
            }
            host
        };
        let mut snapshot = Snapshot {
            hosts: self.core.capacities().map(close).collect(),
            ..Snapshot::default()
        };
        for job in jobs {
            match job.placed() {
                _ if job.backs_off() => {}
                _ if job.wants_a_host() => snapshot.pending.push(rove_planner::JobInfo {
                    wait: self.wait(job),
                    ..self.describe(job, true)
                }),
                Some((run, activity)) => {
                    let must_leave = run.parts.iter().any(|it| self.is_closed(&it.host));
                    snapshot.running.push(Running {
                        job: self.describe(job, must_leave),
                        state: self.state(job, (run, activity), must_leave),
                        has_turn: job.notes.turn_ends.is_some_and(|end| !self.has_come(end)),
                    });
                }
                None => {}
            }
        }
        snapshot
    }

    fn has_come(&self, time: Duration) -> bool {
        if time > self.core.clock {
            // In whole seconds, so that a long queue does not call for a pass for each of its jobs.
            let time = Duration::from_secs(time.as_secs_f64().ceil() as u64);
            let earliest = self.next_change.get().map_or(time, |other| other.min(time));
            self.next_change.set(Some(earliest));
        }
        time <= self.core.clock
    }

    fn is_closed(&self, name: &str) -> bool {
        self.core.hosts.get(name).is_some_and(|host| {
            let open = host.term.map(|term| term.seconds_open(self.core.now));
            let closes_soon = open
                .zip(self.ahead)
                .is_some_and(|(open, ahead)| open <= ahead);
            closes_soon || self.core.closure(host).is_some()
        })
    }

    fn cannot_hold(&self, name: &str, needs: Needs) -> bool {
        let host = self.core.hosts.get(name).map(|it| self.core.capacity(it));
        host.is_some_and(|host| {
            Exclusion::of(needs, &host).is_some() || host.memory < needs.rank_memory
        })
    }

    fn describe(&self, job: &'a Job, needs_hosts: bool) -> rove_planner::JobInfo<'a> {
        // The user's choice stands until the job has started and can no longer have it: one rank
        // needs any of the chosen hosts, and several need them all.
        let past = job.past(job.world);
        let needs = job.needs(job.world, &past);
        let is_gone = |host: &&String| {
            let has_failed_it = job.started.is_some() && self.cannot_hold(host, needs);
            self.core.is_lost(host) || self.is_closed(host) || has_failed_it
        };
        let is_free = needs_hosts && job.shape.is_some() && {
            let gone = job.pinned.iter().filter(is_gone).count();
            gone == job.pinned.len() || gone > 0 && job.world > 1
        };
        rove_planner::JobInfo {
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
            scaling: &job.scaling,
            used_memory: job.used_rank_memory(),
            reserves_memory: job.spec().memory.is_some(),
            save_seconds: job.save_seconds(),
            seconds_left: job.seconds_left(),
        }
    }

    fn wait(&self, job: &Job) -> Wait {
        match job.notes.passed_over {
            Some(since) if self.has_come(since + OVERDUE_AFTER) => {
                Wait::Overdue((self.core.clock - since).as_secs())
            }
            _ if self.has_come(job.notes.since + PASSABLE_FOR) => Wait::Long,
            _ => Wait::Brief,
        }
    }

    fn state(&self, job: &Job, (run, activity): (&Run, &Activity), must_leave: bool) -> State {
        if *activity != Activity::Running {
            return State::Leaving;
        }
        let is_reachable = run.parts.iter().all(|it| self.core.is_up(&it.host));
        // Without a report, a job may have been running ever since the server went down.
        let is_unknown = !run.started && run.parts.iter().any(|it| it.report.is_none());
        let is_changing = run.resizing || !run.has_wanted_cores() || is_changing(job, run);
        let failed = job.failed_try();
        let must_wait = failed.is_some_and(|it| {
            it.stops > 0 && !self.has_come(it.began + doubled(STOP_RETRY_PAUSE, it.stops))
        });
        if !is_reachable
            || run.is_stopping()
            || is_unknown
            || must_wait
            || is_changing && !must_leave
        {
            return State::Busy;
        }
        let is_hurried = || run.parts.iter().any(|it| self.core.is_hurried(&it.host));
        if !run.started || is_changing || must_leave && (failed.is_some() || is_hurried()) {
            return State::Immobile;
        }
        let since = failed.map_or(job.notes.since, |it| it.began);
        let cost = Duration::from_secs_f64(rove_planner::move_seconds(job.save_seconds()));
        let rest = doubled(REST, job.notes.moves).max(cost * REST_IN_MOVES);
        match job.pinned.is_empty() && self.has_come(since + rest) {
            true => State::Settled,
            false if failed.is_some() => State::Immobile,
            false => State::Fresh,
        }
    }
}
