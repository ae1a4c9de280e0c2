//! A profile as text.

use anyhow::Result;
use rove_profile::Report;
use rove_profile::report::{CallReport, CollectiveReport, RankReport, RegionReport, SpeedupPoint};
use rove_units::{approximate_duration as duration, approximate_size as size, percent};

use super::{LABEL_WIDTH, describe_setting, print_list};
use crate::grid::report::{print_facts, print_table};
use crate::terminal::{self, print};

/// Of regions, and of ranks.
const MOST_ROWS: usize = 16;

pub fn show(report: &Report) -> Result<()> {
    let (name, seconds) = (&report.name, duration(report.seconds));
    let setting = describe_setting(
        report.rank_count,
        report.threads,
        report.cores,
        report.hosts,
    );
    print(&terminal::line(&format!("{name}: {seconds} for {setting}")))?;
    let efficiency = &report.efficiency;
    let shares = [
        ("outside parallel regions", report.serial_fraction),
        ("inside them", 1.0 - report.serial_fraction),
        ("overhead of the runtimes", report.overhead_fraction),
        ("parallel efficiency", efficiency.parallel_efficiency),
        ("  load balance", efficiency.load_balance),
        ("  communication", efficiency.communication_efficiency),
        ("    serialization", efficiency.serialization_efficiency),
        ("    transfer", efficiency.transfer_efficiency),
    ];
    let facts = shares.map(|(label, share)| (label, format!("{:>4}", percent(share))));
    for part in [&facts[..3], &facts[3..]] {
        print("")?;
        print_facts::<LABEL_WIDTH>(part.into())?;
    }
    let regions = Vec::from_iter(report.regions.iter().take(MOST_ROWS));
    table(REGIONS, &regions, report.regions.len())?;
    if report.rank_count > 1 {
        table(RANKS, &notable(&report.ranks), report.ranks.len())?;
    }
    table(CALLS, &Vec::from_iter(&report.mpi_calls), 0)?;
    table(COLLECTIVES, &Vec::from_iter(&report.collectives), 0)?;
    let own = [
        report.cores,
        report.rank_count.saturating_mul(report.threads),
    ];
    let points = report.speedup.iter();
    let points = points.filter(|it| it.cores.is_power_of_two() || own.contains(&it.cores));
    table(SPEEDUP, &Vec::from_iter(points), 0)?;
    let advice: Vec<&str> = report.advice.iter().map(|it| &*it.message).collect();
    print_list("Advice", &advice)?;
    if advice.is_empty() {
        print("\nNothing stands out that would save much time.")?;
    }
    print_list("Notes", &report.notes)
}

/// A heading, and what stands under it.
type Column<T> = (&'static str, fn(&T) -> String);

/// Prints nothing if there are no rows. `all` is how many there could have been.
fn table<T, const N: usize>(columns: [Column<T>; N], rows: &[&T], all: usize) -> Result<()> {
    if !rows.is_empty() {
        print("")?;
        let cells = rows.iter().map(|row| columns.map(|column| column.1(row)));
        print_table(columns.map(|column| column.0), cells)?;
    }
    if all > rows.len() {
        print(&format!(
            "and {} more, which --json lists",
            all - rows.len()
        ))?;
    }
    Ok(())
}

const REGIONS: [Column<RegionReport>; 8] = [
    ("REGION", RegionReport::title),
    ("CALLS", |it| it.calls.to_string()),
    ("TIME", |it| duration(it.seconds)),
    ("SHARE", |it| percent(it.share)),
    ("SERIAL BEFORE", |it| duration(it.serial_before_seconds)),
    ("OVERHEAD", |it| percent(it.overhead_fraction)),
    ("BALANCE", |it| percent(it.load_balance)),
    ("EFFICIENCY", |it| percent(it.parallel_efficiency)),
];
const RANKS: [Column<RankReport>; 7] = [
    ("RANK", |it| match it.count {
        0 | 1 => it.rank.to_string(),
        count => format!("{}-{}", it.rank, it.rank + count - 1),
    }),
    ("USEFUL", |it| duration(useful(it))),
    ("MPI", |it| duration(it.time.mpi_seconds)),
    ("WAITING", |it| duration(it.time.waiting_seconds)),
    ("NO CORE", |it| duration(it.time.core_wait_seconds)),
    ("MESSAGES", |it| it.messages_sent.to_string()),
    ("SENT", |it| size(it.bytes_sent)),
];
const CALLS: [Column<CallReport>; 3] = [
    ("MPI CALL", |it| it.name.clone()),
    ("CALLS", |it| it.calls.to_string()),
    ("TIME", |it| duration(it.seconds)),
];
const COLLECTIVES: [Column<CollectiveReport>; 3] = [
    ("COLLECTIVE", |it| it.name.clone()),
    ("CALLS", |it| it.calls.to_string()),
    ("BYTES", |it| size(it.bytes)),
];
const SPEEDUP: [Column<SpeedupPoint>; 4] = [
    ("CORES", |it| it.cores.to_string()),
    ("PREDICTED", |it| duration(it.seconds)),
    ("SPEEDUP", |it| format!("{:.2}", it.speedup)),
    ("AMDAHL'S BOUND", |it| format!("{:.2}", it.amdahl)),
];

fn useful(rank: &RankReport) -> f64 {
    rank.time.serial_seconds + rank.time.parallel_seconds
}

/// Of many, the busiest and the idlest.
fn notable(all: &[RankReport]) -> Vec<&RankReport> {
    let mut shown: Vec<&RankReport> = all.iter().collect();
    if shown.len() > MOST_ROWS {
        shown.sort_by(|a, b| useful(a).total_cmp(&useful(b)));
        shown.drain(MOST_ROWS / 2..all.len() - MOST_ROWS / 2);
        shown.sort_by_key(|rank| rank.rank);
    }
    shown
}
