//! Each parallel region, over all ranks and sizes of team.

use std::collections::BTreeMap;

use super::{RegionReport, TimeSplit};
use crate::figures::{largest, mean, share};
use crate::limits;
use crate::summary::{Loops, Rank, Region, Summary};
use crate::workload::{Team, main_loops};

/// A region's report, with what advice about it needs. Times are of the mean rank that ran it.
pub struct Findings {
    pub report: RegionReport,
    /// Useful time: of the critical path, of the mean thread, and with the best possible division.
    pub span: f64,
    pub even: f64,
    pub best: f64,
    /// Of the mean thread.
    pub overhead: f64,
    pub single: f64,
    pub critical: f64,
    /// These are of the entry with the most work.
    pub team: usize,
    pub loops: Option<Loops>,
    pub sections: u64,
    pub tasks: u64,
    pub intervals: f64,
}

/// The longest first. A region's run time is its wall time only if the job `is_undisturbed`.
pub fn gather(summary: &Summary, is_undisturbed: bool) -> Vec<Findings> {
    let mut by_place: BTreeMap<_, Vec<(&Rank, &Region)>> = BTreeMap::new();
    for rank in &summary.ranks {
        for region in &rank.regions {
            let place = (&region.function, &region.file, region.line);
            by_place.entry(place).or_default().push((rank, region));
        }
    }
    let entries = by_place.values();
    let mut all: Vec<_> = entries
        .map(|it| findings(it, summary, is_undisturbed))
        .collect();
    all.sort_by(|a, b| b.report.seconds.total_cmp(&a.report.seconds));
    all
}

/// `entries` are by rank, and not empty.
fn findings(entries: &[(&Rank, &Region)], summary: &Summary, is_undisturbed: bool) -> Findings {
    let teams = entries
        .iter()
        .map(|(rank, it)| (*it, Team::of_region(it, rank, summary)));
    let teams: Vec<(&Region, Team)> = teams.collect();
    let by_rank = entries.chunk_by(|a, b| a.0.rank == b.0.rank);
    let ranks = by_rank.clone().count() as f64;
    let calls = by_rank.map(|own| own.iter().map(|it| it.1.calls).fold(0, u64::saturating_add));
    let average = |of: &dyn Fn(&Region, &Team) -> f64| {
        let figures = teams.iter().map(|(region, team)| of(region, team));
        figures.sum::<f64>() / ranks
    };
    let size = |team: &Team| team.useful.len() as f64;
    let seconds = average(&|region, _| region.seconds);
    let even = average(&|_, team| mean(team.useful.iter().copied()));
    let slowest = average(&|_, team| largest(team.useful.iter().copied()));
    let span = average(&|_, team| largest(team.loads_on(team.useful.len())));
    let overhead = average(&|region, team| region.total().overhead / size(team));
    let outside = average(&|region, _| largest(region.threads.iter().map(|it| it.io + it.asleep)));
    let run_time = if is_undisturbed {
        seconds
    } else {
        span + overhead + outside
    };
    let (load_balance, communication) = (share(even, slowest, 1.0), share(slowest, run_time, 1.0));

    let width = teams.iter().map(|(it, _)| it.threads.len()).max();
    let mut threads = vec![TimeSplit::default(); width.unwrap_or(0)];
    for (region, _) in &teams {
        for (sum, &times) in threads.iter_mut().zip(&region.threads) {
            *sum = sum.zip(times.into(), |a, b| a + b);
        }
    }
    let time = threads.iter().copied().sum();
    threads.truncate(limits::ROWS);
    let heavier = |a: &&(&Region, Team), b: &&(&Region, Team)| a.1.work().total_cmp(&b.1.work());
    let (main, main_team) = teams.iter().max_by(heavier).expect("a region has an entry");
    Findings {
        report: RegionReport {
            name: main.function.clone(),
            file: (!main.file.is_empty()).then(|| main.file.clone()),
            line: (main.line > 0).then_some(main.line),
            calls: calls.max().unwrap_or(0),
            seconds,
            share: share(seconds, summary.seconds, 0.0),
            serial_before_seconds: average(&|region, _| region.serial_before),
            overhead_fraction: share(overhead, overhead + even, 0.0),
            load_balance,
            communication_efficiency: communication,
            parallel_efficiency: load_balance * communication,
            time,
            threads,
        },
        span,
        even,
        best: average(&|region, team| {
            let loops = main_loops(region, team.work());
            let iterations = loops.map_or(f64::MAX, |it| (it.iterations / it.runs.max(1)) as f64);
            let divided = (team.work() - region.single_seconds).max(0.0);
            region.single_seconds + divided / iterations.clamp(1.0, size(team))
        }),
        overhead,
        single: average(&|region, _| region.single_seconds),
        critical: average(&|region, _| region.critical_seconds),
        team: main_team.useful.len(),
        loops: main_loops(main, main_team.work()).copied(),
        sections: main.sections,
        tasks: main.tasks,
        intervals: main_team.intervals,
    }
}
