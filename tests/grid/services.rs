//! Tokens, data folders and names.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rove_protocol::rest::HostState;
use rove_test_cli::grid::{Grid, guest, signal, start};
use rove_test_support::Finished;
use rustix::process::Signal;

#[test]
fn each_token_opens_only_its_own_door() {
    let grid = Grid::new(&[]);
    let (admin, agent) = (grid.token("token"), grid.token("agent-token"));
    assert_eq!(grid.curl_as("", "/healthz", &[]).status, 200);
    for (path, other) in [
        ("/api/v1/jobs", &agent),
        ("/agent/v1/jobs/1/attempts/1/brief", &admin),
        ("/agent/v1/link", &admin),
    ] {
        grid.curl_as("", path, &[])
            .is_problem(401, "unauthorized", "Bearer");
        grid.curl_as("wrong", path, &[])
            .is_problem(401, "unauthorized", "not valid");
        grid.curl_as(other, path, &[])
            .is_problem(403, "forbidden", "cannot do this");
    }

    // As on another machine, where the server's data folder is not.
    let remote = |token: &str, args: &[&str]| -> Finished {
        let mut command = grid.command(args);
        command.env("XDG_DATA_HOME", grid.path("remote"));
        start(
            command
                .env("ROVE_SERVER", &grid.url)
                .env("ROVE_TOKEN", token),
        )
        .finish()
    };
    assert_eq!(remote(&admin, &["submit", &guest("act")]).succeeds(), "1\n");
    remote(&agent, &["submit", &guest("act")]).fails(125, "DATA/token");
    remote("", &["ls"]).fails(125, "ROVE_TOKEN");
    remote(&admin, &["agent", "--name", "a"]).fails(125, "refuses this agent");
}

#[test]
fn the_local_token_is_not_sent_to_another_server() {
    let (here, there) = (Grid::new(&[]), Grid::new(&[]));
    here.rove(&["ls", "--server", &here.url]).succeeds();
    here.rove(&["ls", "--server", &there.url])
        .fails(125, "there is no token");
}

#[test]
fn tokens_are_private_hashed_kept_and_replaceable() {
    let mut grid = Grid::new(&[]);
    let (admin, agent) = (grid.token("token"), grid.token("agent-token"));
    let server = grid.server.take().unwrap();
    signal(server.child.id(), Signal::TERM);
    let log = server.finish();
    let database = grid.database_text();
    for (file, token) in [("token", &admin), ("agent-token", &agent)] {
        let metadata = fs::metadata(grid.path(&format!("rove/server/{file}"))).unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
        let (token, _) = rove_protocol::access::Fingerprint::split(token);
        assert!(database.contains(&rove_checkpoint::Digest::of(token.as_bytes()).to_string()));
        assert!(!database.contains(token) && !log.stderr.contains(token));
    }
    log.succeeds();

    fs::remove_file(grid.path("rove/server/token")).unwrap();
    grid.start_server();
    assert_eq!(grid.token("agent-token"), agent);
    assert_eq!(grid.curl_as(&admin, "/api/v1/jobs", &[]).status, 401);
    grid.rove(&["ls"]).succeeds();
}

#[test]
fn folders_ports_and_names_have_one_owner() {
    let grid = Grid::with_lease("2s", &["a"]);
    let address = grid.url.trim_start_matches("http://");
    grid.rove(&["server", "--listen", "127.0.0.1:0"])
        .fails(125, "another server is using");
    grid.rove(&["server", "--listen", address, "--data", "other"])
        .fails(125, "--listen");
    grid.rove(&["agent", "--name", "a"])
        .fails(125, "another agent is using");
    grid.rove(&["agent", "--name", "../a"])
        .fails(2, "cannot name a host");
    grid.rove(&["agent", "--name", "a", "--data", "second"])
        .fails(125, "another agent is named a");
    grid.rove(&["ls"]).succeeds();
}

#[test]
fn an_agent_may_start_before_the_server_s_first_start() {
    let mut grid = Grid::new(&[]);
    grid.server = None;
    fs::remove_dir_all(grid.path("rove/server")).unwrap();
    let _agent = grid.spawn(&["agent", "--name", "early"]);
    grid.start_server();
    grid.until_host("early", HostState::Up);
}
