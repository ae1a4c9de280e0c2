//! What each job and user stores, and for how long.

use rove_protocol::rest::{Job, JobState};
use rove_protocol::storage::Storage as Report;
use rove_test_cli::grid::{Grid, until};

use super::{Storage, bytes_under, grid_on, restart_and_sweep, until_counted, until_gone};
use crate::access::new_token;

super::on_both!(a_job_s_bytes_follow_what_the_store_has);

fn a_job_s_bytes_follow_what_the_store_has(storage: Storage) {
    let mut grid = grid_on(storage, &[]);
    let id = grid.submit("steps", &["--threads", "4", "--cores", "1"], &[]);
    assert!(grid.job(&id).stored_bytes >= bytes_under(&grid, "parts"));
    let uploaded = until_counted(&grid, &id);
    grid.start_agent("a");
    let printed = grid.until_log_exceeds(&id, 10_000).len() as u64;
    until("its output to count", || {
        (grid.job(&id).stored_bytes > uploaded + printed).then_some(())
    });
    grid.rove(&["suspend", &id]).succeeds();
    let saved = until_counted(&grid, &id);
    assert!(saved > uploaded + (4 << 20));
    restart_and_sweep(&mut grid, &id);

    grid.rove(&["resume", &id]).succeeds();
    grid.stop(&id);
    until_gone(&grid, "parts");
    until_gone(&grid, &format!("jobs/{id}/live"));
    let left = until_counted(&grid, &id);
    assert!(left < saved);
    assert_eq!(grid.json::<Report>(&["storage"]).bytes, left);
    let metrics = grid.curl_as("", "/metrics", &[]).body;
    assert!(
        metrics.contains(&format!("rove_stored_bytes {left}\n")),
        "{metrics}"
    );
}

#[test]
fn a_user_sees_its_own_bytes_and_what_jobs_share_counts_once() {
    let mut grid = Grid::new(&[]);
    let input = 1 << 20;
    grid.write("data", "x".repeat(input as usize));
    let array = grid.submit("act", &["--array", "1-5", "--input", "data"], &[]);
    let token = new_token(&grid, "ada", &[]);
    grid.environment.insert("ROVE_TOKEN".into(), token);
    grid.submit("act", &["--input", "data"], &[]);
    let own: Report = grid.json(&["storage"]);
    grid.rove(&["storage", "rm", &array]).fails(125, "admin");
    grid.environment.clear();

    let all: Report = grid.json(&["storage"]);
    let users = |report: &Report| -> Vec<String> {
        (report
            .users
            .iter()
            .map(|it| format!("{} {}", it.name, it.jobs)))
        .collect()
    };
    assert_eq!(users(&own), ["ada 1"]);
    assert_eq!(users(&all), ["ada 1", "admin 5"]);
    let parts = bytes_under(&grid, "parts");
    for bytes in [own.bytes, all.bytes, all.users[0].bytes, all.users[1].bytes] {
        assert!((parts..parts + input).contains(&bytes), "{all:?}");
    }
    let shown = grid.rove(&["storage"]).succeeds();
    assert!(
        shown.contains("ada") && shown.contains("kept until `rove rm`"),
        "{shown}"
    );
}

#[test]
fn with_a_retention_ended_jobs_go_and_no_others() {
    let mut grid = Grid::new(&["a"]);
    let succeeded = grid.submit("act", &[], &["write", "file", "made"]);
    grid.rove(&["wait", &succeeded]).succeeds();
    let [cancelled, pending, suspended] = [(); 3].map(|()| grid.submit("act", &["-c", "64"], &[]));
    grid.rove(&["suspend", &suspended]).succeeds();
    let states = |grid: &Grid| -> Vec<JobState> {
        (grid.json::<Vec<Job>>(&["ls"]).iter().map(|job| job.state)).collect()
    };

    grid.server = None;
    (grid.rove(&["server", "--retention", "0s"])).fails(2, "--retention");
    grid.server_flags.push("--retention=1s".into());
    grid.start_server();
    until_gone(&grid, &format!("jobs/{succeeded}"));
    grid.rove(&["cancel", &cancelled, "--no-wait"]).succeeds();
    until("the cancelled job to go", || {
        (states(&grid).len() == 2).then_some(())
    });
    until_gone(&grid, &format!("jobs/{cancelled}"));
    assert_eq!(states(&grid), [JobState::Pending, JobState::Suspended]);
    assert!(grid.job(&pending).stored_bytes > 0);
    assert!(
        grid.rove(&["storage"])
            .succeeds()
            .contains("1s after its end")
    );
}
