//! Hosts that are closed to jobs: by a user's word, their agent's, or the end of their reservation.
//! The planner moves or stops the jobs; this file tells it when, and tidies up around it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rove_protocol::link::{Hello, ToAgent};
use rove_protocol::{JobId, Problem};

use super::hosts::Host;
use super::limits::{LEAVING_TIME, LEAVING_TIME_IN_SAVES, SAVED_BYTES_PER_SECOND};
use super::{Activity, Core, Displacement, Job, LinkId, Phase};

/// The time that a host has: its reservation, or what its agent has left once it is leaving.
#[derive(Debug, Clone, Copy)]
pub(super) struct Term {
    pub end: Timestamp,
    /// The least that is set aside for jobs to leave, in seconds.
    least_margin: f64,
    /// What is set aside for those that are here now.
    margin: f64,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Open,
    /// It stays so, though the margin shrinks as jobs leave.
    Closed,
    /// Half the margin is gone, so jobs are only saved, which is quicker than a move.
    Hurried,
}

impl Term {
    pub fn new(now: Timestamp, length: Duration) -> Self {
        let end = SignedDuration::try_from(length).ok();
        let margin = LEAVING_TIME.min(length / 3).as_secs_f64();
        Self {
            end: (end.and_then(|length| now.checked_add(length).ok())).unwrap_or(Timestamp::MAX),
            least_margin: margin,
            margin,
            stage: Stage::Open,
        }
    }

    fn leaving(now: Timestamp, time_left: Duration) -> Self {
        Self {
            margin: time_left.as_secs_f64(),
            stage: Stage::Closed,
            ..Self::new(now, time_left)
        }
    }

    pub fn of(hello: &Hello, now: Timestamp) -> Option<Self> {
        let begin = if hello.leaving {
            Self::leaving
        } else {
            Self::new
        };
        Some(begin(now, hello.time_left?))
    }

    fn seconds_left(self, now: Timestamp) -> f64 {
        self.end.duration_since(now).as_secs_f64()
    }

    /// Until jobs must begin to leave.
    pub fn seconds_open(self, now: Timestamp) -> f64 {
        (self.seconds_left(now) - self.margin).max(0.0)
    }

    /// Gives whether it has entered a later stage.
    fn advance(&mut self, now: Timestamp) -> bool {
        let (left, before) = (self.seconds_left(now), self.stage);
        if self.stage == Stage::Open && left <= self.margin {
            (self.stage, self.margin) = (Stage::Closed, left);
        }
        if self.stage == Stage::Closed && left <= self.margin / 2.0 {
            self.stage = Stage::Hurried;
        }
        self.stage != before
    }
}

impl Core {
    /// Has the host's jobs leave it, and keeps others off it until [`Self::undrain`].
    pub fn drain(&mut self, name: &str) -> Result<(), Problem> {
        self.host(name)?;
        self.change_ledger(|ledger| _ = ledger.drained.insert(name.into()));
        self.must_plan = true;
        Ok(())
    }

    /// Also takes a drained host that has not connected since the server started.
    pub fn undrain(&mut self, name: &str) -> Result<(), Problem> {
        if !self.ledger.drained.contains(name) {
            return self.host(name).map(drop);
        }
        self.change_ledger(|ledger| _ = ledger.drained.remove(name));
        self.must_plan = true;
        Ok(())
    }

    /// The host's agent is going, after `time_left` at the latest.
    pub fn leaving(&mut self, name: &str, link: LinkId, time_left: Duration) {
        let term = Term::leaving(self.now, time_left);
        if let Some(host) = self.linked(name, link) {
            let sooner = host
                .term
                .filter(|it| it.stage > Stage::Open && it.end <= term.end);
            host.term = sooner.or(Some(term));
            (host.hello.leaving, host.knows_it_is_drained) = (true, false);
            self.must_plan = true;
        }
    }

    /// Why it takes no jobs, as in "host a is drained".
    pub(super) fn closure(&self, host: &Host) -> Option<&'static str> {
        if host.hello.leaving {
            Some("is leaving")
        } else if host.term.is_some_and(|term| term.stage > Stage::Open) {
            Some("is at the end of its reservation")
        } else {
            (self.ledger.drained.contains(&host.hello.name)).then_some("is drained")
        }
    }

    pub(super) fn is_hurried(&self, name: &str) -> bool {
        let term = self.hosts.get(name).and_then(|host| host.term);
        term.is_some_and(|term| term.stage == Stage::Hurried)
    }

    pub(super) fn advance_terms(&mut self) {
        for term in self.hosts.values_mut().filter_map(|it| it.term.as_mut()) {
            self.must_plan |= term.advance(self.now);
        }
    }

    /// Sets aside enough of each reservation to store all the host's jobs, which share its link.
    fn set_margins(&mut self) {
        for (name, host) in &mut self.hosts {
            let Some(term) = host.term.as_mut().filter(|it| it.stage == Stage::Open) else {
                continue;
            };
            let bytes = |id: JobId| self.jobs[&id].size_for_each_host() as f64;
            let link = host.measured.map_or(f64::MAX, |it| it.bytes_per_second);
            let all: f64 = self.roster.jobs_on(name).map(bytes).sum();
            let seconds = all / SAVED_BYTES_PER_SECOND.min(link);
            term.margin = term.least_margin.max(LEAVING_TIME_IN_SAVES * seconds);
        }
    }

    /// Before the planner's pass: ends what would keep jobs on closed hosts.
    pub(super) fn prepare_closures(&mut self) {
        self.set_margins();
        self.advance_terms();
        let closed = self.hosts.iter().filter_map(|(name, host)| {
            let closure = self.closure(host)?;
            Some((name.clone(), format!("host {name} {closure}")))
        });
        for (name, cause) in closed.collect::<Vec<_>>() {
            for id in self.select_on(&name, |_| true) {
                self.loosen(id, &name, &cause);
            }
        }
    }

    fn loosen(&mut self, id: JobId, host: &str, cause: &str) {
        let job = &self.jobs[&id];
        let is_target = job.target().is_some_and(|it| it.part_on(host).is_some());
        let is_source = (job.placed()).is_some_and(|(run, _)| run.part_on(host).is_some());
        match job.activity() {
            Some(Activity::Stranded { .. }) => self.enter(id, Phase::Waiting),
            _ if is_target => self.call_off(id, cause),
            Some(Activity::Copying(_)) if self.is_hurried(host) => self.call_off(id, cause),
            // It stands still at a checkpoint that is stored.
            Some(Activity::Loading(_)) if self.is_hurried(host) => {
                self.call_off(id, cause);
                self.change(id).displaced = Some(Displacement::evicted(cause.into()));
                self.suspended(id);
            }
            _ => {}
        }
        if is_source && self.jobs[&id].insists_on_cores() {
            self.change(id).yield_on_cores();
        }
    }

    /// After the pass: lets the agents go that are waiting to.
    pub(super) fn release_leavers(&mut self) {
        for (name, host) in &mut self.hosts {
            if let Some(link) = host.link.filter(|_| host.hello.leaving)
                && self.roster.jobs_on(name).next().is_none()
                && !std::mem::replace(&mut host.knows_it_is_drained, true)
            {
                self.effects.messages.push((link, ToAgent::Drained));
            }
        }
    }
}

impl Job {
    fn least_named_cores(&self) -> u32 {
        self.spec().cores.map_or(1, |range| range.min)
    }

    fn insists_on_cores(&self) -> bool {
        (self.resized).is_some_and(|range| range.min > self.least_named_cores())
    }

    /// Better fewer cores than a resize asked for, than no host at all. It grows back when it can.
    pub(super) fn yield_on_cores(&mut self) {
        let least = self.least_named_cores();
        if let Some(resized) = &mut self.resized {
            resized.min = resized.min.min(least);
        }
    }
}
