//! What the server takes of an upload, and what it refuses before that costs anything.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rove_protocol::Problem;
use rove_protocol::rest::Job;
use rove_test_cli::grid::{Grid, guest, until};
use serde_json::{Value, json};

use crate::storage::grid_on;

const MULTIPART: &str = "multipart/form-data; boundary=b";

/// Announces an upload of 200 MiB, and sends its `start`.
fn begin_upload(grid: &Grid, content_type: &str, start: &str) -> TcpStream {
    let address = grid.url.strip_prefix("http://").unwrap();
    let mut socket = TcpStream::connect(address).unwrap();
    let (token, length) = (grid.token("token"), 200 << 20);
    let head = format!(
        "POST /api/v1/jobs HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
         Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n{start}"
    );
    socket.write_all(head.as_bytes()).unwrap();
    socket
}

fn answer_after(mut socket: TcpStream, more: &[u8]) -> String {
    socket.write_all(more).unwrap();
    let only_against_hangs = Some(Duration::from_secs(120));
    socket.set_read_timeout(only_against_hangs).unwrap();
    let (mut answer, mut byte) = (Vec::new(), [0]);
    while !answer.ends_with(b"}") {
        socket.read_exact(&mut byte).unwrap();
        answer.extend(byte);
    }
    String::from_utf8(answer).unwrap()
}

#[test]
fn a_body_without_parts_is_refused_within_its_first_mebibyte() {
    let grid = Grid::new(&[]);
    let spec = "--b\r\nContent-Disposition: form-data; name=spec\r\n\r\n{}\r\n";
    for (content_type, start, cause) in [
        ("multipart/form-data", "", "with a boundary"),
        (MULTIPART, "", "no part begins within 64KiB"),
        (MULTIPART, "--b", "no part begins"),
        (MULTIPART, "--b\r\nX-Endless: ", "no part begins"),
        (
            MULTIPART,
            &format!("{spec}--b\r\nX-Endless: "),
            "no part begins",
        ),
    ] {
        let answer = answer_after(begin_upload(&grid, content_type, start), &[b' '; 512 << 10]);
        assert!(
            answer.starts_with("HTTP/1.1 400") && answer.contains(cause),
            "{answer}"
        );
    }
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
}

#[test]
fn many_small_parts_arrive_whole_with_the_times_that_are_given() {
    let grid = Grid::new(&["a"]);
    let mut body = Vec::new();
    let mut part = |name: &str, file_name: &str, content: &[u8]| {
        let disposition = format!(r#"form-data; name="{name}"; filename="{file_name}""#);
        write!(body, "--seam\r\nContent-Disposition: {disposition}\r\n\r\n").unwrap();
        body.extend([content, b"\r\n"].concat());
    };
    part("input_times", "", br#"{"in/7": "2001-09-09T01:46:40.5Z"}"#);
    for number in 0..2000 {
        part(
            "input",
            &format!("in/{number}"),
            format!("<{number}>").as_bytes(),
        );
    }
    part("module", "survey.wasm", &fs::read(guest("survey")).unwrap());
    body.extend(b"--seam--\r\n");
    grid.write("body", body);
    let content_type = "Content-Type: multipart/form-data; boundary=seam";
    let reply = grid.curl("/jobs", &["-H", content_type, "--data-binary", "@body"]);
    let id = reply.json::<Job>(201).id.to_string();
    let log = grid.rove(&["logs", "-f", &id]).succeeds();
    assert!((0..2000).all(|number| log.contains(&format!("<{number}>"))));
    assert!(log.contains("./in/7 at 1000000000.500000000"));

    let module = format!("module=@{}", guest("survey"));
    let times = r#"input_times={"absent": "2001-09-09T01:46:40Z"}"#;
    (grid.curl("/jobs", &["-F", &module, "-F", times])).is_problem(400, "bad_path", "absent");
}

#[test]
fn inputs_that_are_too_deep_are_refused_by_the_limit() {
    let grid = Grid::new(&[]);
    let (module, cause) = (guest("act"), "more than 256");
    let deep = format!("{}leaf", "d/".repeat(2000));
    grid.write("file", "");
    let mut archive = tar::Builder::new(Vec::new());
    let file = grid.path("file");
    archive.append_path_with_name(file, &deep).unwrap();
    grid.write("deep.tar", archive.into_inner().unwrap());
    for part in [&format!("input=@file;filename={deep}"), "inputs=@deep.tar"] {
        let reply = grid.curl("/jobs", &["-F", &format!("module=@{module}"), "-F", part]);
        reply.is_problem(400, "bad_path", cause);
    }
    grid.write(&format!("{}leaf", "d/".repeat(257)), "");
    for command in ["run", "submit"] {
        (grid.rove(&[command, &module, "--input", "d"])).fails(125, cause);
    }
}

#[test]
fn an_upload_that_finds_the_store_away_can_be_repeated() {
    let mut grid = grid_on(Default::default(), &[]);
    let earlier = grid.submit("act", &[], &["say", "earlier"]);
    let (store, away) = (grid.path("rove/server/store"), grid.path("away"));
    let upload = begin_upload(&grid, MULTIPART, "--b\r\n");
    until("the upload's folder", || {
        fs::read_dir(store.join("uploads"))
            .unwrap()
            .flatten()
            .find(|it| it.path().join("tree").exists())
    });
    fs::rename(&store, &away).unwrap();
    let answer = answer_after(
        upload,
        b"Content-Disposition: form-data; name=stdin\r\n\r\n",
    );
    for words in ["HTTP/1.1 503", "retry-after", "is away; no job was made"] {
        assert!(answer.contains(words), "{answer}");
    }
    let module = format!("module=@{}", guest("act"));
    (grid.curl("/jobs", &["-F", &module])).is_problem(503, "unavailable", "is away");
    (grid.rove(&["submit", &guest("act")])).fails(125, "is away");

    fs::rename(&away, &store).unwrap();
    let later = grid.submit("act", &[], &["say", "later"]);
    grid.start_agent("a");
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]).len(), 2);
    for (id, log) in [(earlier, "earlier\n"), (later, "later\n")] {
        assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), log);
    }
}

#[test]
fn a_check_pairs_each_refused_field_with_its_own_cause() {
    let grid = Grid::new(&[]);
    let spec = r#"{"time": "60", "memory": "3T", "ranks": 0, "env": {"OMP_SCHEDULE": "odd"}}"#;
    let body = format!(r#"{{"spec": {spec}, "bytes": {}}}"#, u64::MAX);
    let check: Value = grid.curl("/jobs/check", &["-d", &body]).json(200);
    let problems: Vec<Problem> = serde_json::from_value(check["problems"].clone()).unwrap();
    let expected = [
        (Some("time"), "not a duration"),
        (Some("ranks"), "--ranks must"),
        (Some("memory"), "--memory must"),
        (Some("env"), "OMP_SCHEDULE"),
        (None, "disk is too full"),
    ];
    assert_eq!(problems.len(), expected.len(), "{check}");
    for (problem, (field, cause)) in problems.iter().zip(expected) {
        assert_eq!(problem.field.as_deref(), field, "{problem}");
        assert!(problem.detail.contains(cause), "{problem}");
    }
    let refusal = grid.curl("/jobs", &["-F", &format!("spec={spec}")]);
    assert_eq!(refusal.json::<Problem>(400), problems[0]);
}

#[test]
fn a_check_finds_the_job_of_a_key() {
    let grid = Grid::new(&[]);
    let (key, module) = ("Idempotency-Key: k", format!("module=@{}", guest("act")));
    let check = |key| {
        grid.curl("/jobs/check", &["-H", key, "-d", "{}"])
            .json::<Value>(200)
    };
    assert_eq!(check(key), json!({"job": null, "problems": []}));
    let job: Value = grid.curl("/jobs", &["-H", key, "-F", &module]).json(201);
    assert_eq!(check(key)["job"]["id"], job["id"]);
    assert_eq!(check("Idempotency-Key: other")["job"], Value::Null);
}

#[test]
fn a_program_that_runs_directly_is_taken_for_its_module() {
    let grid = Grid::new(&["a"]);
    let launcher = format!("#!/bin/sh\nexec /{}/rove exec\n", "long".repeat(1000));
    let module = fs::read(guest("act")).unwrap();
    grid.write("app", [launcher.as_bytes(), &module].concat());
    let id = grid.rove(&["submit", "app", "--", "say", "so"]).succeeds();
    assert_eq!(grid.rove(&["logs", "-f", id.trim()]).succeeds(), "so\n");
}
