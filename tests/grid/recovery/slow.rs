//! Transfers and links that are slow, while the server goes on with its work.

use std::fs;

use rove_protocol::rest::{EventKind, HostState, JobState};
use rove_test_cli::grid::Grid;

use super::{LARGE_MIB, proxied_grid, stop_and_verify_large, until_measured};
use crate::hosts::lost_no_work;

const SLOW_BYTES_PER_SECOND: u32 = 256 << 10;

#[test]
fn a_slow_download_keeps_its_checkpoint_while_newer_ones_replace_it() {
    let (grid, proxies) = proxied_grid();
    let flags = ["--cores", "1", "--host", "a", "--every", "300ms"];
    let id = grid.submit("large", &flags, &[LARGE_MIB, "1"]);
    until_measured(&grid, &id);
    proxies["b"].throttle(SLOW_BYTES_PER_SECOND);
    proxies["b"].hold_at(b"/checkpoints/", 0);
    let migration = grid.spawn(&["migrate", &id, "--to", "b"]);
    proxies["b"].until_holding();
    let newest = grid.job(&id).checkpoints;
    grid.until_job(&id, |job| job.checkpoints >= newest + 3);
    proxies["b"].mend();
    migration.finish().succeeds();
    assert_eq!(grid.job(&id).attempt.0, 2);
    stop_and_verify_large(&grid, &id);
}

#[test]
fn a_slow_upload_keeps_its_chunks_through_other_clean_ups_and_a_restart() {
    let (mut grid, proxies) = proxied_grid();
    let id = grid.start_steps(&[]);
    proxies["a"].throttle(8 * SLOW_BYTES_PER_SECOND);
    proxies["a"].hold_at(b"/checkpoints HTTP", 0);
    grid.rove(&["suspend", &id, "--no-wait"]).succeeds();

    // A job with the same module comes and goes.
    let other = grid.submit("steps", &["--cores", "1", "--host", "b"], &[]);
    grid.until_running_on(&other, "b");
    for command in ["checkpoint", "cancel", "rm"] {
        grid.rove(&[command, &other]).succeeds();
    }
    proxies["a"].until_holding();
    grid.server = None;
    grid.start_server();
    proxies["a"].mend();

    grid.until_job(&id, |job| job.state == JobState::Suspended);
    grid.rove(&["resume", &id]).succeeds();
    grid.until_running_on(&id, "a");
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn an_agent_that_is_cut_off_computes_on_and_commits_nothing() {
    let mut grid = Grid::with_lease("3s", &[]);
    let proxy = grid.proxy();
    grid.start_agent_behind("a", &proxy);
    let id = grid.start_steps(&["--every", "200ms"]);
    grid.until_job(&id, |job| job.checkpoints > 0);
    proxy.cut();
    grid.start_agent("b");
    let moved = grid.until_running_on(&id, "b");

    // All that the old attempt has sent meanwhile arrives now.
    proxy.mend();
    grid.until_idle("a");
    grid.until_host("a", HostState::Up);
    grid.stop_and_verify(&id);
    let later = &grid.events(&id)[moved.events as usize..];
    for event in later {
        if let EventKind::Checkpointed { checkpoint, .. } = &event.kind {
            assert!(checkpoint.attempt >= moved.attempt, "{later:?}");
        }
    }
}

#[test]
fn a_result_waits_for_output_that_the_server_has_lost_since_it_was_sent() {
    let (mut grid, proxies) = proxied_grid();
    proxies["a"].hold_at(b"/results/", 0);
    let id = grid.submit("act", &["--host", "a"], &["say", "first", "say", "last"]);
    proxies["a"].until_holding();

    // As after a loss of power, for nothing has made the server sync the log.
    grid.server = None;
    fs::write(grid.on_disk(&format!("jobs/{id}/stdout")), "fir").unwrap();
    grid.start_server();
    proxies["a"].mend();
    grid.rove(&["wait", &id]).succeeds();
    assert_eq!(grid.logs(&id), "first\nlast\n");
}
