//! How much faster a job runs on more cores.

use crate::limits::LEAST_GAIN;

/// Points of a speedup curve, by rising cores, each with a flatter slope than the last. With none,
/// the job is taken to scale perfectly.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scaling(Vec<(u32, f64)>);

fn slope((low, below): (u32, f64), (high, above): (u32, f64)) -> f64 {
    (above - below) / f64::from(high - low)
}

impl Scaling {
    /// Keeps the upper hull of the points that mean anything. So a step, as when 8 threads gain
    /// nothing from 5 to 7 cores, does not stop a job short of the rise behind it.
    pub fn new(mut points: Vec<(u32, f64)>) -> Self {
        points.retain(|&(cores, speedup)| cores > 0 && speedup.is_finite() && speedup > 0.0);
        points.sort_by_key(|&(cores, _)| cores);
        points.dedup_by_key(|&mut (cores, _)| cores);
        let mut hull: Vec<(u32, f64)> = Vec::new();
        for point in points {
            if hull.last().is_some_and(|last| last.1 >= point.1) {
                continue;
            }
            while let [.., before, last] = hull[..]
                && slope(before, last) < slope(last, point)
            {
                hull.pop();
            }
            hull.push(point);
        }
        Self(hull)
    }

    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    /// Straight between the points, and level beyond the last.
    pub fn speedup(&self, cores: u32) -> f64 {
        let next = self.0.partition_point(|&(at, _)| at < cores);
        let low = next.checked_sub(1).map_or((0, 0.0), |last| self.0[last]);
        match self.0.get(next) {
            Some(&high) => low.1 + slope(low, high) * f64::from(cores - low.0),
            None if self.is_known() => low.1,
            None => cores.into(),
        }
    }

    /// What one core more than `cores` adds to the speedup.
    pub(crate) fn gain(&self, cores: u32) -> f64 {
        self.speedup(cores + 1) - self.speedup(cores)
    }

    /// Where it stops scaling.
    pub(crate) fn useful_cores(&self) -> u32 {
        let mut pairs = self.0.windows(2);
        let level = pairs.find(|pair| slope(pair[0], pair[1]) < LEAST_GAIN);
        let last = level.map_or(self.0.last(), |pair| pair.first());
        last.map_or(u32::MAX, |point| point.0)
    }

    /// Whether the two would lead to much the same plans.
    pub fn resembles(&self, other: &Self) -> bool {
        let agree = |&(cores, _): &(u32, f64)| {
            let ratio = self.speedup(cores) / other.speedup(cores);
            (0.95..=1.05).contains(&ratio)
        };
        self.is_known() == other.is_known() && self.0.iter().chain(&other.0).all(agree)
    }
}
