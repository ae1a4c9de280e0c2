//! OpenMP programs.

use rove_profile::Report;
use rove_profile::report::AdviceKind;

use crate::{assert_within, measure, output, predict, profile, recall, scene_with_shapes};

fn advice(report: &Report, kind: AdviceKind) -> Option<&str> {
    let found = report.advice.iter().find(|advice| advice.kind == kind);
    found.map(|advice| advice.message.as_str())
}

fn speedup(report: &Report, cores: u32) -> (f64, f64) {
    let point = report.speedup.iter().find(|it| it.cores == cores).unwrap();
    (point.speedup, point.amdahl)
}

#[test]
fn a_fifth_of_serial_work_bounds_the_speedup() {
    let scene = scene_with_shapes("teams");
    recall(&scene, "amdahl.json", "--threads 1", "amdahl 100");
    let report = profile(&scene, "amdahl.json");
    assert_within(report.serial_work_fraction, 0.13, 0.28);
    assert_eq!((report.regions.len(), report.regions[0].calls), (1, 100));
    let (predicted, bound) = speedup(&report, 4);
    assert_within(bound, 2.1, 2.9);
    assert_within(predicted / bound, 0.9, 1.0);
    assert!(
        advice(&report, AdviceKind::SerialPart)
            .unwrap()
            .contains("just before balanced")
    );

    let one = predict(&scene, "amdahl.json").seconds;
    let four = predict(&scene, "amdahl.json --cores 4");
    assert_within(one / four.seconds / predicted, 0.99, 1.01);
    assert!(
        four.assumptions
            .iter()
            .any(|it| it.contains("with 4 threads"))
    );
    assert_within(
        one / predict(&scene, "amdahl.json --speed 2").seconds,
        1.8,
        2.01,
    );
}

#[test]
fn one_core_shows_that_a_static_loop_is_unbalanced_and_a_dynamic_one_is_not() {
    let scene = scene_with_shapes("teams");
    recall(&scene, "static.json", "--threads 4", "triangle 60");
    let report = profile(&scene, "static.json");
    let efficiency = report.efficiency;
    assert_within(efficiency.load_balance, 0.5, 0.75);
    assert_within(report.regions[0].load_balance, 0.5, 0.75);
    assert_within(efficiency.communication_efficiency, 0.7, 1.0);
    let product = efficiency.load_balance * efficiency.communication_efficiency;
    assert_eq!(
        format!("{product:.6}"),
        format!("{:.6}", efficiency.parallel_efficiency)
    );
    assert_within(speedup(&report, 4).0, 1.8, 3.0);
    let message = advice(&report, AdviceKind::UnbalancedRegion).unwrap();
    assert!(
        message.contains("triangle") && message.contains("schedule(dynamic"),
        "{message}"
    );

    let text = output(&scene, "profile static.json");
    for words in [
        "load balance",
        "triangle",
        "AMDAHL",
        "Advice",
        "4 threads shared 1 core",
    ] {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
    let text = output(&scene, "predict static.json -c 4");
    assert!(
        text.contains("on 4 cores of 1 host") && text.contains("Memory bandwidth"),
        "{text}"
    );

    recall(&scene, "dynamic.json", "--threads 4", "dynamic 60");
    let report = profile(&scene, "dynamic.json");
    assert_within(report.efficiency.load_balance, 0.85, 1.0);
    assert_within(speedup(&report, 4).0, 3.2, 4.1);
    assert_eq!(advice(&report, AdviceKind::UnbalancedRegion), None);
}

#[test]
fn the_json_has_the_promised_names() {
    let scene = scene_with_shapes("teams");
    measure(&scene, "run.json", "--threads 2", "amdahl 2");
    let json = |line| serde_json::from_str::<serde_json::Value>(&output(&scene, line)).unwrap();
    let report = json("profile run.json --json");
    for name in [
        "serial_fraction",
        "load_balance",
        "communication_efficiency",
        "parallel_efficiency",
    ] {
        assert_within(report[name].as_f64().unwrap(), 1e-6, 1.0);
    }
    assert!(report["regions"].is_array());
    assert!(json("predict run.json --json")["seconds"].as_f64().unwrap() > 0.0);
}
