//! What an agent's token reaches.

use rove_protocol::rest::HostState;
use rove_test_cli::grid::Grid;

use super::{new_token, rove_as, start_agent_with_token};

const ROUTES: [(&str, &str); 14] = [
    ("GET", "brief"),
    ("POST", "group"),
    ("GET", "parts/module"),
    ("GET", "parts/inputs"),
    ("GET", "checkpoints/1"),
    ("POST", "checkpoints"),
    ("POST", "missing/1"),
    ("GET", "chunks/00"),
    ("PUT", "chunks/00"),
    ("PUT", "logs/stdout"),
    ("PUT", "summary/0"),
    ("POST", "notices"),
    ("PUT", "files"),
    ("POST", "results/0"),
];

#[test]
fn an_agent_reaches_only_the_jobs_that_are_placed_on_it() {
    let mut grid = Grid::new(&["a"]);
    let own = new_token(&grid, "rack", &["--role", "agent", "--host", "b"]);
    start_agent_with_token(&mut grid, &own, "b");
    let id = grid.start_steps(&[]);
    let shared = grid.token("agent-token");
    let path =
        |attempt: u32, route: &str| format!("/agent/v1/jobs/{id}/attempts/{attempt}/{route}");
    for (method, route) in ROUTES {
        for (token, key) in [(&shared, ""), (&shared, "guess"), (&own, "")] {
            let args = ["-X", method, "-H", &format!("Rove-Agent-Key: {key}")];
            grid.curl_as(token, &path(1, route), &args).is_problem(
                403,
                "forbidden",
                "not placed on this agent",
            );
        }
    }

    // The agents' own keys outlast their links and the server.
    grid.server = None;
    grid.start_server();
    grid.until_host("a", HostState::Up);
    grid.until_host("b", HostState::Up);
    grid.until_more_output(&id);
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    assert_eq!(grid.curl_as(&own, &path(2, "brief"), &[]).status, 200);
    assert_eq!(grid.curl_as(&shared, &path(2, "brief"), &[]).status, 403);
    grid.stop_and_verify(&id);
    assert_eq!(grid.curl_as(&own, &path(2, "brief"), &[]).status, 409);
}

#[test]
fn a_bound_token_and_its_host_go_only_together() {
    let grid = Grid::new(&[]);
    let own = new_token(&grid, "rack", &["--role", "agent", "--host", "b"]);
    rove_as(&grid, &own, &["agent", "--name", "c"]).fails(125, "bound to host b");
    grid.rove(&["agent", "--name", "b"])
        .fails(125, "host b has a token of its own");
}
