//! Decides when the planner makes a pass, and carries out its plan.

use std::time::Duration;

use rove_planner::{Action, Change, Plan, Scaling};
use rove_protocol::rest::EventKind;

use super::job::{Resizing, Try};
use super::limits::{PLANNING_PAUSE_FOR_EACH, UNPACED_GRID};
use super::migration::{self, call_off};
use super::routing::Route;
use super::{Activity, Clock, Hosts, JobMut, Jobs, Phase, attempts, ending, placing, resizing};

#[derive(Default)]
pub struct Pacing {
    /// Something has changed that could change the plan.
    has_cause: bool,
    /// When the passing of time will be such a change.
    next_change: Option<Duration>,
    rests_until: Duration,
}

impl Pacing {
    pub fn note_cause(&mut self) {
        self.has_cause = true;
    }

    pub fn is_due(&self, clock: Clock) -> bool {
        let has_cause = self.has_cause || self.next_change.is_some_and(|it| it <= clock.elapsed);
        has_cause && self.rests_until <= clock.elapsed
    }

    /// A pass takes time in proportion to the `size` of the grid, so a large one takes its changes in
    /// batches.
    pub fn note_pass(&mut self, clock: Clock, next_change: Option<Duration>, size: u32) {
        (self.has_cause, self.next_change) = (false, next_change);
        if size > UNPACED_GRID {
            self.rests_until = clock.elapsed + PLANNING_PAUSE_FOR_EACH * size;
        }
    }
}

pub fn set_scaling(job: &mut JobMut, scaling: Scaling) {
    if !job.live.scaling.resembles(&scaling) {
        job.live.scaling = scaling;
        job.replan();
    }
}

/// Ends whatever would keep the planner from taking the job off a closed host.
pub fn prepare_to_leave(job: &mut JobMut, host: &str, closure: &str) {
    let (cause, is_hurried) = (format!("host {host} {closure}"), job.hosts.is_hurried(host));
    let [is_source, is_target] =
        [job.run(), job.target()].map(|run| run.is_some_and(|it| it.part_on(host).is_some()));
    match job.activity() {
        Some(Activity::Stranded { .. }) => job.enter(Phase::Waiting),
        _ if is_target => call_off(job, &cause),
        Some(Activity::Copying(_)) if is_hurried => call_off(job, &cause),
        // It stands still at a checkpoint that is stored.
        Some(Activity::Loading(_)) if is_hurried => {
            call_off(job, &cause);
            job.edit().displace(cause, false);
            ending::suspend(job);
        }
        _ => {}
    }
    if is_source {
        job.yield_on_cores();
    }
}

pub fn carry_out(jobs: &mut Jobs, hosts: &Hosts, clock: Clock, plan: Plan) {
    let placed = plan.placements.iter().filter_map(|it| jobs.find(it.job));
    let top_priority = placed.map(|job| job.spec().priority).max();
    for (id, reason) in plan.waiting {
        jobs.hold_back(id, reason, top_priority, clock);
    }
    for placement in plan.placements {
        placing::place(&mut jobs.edit(placement.job, hosts, clock), placement);
    }
    for change in plan.changes {
        make(&mut jobs.edit(change.job, hosts, clock), change);
    }
}

fn make(job: &mut JobMut, change: Change) {
    let request = job.emit(EventKind::Planned, change.to_string());
    match change.action {
        Action::Resize(shares) => {
            (job.live.cause, job.live.resizing) = (Some(change.reason), Resizing::BEGUN);
            resizing::take_up(job, shares, request, false);
        }
        Action::Move(shares) => {
            note_try(job, 0);
            (job.live.cause, job.live.moves) = (Some(change.reason), job.live.moves + 1);
            job.edit().unpin_unless_on(shares.iter().map(|it| &it.host));
            migration::begin(job, request, Route::to(shares, job.world));
        }
        Action::Evict | Action::Suspend => {
            note_try(job, job.failed_try().map_or(0, |it| it.stops) + 1);
            (job.edit()).displace(change.reason, change.action == Action::Suspend);
            match job.run().is_some_and(|run| run.started) {
                true => attempts::save(job, request, Activity::Suspending),
                // It has done nothing since its checkpoint, and loading could take long.
                false => ending::suspend(job),
            }
        }
    }
}

fn note_try(job: &mut JobMut, stops: u32) {
    job.live.last_try = Some(Try {
        attempt: job.attempt,
        began: job.clock.elapsed,
        stops,
    });
}
