//! The MPI bindings, and the malleable sample.

use std::process::Command;

use rove_test_cli::STOPPED;
use rove_test_cli::grid::{self, Grid};
use rove_test_support::{finish, repository, scratch};

use crate::samples::finish_in_pieces;
use crate::{module, scene_with};

#[test]
fn every_call_works_on_several_numbers_of_ranks() {
    let scene = scene_with("bindings");
    for ranks in [2, 3, 8] {
        let ended = scene.run(&format!("run bindings.wasm -n {ranks}"), 0);
        assert_eq!(ended.text(), format!("verified on {ranks} ranks\n"));
    }
}

#[test]
fn every_call_survives_checkpoints() {
    let scene = scene_with("bindings");
    scene.run(
        "run bindings.wasm -n 3 --checkpoint saved --stop-after 5ms -- 30",
        STOPPED,
    );
    assert_eq!(
        finish_in_pieces(&scene, String::new(), &[1, 2]),
        "verified on 3 ranks\n"
    );
}

#[test]
fn an_error_or_an_abort_on_one_rank_ends_the_job() {
    let scene = scene_with("bindings");
    scene
        .run("run bindings.wasm -n 3 -- fail", 1)
        .says("there is no rank 1000 among 3");
    scene.run("run bindings.wasm -n 3 -- abort", 42);
}

#[test]
fn the_examples_in_the_documentation_run_on_rove() {
    module("probe"); // The library is built by now.
    let stdout = finish(
        Command::new(rove_test_support::rove())
            .args([
                "cargo",
                "test",
                "--release",
                "--locked",
                "--doc",
                "--package=rove-guest",
            ])
            // Only so does rustdoc check that an example fails to compile for the stated reason.
            .env("RUSTC_BOOTSTRAP", "1")
            .arg("--target-dir")
            .arg(scratch("rust-guests"))
            .current_dir(repository("")),
    )
    .succeeds();
    let has_run = |line: &str| line.contains("run_elastic") && line.ends_with(") ... ok");
    assert!(stdout.lines().any(has_run), "{stdout}");
}

#[test]
fn the_inverse_problem_has_one_answer_on_any_ranks_and_over_restores() {
    let scene = scene_with("inverse");
    let reference = scene.run("run inverse.wasm -- 20", 0);
    assert!(reference.text().ends_with("verified\n"));
    assert!(
        scene
            .run("run inverse.wasm -- 10", 0)
            .text()
            .ends_with("verified\n")
    );
    // More workers than batches, too.
    assert_eq!(
        scene.run("run inverse.wasm -n 35 -- 20", 0).text(),
        reference.text()
    );
    let first = scene.run(
        "run inverse.wasm -n 4 --checkpoint saved --stop-after 5ms -- 20",
        STOPPED,
    );
    assert_eq!(
        finish_in_pieces(&scene, first.text().into(), &[1, 2]),
        reference.text()
    );
}

/// The sample's lines about changes, without their generations.
fn sizes(stderr: &str) -> Vec<u32> {
    let size = |line: &str| line.split_once(" ranks from generation")?.0.parse().ok();
    stderr.lines().filter_map(size).collect()
}

/// Long enough to outlast any test's changes, which is then cut short.
const ENDLESS: &str = "1000000";

#[test]
fn the_inverse_problem_has_one_answer_whatever_resizes_happen() {
    let scene = scene_with("inverse");
    let start = "run inverse.wasm -n 2 --checkpoint saved --stop-after 5ms -- 60";
    let first = scene.run(start, STOPPED);
    let (mut printed, mut said) = (first.text().to_owned(), first.stderr);
    let wanted = [5, 1, 3, 2];
    for ranks in wanted {
        // Short pieces, so that checkpoints land in the middle of changes too.
        for piece in 1.. {
            let line = format!("restore saved --ranks {ranks} --stop-after {piece}ms");
            let ended = scene.run(&line, STOPPED);
            printed += ended.text();
            said += &ended.stderr;
            if sizes(&said).last() == Some(&ranks) {
                break;
            }
        }
    }
    printed += scene.run("restore saved", 0).text();
    assert_eq!(sizes(&said), wanted);
    assert_eq!(printed, scene.run("run inverse.wasm -n 3 -- 60", 0).text());
    assert!(printed.ends_with("verified\n"));
}

#[test]
fn the_inverse_problem_grows_over_two_hosts_and_shrinks_again() {
    let (grid, inverse) = (Grid::new(&["a", "b"]), module("inverse"));
    let submit = [
        "submit",
        inverse.to_str().unwrap(),
        "-n",
        "2",
        "--threads",
        "1",
        "--",
        ENDLESS,
    ];
    let id = grid.rove(&submit).succeeds().trim().to_owned();
    let generations = || grid.logs(&id).lines().count();
    let go_on = || {
        let so_far = generations();
        grid::until("more generations", || {
            (generations() > so_far + 2).then_some(())
        });
    };
    for (ranks, hosts) in [("4", 2), ("1", 1)] {
        go_on();
        grid.rove(&["resize", &id, "--ranks", ranks, "--cores", ranks])
            .succeeds();
        grid.until_job(&id, |job| job.hosts.len() == hosts);
    }
    go_on();
    let printed = grid.logs(&id);
    grid.rove(&["cancel", &id]).succeeds();

    let count = printed.lines().count().max(10);
    let reference = scene_with("inverse").run(&format!("run inverse.wasm -n 3 -- {count}"), 0);
    assert!(reference.text().starts_with(&printed), "{printed}");
}
