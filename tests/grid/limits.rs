//! The limits on sizes, reached with sparse files.

use std::fs::File;

use rove_protocol::limits::{MAX_MODULE_BYTES, MAX_STDIN_BYTES};
use rove_server::limits::MAX_LOG_BYTES;

use crate::harness::Grid;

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
    let uploads = grid.path("rove/server/store/uploads").read_dir();
    assert_eq!(uploads.unwrap().count(), 0);
}

#[test]
fn a_job_whose_log_passes_the_limit_fails() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    let log = grid.path(&format!("rove/server/store/jobs/{id}/stdout"));
    let log = File::options().write(true).open(log).unwrap();
    log.set_len(MAX_LOG_BYTES + 1).unwrap();
    grid.rove(&["wait", &id])
        .fails(125, "its stdout passed the limit of 16GiB");
    grid.until_idle("a");
}
