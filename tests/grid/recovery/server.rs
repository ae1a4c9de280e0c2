//! A server that is away for long, and what it must not forget.

use std::time::Duration;

use rove_protocol::rest::HostState;
use rove_test_cli::grid::Grid;

const LEASE: &str = "3s";
const THREE_LEASES: Duration = Duration::from_secs(9);

#[test]
fn a_server_that_was_down_for_many_leases_adopts_what_ran_and_repeats_nothing() {
    let mut grid = Grid::with_lease(LEASE, &["a", "b"]);
    let finished = grid.submit("act", &["--host", "b"], &["say", "once"]);
    grid.rove(&["wait", &finished]).succeeds();
    let history = grid.events(&finished);
    grid.until_host("b", HostState::Up);
    grid.rove(&["drain", "b"]).succeeds();
    grid.agents.remove("b");
    grid.until_host("b", HostState::Lost);
    let running = grid.start_steps(&[]);
    let queued = grid.submit("act", &["--cores", "2"], &["say", "kept"]);

    grid.server = None;
    std::thread::sleep(THREE_LEASES);
    grid.start_server();
    grid.start_agent("b");
    grid.until_host("b", HostState::Drained);
    grid.until_more_output(&running);
    grid.stop_and_verify(&running);
    grid.rove(&["undrain", "b"]).succeeds();
    assert_eq!(grid.job(&running).attempt.0, 1);
    assert_eq!(grid.rove(&["logs", "-f", &queued]).succeeds(), "kept\n");
    assert_eq!(grid.events(&finished), history);
    assert_eq!(grid.logs(&finished), "once\n");
}
