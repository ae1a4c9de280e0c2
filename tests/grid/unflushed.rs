//! Rove gathers a flood of lines before it writes them. However a job ends, none is lost or repeated.

use rove_test_cli::grid::Grid;

use crate::keeping::until_saved_at_a_limit;

/// Gives how many lines the guest has printed, by its own count.
#[track_caller]
fn has_each_line_once(grid: &Grid, id: &str) -> usize {
    let log = grid.logs(id);
    grid.rove(&["fetch", id, "--output", "out"]).succeeds();
    let printed: usize = grid.read("out/count").parse().unwrap();
    for (number, line) in log.lines().enumerate() {
        assert_eq!(line, number.to_string());
    }
    // It may have been stopped between printing a line and counting it.
    let logged = log.lines().count();
    assert!(
        [printed, printed + 1].contains(&logged),
        "{logged} lines of {printed}"
    );
    printed
}

#[test]
fn at_the_time_limit() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("unflushed", &["--time", "2s"], &[]);
    until_saved_at_a_limit(&grid, &id, 124, "time limit");
    let first = has_each_line_once(&grid, &id);
    let longer = format!("{:.0}s", grid.job(&id).usage.running_seconds + 2.0);
    grid.rove(&["resume", &id, "--time", &longer]).succeeds();
    until_saved_at_a_limit(&grid, &id, 124, "time limit");
    assert!(has_each_line_once(&grid, &id) > first);
}

#[test]
fn at_a_cancel() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("unflushed", &[], &[]);
    grid.until_job(&id, |job| job.last_checkpoint.is_some());
    for attempt in 1..=2 {
        if attempt > 1 {
            grid.rove(&["resume", &id]).succeeds();
        }
        grid.until_attempt_runs(&id, attempt);
        grid.until_more_output(&id);
        grid.rove(&["cancel", &id]).succeeds();
        grid.rove(&["wait", &id]).fails(125, "cancelled");
        assert!(has_each_line_once(&grid, &id) > 3000);
    }
}

#[test]
fn at_a_trap() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("unflushed", &[], &["20000"]);
    for attempt in 1..=2 {
        if attempt > 1 {
            grid.rove(&["resume", &id]).succeeds();
        }
        grid.rove(&["wait", &id]).fails(134, "out of bounds");
        assert_eq!(grid.job(&id).attempt.0, attempt);
        assert_eq!(has_each_line_once(&grid, &id), 20000);
    }
}
