//! What a 64-bit program needs of a confined runner.

use rove_test_cli::grid::Grid;
use rove_test_support::{build_guest_with, repository};

#[test]
fn a_job_past_4_gib_moves_with_its_floating_point_environment() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.submit("large", &["--cores", "1", "--host", "a"], &[]);
    grid.until_more_lines(&id, 0, 5);
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    grid.until_more_lines(&id, 0, 5);
    let job = grid.job(&id);
    assert!(job.hosts == ["b"] && job.memory_bytes > 6 << 30, "{job:?}");
}

#[test]
fn a_crash_gives_its_line() {
    let grid = Grid::new(&["a"]);
    let module = build_guest_with(&repository("tests/grid/guests/large.c"), &["-O2", "-g"]);
    let submitted = grid.rove(&["submit", module.to_str().unwrap(), "--", "null"]);
    let waited = grid.rove(&["wait", submitted.succeeds().trim()]);
    for words in ["null pointer", "large.c:13\n"] {
        assert!(waited.stderr.contains(words), "{waited:?}");
    }
}
