//! `rove resize --ranks`.

use std::fs;

use rove_protocol::rest::{Job, JobState};
use rove_test_cli::grid::{Grid, signal};
use rustix::process::Signal;

use super::{placement, words};

fn start(grid: &Grid, flags: &str) -> String {
    let id = grid.submit("malleable", &words(flags), &[]);
    grid.until_job(&id, |job| job.state == JobState::Running);
    id
}

/// Every round must have one line from each of the ranks that it had.
fn stop_and_verify(grid: &Grid, id: &str) {
    grid.stop(id);
    grid.rove(&["wait", id]).succeeds();
    let mut expected = Vec::new();
    for (round, line) in (1..).zip(grid.rank_log(id, 0).lines()) {
        let size: u32 = line.rsplit(' ').next().unwrap().parse().unwrap();
        expected.extend((0..size).map(|rank| format!("round {round}: rank {rank} of {size}")));
    }
    expected.sort();
    assert_eq!(super::sorted_lines(&grid.logs(id)), expected);
}

#[test]
fn a_world_grows_onto_more_hosts_and_shrinks_off_them() {
    let grid = Grid::new(&["a", "b"]);
    let id = start(&grid, "--threads 1");
    for (request, cores, expected) in [
        ("--ranks 4", 4, "a:0,1 b:2,3"),
        ("--ranks 3", 3, "a:0,1 b:2"),
        ("--ranks 1", 1, "a:0"),
        ("--ranks 1", 1, "a:0"),
        ("--ranks 3 --cores 2", 2, "a:0,1,2"),
        ("--ranks 2 --cores 1", 1, "a:0,1"),
    ] {
        let job: Job = grid.json(&[&["resize", &id], &words(request)[..]].concat());
        assert_eq!(
            (job.cores, &*placement(&job)),
            (cores, expected),
            "{request}"
        );
        assert_eq!(job.ranks.to_string(), words(request)[1]);
        let log = grid.until_more_lines(&id, job.ranks - 1, 2);
        assert!(log.contains(&format!("rank {} of {}\n", job.ranks - 1, job.ranks)));
    }
    grid.until_idle("b");
    stop_and_verify(&grid, &id);
}

#[test]
fn a_pending_change_refuses_the_next_and_outlives_a_breakdown() {
    let grid = Grid::new(&["a", "b"]);
    grid.write("busy", "");
    let id = start(&grid, "-n 3 -c 2 --host a --host b --input busy");
    let shrinking = grid.spawn(&["resize", &id, "--ranks", "2"]);
    let job = grid.until_attempt_runs(&id, 2);
    assert_eq!(job.ranks, 3);
    assert_eq!(
        job.reason.unwrap(),
        "waiting for the program to adapt to 2 ranks"
    );
    grid.rove(&["resize", &id, "--ranks", "4"])
        .fails(125, "has not yet adapted to 2 ranks");

    rove_test_cli::grid::until("the source to go", || {
        (grid.runners("b").len() == 1).then_some(())
    });
    signal(grid.runners("b")[0], Signal::KILL);
    let home = grid.until_attempt_runs(&id, 3).hosts.remove(0);
    for folder in grid.run_folders(&home) {
        // Earlier runs' folders may be half cleared away.
        let _ = fs::remove_file(folder.join("work/busy"));
    }
    let told = shrinking.finish();
    assert!(
        told.code == Some(0) && told.stderr.contains("has 2 ranks"),
        "{told:?}"
    );
    assert_eq!(grid.job(&id).ranks, 2);
    stop_and_verify(&grid, &id);
}
