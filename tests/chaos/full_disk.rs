//! Disks that really fill up. Each is a small tmpfs in a mount namespace of its service, which needs
//! no privileges where the kernel allows user namespaces.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rove_protocol::rest::{EventKind, JobState};
use rove_test_support::Running;
use rustix::process::Signal;

use crate::harness::{Grid, LONG_LEASE, signal};

const MOUNT: &str = r#"mkdir -p "$0" && mount -t tmpfs -o size=48m none "$0" && exec "$@""#;
/// Enough for a job's output, but not for a checkpoint.
const LEFT_BYTES: u64 = 1 << 20;

/// Stands for `rove`, with a small disk at `folder`.
fn on_small_disk(folder: &str) -> Vec<&str> {
    let namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT];
    [&namespace[..], &[folder, env!("CARGO_BIN_EXE_rove")]].concat()
}

/// A path as the service sees it.
fn seen_by(service: &Running, path: &Path) -> PathBuf {
    format!("/proc/{}/root{}", service.child.id(), path.display()).into()
}

/// Gives the file that takes up the room.
fn fill(folder: &Path, left_bytes: u64) -> PathBuf {
    let path = folder.join("filler");
    let mut file = File::create(&path).unwrap();
    let error = io::copy(&mut io::Read::take(io::repeat(1), 1 << 30), &mut file).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StorageFull);
    file.set_len(file.metadata().unwrap().len() - left_bytes)
        .unwrap();
    path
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
    grid.start_agent_as(&on_small_disk("rove/agents/a"), "a", &[]);
    let data = seen_by(&grid.agents["a"], &grid.path("rove/agents/a"));
    let id = grid.start_steps(&[]);

    let filler = fill(&data, LEFT_BYTES);
    grid.rove(&["checkpoint", &id]).fails(125, "No space left");
    // What the failed checkpoint has written must not take the room of the job's own files.
    grid.until_more_lines(&id, 0, 400);
    fs::remove_file(filler).unwrap();
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();

    let is_cleared = || fs::read_dir(data.join("agent-runs")).unwrap().count() == 0;
    crate::harness::until("the source to be cleared", || is_cleared().then_some(()));
    fill(&data, LEFT_BYTES);
    (grid.rove(&["migrate", &id, "--to", "a"])).fails(125, "No space left");
    grid.agents.remove("a");
    grid.stop_and_verify(&id);
    let events = grid.events(&id);
    let is_interrupted = events.iter().any(|it| it.kind == EventKind::Interrupted);
    assert!(!is_interrupted, "{events:?}");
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
    crate::harness::until("output to be refused", || {
        let metrics = grid.curl_as("", "/metrics", &[]).body;
        metrics.contains("status=\"507\"").then_some(())
    });
    grid.tell_to_stop("a");
    let stop = grid.run_folders("a")[0].join("work/stop");
    crate::harness::until("the guest to end", || (!stop.exists()).then_some(()));
    assert!(!grid.job(&id).state.has_ended());

    grid.rove(&["rm", &old]).succeeds();
    grid.stop_and_verify(&id);
    assert_eq!(grid.job(&id).attempt.0, 2);
}
