//! With PostgreSQL and S3, the server's own disk holds nothing that it needs.

use rove_protocol::rest::{HostState, Job, JobState};
use rove_test_cli::grid::{Grid, LONG_LEASE, until};

use super::{Storage, flood, get, grid_on, replace_server};

#[test]
fn a_server_with_an_empty_data_folder_has_everything_and_adopts_running_jobs() {
    let mut grid = grid_on(Storage::production(), &["a"]);
    let ended = grid.submit(
        "act",
        &["-n", "2", "-c", "1"],
        &["flood", "20000", "complain", "oh", "write", "file", "made"],
    );
    grid.rove(&["wait", &ended]).succeeds();
    let suspended = grid.start_steps(&[]);
    grid.rove(&["suspend", &suspended]).succeeds();
    let running = grid.start_steps(&[]);
    // Large enough to go in several parts.
    let large = flood(140_000);
    grid.write("large", &large);
    let pending = grid.submit(
        "act",
        &["--host", "b", "--input", "large"],
        &["show", "large"],
    );
    let seen = |grid: &Grid| {
        let logs = [&ended, &suspended].map(|id| grid.rove(&["logs", id]));
        (
            logs.map(|it| (it.stdout, it.stderr)),
            grid.events(&ended),
            grid.job(&ended),
        )
    };
    let (before, old_token) = (seen(&grid), grid.token("token"));

    replace_server(&mut grid);
    assert!(seen(&grid) == before);
    assert_eq!(get(&grid, &format!("/jobs/{ended}/files/file")).1, "made");
    assert_eq!(
        grid.curl_as(&old_token, "/api/v1/jobs", &[])
            .json::<Vec<Job>>(200)
            .len(),
        4
    );
    grid.until_host("a", HostState::Up);
    grid.stop_and_verify(&running);
    assert_eq!(grid.job(&running).attempt.0, 1);
    grid.rove(&["resume", &suspended]).succeeds();
    grid.until_job(&suspended, |job| job.state == JobState::Running);
    for folder in ["steps.out", "reference"] {
        std::fs::remove_dir_all(grid.path(folder)).unwrap();
    }
    grid.stop_and_verify(&suspended);
    grid.start_agent("b");
    assert!(grid.rove(&["logs", "-f", &pending]).succeeds() == large);
    assert!(!grid.path("rove/server/rove.db").exists() && !grid.path("rove/server/store").exists());
}

#[test]
fn the_cache_stays_within_its_limit_and_is_not_trusted_after_another_server() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    grid.storage = Storage::production();
    grid.server_flags.push("--store-cache=3M".into());
    grid.start_server();
    grid.start_agent("a");
    let ids = [(); 3].map(|()| grid.submit("act", &[], &["flood", "32768"]));
    for id in ids.iter().chain(&ids) {
        assert!(grid.rove(&["logs", "-f", id]).succeeds() == flood(32768));
    }
    until("the cache to hold one log", || {
        (grid.on_disk("jobs").read_dir().unwrap().count() == 1).then_some(())
    });

    let id = grid.start_steps(&[]);
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.server = None;
    std::fs::rename(grid.path("rove/server/cache"), grid.path("stale")).unwrap();
    grid.start_server();
    grid.until_more_output(&id);
    let log = grid.stop_and_verify(&id);
    grid.server = None;
    std::fs::remove_dir_all(grid.path("rove/server/cache")).unwrap();
    std::fs::rename(grid.path("stale"), grid.path("rove/server/cache")).unwrap();
    grid.start_server();
    assert_eq!(grid.logs(&id), log);
}
