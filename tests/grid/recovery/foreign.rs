//! A checkpoint from another CPU architecture. `make test-cross` has live moves between them.

use std::process::Command;

use rove_test_cli::grid::{Grid, LONG_LEASE};
use rove_test_support::{finish, repository};

#[test]
fn a_checkpoint_that_was_taken_on_aarch64_restores() {
    restore_stored("v1-aarch64");
    restore_stored("v2-aarch64");
}

/// `tests/cross/make-fixture.sh` made it.
fn restore_stored(name: &str) {
    let grid = Grid::unstarted(LONG_LEASE);
    let fixture = repository(&format!("tests/local/fixtures/{name}"));
    let mut copy = Command::new("cp");
    finish(copy.arg("-r").arg(fixture).arg(grid.path("saved"))).succeeds();
    let printed = grid.rove(&["restore", "saved", "--cores", "2"]).succeeds();
    assert_eq!(printed, "sum 338350, team 3, unlinked, 5 entries\n");
    assert_eq!(
        grid.read("paused.out/log.txt"),
        "flushed, buffered, restored\n"
    );
}
