//! Live migration and background checkpoints.

use rove_protocol::rest::{Checkpoint, EventKind, JobState};
use rove_test_cli::grid::{Grid, LONG_LEASE, signal};
use rustix::process::Signal;

const MIB: u64 = 1 << 20;

fn start_large(grid: &Grid, size: &str, hot: &str) -> String {
    let id = grid.submit("large", &["--cores", "1", "--host", "a"], &[size, hot]);
    grid.until_more_output(&id);
    // Reports lag, so the server may not yet know how large the job is.
    for _ in 0..4 {
        let before = grid.job(&id).usage.running_seconds;
        grid.until_job(&id, |job| job.usage.running_seconds > before);
    }
    id
}

/// Moves the job to b, has it check its memory there, and gives its checkpoints.
fn move_and_verify(grid: &Grid, id: &str) -> Vec<Checkpoint> {
    grid.rove(&["migrate", id, "--to", "b"]).succeeds();
    let checkpoints = grid.curl(&format!("/jobs/{id}/checkpoints"), &[]).json(200);
    grid.until_more_output(id);
    assert_eq!(grid.stop(id).state, JobState::Succeeded);
    assert!(grid.logs(id).ends_with("every word is right\n"));
    checkpoints
}

#[test]
fn a_large_job_stops_only_for_its_last_changes() {
    let grid = Grid::new(&["a", "b"]);
    let id = start_large(&grid, "96", "1");
    let checkpoints = move_and_verify(&grid, &id);
    let [first, .., last] = &checkpoints[..] else {
        panic!("nothing was sent ahead: {checkpoints:?}");
    };
    assert!(
        first.bytes_sent > 96 * MIB && last.bytes_sent < 8 * MIB,
        "{checkpoints:?}"
    );
    assert!(first.running_seconds < last.running_seconds);
    let is_timed =
        |kind| matches!(kind, EventKind::Migrated { pause_seconds: Some(time), .. } if time > 0.0);
    assert!(
        grid.events(&id)
            .into_iter()
            .any(|event| is_timed(event.kind))
    );
}

#[test]
fn a_job_that_rewrites_all_its_memory_still_moves() {
    let grid = Grid::new(&["a", "b"]);
    let id = start_large(&grid, "64", "64");
    let checkpoints = move_and_verify(&grid, &id);
    assert!(checkpoints.last().unwrap().bytes_sent > 0);
}

#[test]
fn where_writes_cannot_be_watched_digests_find_the_changes() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    grid.environment
        .insert("ROVE_WATCH_WRITES".into(), "off".into());
    grid.start_server();
    ["a", "b"].iter().for_each(|host| grid.start_agent(host));
    let id = start_large(&grid, "64", "1");
    let checkpoints = move_and_verify(&grid, &id);
    assert!(
        checkpoints.last().unwrap().bytes_sent < 8 * MIB,
        "{checkpoints:?}"
    );
}

#[test]
fn the_job_runs_on_until_its_target_is_ready() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_steps(&[]);
    let target = grid.agents["b"].child.id();
    signal(target, Signal::STOP);
    grid.rove(&["migrate", &id, "--to", "b", "--no-wait"])
        .succeeds();
    for _ in 0..5 {
        grid.until_more_output(&id);
    }
    let job = grid.job(&id);
    assert_eq!((job.state, job.checkpoints), (JobState::Migrating, 0));
    signal(target, Signal::CONT);
    grid.until_running_on(&id, "b");
    grid.stop_and_verify(&id);
}
