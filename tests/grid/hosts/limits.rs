//! A job's share of a host, and what is left of jobs that went wrong.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use rove_protocol::rest::Job;
use rove_test_cli::grid::{Grid, until};

use super::lost_no_work;
use crate::recovery::stop_and_verify_large;

#[test]
fn a_job_whose_files_pass_the_limit_is_saved_and_goes_on_where_they_fit() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("small", &["--job-disk", "1M"]);
    grid.start_agent("large");
    let cases = [
        ("files", "small", "passed the limit of 1MiB on host small"),
        ("unlinked", "small", "raise the agent's --job-disk"),
        ("deep", "large", "deeper than a path can name"),
    ];
    let submit = |(way, host, _)| grid.submit("hoard", &["-c", "1", "--host", host], &[way]);
    let ids = cases.map(submit);
    for (id, (_, _, reason)) in ids.iter().zip(cases) {
        grid.rove(&["wait", id]).fails(125, reason);
        assert_eq!(grid.job(id).attempt.0, 1);
        assert_eq!(grid.logs(id), "hoarding\n");
    }
    grid.until_idle("small");
    grid.until_idle("large");
    for id in &ids[..2] {
        grid.rove(&["resume", id]).succeeds();
        grid.until_running_on(id, "large");
        lost_no_work(&grid, id);
    }
    let id = grid.submit("act", &["--host", "small"], &["write", "small", "file"]);
    grid.rove(&["wait", &id]).succeeds();
}

#[test]
fn a_job_finds_a_host_that_allows_its_files_and_is_moved_to_no_other() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("a", &["--job-disk", "1M"]);
    grid.start_agent("b");
    let id = grid.submit("hoard", &["-c", "1"], &["files"]);
    assert_eq!(grid.until_running_on(&id, "b").attempt.0, 2);
    grid.rove(&["migrate", &id, "--to", "a"])
        .fails(125, "allows a job 1.0 MiB of files");
    grid.rove(&["drain", "b"]).succeeds();
    assert!(grid.job(&id).reason.unwrap().contains("--job-disk"));
    grid.rove(&["undrain", "b"]).succeeds();
    grid.until_running_on(&id, "b");
    lost_no_work(&grid, &id);
}

#[test]
fn jobs_that_reserve_no_memory_are_held_to_what_their_host_offers() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("a", &["--cores", "4", "--memory", "100M"]);
    let ids = [(); 4].map(|()| grid.submit("large", &["-c", "1"], &["40", "0"]));
    until("two jobs to make way", || {
        let jobs: Vec<Job> = grid.json(&["ls"]);
        let waits = |job: &&Job| job.hosts.is_empty() && job.started.is_some();
        (jobs.iter().filter(waits).count() == 2 && grid.runners("a").len() == 2).then_some(())
    });
    for id in &ids {
        stop_and_verify_large(&grid, id);
        lost_no_work(&grid, id);
    }
}

#[test]
fn a_host_s_name_in_the_wrong_case_gets_a_hint() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("act", &["--host", "A"], &[]);
    assert!(grid.job(&id).reason.unwrap().contains("did you mean a?"));
    grid.rove(&["drain", "A"]).fails(125, "did you mean a?");
}

#[test]
fn a_module_that_compiles_too_long_fails_once() {
    let mut grid = Grid::new(&[]);
    let cache = grid.path("cache").display().to_string();
    grid.environment.insert("ROVE_CACHE".into(), cache);
    grid.start_agent_with("a", &["--compile-time", "1ms"]);
    let id = grid.submit("steps", &[], &["1"]);
    grid.rove(&["wait", &id])
        .fails(125, "more than the limit of 1ms on host a");
    assert_eq!(grid.job(&id).attempt.0, 1);
    grid.until_idle("a");
}

#[test]
fn an_agent_starts_whatever_its_jobs_have_left() {
    let mut grid = Grid::new(&[]);
    let runs = "rove/agents/a/agent-runs";
    grid.write("outside/kept", "kept");
    grid.write(&format!("{runs}/job1-attempt1-from0-x/manifest"), "torn");
    grid.write(&format!("{runs}/job1-attempt1-from0-x/checkpoint"), "");
    grid.write(&format!("{runs}/job2/work/locked/inner/file"), "");
    grid.write(&format!("{runs}/removed-0/work/file"), "");
    symlink(grid.path("outside"), grid.path(&format!("{runs}/job3"))).unwrap();
    symlink(grid.path("outside"), grid.path(&format!("{runs}/job2/out"))).unwrap();
    let locked = grid.path(&format!("{runs}/job2/work/locked"));
    fs::set_permissions(locked, Permissions::from_mode(0o000)).unwrap();
    grid.write("rove/agents/b/agent-runs", "not a folder");

    for host in ["a", "b"] {
        grid.start_agent(host);
        assert_eq!(grid.run_folders(host).len(), 0);
        let id = grid.submit("act", &["--host", host], &["say", host]);
        assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds().trim(), host);
    }
    assert_eq!(grid.read("outside/kept"), "kept");
}

#[test]
fn one_job_s_damaged_folder_leaves_the_others_running() {
    let grid = Grid::new(&["a"]);
    let damaged = grid.submit("act", &["-c", "1"], &["say", "ready", "sleep"]);
    grid.until_log_exceeds(&damaged, 0);
    let folder = grid.run_folders("a").remove(0);
    let sound = grid.start_steps(&[]);
    fs::remove_dir_all(folder).unwrap();
    grid.rove(&["checkpoint", &damaged])
        .fails(125, "the job runs on");
    grid.stop_and_verify(&sound);
    lost_no_work(&grid, &sound);
}

#[test]
fn senseless_settings_are_refused() {
    let grid = Grid::unstarted("1m");
    for (flag, words) in [
        ("--speed=0", "from 0.001 to 1000"),
        ("--speed=NaN", "from 0.001 to 1000"),
        ("--until=0s", "above zero"),
        ("--until=60", "90s"),
        ("--compile-time=0s", "above zero"),
        ("--job-disk=0B", "at least 64KiB"),
        ("--confine=yes", "required, auto, off"),
    ] {
        grid.rove(&["agent", flag]).fails(2, words);
    }
}
