//! How much faster a job runs on more cores.

/// Points of a speedup curve, by rising cores. With none, the job is taken to scale perfectly.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scaling(Vec<(u32, f64)>);

impl Scaling {
    /// Drops the points that mean nothing.
    pub fn new(mut points: Vec<(u32, f64)>) -> Self {
        points.retain(|&(cores, speedup)| cores > 0 && speedup.is_finite() && speedup > 0.0);
        points.sort_by_key(|&(cores, _)| cores);
        points.dedup_by_key(|&mut (cores, _)| cores);
        Self(points)
    }

    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    /// Straight between the points, and level beyond the last.
    pub fn speedup(&self, cores: u32) -> f64 {
        let next = self.0.partition_point(|&(at, _)| at < cores);
        let (low, below) = next.checked_sub(1).map_or((0, 0.0), |last| self.0[last]);
        match self.0.get(next) {
            Some(&(high, above)) => {
                below + (above - below) * f64::from(cores - low) / f64::from(high - low)
            }
            None if self.is_known() => below,
            None => cores.into(),
        }
    }
}
