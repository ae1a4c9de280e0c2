//! Jobs that do not succeed keep their work, and go on from it.

use rove_protocol::rest::{Job, JobState};
use rove_test_cli::grid::{Grid, until};

use crate::hosts::lost_no_work;

/// Returns once the job has ended with a checkpoint that holds all that it has printed.
#[track_caller]
pub fn until_saved_at_a_limit(grid: &Grid, id: &str, code: i32, reason: &str) -> Job {
    let waited = grid.rove(&["wait", id]);
    waited.fails(code, reason);
    waited.fails(code, &format!("rove resume {id}"));
    let job = grid.job(id);
    assert!(job.resumable && job.last_checkpoint.is_some(), "{job:?}");
    job
}

#[test]
fn a_job_outlives_its_time_limit_and_a_cancel() {
    let grid = Grid::new(&["a"]);
    let flags = ["--threads", "4", "--cores", "1", "--time", "500ms"];
    let id = grid.submit("steps", &flags, &[]);
    let job = until_saved_at_a_limit(&grid, &id, 124, "reached its time limit of 500ms");
    assert!(job.usage.running_seconds >= 0.5);
    grid.until_idle("a");

    grid.rove(&["resume", &id])
        .fails(125, "give a longer --time");
    let path = format!("/jobs/{id}/resume");
    (grid.curl(&path, &["-d", r#"{"time": "100ms"}"#])).is_problem(
        409,
        "wrong_state",
        "has run for",
    );
    (grid.curl(&path, &["-d", r#"{"time": "0s"}"#])).is_problem(400, "bad_request", "longer");
    (grid.curl(&path, &["-d", r#"{"tmie": "1h"}"#])).is_problem(400, "bad_request", "tmie");
    grid.rove(&["resume", &id, "--time", "1h"]).succeeds();
    grid.until_running_on(&id, "a");
    grid.until_more_output(&id);
    lost_no_work(&grid, &id);

    grid.rove(&["cancel", &id]).succeeds();
    grid.until_idle("a");
    assert_eq!(grid.job(&id).last_checkpoint, job.last_checkpoint);
    grid.curl(&path, &["-X", "POST"]).json::<Job>(202);
    grid.until_running_on(&id, "a");
    grid.stop_and_verify(&id);
    grid.rove(&["resume", &id]).fails(125, "ended (succeeded)");
}

#[test]
fn a_job_on_two_hosts_outlives_its_time_limit() {
    let grid = Grid::new(&["a", "b"]);
    grid.write("seed.txt", "read by every rank\n");
    let flags = "-n 4 -c 2 --host a --host b --time 500ms --input seed.txt";
    let id = grid.submit("rounds", &rove_test_cli::grid::rounds::words(flags), &[]);
    until_saved_at_a_limit(&grid, &id, 124, "time limit");
    grid.rove(&["resume", &id, "--time", "1h"]).succeeds();
    grid.until_attempt_runs(&id, 2);
    grid.stop_and_verify_rounds(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn a_job_stops_at_its_time_limit_while_the_server_is_away() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.start_steps(&["--time", "3s"]);
    grid.server = None;
    std::thread::sleep(std::time::Duration::from_secs(6));
    grid.start_server();
    let job = until_saved_at_a_limit(&grid, &id, 124, "time limit");
    assert!(job.usage.running_seconds < 6.0, "{job:?}");
}

#[test]
fn a_job_that_has_failed_or_was_cancelled_keeps_its_inputs_and_checkpoint() {
    let grid = Grid::new(&["a"]);
    grid.write("deck", "kept\n");
    let words = ["say", "once", "show", "deck", "show", "missing"];
    let id = grid.submit("act", &["--input", "deck"], &words);
    for attempt in 1..=2 {
        grid.rove(&["wait", &id]).fails(99, "exited with code 99");
        assert_eq!(grid.job(&id).attempt.0, attempt);
        assert_eq!(grid.logs(&id), "once\nkept\n");
        grid.rove(&["resume", &id]).succeeds();
    }
    grid.rove(&["wait", &id]).fails(99, "exited with code 99");
    grid.until_idle("a");

    let id = grid.start_steps(&[]);
    grid.rove(&["suspend", &id]).succeeds();
    grid.rove(&["cancel", &id]).succeeds();
    grid.rove(&["resume", &id]).succeeds();
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn resuming_an_array_undoes_its_suspension_before_it_takes_up_what_has_ended() {
    let mut grid = Grid::new(&[]);
    let array = grid.submit("act", &["--array", "1-3", "-c", "1"], &["say", "done"]);
    let states = |grid: &Grid| -> Vec<JobState> {
        let jobs: Vec<Job> = grid.json(&["status", &array]);
        jobs.iter().map(|job| job.state).collect()
    };
    let first = grid.json::<Vec<Job>>(&["status", &array])[0].id.to_string();
    grid.rove(&["suspend", &array]).succeeds();
    grid.rove(&["cancel", &first]).succeeds();
    grid.rove(&["resume", &array]).succeeds();
    use JobState::{Cancelled, Pending, Succeeded};
    assert_eq!(states(&grid), [Cancelled, Pending, Pending]);
    grid.rove(&["resume", &array]).succeeds();
    grid.start_agent("a");
    until("the array", || {
        (states(&grid) == [Succeeded; 3]).then_some(())
    });
}
