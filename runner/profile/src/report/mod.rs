//! Metrics and advice from a summary.
//!
//! The POP metrics compare useful time with run time, which takes a core for each thread. Where
//! threads lacked one, the run time is that of a replay in which they have it.

mod advice;
mod ranks;
mod regions;
mod types;

use crate::Error;
use crate::figures::{add_each, balance, largest, mean, share};
use crate::predict::GridHost;
use crate::predict::baseline::Baseline;
use crate::predict::model::{Model, QUICK, core_wait, was_resized};
use crate::summary::{Rank, Summary, Times};
use rove_units::{approximate_duration, count};

pub use types::*;

/// A wait for cores up to this share of the run time is noise.
const NOTABLE_CORE_WAIT: f64 = 0.05;

impl Report {
    /// `grid` may hold the hosts that the job ran on.
    pub fn of(summary: &Summary, grid: &[GridHost]) -> Result<Self, Error> {
        let model = Model::of(summary, grid)?;
        let is_undisturbed =
            !was_resized(summary) && core_wait(summary) <= NOTABLE_CORE_WAIT * summary.seconds;
        let useful = useful_by_thread(&model);
        let slowest = largest(useful.iter().copied());
        let unshared_seconds = match is_undisturbed {
            true => summary.seconds,
            false => model.run(&model.profiled.unshared(), QUICK)?.seconds,
        };
        let unshared_seconds = unshared_seconds.max(slowest);
        let ideal = model.run(&model.profiled.ideal(), QUICK)?.seconds;
        let ideal = ideal.clamp(slowest, unshared_seconds);
        let communication_efficiency = share(slowest, unshared_seconds, 1.0);

        let time = summary.ranks.iter().map(split).sum();
        let busy = summary.ranks.iter().map(Rank::total);
        let busy = busy.fold(Times::default(), |sum, times| sum + times);
        let runtimes = busy.overhead + busy.mpi;
        let in_regions = mean(summary.ranks.iter().map(Rank::parallel_seconds));
        let serial_work: f64 = model.workload.ranks.iter().map(|it| it.serial).sum();
        let regions = regions::gather(summary, is_undisturbed);
        let mut report = Self {
            name: summary.program.name.clone(),
            seconds: summary.seconds,
            finished: summary.finished,
            unshared_seconds,
            rank_count: summary.world_size,
            threads: model.width(),
            cores: summary.cores(),
            hosts: summary.hosts.len() as u32,
            serial_fraction: 1.0 - share(in_regions, summary.seconds, 0.0),
            serial_work_fraction: share(serial_work, model.workload.useful(), 1.0),
            overhead_fraction: share(runtimes, runtimes + busy.useful, 0.0),
            efficiency: Efficiency {
                load_balance: balance(&useful),
                communication_efficiency,
                parallel_efficiency: balance(&useful) * communication_efficiency,
                serialization_efficiency: share(slowest, ideal, 1.0),
                transfer_efficiency: share(ideal, unshared_seconds, 1.0),
            },
            time,
            regions: regions.iter().map(|it| it.report.clone()).collect(),
            ranks: ranks::rows(summary),
            mpi_calls: ranks::calls(&summary.ranks),
            collectives: ranks::collectives(&summary.ranks),
            communication: ranks::matrix(summary),
            speedup: model.fresh_curve()?,
            advice: Vec::new(),
            notes: model.assumptions.clone(),
        };
        report.advice = advice::all(&report, &regions, &model);
        (report.notes).extend(Baseline::of(summary, &model, QUICK)?.discrepancy);
        report
            .notes
            .extend((!is_undisturbed).then(|| report.note_on_cores(summary)));
        Ok(report)
    }

    fn note_on_cores(&self, summary: &Summary) -> String {
        let threads = self.rank_count.saturating_mul(self.threads);
        let cause = match threads > self.cores {
            _ if was_resized(summary) => "The job was resized or moved".into(),
            true => format!("{threads} threads shared {}", count(self.cores, "core")),
            false => "Other programs took some of the cores' time".into(),
        };
        format!(
            "{cause}. The efficiencies are those of a run with a core for each thread, which would \
             take {}.",
            approximate_duration(self.unshared_seconds)
        )
    }
}

/// Of every thread of every rank, in seconds of its own host.
fn useful_by_thread(model: &Model) -> Vec<f64> {
    let mut all = Vec::new();
    for (rank, work) in (0..).zip(&model.workload.ranks) {
        let speed = model.profiled.host_of(rank).speed;
        let mut threads = vec![work.serial / speed];
        for team in work.teams.iter() {
            let useful = team.useful_on(model.profiled.team_size(team, rank));
            add_each(&mut threads, &useful, work.team_scale / speed);
        }
        all.append(&mut threads);
    }
    all
}

/// Threads that the program made itself count as parallel.
fn split(rank: &Rank) -> TimeSplit {
    let serial = TimeSplit {
        serial_seconds: rank.serial.useful,
        parallel_seconds: 0.0,
        ..TimeSplit::from(rank.serial)
    };
    let parallel = rank.parallel_times().map(TimeSplit::from);
    [serial].into_iter().chain(parallel).sum()
}

impl From<Times> for TimeSplit {
    fn from(times: Times) -> Self {
        Self {
            serial_seconds: 0.0,
            parallel_seconds: times.useful,
            overhead_seconds: times.overhead,
            mpi_seconds: times.mpi + times.mpi_waiting,
            waiting_seconds: times.waiting + times.io + times.asleep,
            core_wait_seconds: times.waiting_for_core,
        }
    }
}

impl TimeSplit {
    fn zip(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            serial_seconds: join(self.serial_seconds, other.serial_seconds),
            parallel_seconds: join(self.parallel_seconds, other.parallel_seconds),
            overhead_seconds: join(self.overhead_seconds, other.overhead_seconds),
            mpi_seconds: join(self.mpi_seconds, other.mpi_seconds),
            waiting_seconds: join(self.waiting_seconds, other.waiting_seconds),
            core_wait_seconds: join(self.core_wait_seconds, other.core_wait_seconds),
        }
    }
}

impl std::iter::Sum for TimeSplit {
    fn sum<I: Iterator<Item = Self>>(splits: I) -> Self {
        splits.fold(Self::default(), |sum, it| sum.zip(it, |a, b| a + b))
    }
}
