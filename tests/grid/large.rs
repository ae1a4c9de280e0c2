//! What a 64-bit program needs of a confined runner.

use rove_test_cli::grid::{Grid, guest};
use rove_test_cli::local::Running;
use rove_test_support::{build_guest_with, repository};

#[test]
fn a_job_past_4_gib_moves_with_its_floating_point_environment() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.submit("past_4_gib", &["--cores", "1", "--host", "a"], &[]);
    grid.until_more_lines(&id, 0, 5);
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    grid.until_more_lines(&id, 0, 5);
    let job = grid.job(&id);
    assert!(
        job.hosts == ["b"] && job.usage.memory_bytes > 6 << 30,
        "{job:?}"
    );
}

#[test]
fn a_crash_gives_its_line() {
    let grid = Grid::new(&["a"]);
    let module = build_guest_with(
        &repository("tests/grid/guests/past_4_gib.c"),
        &["-O2", "-g"],
    );
    let submitted = grid.rove(&["submit", module.to_str().unwrap(), "--", "null"]);
    let waited = grid.rove(&["wait", submitted.succeeds().trim()]);
    for words in ["null pointer", "past_4_gib.c:13\n"] {
        assert!(waited.stderr.contains(words), "{waited:?}");
    }
}

#[test]
fn a_saved_job_needs_a_host_only_for_the_memory_that_it_has_touched() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("small", &["--memory", "1G"]);
    let mut command = grid.command(&[
        "run",
        &guest("past_4_gib"),
        "--cores",
        "1",
        "--checkpoint",
        "saved",
    ]);
    let mut local = Running::start(&mut command);
    local.until_it_prints();
    local.stop();
    let id = grid.rove(&["submit", "saved"]).succeeds();
    grid.until_more_lines(id.trim(), 0, 5);
}
