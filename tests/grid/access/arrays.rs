//! The commands that take an array's id.

use rove_protocol::rest::{Job, JobState};
use rove_test_cli::grid::Grid;

#[test]
fn an_array_is_awaited_read_fetched_and_removed_as_one() {
    let grid = Grid::new(&["a"]);
    let flags = ["--array", "4-6", "--cores", "1"];
    let array = grid.submit(
        "act",
        &flags,
        &["say", "hi", "write", "file", "x", "exit", "3"],
    );
    grid.rove(&["wait", &array]).fails(3, "3 failed");
    assert_eq!(grid.logs(&array), "hi\n".repeat(3));
    assert!(
        grid.rove(&["status", &array])
            .succeeds()
            .starts_with("array 1: 3 failed")
    );
    grid.rove(&["fetch", &array]).succeeds();
    assert_eq!(
        grid.read("act.out/4/file") + &grid.read("act.out/6/file"),
        "xx"
    );

    grid.rove(&["rm", "9", "2"]).fails(125, "there is no job 9");
    assert_eq!(grid.json::<Vec<Job>>(&["rm", &array]).len(), 2);
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
}

#[test]
fn an_array_is_suspended_resumed_and_cancelled_as_one() {
    let grid = Grid::new(&["a"]);
    let array = grid.submit("act", &["--array", "0-9%1", "--cores", "1"], &["sleep"]);
    grid.until_running_on("2", "a");
    grid.rove(&["rm", &array]).fails(125, "rove cancel 1");
    let suspended: Vec<Job> = grid.json(&["suspend", &array]);
    assert!(suspended.iter().all(|job| job.state == JobState::Suspended));
    grid.rove(&["resume", &array]).succeeds();
    grid.until_running_on("2", "a");

    let cancelled: Vec<Job> = grid.json(&["cancel", &array]);
    assert!(cancelled.iter().all(|job| job.state == JobState::Cancelled));
    assert_eq!(
        cancelled.iter().filter(|job| job.started.is_some()).count(),
        1
    );
    grid.rove(&["wait", &array]).fails(125, "10 cancelled");
}
