//! Speedup by cores.

use super::machine::Machine;
use super::model::{Model, QUICK};
use super::question::Question;
use crate::Error;
use crate::figures::{largest, ratio};
use crate::report::SpeedupPoint;

/// Every count up to here is a point, since threads that do not divide by the cores make steps.
const DENSE_CORES: u32 = 16;
/// A curve goes at least this far, if the job can have that many threads.
const LEAST_REACH: u32 = 64;

impl Model {
    /// The cores that the job's threads can use, if it has at most `threads` in each rank.
    fn usable_cores(&self, threads: u32) -> u32 {
        let threads = if self.workload.can_widen() {
            threads
        } else {
            1
        };
        (self.workload.ranks.len() as u32).saturating_mul(threads.max(self.width()))
    }

    /// For a job that is started anew, with as many threads as the cores need.
    pub fn fresh_curve(&self) -> Result<Vec<SpeedupPoint>, Error> {
        let ranks = self.workload.ranks.len() as u32;
        let threads = (4 * self.width()).max(LEAST_REACH.div_ceil(ranks));
        self.curve(self.usable_cores(threads), false)
    }

    /// For the running job, whose threads are fixed.
    pub fn running_curve(&self) -> Result<Vec<SpeedupPoint>, Error> {
        self.curve(self.usable_cores(self.profiled.threads), true)
    }

    fn curve(&self, most: u32, is_resumed: bool) -> Result<Vec<SpeedupPoint>, Error> {
        let most = most.min(crate::limits::CORES);
        let own = [self.profiled.cores(), self.usable_cores(1), most];
        let sparse = (4..20).flat_map(|power| [2 << power, 3 << (power - 1)]);
        let mut counts: Vec<u32> = (1..=DENSE_CORES).chain(sparse).chain(own).collect();
        counts.retain(|&cores| cores <= most.max(own[0]));
        counts.sort_unstable();
        counts.dedup();
        let mut points: Vec<SpeedupPoint> = Vec::new();
        for cores in counts {
            let question = Question {
                cores: Some(cores),
                ..Question::default()
            };
            let run = |it: Machine| self.run(&Machine { is_resumed, ..it }, QUICK);
            let seconds = match question.machine(self).and_then(run) {
                Ok(outcome) => outcome.seconds,
                // The curve ends where the model's limits do.
                Err(_) if !points.is_empty() => break,
                Err(error) => return Err(error),
            };
            let speedup = points.first().map_or(1.0, |first| first.seconds / seconds);
            points.push(SpeedupPoint {
                cores,
                seconds,
                speedup,
                // Sharing one core costs a little, and ranks may overlap serial and parallel work.
                amdahl: self.amdahl(cores).max(speedup),
            });
        }
        Ok(points)
    }

    /// Work outside regions divides among the ranks, the rest among all cores, and sleep not at all.
    fn amdahl(&self, cores: u32) -> f64 {
        let ranks = &self.workload.ranks;
        let speed = self.profiled.slowest_speed();
        let serial: f64 = ranks.iter().map(|it| it.serial / speed + it.io).sum();
        let parallel: f64 = ranks.iter().map(|it| it.parallel() / speed).sum();
        let asleep = largest(ranks.iter().map(|it| it.asleep));
        let on = |cores: f64| asleep + serial / cores.min(ranks.len() as f64) + parallel / cores;
        ratio(on(1.0), on(cores.into()), 1.0)
    }
}
