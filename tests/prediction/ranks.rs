//! MPI programs. A latency of seconds leaves nothing of a prediction but its count of trips.

use rove_profile::Summary;
use rove_profile::report::AdviceKind;

use crate::{assert_within, measure, predict, profile, recall, scene_with_shapes};

#[test]
fn one_core_shows_which_rank_has_the_most_work() {
    let scene = scene_with_shapes("ranks");
    recall(&scene, "uneven.json", "-n 4", "uneven 100");
    let report = profile(&scene, "uneven.json");
    assert_within(report.efficiency.load_balance, 0.5, 0.75);
    assert_within(report.efficiency.communication_efficiency, 0.7, 1.0);
    assert_eq!(report.speedup.last().unwrap().cores, 4);
    assert_within(report.speedup[3].speedup, 1.8, 3.0);
    let advice = report
        .advice
        .iter()
        .find(|it| it.kind == AdviceKind::UnbalancedRanks);
    assert!(advice.unwrap().message.contains("rank 3"), "{advice:?}");
}

#[test]
fn each_pattern_of_messages_pays_its_own_number_of_latencies() {
    let scene = scene_with_shapes("ranks");
    for (ranks, shape, trips) in [(2, "ping-pong", 2.0), (4, "shifts", 2.0), (4, "ring", 3.0)] {
        measure(
            &scene,
            "run.json",
            &format!("-n {ranks}"),
            &format!("{shape} 100"),
        );
        let slow = predict(&scene, &format!("run.json --hosts {ranks} --latency 100s"));
        assert_within(slow.seconds / 1e4, trips, trips + 0.1);
    }
    let matrix = profile(&scene, "run.json").communication.unwrap();
    assert_eq!(matrix.bytes[0], [0, 80_000, 0, 80_000]);
    // Two messages of 800 bytes leave each host in each step.
    let narrow = predict(&scene, "run.json --hosts 4 --bandwidth 16B");
    assert_within(narrow.seconds / 1e4, 1.0, 1.05);
}

#[test]
fn the_model_sends_what_the_runtimes_collectives_send() {
    let scene = scene_with_shapes("ranks");
    for ranks in [3, 8, 37] {
        measure(&scene, "run.json", &format!("-n {ranks}"), "collectives 2");
        let summary = Summary::read(&scene.path("run.json")).unwrap();
        let real = summary.ranks.iter().flat_map(|rank| &rank.mpi.collectives);
        let real = real.fold((0, 0), |sum, it| {
            (sum.0 + it.sent_messages, sum.1 + it.sent_bytes)
        });
        let model = predict(&scene, "run.json");
        assert_eq!((model.messages, model.bytes), real, "{ranks} ranks");
    }
}

#[test]
fn two_small_profiles_give_the_traffic_of_a_larger_run_and_reach_1024_ranks() {
    let scene = scene_with_shapes("ranks");
    for ranks in [4, 8, 16] {
        measure(
            &scene,
            &format!("{ranks}.json"),
            &format!("-n {ranks}"),
            "ring 20",
        );
    }
    let (real, extrapolated) = (
        predict(&scene, "16.json"),
        predict(&scene, "4.json 8.json -np 16"),
    );
    assert_eq!(
        (extrapolated.messages, extrapolated.bytes),
        (real.messages, real.bytes)
    );

    let far = predict(
        &scene,
        "4.json 8.json --ranks 1024 --hosts 1024 --latency 100s",
    );
    // Each step has an exchange, and ten rounds of a sum.
    assert_within(far.seconds / 2000.0, 11.0, 12.1);
    assert!(
        far.assumptions
            .iter()
            .any(|it| it.contains("from 4, 8 ranks"))
    );
    let alone = predict(&scene, "4.json --ranks 1024");
    assert!(
        alone
            .assumptions
            .iter()
            .any(|it| it.contains("one profile"))
    );
}
