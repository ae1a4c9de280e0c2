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
/// Messages and bursts of threads to replay for a whole curve. A larger job's has fewer points.
const EFFORT: usize = 400_000;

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
        let run = |cores: u32| {
            let question = Question {
                cores: Some(cores),
                ..Question::default()
            };
            let machine = question.machine(self)?;
            self.run(
                &Machine {
                    is_resumed,
                    ..machine
                },
                QUICK,
            )
        };
        let on_one = run(1)?;
        let stride = (counts.len() * on_one.effort).div_ceil(EFFORT);
        let is_kept = |&(index, cores): &(usize, u32)| index % stride == 0 || own.contains(&cores);
        let point = |(_, cores): (usize, u32)| {
            // The curve ends where the model's limits do.
            let seconds = if cores == 1 { on_one } else { run(cores).ok()? }.seconds;
            let speedup = on_one.seconds / seconds;
            Some(SpeedupPoint {
                cores,
                seconds,
                speedup,
                // Sharing one core costs a little, and ranks may overlap serial and parallel work.
                amdahl: self.amdahl(cores).max(speedup),
            })
        };
        let kept = counts.into_iter().enumerate().filter(is_kept);
        Ok(kept.map_while(point).collect())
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
