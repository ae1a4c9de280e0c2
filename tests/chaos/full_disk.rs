//! A full disk delays, and drops nothing.

use std::fs;
use std::path::{Path, PathBuf};

use rove_protocol::rest::{EventKind, HostState, Job, JobState};
use rove_test_cli::grid::{Grid, LONG_LEASE, signal, until};
use rove_test_support::{Running, fill};
use rustix::process::Signal;

use crate::disk::{fill_host, on_small_disk, start_agent_on_small_disk};

/// Enough for a job's output, but not for a checkpoint.
const LEFT_BYTES: u64 = 1 << 20;

/// A path as the service sees it.
fn seen_by(service: &Running, path: &Path) -> PathBuf {
    format!("/proc/{}/root{}", service.child.id(), path.display()).into()
}

#[track_caller]
fn was_never_interrupted(grid: &Grid, id: &str) {
    let events = grid.events(id);
    let is_interrupted = events.iter().any(|it| it.kind == EventKind::Interrupted);
    assert!(!is_interrupted, "{events:?}");
}

fn has_reason(job: &Job, words: &str) -> bool {
    job.reason.as_ref().is_some_and(|it| it.contains(words))
}

#[test]
fn a_job_runs_on_while_the_server_s_store_is_full() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    let args = ["server", "--listen", "127.0.0.1:0", "--min-free", "0B"];
    let server = grid.start_as(&on_small_disk("rove/server/store"), &args, "listening");
    let store = seen_by(&server, &grid.path("rove/server/store"));
    (grid.server, grid.url) = (Some(server), grid.read("rove/server/url").trim().into());
    ["a", "b"].iter().for_each(|host| grid.start_agent(host));
    let id = grid.start_steps(&[]);

    let filler = fill(&store, LEFT_BYTES);
    grid.rove(&["checkpoint", &id]).fails(125, "full");
    grid.rove(&["migrate", &id, "--to", "b"]).fails(125, "full");
    fs::remove_file(filler).unwrap();
    grid.until_more_output(&id);
    grid.rove(&["checkpoint", &id]).succeeds();

    // With no byte left, the output waits too, and the stored checkpoint still restores.
    let filler = fill(&store, 0);
    grid.rove(&["checkpoint", &id]).fails(125, "full");
    signal(grid.runners("a")[0], Signal::KILL);
    grid.until_job(&id, |job| {
        job.attempt.0 == 2 && job.state == JobState::Running
    });
    fs::remove_file(filler).unwrap();
    grid.stop_and_verify(&id);
}

#[test]
fn a_job_runs_on_and_stays_away_while_a_host_s_disk_is_full() {
    let mut grid = Grid::new(&["b"]);
    start_agent_on_small_disk(&mut grid, "a", &[]);
    let id = grid.start_steps(&[]);

    let filler = fill_host(&grid, "a", LEFT_BYTES);
    grid.rove(&["checkpoint", &id]).fails(125, "No space left");
    // What the failed checkpoint has written must not take the room of the job's own files.
    grid.until_more_lines(&id, 0, 400);
    fs::remove_file(filler).unwrap();
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();

    grid.until_idle("a");
    fill_host(&grid, "a", LEFT_BYTES);
    (grid.rove(&["migrate", &id, "--to", "a"])).fails(125, "No space left");
    grid.agents.remove("a");
    grid.stop_and_verify(&id);
    was_never_interrupted(&grid, &id);
}

#[test]
fn a_full_host_is_closed_and_destroys_no_job() {
    let mut grid = Grid::new(&["b", "c"]);
    start_agent_on_small_disk(&mut grid, "a", &[]);
    let busy = grid.submit("act", &["--host", "b"], &["sleep"]);
    let flags = ["--threads", "4", "--cores", "1", "--host", "c"];
    let id = grid.submit("steps", &flags, &[]);
    grid.until_running_on(&busy, "b");
    grid.until_running_on(&id, "c");

    // The host has yet to notice, so it is sent some of these jobs.
    let filler = fill_host(&grid, "a", 0);
    grid.rove(&["drain", "c", "--no-wait"]).succeeds();
    let array = grid.submit("act", &["--array", "1-50", "-c", "1"], &["say", "ran"]);
    grid.until_host("a", HostState::Closed);
    grid.until_job(&id, |job| {
        has_reason(job, "host a is closed") && has_reason(job, "No space left")
    });
    let jobs: Vec<Job> = grid.json(&["ls"]);
    assert!(jobs.iter().all(|job| !job.state.has_ended()), "{jobs:?}");

    fs::remove_file(filler).unwrap();
    grid.rove(&["wait", &array]).succeeds();
    assert_eq!(grid.logs(&array), "ran\n".repeat(50));
    grid.stop_and_verify(&id);
}

#[test]
fn files_that_take_most_of_the_disk_are_delivered() {
    let mut grid = Grid::new(&[]);
    start_agent_on_small_disk(&mut grid, "a", &[]);
    let id = grid.submit("act", &[], &["fill", "large", "40960"]);
    grid.rove(&["wait", &id]).succeeds();
    grid.rove(&["fetch", &id]).succeeds();
    let expected: String = (0..40960).map(|line| format!("{line:01023}\n")).collect();
    assert!(grid.read("act.out/large") == expected);
}

#[test]
fn one_job_outlives_a_time_limit_a_cancel_and_a_full_host_with_each_line_logged_once() {
    let mut grid = Grid::new(&[]);
    start_agent_on_small_disk(&mut grid, "a", &[]);
    let id = grid.submit("steps", &["--threads", "4", "-c", "1", "--time", "1s"], &[]);
    grid.rove(&["wait", &id]).fails(124, "time limit");
    grid.rove(&["resume", &id, "--time", "1h"]).succeeds();
    grid.until_running_on(&id, "a");
    grid.until_more_output(&id);
    grid.rove(&["cancel", &id]).succeeds();
    grid.until_idle("a");

    let filler = fill_host(&grid, "a", 0);
    grid.until_host("a", HostState::Closed);
    grid.rove(&["resume", &id]).succeeds();
    assert!(has_reason(&grid.job(&id), "host a is closed"));
    fs::remove_file(filler).unwrap();
    grid.until_running_on(&id, "a");
    grid.until_more_output(&id);

    let filler = fill_host(&grid, "a", 0);
    grid.until_job(&id, |job| has_reason(job, "room on the disk of host a"));
    fs::remove_file(filler).unwrap();
    until("the job to go on", || {
        grid.job(&id).reason.is_none().then_some(())
    });
    grid.until_more_lines(&id, 0, 200);
    grid.stop_and_verify(&id);
    was_never_interrupted(&grid, &id);
}

#[test]
fn a_resumed_job_s_lines_and_files_wait_for_room_which_rm_can_make() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    let args = [
        "server",
        "--listen",
        "127.0.0.1:0",
        "--data",
        "disk",
        "--min-free",
        "16M",
    ];
    let server = grid.start_as(&on_small_disk("disk"), &args, "listening");
    let data = seen_by(&server, &grid.path("disk"));
    for name in ["url", "token", "agent-token"] {
        grid.write(
            &format!("rove/server/{name}"),
            fs::read(data.join(name)).unwrap(),
        );
    }
    (grid.server, grid.url) = (Some(server), grid.read("rove/server/url").trim().into());
    grid.start_agent("a");
    let old = grid.submit("act", &[], &["flood", "200000"]);
    grid.rove(&["wait", &old]).succeeds();
    let id = grid.start_steps(&[]);
    grid.rove(&["suspend", &id]).succeeds();

    // What is left is the database's, which is on the same disk.
    fill(&data, 3 << 20);
    grid.rove(&["resume", &id]).succeeds();
    grid.until_job(&id, |job| job.state == JobState::Running);
    rove_test_cli::grid::until("output to be refused", || {
        let metrics = grid.curl_as("", "/metrics", &[]).body;
        metrics.contains("status=\"507\"").then_some(())
    });
    grid.tell_to_stop("a");
    let stop = grid.run_folders("a")[0].join("work/stop");
    rove_test_cli::grid::until("the guest to end", || (!stop.exists()).then_some(()));
    assert!(!grid.job(&id).state.has_ended());

    grid.rove(&["rm", &old]).succeeds();
    grid.stop_and_verify(&id);
    assert_eq!(grid.job(&id).attempt.0, 2);
}
