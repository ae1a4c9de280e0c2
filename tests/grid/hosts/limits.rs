//! A job's share of a host, and what is left of jobs that went wrong.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::Grid;

#[test]
fn a_job_whose_files_pass_the_limit_fails_once() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("small", &["--job-disk", "1M"]);
    grid.start_agent("large");
    let cases = [
        ("files", "small", "passed the limit of 1MiB on host small"),
        ("unlinked", "small", "raise the agent's --job-disk"),
        ("deep", "large", "deeper than a path can name"),
    ];
    let submit = |(way, host, _)| grid.submit("hoard", &["-c", "1", "--host", host], &[way]);
    for (id, (_, _, reason)) in cases.map(submit).iter().zip(cases) {
        grid.rove(&["wait", id]).fails(125, reason);
        assert_eq!(grid.job(id).attempt.0, 1);
        assert_eq!(grid.logs(id), "hoarding\n");
    }
    grid.until_idle("small");
    grid.until_idle("large");
    let id = grid.submit("act", &["--host", "small"], &["write", "small", "file"]);
    grid.rove(&["wait", &id]).succeeds();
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
    grid.lost_no_work(&sound);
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
