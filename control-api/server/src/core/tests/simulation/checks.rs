//! What must hold at every moment, and at the end.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rove_protocol::link::Goal;
use rove_protocol::rest::{Event, EventKind, JobState};
use rove_protocol::{Attempt, JobId};

use super::agent::Host;
use super::program::STEPS;
use super::server::Disk;
use super::{STORM, now, struck, tell};
use crate::core::{Activity, Core, Effects, Job};

/// The longest fault and a lease, twice over. No job is interrupted later than so after the storm.
const AFTERMATH: Duration = Duration::from_secs(100);
/// How often the planner may change one job while nothing else changes. It may have to make room
/// for another, move, and then grow.
const MOST_UNPROVOKED_CHANGES: u32 = 3;

/// The stored events of one job.
#[derive(Default)]
struct History {
    events: u64,
    attempt: Option<Attempt>,
    started: Option<Attempt>,
    checkpoints: u64,
    /// It has ended unsaved, by a cancel or by its own exit, and has not been placed since.
    may_go_back: bool,
    unprovoked_changes: u32,
    /// Whether the last of those added cores. Further steps in the same direction do not count.
    trend: Option<Ordering>,
    /// The exit code, until it is resumed.
    end: Option<u8>,
    is_removed: bool,
}

#[derive(Default)]
pub struct Record {
    pub can_lose_work: bool,
    accepted: BTreeSet<JobId>,
    pub may_be_gone: BTreeSet<JobId>,
    pub may_be_cancelled: BTreeSet<JobId>,
    pub damaged_jobs: BTreeSet<JobId>,
    histories: BTreeMap<JobId, History>,
    kinds: BTreeSet<String>,
}

impl Record {
    pub fn new(can_lose_work: bool) -> Self {
        Self {
            can_lose_work,
            ..Self::default()
        }
    }

    pub fn accept(&mut self, ids: &[JobId]) {
        for id in ids {
            assert!(self.accepted.insert(*id), "two jobs have the id {id}");
        }
    }

    /// Something has happened to which the planner may answer.
    pub fn note_outside_change(&mut self) {
        (self.histories.values_mut()).for_each(|history| history.unprovoked_changes = 0);
    }

    /// Checks what the server has just stored, and is about to order.
    pub fn note(&mut self, core: &Core, effects: &Effects, disk: &Disk) {
        for (id, event) in &effects.writes.events {
            let (attempt, message) = (event.attempt, &event.message);
            tell(format_args!("job {id}, attempt {attempt}: {message}"));
            self.note_event(core.job(*id).unwrap(), event, disk);
        }
        for id in &effects.writes.removed {
            self.histories.entry(*id).or_default().is_removed = true;
        }
        for order in effects.outbox.orders.iter().flat_map(|(_, orders)| orders) {
            let job = core.job(order.run.job).unwrap();
            let is_newest = order.run.attempt == job.attempt;
            assert!(!job.state().has_ended(), "{} runs again", order.run);
            assert!(is_newest || order.goal == Goal::Load, "{order:?} is stale");
        }
        if effects.writes.changed.is_empty() {
            return;
        }
        for id in self.accepted.difference(&self.may_be_gone) {
            assert!(core.job(*id).is_ok(), "job {id} is lost");
        }
        for job in core.jobs().iter() {
            let has_ended = self.histories[&job.id].end.is_some();
            assert_eq!(job.state().has_ended(), has_ended, "job {}", job.id);
            if matches!(job.state(), JobState::Pending | JobState::Suspended) {
                let has_reason = crate::core::view::reason(job).is_some_and(|it| !it.is_empty());
                assert!(has_reason, "job {} waits for no reason", job.id);
            }
        }
    }

    fn note_event(&mut self, job: &Job, event: &Event, disk: &Disk) {
        let kind = serde_json::to_value(&event.kind).unwrap()["kind"].take();
        self.kinds.extend(kind.as_str().map(String::from));
        let history = self.histories.entry(job.id).or_default();
        let holds = |condition: bool, otherwise: &str| {
            assert!(condition, "job {} {otherwise}: {event:?}", job.id);
        };
        holds(!history.is_removed, "has the id of a removed one");
        let resumes = matches!(event.kind, EventKind::Requested | EventKind::Resumed);
        holds(
            history.end.is_none_or(|code| code != 0 && resumes),
            "has ended before",
        );
        holds(event.offset == history.events, "skips or repeats events");
        holds(history.attempt <= Some(event.attempt), "has an old attempt");
        holds(!event.message.is_empty(), "changes for no reason");
        holds(!event.message.contains("BUG"), "has orders that are wrong");
        (history.events, history.attempt) = (event.offset + 1, Some(event.attempt));
        let is_halting = matches!(job.activity(), Some(Activity::Halting(_)));
        match &event.kind {
            EventKind::Checkpointed { checkpoint, .. } => {
                history.checkpoints += 1;
                holds(checkpoint.number == history.checkpoints, "miscounts");
            }
            EventKind::Started { .. } | EventKind::Migrated { .. } => {
                history.started = Some(event.attempt);
            }
            // An attempt that has yet to start is taken off its hosts without a checkpoint.
            EventKind::RolledBack { .. } => {
                let has_run = history.started.map(Attempt::next) == Some(event.attempt);
                let is_excused = self.can_lose_work || history.may_go_back;
                holds(is_excused || !has_run, "loses work without a fault");
            }
            EventKind::Placed { .. } => history.may_go_back = false,
            EventKind::Resumed => history.end = None,
            EventKind::Suspended { state } => {
                let is_named = state.is_some_and(|it| event.message.starts_with(&it.to_string()));
                holds(is_named, "is told to be in another state than it is");
            }
            EventKind::Interrupted => {
                holds(self.can_lose_work, "is interrupted without a fault");
                let is_excused = now() < STORM + AFTERMATH || self.damaged_jobs.contains(&job.id);
                holds(is_excused, "is interrupted long after the last fault");
            }
            EventKind::Planned if is_halting => {
                let limits = [("time limit", "time limit"), ("stdout", "log limit")];
                let named = limits
                    .iter()
                    .find(|(words, _)| event.message.contains(words));
                let kind = named.map_or("disk limit", |(_, kind)| kind);
                struck(kind, format_args!("job {}", job.id));
            }
            EventKind::Planned => {
                let parts = job.placed().into_iter().flat_map(|(run, _)| &run.parts);
                let trend = parts
                    .map(|it| it.wanted_cores)
                    .sum::<u32>()
                    .cmp(&job.cores());
                let goes_on = history.trend.replace(trend) == Some(trend) && trend.is_ne();
                history.unprovoked_changes += u32::from(!goes_on);
                let is_calm = history.unprovoked_changes <= MOST_UNPROVOKED_CHANGES;
                holds(is_calm, "is changed again and again");
            }
            EventKind::Ended { state, exit_code } => {
                history.end = Some(*exit_code);
                history.may_go_back |= *state == JobState::Cancelled || *exit_code == 3;
                let is_right = match (state, exit_code) {
                    (JobState::Cancelled, _) => {
                        struck("cancel", format_args!("job {}", job.id));
                        self.may_be_cancelled.contains(&job.id)
                    }
                    (_, 0 | 3) => disk.logs[&(job.id, 0)].lines.len() == STEPS,
                    // Nothing else ends a job but a limit, and that saves it first.
                    _ => event.message.contains("limit") && !job.ran_past_checkpoint,
                };
                holds(is_right, "ends without cause, or without its log");
            }
            _ => {}
        }
        let is_outside = matches!(
            event.kind,
            EventKind::Submitted | EventKind::Interrupted | EventKind::Ended { .. }
        );
        // A change that fails is tried again.
        let has_failed = matches!(
            event.kind,
            EventKind::MigrationFailed | EventKind::CheckpointFailed { .. }
        );
        if is_outside || is_halting || has_failed && now() < STORM + AFTERMATH {
            self.note_outside_change();
        }
    }

    /// Gives the kinds of event that occurred.
    pub fn close(&self, disk: &Disk) -> BTreeSet<String> {
        for id in &self.accepted {
            let history = &self.histories[id];
            let has_result = matches!(history.end, Some(0 | 3));
            assert!(has_result || history.is_removed, "job {id} has no result");
            assert_eq!(disk.jobs.contains_key(id), !history.is_removed, "job {id}");
        }
        self.kinds.clone()
    }
}

/// The database has all that the core would need after a restart.
pub fn is_stored(core: &Core, disk: &Disk) {
    let live = core.jobs().iter().map(Job::record);
    assert!(live.eq(disk.records.values()), "a job has changed unstored");
    assert_eq!(core.hosts.drained(), &disk.ledger.drained);
    let last = disk.records.keys().last().map_or(0, |id| id.0);
    let next_id = last.max(disk.ledger.last_removed) + 1;
    assert_eq!(core.jobs().next_id(), JobId(next_id));
}

/// The server's logs are what the attempt that hands in its result has printed, since its first step.
pub fn logs_are(disk: &Disk, id: JobId, printed: &[(u32, Vec<u64>)]) {
    for (rank, lines) in printed {
        let stored = disk.logs.get(&(id, *rank)).map_or(&[][..], |it| &it.lines);
        assert!(stored == lines, "rank {rank} of job {id} has a wrong log");
    }
}

pub fn has_room(host: &Host) {
    let holdings = host.runners().filter_map(|runner| runner.holding());
    let (cores, bytes) = holdings.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    assert!(
        cores <= host.offer.cores && bytes <= host.offer.memory_bytes,
        "host {} computes on {cores} cores, with {bytes} bytes reserved",
        host.name()
    );
}
