//! The server's limits on sizes, on its disk, and on checking a module.

use std::fs::File;

use rove_protocol::limits::{Limits, MAX_MODULE_BYTES, MAX_STDIN_BYTES};
use rove_protocol::rest::Job;
use rove_test_cli::grid::{Grid, LONG_LEASE, guest};

use crate::access::grid_with_flags;
use crate::hosts::lost_no_work;
use crate::keeping::until_saved_at_a_limit;

#[test]
fn a_module_or_stdin_past_its_limit_is_refused_and_leaves_nothing() {
    let grid = Grid::new(&[]);
    for (part, limit, words) in [
        ("module=@big", MAX_MODULE_BYTES, "at most 512MiB"),
        ("stdin=@big", MAX_STDIN_BYTES, "at most 1GiB"),
    ] {
        File::create(grid.path("big"))
            .unwrap()
            .set_len(limit + 1)
            .unwrap();
        grid.curl("/jobs", &["-F", part])
            .is_problem(413, "too_large", words);
    }
    let uploads = grid.on_disk("uploads").read_dir();
    assert_eq!(uploads.unwrap().count(), 0);
}

#[test]
fn lowered_limits_hold_for_curl_and_the_command_line() {
    let grid = grid_with_flags(&["--max-module=4M", "--max-stdin=1K", "--max-inputs=8K"]);
    assert_eq!(
        grid.curl("/limits", &[]).json::<Limits>(200).stdin_bytes,
        1024
    );
    grid.write("big", vec![0; (4 << 20) + 1]);
    let act = guest("act");
    let cases: [(_, &[&str], _); 3] = [
        ("module=@big", &["submit", "big"], "4MiB"),
        ("stdin=@big", &["submit", &act, "--stdin", "big"], "1KiB"),
        ("input=@big", &["submit", &act, "--input", "big"], "8KiB"),
    ];
    for (part, command, limit) in cases {
        grid.curl("/jobs", &["-F", part])
            .is_problem(413, "too_large", limit);
        grid.rove(command)
            .fails(125, &format!("the limit is {limit}"));
    }
    grid.write("fits", [0; 1024]);
    grid.submit("act", &["--stdin", "fits"], &[]);
    Grid::unstarted(LONG_LEASE)
        .rove(&["server", "--max-module=1G"])
        .fails(2, "at most 512MiB");
}

#[test]
fn a_job_whose_log_or_files_pass_the_limit_fails() {
    let mut grid = grid_with_flags(&["--max-log=64K", "--max-outputs=8K"]);
    grid.start_agent("a");
    let fitting = grid.submit("act", &[], &["flood", "1024"]);
    grid.rove(&["wait", &fitting]).succeeds();
    let flooding = grid.submit("act", &[], &["flood", "1025", "sleep"]);
    until_saved_at_a_limit(
        &grid,
        &flooding,
        125,
        "its stdout passed the limit of 64KiB",
    );
    let hoarding = grid.submit("act", &[], &["write", "file", &"x".repeat(9000)]);
    grid.rove(&["wait", &hoarding]).fails(125, "at most 8KiB");
    grid.until_idle("a");
}

#[test]
fn a_job_that_is_resumed_at_each_limit_on_its_log_prints_every_line_once() {
    let mut grid = grid_with_flags(&["--max-log=2K"]);
    grid.start_agent("a");
    let id = grid.submit("steps", &["--threads", "4", "--cores", "1"], &[]);
    let reason = "its stdout passed the limit of 2KiB";
    until_saved_at_a_limit(&grid, &id, 125, reason);
    let first = grid.logs(&id).len();
    grid.rove(&["resume", &id]).succeeds();
    until_saved_at_a_limit(&grid, &id, 125, reason);
    assert!(grid.logs(&id).len() > first + 2048);
    (grid.server, grid.server_flags) = (None, Vec::new());
    grid.start_server();
    grid.rove(&["resume", &id]).succeeds();
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn a_disk_without_its_reserve_takes_no_job_or_checkpoint_and_running_jobs_finish() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    grid.server = None;
    grid.server_flags.push("--min-free=1000000T".into());
    grid.start_server();
    grid.rove(&["submit", &guest("act")])
        .fails(125, "--min-free");
    grid.curl("/jobs", &["-F", &format!("module=@{}", guest("act"))])
        .is_problem(507, "disk_full", "rove rm");
    grid.until_more_output(&id);
    grid.rove(&["checkpoint", &id]).fails(125, "--min-free");
    grid.rove(&["drain", "a"]).fails(125, "cannot leave");
    grid.rove(&["undrain", "a"]).succeeds();
    grid.stop_and_verify(&id);
}

#[test]
fn checking_a_module_is_bounded_in_time_and_memory() {
    // A custom section of 32 MiB, which no machine reads and hashes in a millisecond.
    let mut wasm = std::fs::read(guest("act")).unwrap();
    wasm.extend([0, 0x80, 0x80, 0x80, 0x10]);
    wasm.resize(wasm.len() + (32 << 20), 0);
    for (flag, cause) in [
        ("--check-time=1ms", "--check-time of 1ms"),
        ("--check-memory=1M", "--check-memory of 1MiB"),
    ] {
        let grid = grid_with_flags(&[flag]);
        grid.write("large.wasm", &wasm);
        grid.rove(&["submit", "large.wasm"]).fails(125, cause);
        assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
    }
}
