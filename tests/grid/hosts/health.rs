//! Hosts that cannot start jobs, or cannot confine them. `make chaos` has really full disks.

use std::fs;

use rove_protocol::rest::{HostState, JobState};
use rove_test_cli::grid::{Grid, guest, start};

use super::{host_named, lost_no_work};
use crate::access::new_token;

#[test]
fn a_host_that_cannot_start_runners_is_closed_until_it_can() {
    let mut grid = Grid::new(&["b"]);
    let script = "test -e broken && echo 'no such library' >&2 && exit 1\nexec \"$@\"\n";
    grid.write("launch", script);
    grid.start_agent_with("a", &["--launcher", "/bin/sh launch"]);
    let staying = grid.start_steps(&[]);
    let busy = grid.submit("act", &["--host", "b"], &["sleep"]);
    grid.until_running_on(&busy, "b");

    grid.write("broken", "");
    let array = grid.submit("act", &["--array", "1-10", "-c", "1"], &["say", "ran"]);
    grid.until_host("a", HostState::Closed);
    let reason = host_named(&grid, "a").unwrap().reason.unwrap();
    assert!(reason.contains("no such library"), "{reason}");
    let last = (array.parse::<u64>().unwrap() + 10).to_string();
    let waiting = grid.job(&last);
    assert_eq!((waiting.state, waiting.attempt.0), (JobState::Pending, 1));
    assert!(waiting.reason.unwrap().contains("host a is closed"));
    grid.until_more_output(&staying);

    fs::remove_file(grid.path("broken")).unwrap();
    grid.rove(&["wait", &array]).succeeds();
    assert_eq!(grid.logs(&array), "ran\n".repeat(10));
    grid.stop_and_verify(&staying);
    lost_no_work(&grid, &staying);
}

#[test]
fn a_host_without_guards_runs_only_admins_jobs_unless_it_trusts_users() {
    let mut grid = Grid::new(&[]);
    let old_kernel = super::compile_c(&grid, "old_kernel", &[]);
    let flags = ["--launcher", old_kernel.to_str().unwrap(), "--trust-users"];
    grid.start_agent_with("a", &flags[..2]);
    let mut submit = grid.command(&["submit", &guest("act"), "--", "say", "runs"]);
    submit.env("ROVE_TOKEN", new_token(&grid, "ann", &[]));
    let users = start(&mut submit).finish().succeeds();
    let admins = grid.submit("act", &[], &[]);
    grid.rove(&["wait", &admins]).succeeds();
    let reason = grid.job(users.trim()).reason.unwrap();
    assert!(reason.contains("runs only admins'"), "{reason}");
    assert!(grid.rove(&["hosts"]).succeeds().contains("only admins'"));

    grid.start_agent_with("b", &flags);
    grid.rove(&["wait", users.trim()]).succeeds();
    assert_eq!(grid.job(users.trim()).hosts, ["b"]);
}
