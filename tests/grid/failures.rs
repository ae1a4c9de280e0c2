//! Hosts, runners and servers that die, freeze and come back.

use std::fs;

use rove_protocol::rest::{EventKind, HostState, Job, JobState};
use rove_test_cli::grid::{Grid, is_alive, signal, until};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::process::Signal;

use crate::storage::grid_on;

const SHORT_LEASE: &str = "3s";

/// Checkpoints the job, and lets it print past that. Gives the log.
fn run_past_a_checkpoint(grid: &Grid, id: &str) -> String {
    grid.rove(&["checkpoint", id]).succeeds();
    grid.until_more_output(id)
}

#[test]
fn a_lost_agent_s_job_goes_on_from_its_checkpoint() {
    let mut grid = Grid::with_lease(SHORT_LEASE, &["a", "b"]);
    let id = grid.start_steps(&[]);
    let follower = grid.spawn(&["logs", "-f", &id]);
    until("the follower", || {
        follower.stdout().contains("step 1:").then_some(())
    });
    run_past_a_checkpoint(&grid, &id);
    let runner = grid.runners("a")[0];
    grid.agents.remove("a");
    until("the runner to die with its agent", || {
        (!is_alive(runner)).then_some(())
    });

    grid.until_running_on(&id, "b");
    let cut_to = grid
        .events(&id)
        .into_iter()
        .find_map(|event| match event.kind {
            EventKind::RolledBack { stdout, .. } => Some(stdout),
            _ => None,
        });
    assert!(cut_to.unwrap() > 0);
    grid.until_log_exceeds(&id, follower.stdout().len());
    let reference = grid.stop_and_verify(&id);
    let followed = follower.finish();
    assert!(
        followed.stderr.contains("goes back to checkpoint 1"),
        "{followed:?}"
    );
    assert_eq!(followed.succeeds(), reference);

    grid.start_agent("a");
    assert_eq!(grid.run_folders("a").len(), 0);
}

#[test]
fn a_frozen_agent_commits_nothing_once_its_job_has_moved() {
    let grid = Grid::with_lease(SHORT_LEASE, &["a", "b"]);
    let id = grid.start_steps(&["--every", "200ms"]);
    run_past_a_checkpoint(&grid, &id);
    let (agent, runner) = (grid.agents["a"].child.id(), grid.runners("a")[0]);
    signal(agent, Signal::STOP);
    grid.until_running_on(&id, "b");

    // The old attempt now has output, files and a result to hand in.
    grid.tell_to_stop("a");
    until("the old attempt to end", || {
        (!is_alive(runner)).then_some(())
    });
    signal(agent, Signal::CONT);
    grid.until_idle("a");
    grid.until_host("a", HostState::Up);
    grid.until_more_output(&id);

    let old_attempt = format!("/agent/v1/jobs/{id}/attempts/1");
    for (method, path) in [
        ("PUT", "logs/stdout"),
        ("POST", "checkpoints"),
        ("PUT", "files"),
    ] {
        let path = format!("{old_attempt}/{path}");
        let reply = grid.curl_as(
            &grid.token("agent-token"),
            &path,
            &["-X", method, "-d", "late"],
        );
        reply.is_problem(409, "fenced", "attempt 1");
    }
    grid.stop_and_verify(&id);
    assert!(grid.job(&id).attempt.0 >= 2);
}

#[test]
fn a_frozen_agent_keeps_a_job_that_no_other_host_took() {
    let grid = Grid::with_lease(SHORT_LEASE, &["a"]);
    let id = grid.start_steps(&[]);
    signal(grid.agents["a"].child.id(), Signal::STOP);
    let job = grid.until_job(&id, |job| job.state == JobState::Pending);
    assert!(job.reason.unwrap().contains("host a was lost"));
    signal(grid.agents["a"].child.id(), Signal::CONT);
    assert_eq!(grid.until_running_on(&id, "a").attempt.0, 1);
    grid.stop_and_verify(&id);
}

#[test]
fn jobs_and_followers_outlive_a_killed_server() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    let queued = grid.submit("act", &["--cores", "2"], &["say", "kept"]);
    let follower = grid.spawn(&["logs", "-f", &id]);
    let is_following =
        || follower.stdout().contains("step 1:") && follower.stderr().contains("passed");
    until("the follower", || is_following().then_some(()));

    grid.server = None;
    grid.rove(&["ls"]).fails(125, "cannot reach the server");
    let spooled = || {
        fs::metadata(grid.run_folders("a")[0].join("stdout"))
            .unwrap()
            .len()
    };
    let before = spooled();
    until("the job to run on", || {
        (spooled() > before + 1000).then_some(())
    });
    grid.start_server();

    grid.until_host("a", HostState::Up);
    grid.rove(&["checkpoint", &id]).succeeds();
    let reference = grid.stop_and_verify(&id);
    assert_eq!(grid.job(&id).attempt.0, 1);
    assert_eq!(follower.finish().succeeds(), reference);
    assert_eq!(grid.rove(&["logs", "-f", &queued]).succeeds(), "kept\n");

    let before: Vec<Job> = grid.json(&["ls"]);
    grid.server = None;
    grid.start_server();
    grid.until_host("a", HostState::Up);
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), before);
}

#[test]
fn a_job_survives_its_runner() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    run_past_a_checkpoint(&grid, &id);
    signal(grid.runners("a")[0], Signal::KILL);
    grid.until_job(&id, |job| {
        job.attempt.0 == 2 && job.state == JobState::Running
    });
    grid.stop_and_verify(&id);
}

#[test]
fn a_job_whose_runner_dies_on_several_sound_hosts_is_suspended_with_the_evidence() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.submit("steps", &["--threads", "4", "--cores", "1"], &[]);
    let waiter = grid.spawn(&["wait", &id]);
    for attempt in 1..=5 {
        let host = grid.until_attempt_runs(&id, attempt).hosts.remove(0);
        assert_eq!(host, ["b", "a"][attempt as usize % 2]);
        signal(grid.runners(&host)[0], Signal::ABORT);
    }
    let job = grid.until_job(&id, |job| job.state == JobState::Suspended);
    let reason = job.reason.unwrap();
    for evidence in ["5 times", "hosts a,b", "SIGABRT"] {
        assert!(reason.contains(evidence), "{reason}");
    }
    until("the waiter to be told", || {
        waiter.stderr().contains(&reason).then_some(())
    });
    grid.rove(&["resume", &id]).succeeds();
    grid.until_attempt_runs(&id, 6);
    grid.stop_and_verify(&id);
}

#[test]
fn a_stopped_agent_hands_its_jobs_back_at_once() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.start_steps(&[]);
    signal(grid.agents["a"].child.id(), Signal::TERM);
    grid.agents.remove("a").unwrap().finish().succeeds();
    assert_eq!(grid.run_folders("a").len(), 0);
    grid.until_running_on(&id, "b");
    grid.stop_and_verify(&id);
}

#[test]
fn the_source_goes_on_when_the_target_fails_or_dies() {
    let mut grid = Grid::new(&["a", "b", "c"]);
    let id = grid.start_steps(&[]);

    fs::remove_dir(grid.path("rove/agents/b/agent-runs")).unwrap();
    grid.rove(&["migrate", &id, "--to", "b"])
        .fails(125, "cannot make the job's folder");
    grid.until_more_output(&id);

    let migration = grid.begin_loading(&id, "a", "c", "c");
    grid.agents.retain(|name, _| name == "a");
    grid.start_agent("c");
    migration.finish().fails(125, "the move to host c failed");
    grid.until_more_output(&id);

    grid.stop_and_verify(&id);
    assert_eq!(grid.job(&id).attempt.0, 1);
}

#[test]
fn a_migration_completes_across_a_restart_of_the_server() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.start_steps(&[]);
    drop(grid.begin_loading(&id, "a", "b", "b"));
    grid.server = None;
    signal(grid.agents["b"].child.id(), Signal::CONT);
    grid.start_server();
    assert_eq!(grid.until_running_on(&id, "b").attempt.0, 2);
    grid.until_idle("a");
    grid.stop_and_verify(&id);
}

#[test]
fn a_checkpoint_that_cannot_be_stored_is_reported_and_the_job_runs_on() {
    // A folder refuses for good. A bucket that fails is waited for.
    let mut storage = crate::storage::Storage::chosen();
    storage.bucket = None;
    let grid = grid_on(storage, &["a", "b"]);
    let id = grid.start_steps(&[]);
    let in_the_way = format!("rove/server/store/jobs/{id}/live/chunks");
    grid.write(&in_the_way, "");
    grid.rove(&["checkpoint", &id])
        .fails(125, "the job runs on");
    grid.rove(&["migrate", &id, "--to", "b"])
        .fails(125, "the move to host b failed");
    grid.until_more_output(&id);
    fs::remove_file(grid.path(&in_the_way)).unwrap();
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    grid.stop_and_verify(&id);
}

#[test]
fn a_damaged_checkpoint_is_never_run() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    grid.rove(&["suspend", &id]).succeeds();
    let log = grid.logs(&id);
    let chunks = grid.blobs(&format!("jobs/{id}/live/chunks"));
    grid.put_blob(&chunks[0], "damaged");
    grid.rove(&["resume", &id]).succeeds();
    let job = grid.until_job(&id, |job| job.state == JobState::Suspended);
    assert!(job.reason.unwrap().contains("is damaged"));
    assert_eq!((grid.logs(&id), job.last_checkpoint), (log, Some(1)));
    grid.rove(&["resume", &id, "--from-start"]).succeeds();
    grid.until_running_on(&id, "a");
    grid.stop_and_verify(&id);
}

#[test]
fn a_checkpoint_clears_leftovers_first_and_waits_for_its_output() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("act", &[], &["say", "ready", "sleep"]);
    grid.until_log_exceeds(&id, 0);
    grid.rove(&["checkpoint", &id]).succeeds();
    let stored = format!("jobs/{id}");
    let leftover = format!(
        "{stored}/live/chunks/{}",
        rove_checkpoint::Digest::of(b"leftover")
    );
    grid.put_blob(&leftover, "leftover");

    // Without its output a checkpoint cannot commit.
    let (log, aside) = (
        grid.on_disk(&format!("{stored}/stdout")),
        grid.path("aside"),
    );
    let swap = || renameat_with(CWD, &log, CWD, &aside, RenameFlags::EXCHANGE).unwrap();
    fs::create_dir(&aside).unwrap();
    swap();
    let request = grid.spawn(&["checkpoint", &id]);
    until("the leftover to go", || {
        grid.blob(&leftover).is_none().then_some(())
    });
    grid.rove(&["logs", "-f", &id])
        .fails(125, "the server failed");
    assert_eq!(grid.job(&id).checkpoints, 1);

    // A log that has lost its end is sent again first.
    fs::write(&aside, "rea").unwrap();
    swap();
    request.finish().succeeds();
    assert_eq!(grid.logs(&id), "ready\n");
}

#[test]
fn a_frozen_runner_under_a_live_agent_is_replaced() {
    let grid = Grid::with_lease(SHORT_LEASE, &["a"]);
    let id = grid.start_steps(&[]);
    run_past_a_checkpoint(&grid, &id);
    signal(grid.runners("a")[0], Signal::STOP);
    grid.until_job(&id, |job| {
        job.attempt.0 > 1 && job.state == JobState::Running
    });
    let events = grid.events(&id);
    assert!(
        events
            .iter()
            .any(|it| it.message.contains("its runner was frozen")),
        "{events:?}"
    );
    grid.stop_and_verify(&id);
}

#[test]
fn a_damaged_checkpoint_gives_way_to_the_one_before() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    run_past_a_checkpoint(&grid, &id);
    grid.rove(&["suspend", &id]).succeeds();
    let manifests = until("the manifests", || grid.stored_manifests(&id));
    let (older, newer) = (manifests[0].chunks(), manifests[1].chunks());
    let chunk = newer.difference(&older).next().unwrap();
    grid.put_blob(&format!("jobs/{id}/live/chunks/{chunk}"), "damaged");
    grid.rove(&["resume", &id]).succeeds();
    grid.until_running_on(&id, "a");
    let told: String = grid.events(&id).into_iter().map(|it| it.message).collect();
    assert!(
        told.contains("checkpoint 2 cannot be used") && told.contains("back to checkpoint 1"),
        "{told}"
    );
    assert_eq!(grid.json::<Job>(&["checkpoint", &id]).checkpoints, 3);
    grid.stop_and_verify(&id);
}
