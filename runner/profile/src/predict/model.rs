//! A workload, held to the one run that it was profiled in.
//!
//! Totals do not show every dependence: ranks may take turns, or threads queue at a lock. What the
//! profiled run took beyond its own replay is kept as a *stall*, which spare cores do not shorten,
//! and which threads that share a core fill with each other's work.

use super::grid::{GridHost, link_of};
use super::machine::{Link, Machine};
use super::replay::{Outcome, simulate};
use crate::Error;
use crate::figures::mean;
use crate::summary::Summary;
use crate::workload::{RankWork, Sizing, Workload, has_adapted};
use rove_units::approximate_duration;

/// Messages and bursts of threads to replay, for one answer and for each of many.
pub const THOROUGH: usize = 60_000;
pub const QUICK: usize = 6_000;

/// A run on several hosts tells something of its links if the usual ones miss it by this share.
const TELLING_MISS: f64 = 0.05;
/// How much slower than usual those links may turn out.
const SLOWNESS: [f64; 2] = [0.1, 1e4];

#[derive(Clone, Debug)]
pub struct Model {
    pub workload: Workload,
    pub profiled: Machine,
    /// In seconds of a core of speed 1.
    pub stall: f64,
    pub assumptions: Vec<String>,
}

impl Model {
    /// `grid` may hold the hosts that the job ran on.
    pub fn of(summary: &Summary, grid: &[GridHost]) -> Result<Self, Error> {
        let profiled = Machine::profiled(summary);
        let workload = Workload::of(summary, &profiled)?;
        let mut model = Self {
            stall: workload.shifting,
            workload,
            profiled,
            assumptions: Vec::new(),
        };
        let mut knows_links = true;
        for (host, ran) in model.profiled.hosts.iter_mut().zip(&summary.hosts) {
            match grid.iter().find(|it| it.name == ran.name).and_then(link_of) {
                Some(link) => host.link = link,
                None => knows_links = summary.hosts.len() == 1,
            }
        }
        if has_adapted(summary) {
            model.assume(
                "The job's number of ranks changed while it ran. All its work is taken as evenly \
                 spread over the ranks that it had last.",
            );
        }
        if !summary.finished {
            model.assume(format!(
                "The job had not ended, so this is about the work of its first {}.",
                approximate_duration(summary.seconds)
            ));
        }
        if !was_resized(summary) {
            model.calibrate(summary, knows_links)?;
        }
        Ok(model)
    }

    /// The threads of a rank in the profiled run.
    pub fn width(&self) -> u32 {
        let size = |(rank, work): (u32, &RankWork)| {
            let teams = work.teams.iter().map(|team| match team.sizing {
                Sizing::Cores if (rank as usize) < self.profiled.placement.len() => {
                    self.profiled.team_size(team, rank)
                }
                _ => team.useful.len(),
            });
            teams.max()
        };
        let widest = (0..).zip(&self.workload.ranks).filter_map(size).max();
        widest.unwrap_or(1) as u32
    }

    pub fn assume(&mut self, assumption: impl Into<String>) {
        self.assumptions.push(assumption.into());
    }

    fn calibrate(&mut self, summary: &Summary, knows_links: bool) -> Result<(), Error> {
        let speed = mean(self.profiled.hosts.iter().map(|host| host.speed));
        let mut replayed = simulate(&self.workload, &self.profiled, QUICK)?;
        if replayed.seconds > summary.seconds {
            self.workload
                .overlap(summary, replayed.seconds - summary.seconds, speed);
            replayed = simulate(&self.workload, &self.profiled, QUICK)?;
        }
        // Any thread that lacked a core may have held up all the others.
        let undisturbed = summary.seconds - core_wait(summary);
        let least = if replayed.is_crowded {
            summary.seconds
        } else {
            undisturbed
        };
        let explained = replayed.seconds + self.stall / speed;
        let wanted = explained.clamp(least, summary.seconds);
        if !knows_links && (explained - wanted).abs() > TELLING_MISS * summary.seconds {
            self.infer_links(wanted - self.stall / speed)?;
            replayed = simulate(&self.workload, &self.profiled, QUICK)?;
        }
        let room = (summary.seconds - replayed.seconds).max(0.0);
        if !replayed.is_crowded {
            self.stall = self.stall.min(room * speed);
        }
        self.stall = self.stall.max((undisturbed - replayed.seconds) * speed);
        Ok(())
    }

    /// Finds the links on which a replay takes `seconds`.
    fn infer_links(&mut self, seconds: f64) -> Result<(), Error> {
        let on = |slowness: f64| {
            (self.profiled).with_each_host(|host| host.link = Link::BETWEEN.slowed(slowness))
        };
        let is_slower = |it: f64| Ok(simulate(&self.workload, &on(it), QUICK)?.seconds > seconds);
        let [mut low, mut high] = SLOWNESS;
        if !is_slower(high)? {
            return Ok(());
        }
        for _ in 0..10 {
            let middle = (low * high).sqrt();
            *(if is_slower(middle)? {
                &mut high
            } else {
                &mut low
            }) = middle;
        }
        self.profiled = on(low);
        self.assume(format!(
            "The links of the profiled run were not measured. Its waits suggest a latency of {}.",
            approximate_duration(self.profiled.slowest_link().latency_seconds)
        ));
        Ok(())
    }

    pub fn run(&self, machine: &Machine, budget: usize) -> Result<Outcome, Error> {
        let mut outcome = simulate(&self.workload, machine, budget)?;
        let stall = self.stall / machine.slowest_speed();
        // One thread has nobody to wait for.
        if outcome.threads > 1 && stall > 1e-3 * outcome.seconds {
            let unshared = match outcome.is_crowded {
                true => simulate(&self.workload, &machine.unshared(), budget)?,
                false => outcome,
            };
            outcome.seconds = outcome.seconds.max(unshared.seconds + stall);
        }
        let least = self.workload.useful() / machine.capacity();
        outcome.seconds = outcome.seconds.max(least).max(1e-9);
        Ok(outcome)
    }
}

/// Whether the job's cores, hosts or ranks have changed.
pub fn was_resized(summary: &Summary) -> bool {
    has_adapted(summary) || summary.ranks.iter().any(|rank| rank.stays.len() > 1)
}

/// Over all threads.
pub fn core_wait(summary: &Summary) -> f64 {
    let ranks = summary.ranks.iter();
    ranks.map(|rank| rank.total().waiting_for_core).sum()
}
