//! A guest's reports of its progress, and the time left that they suggest.

use crate::saved;
use rove_status::Progress;
use std::time::Duration;

#[derive(Default)]
pub struct Meter {
    /// Work done, and in all.
    latest: Option<(u64, u64)>,
    /// The first and the last report since the job's speed last changed, as it does on a new host.
    span: Option<[(u64, Duration); 2]>,
}

impl Meter {
    pub fn restore(saved::Progress { latest }: saved::Progress) -> Self {
        Self { latest, span: None }
    }

    pub fn save(&self) -> saved::Progress {
        let latest = self.latest;
        saved::Progress { latest }
    }

    pub fn report(&mut self, done: u64, total: u64, now: Duration) {
        let point = (done.min(total), now);
        let same_work = self.latest.is_some_and(|latest| latest.1 == total);
        let first = self
            .span
            .map(|span| span[0])
            .filter(|first| same_work && first.0 <= point.0);
        self.span = Some([first.unwrap_or(point), point]);
        self.latest = Some((point.0, total));
    }

    pub fn forget_speed(&mut self) {
        self.span = None;
    }

    pub fn read(&self) -> Option<Progress> {
        let (done, total) = self.latest?;
        let seconds_left =
            self.span
                .filter(|[first, last]| last.0 > first.0)
                .map(|[first, last]| {
                    (last.1 - first.1).as_secs_f64() / (last.0 - first.0) as f64
                        * (total - done) as f64
                });
        Some(Progress {
            done,
            total,
            seconds_left,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_follows_the_speed_since_the_last_change() {
        let mut meter = Meter::default();
        let mut left_after = |done, total, seconds, resized| {
            if resized {
                meter.forget_speed();
            }
            meter.report(done, total, Duration::from_secs(seconds));
            meter.read().unwrap().seconds_left
        };
        assert_eq!(left_after(0, 100, 50, false), None);
        assert_eq!(left_after(10, 100, 70, false), Some(180.0));
        assert_eq!(left_after(20, 100, 85, true), None);
        assert_eq!(left_after(30, 100, 95, false), Some(70.0));
        assert_eq!(left_after(40, 500, 96, false), None);
        assert_eq!(left_after(900, 500, 97, false), Some(0.0));
    }
}
