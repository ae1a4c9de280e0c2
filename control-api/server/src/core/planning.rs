//! Asks the planner when there is cause to, and carries out its changes to running jobs.

use rove_planner::{Action, Change, Plan};
use rove_protocol::rest::{EventKind, JobState};
use rove_protocol::{JobId, Share};
use serde::{Deserialize, Serialize};

use super::limits::{PLANNING_PAUSE_FOR_EACH, UNPACED_GRID};
use super::moving::Route;
use super::resizing::Resizing;
use super::snapshot::{Survey, Try};
use super::{Activity, Core, Phase};

/// Why the planner has taken a job off its hosts, or is doing so. The job resumes by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Displacement {
    pub reason: String,
    /// For a higher priority, and so it counts as suspended. Otherwise it is pending.
    pub is_outranked: bool,
}

impl Displacement {
    pub(super) fn evicted(reason: String) -> Self {
        Self {
            reason,
            is_outranked: false,
        }
    }

    /// That of the job while it waits.
    pub(super) fn state(&self) -> JobState {
        match self.is_outranked {
            true => JobState::Suspended,
            false => JobState::Pending,
        }
    }
}

impl Core {
    pub(super) fn plan_if_due(&mut self) {
        let has_cause = self.must_plan || self.plan_by.is_some_and(|time| time <= self.clock);
        if !has_cause || self.clock < self.plan_after {
            return;
        }
        self.prepare_closures();
        self.review();
        self.must_plan = false;
        let survey = Survey::new(self, None);
        let plan = rove_planner::plan(&survey.snapshot());
        self.plan_by = survey.next_change();
        self.carry_out(plan);
        self.release_leavers();
        self.effects.planned = true;
        // A pass takes time in proportion to the grid, so a large one takes its changes in batches.
        let size = (self.active.len() + self.hosts.len()) as u32;
        if size > UNPACED_GRID {
            self.plan_after = self.clock + PLANNING_PAUSE_FOR_EACH * size;
        }
    }

    fn carry_out(&mut self, plan: Plan) {
        let placed = plan.placements.iter().map(|it| &self.jobs[&it.job]);
        let top_priority = placed.map(|job| job.spec().priority).max();
        for (id, reason) in plan.waiting {
            if let Some(job) = self.jobs.get_mut(&id) {
                job.obstacle = Some(reason);
                if top_priority > Some(job.spec().priority) {
                    job.notes.passed_over.get_or_insert(self.clock);
                }
            }
        }
        for placement in plan.placements {
            self.place(placement);
        }
        plan.changes
            .into_iter()
            .for_each(|change| self.make(change));
    }

    fn make(&mut self, change: Change) {
        let id = change.job;
        let request = self.record(id, EventKind::Planned, change.to_string());
        let Change { action, reason, .. } = change;
        match action {
            Action::Resize(shares) => {
                let notes = &mut self.annotate(id).notes;
                (notes.cause, notes.resizing) = (Some(reason), Resizing::BEGUN);
                self.take_up(id, shares, (request, false));
            }
            Action::Move(shares) => {
                self.annotate(id).notes.cause = Some(reason);
                self.displace_to(id, request, shares);
            }
            Action::Evict | Action::Suspend => {
                let is_outranked = action == Action::Suspend;
                self.displace(
                    id,
                    request,
                    Displacement {
                        reason,
                        is_outranked,
                    },
                );
            }
        }
    }

    fn displace_to(&mut self, id: JobId, request: u64, shares: Vec<Share>) {
        self.note_try(id, 0);
        let job = self.change(id);
        job.notes.moves += 1;
        job.unpin_unless_on(shares.iter().map(|share| &share.host));
        let route = Route::to(shares, job.world);
        self.set_out(id, request, route);
    }

    fn displace(&mut self, id: JobId, request: u64, displacement: Displacement) {
        let job = &self.jobs[&id];
        let has_started = job.placed().is_some_and(|(run, _)| run.started);
        self.note_try(id, job.failed_try().map_or(0, |it| it.stops) + 1);
        self.change(id).displaced = Some(displacement);
        match has_started {
            true => self.save(id, request, Activity::Suspending),
            // It has done nothing since its checkpoint, and loading could take long.
            false => self.suspended(id),
        }
    }

    /// Records how a move or a resize has turned out, and why it was begun if the planner began it.
    pub(super) fn record_outcome(&mut self, id: JobId, kind: EventKind, mut message: String) {
        if let Some(cause) = self.annotate(id).notes.cause.take() {
            message += &format!(", because {cause}");
        }
        self.record(id, kind, message);
    }

    fn note_try(&mut self, id: JobId, stops: u32) {
        let began = self.clock;
        let job = self.annotate(id);
        job.notes.last_try = Some(Try {
            attempt: job.attempt,
            began,
            stops,
        });
    }

    /// The job stands still at a stored checkpoint, and leaves its hosts.
    pub(super) fn suspended(&mut self, id: JobId) {
        self.change(id).ran_past_checkpoint = false;
        self.set_aside(id);
    }

    pub(super) fn set_aside(&mut self, id: JobId) {
        let (phase, message) = match &self.jobs[&id].displaced {
            Some(it) => (
                Phase::Waiting,
                format!("{} until there is room: {}", it.state(), it.reason),
            ),
            None => (Phase::Suspended, "suspended".into()),
        };
        self.enter(id, phase);
        let state = Some(self.jobs[&id].state());
        self.record(id, EventKind::Suspended { state }, message);
    }
}
