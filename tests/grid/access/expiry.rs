//! Tokens that end by themselves.

use jiff::{SignedDuration, Timestamp};
use rove_protocol::access::{NewToken, Token};
use rove_protocol::rest::Host;
use rove_test_cli::grid::{Grid, until};

use super::{new_token, spawn_as, start_agent_with_token};

#[test]
fn an_expiry_ends_followers_and_links_and_outlasts_a_restart() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.submit("act", &[], &["say", "ready", "sleep"]);
    grid.until_log_exceeds(&id, 0);
    let viewer = new_token(&grid, "eve", &["--role", "viewer", "--expires", "15s"]);
    let follower = spawn_as(&grid, &viewer, &["logs", "-f", &id]);
    let agent = new_token(&grid, "rack", &["--role", "agent", "--expires", "15s"]);
    start_agent_with_token(&mut grid, &agent, "b");
    until("the first line", || {
        (follower.stdout() == "ready\n").then_some(())
    });

    follower.finish().fails(125, "the token has expired");
    let agent = grid.agents.remove("b").unwrap();
    agent.finish().fails(125, "the token has expired");
    grid.server = None;
    grid.start_server();
    grid.curl_as(&viewer, "/api/v1/me", &[])
        .is_problem(401, "unauthorized", "has expired, at 2");
    assert_eq!(
        grid.rove(&["token", "ls"])
            .succeeds()
            .matches("expired 2")
            .count(),
        2
    );
    grid.rove(&["token", "revoke", "eve"]).succeeds();
}

#[test]
fn a_host_is_reserved_until_its_token_expires_so_that_its_jobs_leave_in_time() {
    let mut grid = Grid::new(&[]);
    let made: NewToken = grid.json(&["token", "create", "rack", "--role=agent", "--expires=1d"]);
    start_agent_with_token(&mut grid, &made.token, "a");
    let end = grid.json::<Vec<Host>>(&["hosts"])[0].reservation_end;
    let apart = end.unwrap().duration_since(made.details.expires.unwrap());
    assert!(apart.abs() < SignedDuration::from_mins(5), "{apart}");
}

#[test]
fn an_expiry_is_a_duration_a_date_or_a_time_to_come() {
    let grid = Grid::new(&[]);
    let create = |when: &str| {
        let grant = serde_json::json!({"name": "ann", "expires": when});
        grid.curl("/tokens", &["-d", &grant.to_string()])
    };
    for (when, time) in [
        ("2999-01-31", "2999-01-31T00:00Z"),
        ("2999-01-31T18:00+01:00", "2999-01-31T17:00Z"),
    ] {
        let made: NewToken = create(when).json(201);
        let own: Token = grid.curl_as(&made.token, "/api/v1/me", &[]).json(200);
        assert_eq!(own.expires, Some(time.parse().unwrap()));
    }
    let month = SignedDuration::from_hours(30 * 24);
    let (before, made, after) = (Timestamp::now(), create("30d"), Timestamp::now());
    let expires = made.json::<Token>(201).expires.unwrap();
    assert!((before + month..=after + month).contains(&expires));

    for (when, cause) in [
        ("0s", "must lie in the future"),
        ("2001-01-01", "must lie in the future"),
        ("2999-01-31T18:00", "is no time"),
        ("99999d", "is no time"),
        ("", "is no time"),
    ] {
        create(when).is_problem(400, "bad_request", cause);
        grid.rove(&["token", "create", "ann", "--expires", when])
            .fails(2, cause);
    }
    assert_eq!(
        grid.rove(&["token", "ls"])
            .succeeds()
            .matches("expires 2")
            .count(),
        3
    );
}
