//! Making, keeping and revoking tokens.

use std::fs;

use rove_protocol::access::{NewToken, Token};
use rove_protocol::rest::HostState;
use rove_test_cli::grid::{Grid, guest, until};
use rustix::process::Signal;

use super::{
    grid_with_flags, new_token, rove_as, secret, spawn_as, spawn_on_terminal,
    start_agent_with_token,
};

#[test]
fn a_token_is_stored_hashed_and_its_revocation_lasts() {
    let mut grid = grid_with_flags(&["--log-level", "debug"]);
    let kept = new_token(&grid, "ann", &[]);
    let ended: NewToken = grid.json(&["token", "create", "ann"]);
    rove_as(&grid, &ended.token, &["ls"]).succeeds();
    grid.rove(&["token", "revoke", &ended.details.id])
        .succeeds();
    rove_as(&grid, &ended.token, &["ls"]).fails(125, "revoked");
    grid.curl(&format!("/tokens/{kept}"), &["-X", "DELETE"])
        .is_problem(404, "no_such_token", "rove token ls");

    let mut written = grid.server.take().unwrap().stderr();
    assert!(written.contains("answered a request"));
    for entry in fs::read_dir(grid.path("rove/server")).unwrap() {
        written += &String::from_utf8_lossy(&fs::read(entry.unwrap().path()).unwrap_or_default());
    }
    grid.start_server();
    written += &grid.rove(&["token", "ls"]).succeeds();
    assert!(!written.contains(secret(&kept)) && !written.contains(secret(&ended.token)));

    rove_as(&grid, &kept, &["ls"]).succeeds();
    rove_as(&grid, &ended.token, &["ls"]).fails(125, "revoked");
    let tokens: Vec<Token> = grid.json(&["token", "ls"]);
    let names: Vec<&str> = tokens.iter().map(|token| token.name.as_str()).collect();
    assert_eq!(names, ["admin", "agents", "ann"]);
}

#[test]
fn revoking_breaks_off_followers_and_links() {
    let mut grid = Grid::new(&[]);
    let (user, agent) = (
        new_token(&grid, "ann", &[]),
        new_token(&grid, "rack", &["--role", "agent"]),
    );
    start_agent_with_token(&mut grid, &agent, "a");
    let submit = ["submit", &guest("act"), "--", "say", "ready", "sleep"];
    rove_as(&grid, &user, &submit).succeeds();
    let follower = spawn_as(&grid, &user, &["logs", "-f", "1"]);
    until("the first line", || {
        (follower.stdout() == "ready\n").then_some(())
    });
    grid.rove(&["token", "revoke", "ann"]).succeeds();
    follower.finish().fails(125, "revoked");
    grid.until_running_on("1", "a");

    grid.rove(&["token", "revoke", "rack"]).succeeds();
    grid.agents
        .remove("a")
        .unwrap()
        .finish()
        .fails(125, "revoked");
    grid.until_host("a", HostState::Lost);
    grid.start_agent("b");
    grid.until_running_on("1", "b");
}

#[test]
fn revoking_a_token_file_renews_it() {
    let mut grid = Grid::new(&[]);
    let old = grid.token("token");
    let second = new_token(&grid, "admin", &["--role", "admin"]);
    grid.rove(&["token", "revoke", "admin"]).succeeds();
    for _ in 0..2 {
        rove_as(&grid, &old, &["ls"]).fails(125, "revoked");
        rove_as(&grid, &second, &["ls"]).fails(125, "revoked");
        grid.rove(&["ls"]).succeeds();
        grid.server = None;
        grid.start_server();
    }
}

#[test]
fn a_new_data_folder_beside_the_old_database_keeps_the_old_tokens() {
    let mut grid = Grid::new(&[]);
    let old = grid.token("token");
    grid.server = None;
    for file in ["token", "agent-token", "url"] {
        fs::remove_file(grid.path("rove/server").join(file)).unwrap();
    }
    for _ in 0..2 {
        grid.server = None;
        grid.start_server();
        rove_as(&grid, &old, &["ls"]).succeeds();
        assert_eq!(grid.json::<Vec<Token>>(&["token", "ls"]).len(), 4);
    }
}

#[test]
fn a_grant_that_makes_no_sense_is_refused() {
    let grid = Grid::new(&[]);
    let cases: [(&[&str], _, _); 6] = [
        (&["a b"], 2, "cannot name a token"),
        (&["ann", "--role", "root"], 2, "viewer"),
        (&["ann", "--host", "a"], 2, "--host is for the role agent"),
        (
            &["ann", "--role", "agent", "--host", "../a"],
            2,
            "cannot name a host",
        ),
        (
            &["ann", "--role", "viewer", "--max-priority", "1"],
            2,
            "for the role user",
        ),
        (&["admin"], 125, "admin has a token as admin"),
    ];
    for (args, code, cause) in cases {
        grid.rove(&[&["token", "create"], args].concat())
            .fails(code, cause);
    }
    grid.curl("/tokens", &["-d", r#"{"name": ""}"#])
        .is_problem(400, "bad_request", "cannot name");
    grid.rove(&["token", "revoke", "ann"])
        .fails(125, "no token has this id or name");
}

#[test]
fn the_sign_in_link_goes_only_to_a_terminal() {
    let mut grid = Grid::new(&[]);
    let (token, server) = (grid.token("token"), grid.server.take().unwrap());
    let link = format!("{}/#token={token}", grid.url);
    assert_eq!(grid.rove(&["token", "link"]).succeeds().trim(), link);
    until("the hint", || {
        server.stderr().contains("rove token link").then_some(())
    });
    assert!(!server.stderr().contains(secret(&token)));
    let mistaken = grid.rove(&["ls", "--server", &link]);
    mistaken.fails(2, "ROVE_TOKEN");
    assert!(!mistaken.stderr.contains(secret(&token)));

    drop(server);
    let address = grid.url.trim_start_matches("http://");
    let watched = spawn_on_terminal(&grid, &format!("server --listen {address}"));
    until("the link", || {
        watched.stdout().contains(&link).then_some(())
    });
    // Killing `script` would leave the server running wherever hang-ups are ignored.
    watched.signal(Signal::TERM);
    watched.finish();
}
