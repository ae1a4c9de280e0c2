//! A profile as text.

use anyhow::Result;
use rove_profile::Report;
use rove_profile::report::{RankReport, RegionReport, SpeedupPoint};
use rove_units::{approximate_duration as duration, approximate_size as size, count, percent};

use super::{print_facts, print_list};
use crate::grid::report::print_table;
use crate::terminal::{self, print};

/// Of regions, and of ranks.
const MOST_ROWS: usize = 16;

pub fn show(report: &Report) -> Result<()> {
    print(&terminal::line(&format!(
        "{}: {} for {} of {}, on {} of {}",
        report.name,
        duration(report.seconds),
        count(report.rank_count, "rank"),
        count(report.threads, "thread"),
        count(report.cores, "core"),
        count(report.hosts, "host"),
    )))?;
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
    for part in [&shares[..3], &shares[3..]] {
        print_facts(
            part.iter()
                .map(|&(label, share)| (label, format!("{:>4}", percent(share)))),
        )?;
    }
    regions(&report.regions)?;
    if report.rank_count > 1 {
        ranks(&report.ranks)?;
    }
    let calls = report.mpi_calls.iter();
    let calls = calls.map(|it| [it.name.clone(), it.calls.to_string(), duration(it.seconds)]);
    table(["MPI CALL", "CALLS", "TIME"], calls, 0)?;
    let collectives = report.collectives.iter();
    let rows = collectives.map(|it| [it.name.clone(), it.calls.to_string(), size(it.bytes)]);
    table(["COLLECTIVE", "CALLS", "BYTES"], rows, 0)?;
    speedup(report)?;
    let advice: Vec<&str> = report.advice.iter().map(|it| &*it.message).collect();
    print_list("Advice", &advice)?;
    if advice.is_empty() {
        print("\nNothing stands out that would save much time.")?;
    }
    print_list("Notes", &report.notes)
}

/// Prints nothing if there are no rows. `all` is how many there could have been.
fn table<const N: usize>(
    header: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
    all: usize,
) -> Result<()> {
    let shown = rows.len();
    if shown > 0 {
        print("")?;
        print_table(header, rows)?;
    }
    if all > shown {
        print(&format!("and {} more, which --json lists", all - shown))?;
    }
    Ok(())
}

fn regions(regions: &[RegionReport]) -> Result<()> {
    let row = |region: &RegionReport| {
        [
            region.title(),
            region.calls.to_string(),
            duration(region.seconds),
            percent(region.share),
            duration(region.serial_before_seconds),
            percent(region.overhead_fraction),
            percent(region.load_balance),
            percent(region.parallel_efficiency),
        ]
    };
    let header = [
        "REGION",
        "CALLS",
        "TIME",
        "SHARE",
        "SERIAL BEFORE",
        "OVERHEAD",
        "BALANCE",
        "EFFICIENCY",
    ];
    table(
        header,
        regions.iter().take(MOST_ROWS).map(row),
        regions.len(),
    )
}

/// Of many, the busiest and the idlest.
fn ranks(all: &[RankReport]) -> Result<()> {
    let useful = |rank: &RankReport| rank.time.serial_seconds + rank.time.parallel_seconds;
    let mut shown: Vec<&RankReport> = all.iter().collect();
    if shown.len() > MOST_ROWS {
        shown.sort_by(|a, b| useful(a).total_cmp(&useful(b)));
        shown.drain(MOST_ROWS / 2..all.len() - MOST_ROWS / 2);
        shown.sort_by_key(|rank| rank.rank);
    }
    let row = |rank: &RankReport| {
        [
            match rank.count {
                0 | 1 => rank.rank.to_string(),
                count => format!("{}-{}", rank.rank, rank.rank + count - 1),
            },
            duration(useful(rank)),
            duration(rank.time.mpi_seconds),
            duration(rank.time.waiting_seconds),
            duration(rank.time.core_wait_seconds),
            rank.messages_sent.to_string(),
            size(rank.bytes_sent),
        ]
    };
    let header = [
        "RANK", "USEFUL", "MPI", "WAITING", "NO CORE", "MESSAGES", "SENT",
    ];
    table(header, shown.into_iter().map(row), all.len())
}

fn speedup(report: &Report) -> Result<()> {
    let is_shown = |it: &&SpeedupPoint| {
        let threads = report.rank_count.saturating_mul(report.threads);
        it.cores.is_power_of_two() || [report.cores, threads].contains(&it.cores)
    };
    let shown: Vec<&SpeedupPoint> = report.speedup.iter().filter(is_shown).collect();
    let row = |point: &SpeedupPoint| {
        [
            point.cores.to_string(),
            duration(point.seconds),
            format!("{:.2}", point.speedup),
            format!("{:.2}", point.amdahl),
        ]
    };
    let header = ["CORES", "PREDICTED", "SPEEDUP", "AMDAHL'S BOUND"];
    table(header, shown.into_iter().map(row), 0)
}
