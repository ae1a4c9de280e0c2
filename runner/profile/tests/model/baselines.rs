//! A prediction is compared with the model's own time for the profiled setting.

use rove_profile::predict::{GridHost, MeasuredLink, effect};
use rove_profile::summary::{Part, Stay, Summary};
use rove_profile::{Question, Report};

use crate::summaries::*;

/// Two seconds of parallel work, which took 31 on a core that other programs used too.
fn on_a_busy_host() -> Summary {
    let mut summary = openmp(0.0, region(10, &[2.0]));
    summary.seconds = 31.0;
    summary.ranks[0].serial.waiting_for_core = 29.0;
    summary
}

#[test]
fn a_busy_host_is_no_gain_of_the_same_hardware() {
    let same = answer(&on_a_busy_host(), Question::default());
    assert_eq!(same.baseline_speedup, 1.0);
    assert_near(same.baseline_seconds, 2.0, 1e-3);
    assert_near(same.speedup, 15.5, 1e-3);
    let why = same.discrepancy.unwrap();
    assert!(why.contains("beside other programs") && why.contains("2.00 s and not 31.0 s"));
    let notes = Report::of(&on_a_busy_host(), &[]).unwrap().notes;
    assert!(notes.contains(&why), "{notes:?}");

    let wider = answer(&on_a_busy_host(), cores(4));
    assert_near(wider.baseline_speedup, 4.0, 1e-3);
}

#[test]
fn a_dry_run_on_a_busy_host_compares_like_with_like_and_says_so() {
    let on = |host: &str| {
        [Part {
            name: host.into(),
            speed: None,
            cores: 1,
            ranks: vec![0],
        }]
    };
    let moved = effect(&on_a_busy_host(), &[], [&on("a"), &on("b")]).unwrap();
    assert_eq!(moved.speedup, 1.0);
    assert!(moved.assumptions[0].contains("beside other programs"));
}

#[test]
fn an_undisturbed_run_needs_no_explanation() {
    let same = answer(&openmp(1.0, region(10, &[2.0, 2.0])), Question::default());
    assert_eq!((same.baseline_speedup, same.discrepancy), (1.0, None));
}

#[test]
fn a_resized_job_is_compared_with_its_last_setting() {
    let mut summary = unshared(openmp(0.0, region(10, &[2.0; 4])), 7.0);
    let last = summary.ranks[0].stays[0];
    summary.ranks[0].stays.insert(0, Stay { cores: 1, ..last });
    let same = answer(&summary, Question::default());
    assert_eq!(same.baseline_speedup, 1.0);
    let why = same.discrepancy.unwrap();
    assert!(why.contains("resized or moved") && why.contains("2.00 s and not 7.00 s"));
}

#[test]
fn a_time_that_the_profile_does_not_explain_is_not_blamed_on_other_programs() {
    let summary = Summary {
        seconds: 1.0,
        ..on_one_core(1, ranks(1, |_| 2.0))
    };
    let why = answer(&summary, Question::default()).discrepancy.unwrap();
    assert!(why.contains("does not show why"), "{why}");
}

#[test]
fn other_numbers_of_ranks_are_compared_with_the_profiled_number() {
    let mut summary = unshared(on_one_core(1, ranks(2, |_| 4.0)), 40.0);
    (summary.ranks.iter_mut()).for_each(|rank| rank.serial.waiting_for_core = 36.0);
    let four = Question {
        ranks: Some(4),
        ..Question::default()
    };
    assert_near(answer(&summary, four).baseline_speedup, 2.0, 1e-3);
}

#[test]
fn spelling_out_the_target_changes_nothing_even_on_unequal_hosts() {
    let host = |speed, ranks: &[u32]| Part {
        speed: Some(speed),
        cores: 1,
        ranks: ranks.into(),
        ..Part::default()
    };
    let summary = Summary {
        hosts: vec![host(3.0, &[0, 1, 2]), host(1.0, &[3])],
        ..on_one_core(1, ring(4, 1.0, 10, 8))
    };
    let open = answer(&summary, Question::default());
    let target = &open.target;
    let spelled_out = Question {
        cores: Some(target.cores),
        ranks: Some(target.ranks),
        threads: Some(target.threads),
        hosts: Some(target.hosts),
        speed: Some(target.speed_factor),
        latency_seconds: Some(target.latency_seconds),
        bytes_per_second: Some(target.bytes_per_second),
        local_latency_seconds: Some(target.local_latency_seconds),
        local_bytes_per_second: Some(target.local_bytes_per_second),
        ..Question::default()
    };
    assert_eq!(answer(&summary, spelled_out), open);
    assert_eq!(open.baseline_speedup, 1.0);
}

#[test]
fn a_link_that_the_only_host_has_measured_is_not_called_a_guess() {
    let grid = vec![GridHost {
        name: String::new(),
        site: "default".into(),
        state: "up".into(),
        cores: 1,
        speed: 1.0,
        link: Some(MeasuredLink {
            latency_seconds: 1e-3,
            bytes_per_second: 1e9,
        }),
    }];
    let spread = Question {
        hosts: Some(2),
        grid,
        ..Question::default()
    };
    let spread = answer(&on_one_core(1, ring(2, 1.0, 10, 8)), spread);
    assert_eq!(spread.target.latency_seconds, 1e-3);
    assert_eq!(spread.assumptions, [""; 0]);
}
