//! A live job: its stored record, and apart from that what a restart may forget.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rove_planner::Scaling;
use rove_protocol::Attempt;
use rove_protocol::link::{Group, Report, Stage};
use rove_protocol::rest::RequestKind;
use rove_status::{Status, Usage};

use super::Clock;
use super::limits::{LEAST_SAVE_SECONDS, SAVED_BYTES_PER_SECOND};
use super::record::{JobRecord, Measurements, Phase};
use super::run::{Activity, Part, Run};
use super::setbacks::back_off;
use super::stored::Stored;
use crate::limits::{CANCEL_TIMEOUT, MOVE_PHASE_TIMEOUT};

/// It reads as its record, which only [`Self::edit`] can change.
#[derive(Debug, Clone)]
pub struct Job {
    record: Stored<JobRecord>,
    /// These change with every report, so they are stored only along with the record's next change.
    new_measurements: Option<Measurements>,
    /// Each part's latest, by its run's number and its index. Agents repeat them, so a restarted
    /// server soon knows them again.
    reports: BTreeMap<(u64, usize), Report>,
    pub(super) live: Transient,
}

/// Durations are times by the core's [`Clock`].
#[derive(Debug, Clone, Default)]
pub struct Transient {
    /// When the present activity is given up, or a setback stops holding the job back.
    pub deadline: Option<Duration>,
    /// When it last began to wait, or came to its hosts.
    pub since: Duration,
    /// When a higher priority was first placed while it waited.
    pub passed_over: Option<Duration>,
    /// Why the planner has not placed it, while it waits.
    pub obstacle: Option<Arc<str>>,
    pub turn_ends: Option<Duration>,
    /// How often the planner has set out to move it.
    pub moves: u32,
    pub last_try: Option<Try>,
    /// Of the move or resize that the planner has begun.
    pub cause: Option<String>,
    pub resizing: Resizing,
    /// When it stopped for the present migration.
    pub stood_still: Option<Timestamp>,
    /// What each rank is taken to need, since the kernel has killed it for memory.
    pub least_rank_memory: Option<u64>,
    /// By rank, the cores that it has lately kept busy.
    pub loads: BTreeMap<u32, f32>,
    /// Its predicted speedup, by cores.
    pub scaling: Scaling,
    /// What the store holds for it, as last measured.
    pub stored_bytes: u64,
}

/// A move or a stop of the planner's. It has failed if the job runs on under the same attempt.
#[derive(Debug, Clone, Copy)]
pub struct Try {
    pub attempt: Attempt,
    pub began: Duration,
    /// How many stops have been tried under this attempt. With none, it was a move.
    pub stops: u32,
}

/// What the `Resized` event of a change that is under way is to tell.
#[derive(Debug, Clone, Copy, Default)]
pub struct Resizing {
    /// Of its migrations so far. None if that is not known, as after a restart.
    pub pause_seconds: Option<f64>,
    pub changes_ranks: bool,
}

impl Resizing {
    pub const BEGUN: Self = Self {
        pause_seconds: Some(0.0),
        changes_ranks: false,
    };
}

/// A part of a run, with its latest report.
#[derive(Clone, Copy)]
pub struct LivePart<'a> {
    pub part: &'a Part,
    pub report: Option<&'a Report>,
}

impl<'a> LivePart<'a> {
    /// Why it has lost another part, if it has.
    pub fn disconnection(self) -> Option<&'a str> {
        match &self.report?.stage {
            Stage::Disconnected(cause) => Some(cause),
            _ => None,
        }
    }

    pub fn has_stopped(self) -> bool {
        self.part.result.is_some() || self.disconnection().is_some()
    }
}

impl Deref for Job {
    type Target = JobRecord;

    fn deref(&self) -> &JobRecord {
        &self.record
    }
}

impl Job {
    pub(super) fn new(record: JobRecord, clock: Clock) -> Self {
        let mut job = Self {
            record: Stored::new(record),
            new_measurements: None,
            reports: BTreeMap::new(),
            live: Transient::default(),
        };
        (job.live.since, job.live.deadline) = (clock.elapsed, job.new_deadline(clock));
        job
    }

    pub fn record(&self) -> &JobRecord {
        &self.record
    }

    /// Marks the record for writing.
    pub(super) fn edit(&mut self) -> &mut JobRecord {
        let record = self.record.edit();
        if let Some(measurements) = self.new_measurements.take() {
            record.stored_measurements = measurements;
        }
        record
    }

    pub(super) fn take_change(&mut self) -> bool {
        self.record.take_change()
    }

    /// Enters a phase, and forgets what held only for the last.
    pub(super) fn set_phase(&mut self, phase: Phase, clock: Clock) {
        let was_waiting = self.wants_a_host();
        self.edit().phase = phase;
        self.live.deadline = self.new_deadline(clock);
        let has_arrived = matches!(self.activity(), Some(Activity::Arriving { .. }));
        if has_arrived || was_waiting != self.wants_a_host() {
            let live = &mut self.live;
            (live.since, live.passed_over, live.obstacle) = (clock.elapsed, None, None);
        }
        if self.phase != Phase::Waiting && self.activity() != Some(&Activity::Suspending) {
            self.edit().displaced = None;
        }
        (self.reports).retain(|(number, _), _| self.record.runs().any(|it| it.number == *number));
    }

    /// For an activity that begins now.
    fn new_deadline(&self, clock: Clock) -> Option<Duration> {
        let time = match self.activity()? {
            Activity::Running | Activity::Stranded { .. } | Activity::Arriving { .. } => None,
            Activity::Cancelling => Some(CANCEL_TIMEOUT),
            Activity::Halting(halt) if halt.trouble.is_none() => None,
            Activity::Halting(it) => Some(back_off(self.id, it.failed_saves.saturating_add(1))),
            Activity::Suspending
            | Activity::Copying(_)
            | Activity::Saving(_)
            | Activity::Loading(_) => Some(MOVE_PHASE_TIMEOUT),
        };
        Some(clock.elapsed + time?)
    }

    pub(super) fn measurements(&self) -> &Measurements {
        (self.new_measurements.as_ref()).unwrap_or(&self.stored_measurements)
    }

    pub(super) fn measure(&mut self, measurements: Measurements) {
        self.new_measurements = Some(measurements);
    }

    pub fn usage(&self) -> &Usage {
        &self.measurements().usage
    }

    pub fn stored_bytes(&self) -> u64 {
        self.live.stored_bytes
    }

    pub(super) fn keep_report(&mut self, part: usize, report: Report) {
        self.live.loads.extend(report.status.loads.iter().copied());
        self.reports.insert((report.run.number, part), report);
    }

    pub(super) fn parts_of<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = LivePart<'a>> {
        (run.parts.iter().enumerate()).map(|(index, part)| LivePart {
            part,
            report: self.reports.get(&(run.number, index)),
        })
    }

    /// Those of its run, if it has one.
    pub(super) fn parts(&self) -> impl Iterator<Item = LivePart<'_>> {
        self.run().into_iter().flat_map(|run| self.parts_of(run))
    }

    /// If every part of the run has been heard.
    pub(super) fn reports_of<'a>(&'a self, run: &'a Run) -> Option<Vec<&'a Report>> {
        self.parts_of(run).map(|it| it.report).collect()
    }

    /// If every part runs.
    pub(super) fn statuses(&self) -> Option<Vec<&Status>> {
        let reports = self.reports_of(self.run()?)?.into_iter();
        let statuses = reports.map(|it| (it.stage == Stage::Started).then_some(&it.status));
        statuses.collect()
    }

    /// If every part of the run listens.
    pub fn group(&self, run: &Run) -> Option<Group> {
        let listeners = self.parts_of(run).map(|it| it.report?.listener);
        let listeners: Vec<_> = listeners.collect::<Option<_>>()?;
        Some(Group {
            secret: listeners.first()?.secret,
            encrypted: listeners.iter().any(|listener| listener.encrypted),
            addresses: listeners.iter().map(|listener| listener.address).collect(),
        })
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.parts().any(LivePart::has_stopped)
    }

    /// Its run, if it is in the middle of no change.
    pub(super) fn steady_run(&self) -> Option<&Run> {
        let is_steady = self.activity()? == &Activity::Running && !self.is_stopping();
        self.run().filter(|_| is_steady)
    }

    /// Whether its state allows a request. That may still be refused for what it asks.
    pub fn accepts(&self, kind: RequestKind) -> bool {
        let is_steady = self.steady_run().is_some();
        match kind {
            RequestKind::Migrate | RequestKind::Resize => is_steady || self.is_idle(),
            RequestKind::Checkpoint => is_steady,
            RequestKind::Suspend => is_steady || self.wants_a_host() || self.displaced.is_some(),
            RequestKind::Resume => self.is_resumable(),
            RequestKind::Cancel => !self.state().has_ended(),
            RequestKind::Remove => self.state().has_ended(),
        }
    }

    /// It waits out a pause before its next attempt.
    pub(super) fn backs_off(&self) -> bool {
        let awaits_memory = self.live.least_rank_memory.is_some();
        self.phase == Phase::Waiting && self.live.deadline.is_some() && !awaits_memory
    }

    pub(super) fn forget_setbacks(&mut self) {
        self.edit().setbacks = Default::default();
        self.live.least_rank_memory = None;
    }

    /// Fewer cores than a resize asked for are better than no host. It grows back when it can.
    pub(super) fn yield_on_cores(&mut self) {
        let min = self.spec().cores.map_or(1, |range| range.min);
        if let Some(mut range) = self.resized.filter(|range| range.min > min) {
            range.min = min;
            self.edit().resized = Some(range);
        }
    }

    pub(super) fn failed_try(&self) -> Option<Try> {
        let runs_on = self.activity() == Some(&Activity::Running);
        (self.live.last_try).filter(|it| runs_on && it.attempt == self.attempt)
    }

    /// About what a checkpoint of it holds.
    pub(super) fn size_bytes(&self) -> u64 {
        match self.statuses() {
            Some(all) => (all.iter()).fold(0, |sum, it| it.data_bytes.saturating_add(sum)),
            None => self.usage().memory_bytes,
        }
    }

    /// An estimate. All its hosts send to the one server.
    pub(super) fn save_seconds(&self) -> f64 {
        LEAST_SAVE_SECONDS + self.size_bytes() as f64 / SAVED_BYTES_PER_SECOND
    }

    pub(super) fn used_rank_memory(&self) -> u64 {
        let ranks = self.world.max(self.adapting_from.unwrap_or(0));
        let touched = self.measurements().resident_bytes.unwrap_or(u64::MAX);
        (self.usage().memory_bytes.min(touched)).div_ceil(ranks.into())
    }

    /// What each rank has reserved, or else is seen to use.
    pub(super) fn rank_memory(&self) -> u64 {
        let known = (self.spec().memory).unwrap_or_else(|| self.used_rank_memory());
        known.max(self.live.least_rank_memory.unwrap_or(0))
    }
}
