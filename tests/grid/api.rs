//! The REST API, as curl sees it.

use rove_protocol::rest::{Event, EventKind, Job};
use rove_test_cli::grid::{Grid, guest};
use serde_json::Value;

#[test]
fn curl_alone_runs_a_job() {
    let grid = Grid::new(&["a"]);
    let module = format!("module=@{};filename=my.app.wasm", guest("act"));
    grid.write("data", "input\n");
    let spec = r#"spec={"args": ["show", "in/data", "complain", "oh"], "cores": 1, "host": "a"}"#;
    let parts = [
        "-F",
        &module,
        "-F",
        spec,
        "-F",
        "input=@data;filename=in/data",
    ];
    let job: Value = grid.curl("/jobs", &parts).json(201);
    for field in [
        "id",
        "name",
        "state",
        "reason",
        "exit_code",
        "cores",
        "hosts",
        "attempt",
        "checkpoints",
    ] {
        assert!(job.get(field).is_some(), "{field}");
    }
    assert_eq!(job["name"], "my.app");

    let get = |path| grid.curl(&format!("/jobs/{}{path}", job["id"].as_str().unwrap()), &[]);
    let followed = get("/events?follow=true&offset=1").body;
    let followed: Vec<Event> = followed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(matches!(
        followed.last().unwrap().kind,
        EventKind::Ended { exit_code: 0, .. }
    ));
    assert_eq!(get("/events").json::<Vec<Event>>(200)[1..], followed);
    assert_eq!(get("").json::<Value>(200)["state"], "succeeded");
    assert_eq!(get("/logs").body, "input\n");
    assert_eq!(get("/logs?offset=2&follow=true").body, "put\n");
    assert_eq!(get("/logs?offset=18446744073709551615").body, "");
    assert_eq!(get("/logs?stream=stderr").body, "oh\n");
    assert_eq!(get("/files").body, "[]");

    let bare: Job = grid.curl("/jobs", &["-F", &module]).json(201);
    grid.rove(&["wait", &bare.id.to_string()]).succeeds();
}

#[test]
fn an_idempotency_key_makes_one_job_even_across_a_restart() {
    let mut grid = Grid::new(&[]);
    let module = format!("module=@{}", guest("act"));
    let post = |grid: &Grid, key: &str, spec: &str| {
        grid.curl(
            "/jobs",
            &[
                "-H",
                &format!("Idempotency-Key: {key}"),
                "-F",
                &module,
                "-F",
                spec,
            ],
        )
    };
    let first: Job = post(&grid, "one", "spec={}").json(201);
    grid.server = None;
    grid.start_server();
    assert_eq!(post(&grid, "one", "spec={}").json::<Job>(201).id, first.id);
    post(&grid, "one", r#"spec={"cores": 1}"#).is_problem(409, "idempotency_conflict", "job 1");
    assert_ne!(post(&grid, "two", "spec={}").json::<Job>(201).id, first.id);
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]).len(), 2);
}

#[test]
fn a_bad_upload_is_refused_with_its_cause() {
    let grid = Grid::new(&[]);
    let wasm = std::fs::read(guest("act")).unwrap();
    grid.write("good", &wasm);
    grid.write("short", &wasm[..wasm.len() / 2]);
    grid.write("empty", "");
    grid.write("huge", format!("{}{{}}", " ".repeat(3 << 20)));
    let import = b"wasi_snapshot_preview1";
    let at = wasm
        .windows(import.len())
        .position(|window| window == import)
        .unwrap();
    grid.write("foreign", [&wasm[..at], b"nope", &wasm[at + 4..]].concat());

    let cases: [(&[&str], _, _, _); 14] = [
        (
            &[r#"spec={"env": {"OMP_SCHEDULE": "fast"}}"#],
            400,
            "bad_spec",
            "OMP_SCHEDULE",
        ),
        (&["module=@short"], 400, "bad_module", "cut short"),
        (&["module=@empty"], 400, "bad_module", "empty"),
        (
            &["module=@foreign", "input=@huge"],
            400,
            "bad_module",
            "nope_snapshot_preview1",
        ),
        (&["spec={}"], 400, "bad_request", "`module` is missing"),
        (
            &["module=@good", "module=@good"],
            400,
            "bad_request",
            "twice",
        ),
        (&["module=@good", "modul=x"], 400, "bad_request", "modul"),
        (&["module=@good", "input=x"], 400, "bad_path", "file name"),
        (
            &["module=@good", "input=@good", "input=@good"],
            400,
            "bad_path",
            "twice",
        ),
        (&["module=@good", "inputs=@good"], 400, "bad_request", "tar"),
        (&["module=@good", "spec=[]"], 400, "bad_spec", "JSON object"),
        (
            &["module=@good", r#"spec={"corse": 1}"#],
            400,
            "bad_spec",
            "corse",
        ),
        (
            &["module=@good", r#"spec={"array": "9-0"}"#],
            400,
            "bad_spec",
            "array",
        ),
        (&["spec=@huge", "module=@good"], 413, "too_large", "2MiB"),
    ];
    for (parts, status, code, cause) in cases {
        let args: Vec<_> = parts.iter().flat_map(|part| ["-F", part]).collect();
        grid.curl("/jobs", &args).is_problem(status, code, cause);
    }
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
}

#[test]
fn every_error_is_a_problem_with_a_code() {
    let grid = Grid::new(&[]);
    grid.submit("act", &[], &[]);
    grid.write("huge", " ".repeat(3 << 20));
    let cases: [(_, &[&str], _, _, _); 11] = [
        ("/nothing", &[], 404, "no_such_route", "/api/v1/nothing"),
        ("/jobs/9", &[], 404, "no_such_job", "9"),
        ("/jobs/x/logs", &[], 404, "no_such_job", "number"),
        ("/jobs/1", &["-X", "PUT"], 405, "method_not_allowed", "PUT"),
        ("/jobs", &["-d", "{}"], 400, "bad_request", "multipart"),
        ("/jobs/1/logs?folow=1", &[], 400, "bad_request", "folow"),
        (
            "/jobs/1/events?offset=-1",
            &[],
            400,
            "bad_request",
            "offset",
        ),
        (
            "/jobs/1/migrate",
            &["-d", "{"],
            400,
            "bad_request",
            r#"{"to""#,
        ),
        (
            "/jobs/1/resize",
            &["-d", r#"{"cores": 0}"#],
            400,
            "bad_request",
            "from 1",
        ),
        (
            "/jobs/1/resize",
            &["--data-binary", "@huge"],
            413,
            "too_large",
            "limit",
        ),
        (
            "/jobs/1/checkpoint",
            &["-X", "POST"],
            409,
            "wrong_state",
            "no host is up",
        ),
    ];
    for (path, args, status, code, cause) in cases {
        grid.curl(path, args).is_problem(status, code, cause);
    }
    grid.curl_as("", "/nothing", &[])
        .is_problem(404, "no_such_route", "/nothing");
    assert_eq!(
        grid.curl("/jobs/1/cancel", &["-X", "POST"])
            .json::<Value>(202)["state"],
        "cancelled"
    );
}
