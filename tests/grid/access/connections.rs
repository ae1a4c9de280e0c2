//! Connections without a token keep nobody out, and those with one are left alone.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rove_test_cli::grid::{Grid, LONG_LEASE, guest, until};
use rove_test_support::Running;
use rustix::process::{Resource, Rlimit, prlimit};

use super::tls::start_server_with;
use super::{beside_rove, start_server_through};

/// What a peer may send before it falls silent.
const STALLS: [&str; 3] = [
    "",
    "GET /api/v1/jobs HTTP/1.1\r\nHost: rove\r\nX-Slow: ",
    "POST /download HTTP/1.1\r\nHost: rove\r\nContent-Length: 100\r\n\r\ntoken=",
];

fn connect_and_send(grid: &Grid, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(grid.url.split_once("://").unwrap().1).unwrap();
    // Only against hangs, but shorter than a connection with a token may idle.
    (stream.set_read_timeout(Some(Duration::from_secs(100)))).unwrap();
    stream.write_all(bytes.as_ref()).unwrap();
    stream
}

fn follow_a_silent_job(grid: &Grid) -> (String, Running) {
    let id = grid.submit("act", &[], &["say", "ready", "sleep"]);
    let (token, path) = (
        grid.token("token"),
        format!("/api/v1/jobs/{id}/logs?follow"),
    );
    // Unlike `rove logs`, curl would not connect again.
    let mut curl = beside_rove(grid, "curl");
    curl.args([
        "-qfsSN",
        "--oauth2-bearer",
        &token,
        &format!("{}{path}", grid.url),
    ]);
    let follower = rove_test_cli::grid::start(&mut curl);
    until("the first line", || {
        (follower.stdout() == "ready\n").then_some(())
    });
    (id, follower)
}

/// What the server sent before it closed the connection.
#[track_caller]
fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    if let Err(error) = stream.read_to_end(&mut answer) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&answer).into()
}

#[test]
fn connections_without_a_token_are_closed_while_uploads_followers_and_links_go_on() {
    let grid = Grid::new(&["a"]);
    let (id, follower) = follow_a_silent_job(&grid);
    let mut body = b"--edge\r\nContent-Disposition: form-data; name=module\r\n\r\n".to_vec();
    body.extend(fs::read(guest("act")).unwrap());
    body.extend(b"\r\n--edge--\r\n");
    let mut upload = connect_and_send(
        &grid,
        format!(
            "POST /api/v1/jobs HTTP/1.1\r\nHost: rove\r\nAuthorization: Bearer {}\r\nConnection: close\r\n\
         Content-Type: multipart/form-data; boundary=edge\r\nContent-Length: {}\r\n\r\n",
            grid.token("token"),
            body.len()
        ),
    );

    let stalled = STALLS.map(|stall| connect_and_send(&grid, stall));
    for (path, status) in [("/healthz", "200"), ("/api/v1/jobs", "401")] {
        let request = format!("GET {path} HTTP/1.1\r\nHost: rove\r\n\r\n");
        let answers = until_closed(connect_and_send(&grid, request));
        assert!(
            answers.starts_with(&format!("HTTP/1.1 {status}")),
            "{answers}"
        );
        assert!(answers.contains("connection: close"), "{answers}");
    }
    let mut pieces = body.chunks(body.len().div_ceil(STALLS.len()));
    for stream in stalled {
        assert_eq!(until_closed(stream), "");
        upload.write_all(pieces.next().unwrap()).unwrap();
    }

    let answer = until_closed(upload);
    assert!(answer.starts_with("HTTP/1.1 201"), "{answer}");
    grid.rove(&["cancel", &id]).succeeds();
    assert_eq!(follower.finish().succeeds(), "ready\n");
    assert_eq!(grid.agents["a"].stderr().matches("is connected").count(), 1);
}

#[test]
fn a_stalled_handshake_is_closed() {
    let mut grid = super::tls::grid_with_certificate();
    start_server_with(&mut grid, "server");
    assert_eq!(until_closed(connect_and_send(&grid, [22, 3])), "");
}

#[test]
fn more_idle_connections_than_descriptors_keep_nobody_out() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    start_server_through(&mut grid, &["prlimit", "--nofile=256"]);
    grid.start_agent("a");
    let (id, follower) = follow_a_silent_job(&grid);
    let stalls = STALLS.iter().cycle().take(400);
    let _idle: Vec<_> = stalls.map(|stall| connect_and_send(&grid, stall)).collect();

    grid.start_agent("b");
    let second = grid.submit("act", &["--host", "b"], &["say", "served"]);
    assert_eq!(grid.rove(&["logs", "-f", &second]).succeeds(), "served\n");
    grid.rove(&["cancel", &id]).succeeds();
    follower.finish().succeeds();
    let log = grid.server.as_ref().unwrap().stderr();
    assert!(!log.contains("Too many open files"), "{log}");
}

#[test]
fn a_server_that_has_run_out_of_descriptors_accepts_again() {
    let grid = Grid::new(&[]);
    let server = grid.server.as_ref().unwrap();
    let limit = |current| {
        let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
        let current = Some(current);
        prlimit(
            Some(server.pid()),
            Resource::Nofile,
            Rlimit { current, maximum },
        )
        .unwrap();
    };
    limit(3);
    let waiting = connect_and_send(&grid, "GET /openapi.json HTTP/1.1\r\nHost: rove\r\n\r\n");
    until("the warning", || {
        server
            .stderr()
            .contains("cannot accept connections")
            .then_some(())
    });
    limit(256);
    assert!(until_closed(waiting).starts_with("HTTP/1.1 200"));
    grid.rove(&["ls"]).succeeds();
}
