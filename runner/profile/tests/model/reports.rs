//! Metrics and advice.

use rove_profile::Report;
use rove_profile::report::{Advice, AdviceKind};
use rove_profile::summary::{Part, Region, Schedule, Summary};

use crate::summaries::*;

fn report(summary: &Summary) -> Report {
    Report::of(summary, &[]).unwrap()
}

#[track_caller]
fn advice(report: &Report, kind: AdviceKind) -> &Advice {
    let found = report.advice.iter().find(|advice| advice.kind == kind);
    found.unwrap_or_else(|| panic!("no {kind:?} in {:?}", report.advice))
}

#[test]
fn the_metrics_are_the_same_with_one_core_as_with_one_for_each_thread() {
    let shared = openmp(2.0, region(10, &[1.0, 2.0, 3.0, 6.0]));
    for summary in [unshared(shared.clone(), 8.0), shared] {
        let report = report(&summary);
        let efficiency = report.efficiency;
        assert_near(report.unshared_seconds, 8.0, 1e-4);
        assert_near(report.serial_fraction, 2.0 / summary.seconds, 1e-9);
        assert_near(report.serial_work_fraction, 2.0 / 14.0, 1e-9);
        assert_near(efficiency.load_balance, 3.5 / 6.0, 1e-9);
        assert_near(efficiency.communication_efficiency, 6.0 / 8.0, 1e-4);
        assert_near(efficiency.parallel_efficiency, 3.5 / 8.0, 1e-4);
        assert_near(efficiency.serialization_efficiency, 6.0 / 8.0, 1e-4);
        assert_near(efficiency.transfer_efficiency, 1.0, 1e-4);
        assert_near(report.regions[0].load_balance, 0.5, 1e-9);
        assert_near(report.regions[0].communication_efficiency, 1.0, 1e-9);

        let dynamic = advice(&report, AdviceKind::UnbalancedRegion);
        assert_near(dynamic.gain, 3.0 / 8.0, 1e-4);
        let words = "solve (solve.c:7) is unbalanced: its slowest thread works 2.00 times as long \
                     as the mean. schedule(dynamic, 120) would save up to 3.00 s";
        assert!(dynamic.message.contains(words), "{dynamic:?}");
    }
}

#[test]
fn the_curve_of_a_balanced_program_meets_amdahls_bound() {
    let report = report(&openmp(1.0, region(10, &[9.0])));
    assert_eq!(report.speedup.last().unwrap().cores, 64);
    for point in &report.speedup {
        let bound = 1.0 / (0.1 + 0.9 / f64::from(point.cores));
        assert_near(point.amdahl, bound, 1e-9);
        assert_near(point.speedup, bound, 0.01);
    }
    let serial = &advice(&report, AdviceKind::SerialPart).message;
    assert!(serial.contains("10.0 times as fast"), "{serial}");
    assert_near(advice(&report, AdviceKind::MoreCores).gain, 0.45, 1e-3);
}

#[test]
fn a_slow_link_shows_as_transfer_and_uneven_ranks_as_load_balance() {
    let mut summary = unshared(on_one_core(1, ring(2, 1.0, 1000, 8)), 4.0);
    let host = |rank| Part {
        cores: 1,
        ranks: vec![rank],
        ..Part::default()
    };
    summary.hosts = vec![host(0), host(1)];
    let slow = report(&summary);
    assert_near(slow.efficiency.communication_efficiency, 0.25, 1e-9);
    assert_near(slow.efficiency.transfer_efficiency, 0.25, 0.05);
    assert!(
        advice(&slow, AdviceKind::Communication)
            .message
            .contains("Latency")
    );
    advice(&slow, AdviceKind::FewerCores);

    let uneven = report(&on_one_core(1, ranks(4, |rank| f64::from(rank + 1))));
    assert_near(uneven.efficiency.load_balance, 2.5 / 4.0, 1e-9);
    assert!(
        advice(&uneven, AdviceKind::UnbalancedRanks)
            .message
            .contains("rank 3 works for 4.00 s")
    );
}

#[test]
fn advice_names_the_cause_of_a_regions_loss() {
    let says = |region: Region, kind, words: &str| {
        let report = report(&openmp(0.0, region));
        assert!(
            advice(&report, kind).message.contains(words),
            "{:?}",
            report.advice
        );
    };
    let mut single = region(10, &[5.0, 1.0]);
    (single.single_seconds, single.loops[0].seconds) = (4.0, 2.0);
    says(single, AdviceKind::UnbalancedRegion, "single or master");
    let mut critical = region(10, &[2.0, 2.0]);
    critical.critical_seconds = 3.8;
    says(critical, AdviceKind::UnbalancedRegion, "critical sections");
    let moving = Region {
        critical_path: 3.0,
        ..region(10, &[2.0, 2.0])
    };
    says(moving, AdviceKind::UnbalancedRegion, "equal work in all");
    let mut few = region(10, &[2.0, 1.0]);
    few.loops[0].iterations = 30;
    says(
        few,
        AdviceKind::UnbalancedRegion,
        "3 iterations for 2 threads",
    );
    let mut tiny = region(10, &[1.0, 1.0]);
    (tiny.loops[0].schedule, tiny.loops[0].chunks) = (Schedule::Dynamic, 20_000_000);
    tiny.threads
        .iter_mut()
        .for_each(|times| times.overhead = 1.0);
    says(tiny, AdviceKind::RuntimeOverhead, "100 ns with each chunk");
}

#[test]
fn a_job_that_runs_well_is_told_nothing_but_that_it_could_grow() {
    let report = report(&unshared(openmp(0.01, region(10, &[2.0, 2.0])), 2.01));
    let kinds: Vec<_> = report.advice.iter().map(|advice| advice.kind).collect();
    assert_eq!(kinds, [AdviceKind::MoreCores]);
    assert!(report.notes.is_empty() && report.communication.is_none());
}

#[test]
fn the_tables_of_4096_ranks_are_bounded_and_lose_no_traffic() {
    let report = report(&on_one_core(1, ring(4096, 1.0, 1, 100)));
    assert_eq!((report.ranks.len(), report.ranks[1].rank), (256, 16));
    assert_eq!(report.ranks[1].bytes_sent, 200);
    let matrix = report.communication.unwrap();
    assert_eq!((matrix.bytes.len(), matrix.ranks_per_cell), (64, 64));
    assert_eq!(matrix.bytes.iter().flatten().sum::<u64>(), 4096 * 200);
    assert_eq!((matrix.messages[0][0], matrix.messages[0][63]), (126, 1));
}
