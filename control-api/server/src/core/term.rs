//! The time that a host has: its reservation, or what its agent has left once it is leaving.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::limits::{LEAVING_TIME, LEAVING_TIME_IN_SAVES};

#[derive(Debug, Clone, Copy)]
pub struct Term {
    end: Timestamp,
    /// The least that is set aside for jobs to leave, in seconds.
    least_margin: f64,
    /// What is set aside for those that are here now.
    margin: f64,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

    pub fn leaving(now: Timestamp, time_left: Duration) -> Self {
        Self {
            margin: time_left.as_secs_f64(),
            stage: Stage::Closed,
            ..Self::new(now, time_left)
        }
    }

    pub fn end(self) -> Timestamp {
        self.end
    }

    pub fn is_closed(self) -> bool {
        self.stage != Stage::Open
    }

    pub fn is_hurried(self) -> bool {
        self.stage == Stage::Hurried
    }

    fn seconds_left(self, now: Timestamp) -> f64 {
        self.end.duration_since(now).as_secs_f64()
    }

    /// Until jobs must begin to leave.
    pub fn seconds_open(self, now: Timestamp) -> f64 {
        (self.seconds_left(now) - self.margin).max(0.0)
    }

    /// Sets aside enough for jobs that take this long to save.
    pub fn set_margin(&mut self, save_seconds: f64) {
        self.margin = self.least_margin.max(LEAVING_TIME_IN_SAVES * save_seconds);
    }

    /// Gives whether it has entered a later stage.
    pub fn advance(&mut self, now: Timestamp) -> bool {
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
