//! The summary of a job that is watched, resized, saved and moved.

use std::time::Duration;

use rove_engine::Outcome;
use rove_test_cli::STOPPED;
use rove_test_cli::local::{self, Scene};
use rove_test_engine::Share;

use crate::{assert_about, messages, read, region, regions, start, summary};

const STEP: Duration = Duration::from_millis(15);

#[test]
fn it_is_kept_over_looks_resizes_crashes_and_restores() {
    let mut run = start("shapes.c", 1, 4, 1, 60);
    let mut useful = 0.0;
    for _ in 0..8 {
        run.run_for(STEP);
        run.job().resize(2).unwrap();
        run.run_for(STEP);
        summary(&run);
        if !run.pause() {
            break;
        }
        let (manifest, before) = (run.checkpoint(), summary(&run));
        assert!(before.ranks[0].total().useful >= useful && !before.finished);
        useful = before.ranks[0].total().useful;
        // What follows the checkpoint is lost, and so is its time.
        run.run_for(STEP);
        run.restore(&manifest, 1);
        let after = summary(&run);
        assert_eq!(after.seconds, before.seconds);
        assert_eq!(after.ranks[0].total().useful, useful);
    }
    assert_eq!(run.finish().0, Outcome::Exited(0));
    let summary = summary(&run);
    regions::assert_counts(&summary, 60);
    let stays = &summary.ranks[0].stays;
    assert!(stays.len() <= 2, "{stays:#?}");
    assert_about(
        "stays",
        stays.iter().map(|stay| stay.seconds).sum(),
        summary.seconds,
    );
}

#[test]
fn a_running_job_shows_the_region_that_it_is_in_and_a_pause_is_in_no_total() {
    let run = start("shapes.c", 1, 4, 1, 1 << 30);
    run.job().resume();
    rove_test_support::wait_until("some rounds", || {
        let summary = summary(&run);
        let has_all = summary.ranks[0].regions.len() == 3;
        (has_all && region(&summary, "mixed").calls >= 3).then_some(())
    });
    assert!(run.pause());
    let paused = summary(&run);
    std::thread::sleep(STEP);
    assert_eq!(summary(&run), paused);
}

#[test]
fn it_moves_with_each_rank() {
    let mut run = start("ring.c", 4, 1, 1, 50);
    let placements: [&[&[u32]]; 3] = [
        &[&[0, 2], &[1, 3]],
        &[&[3], &[0, 1], &[2]],
        &[&[0, 1, 2, 3]],
    ];
    let mut hosts = 1;
    for placement in placements.iter().cycle().take(7) {
        run.run_for(STEP);
        if !run.pause() {
            break;
        }
        let share = |ranks: &&[u32]| Share {
            ranks: ranks.to_vec(),
            cores: 1,
        };
        let manifest = run.checkpoint();
        if manifest.ranks.iter().any(|rank| rank.exit.is_some()) {
            break;
        }
        run.restore_on(&manifest, &placement.iter().map(share).collect::<Vec<_>>());
        hosts = placement.len();
    }
    assert_eq!(run.finish().0, Outcome::Exited(0));
    let summary = summary(&run);
    assert_eq!(
        (summary.hosts.len(), summary.cores() as usize),
        (hosts, hosts)
    );
    messages::assert_counts(&summary, 50);
}

#[test]
fn ranks_that_leave_the_world_and_come_back_keep_theirs() {
    let scene = Scene::with("malleable");
    scene.stop_at_gate("run malleable.wasm -n 3 --checkpoint saved --profile profile.json");
    assert!(!read(&scene).finished);
    let reductions = |ranks: u32, gates: &[u32]| {
        let mut job = scene.start(&format!(
            "restore saved -n {ranks} -c 1 --profile profile.json"
        ));
        gates.iter().for_each(|&gate| job.go_on_to_gate(gate));
        match gates {
            [] => job.finish(0),
            _ => job.stop(),
        };
        let summary = read(&scene);
        assert_eq!(
            (summary.world_size, summary.hosts[0].ranks.len() as u32),
            (ranks, ranks)
        );
        let of_one_int = |rank: &rove_profile::summary::Rank| -> u64 {
            let kind = rove_profile::summary::CollectiveKind::AllReduce;
            let all = rank.mpi.collectives.iter();
            all.filter(|it| it.kind == kind && it.bytes == 4 * it.calls)
                .map(|it| it.calls)
                .sum()
        };
        summary.ranks.iter().map(of_one_int).collect::<Vec<u64>>()
    };
    assert_eq!(reductions(1, &[2, 3]), [3, 1, 1]);
    assert_eq!(reductions(2, &[]), [4, 2, 1]);
}

#[test]
fn a_checkpoint_without_a_summary_starts_one() {
    let scene = Scene::empty();
    scene.copy(&local::source("fixtures/v1"), "saved");
    scene.run(
        "restore saved --stop-after 0s --profile profile.json",
        STOPPED,
    );
    assert_eq!(read(&scene).ranks[0].total().useful, 0.0);
    scene.run("restore saved --profile profile.json", 0);
    assert!(read(&scene).ranks[0].total().useful > 0.0);
}
