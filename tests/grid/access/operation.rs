//! Metrics and logs.

use rove_test_cli::grid::{Grid, until};
use serde_json::Value;

use super::grid_with_flags;

#[test]
fn metrics_count_the_grid_and_name_nothing_in_it() {
    let grid = Grid::new(&["private-host"]);
    let id = grid.submit(
        "act",
        &["--name", "private-job", "--cores", "1"],
        &["sleep"],
    );
    grid.until_running_on(&id, "private-host");
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.curl("/jobs/private-id", &[]);
    grid.curl("/private-route", &["-X", "private-method"]);
    let metrics = until("the checkpoint to be counted", || {
        Some(grid.curl_as("", "/metrics", &[])).filter(|it| it.body.contains("pause_seconds_count"))
    });
    assert!(
        metrics
            .content_type
            .starts_with("application/openmetrics-text")
    );
    for line in [
        r#"rove_jobs{state="running"} 1"#,
        r#"rove_jobs{state="failed"} 0"#,
        r#"rove_hosts{state="up"} 1"#,
        r#"rove_hosts{state="lost"} 0"#,
        "rove_cores 2",
        "rove_free_cores 1",
        r#"rove_events_total{kind="submitted"} 1"#,
        r#"rove_pause_seconds_count{kind="checkpointed"} 1"#,
        r#"rove_http_requests_total{method="GET",route="/api/v1/jobs/{id}",status="404"} 1"#,
        r#"rove_http_requests_total{method="other",route="none",status="404"} 1"#,
        "# EOF",
    ] {
        assert!(
            metrics.body.lines().any(|it| it == line),
            "no {line} in {}",
            metrics.body
        );
    }
    assert!(!metrics.body.contains("private"), "{}", metrics.body);
}

#[test]
fn a_json_log_has_one_object_a_line_with_the_job_and_the_host() {
    let mut grid = grid_with_flags(&["--log-format", "json"]);
    grid.start_agent("a");
    let id = grid.submit("act", &[], &[]);
    grid.rove(&["wait", &id]).succeeds();
    let server = grid.server.as_ref().unwrap();
    let log = until("the job's end", || {
        Some(server.stderr()).filter(|log| log.contains("succeeded") && log.ends_with('\n'))
    });
    let lines: Vec<Value> = log
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .all(|line| line["timestamp"].is_string() && line["level"] != "DEBUG")
    );
    assert!(lines.iter().any(|line| line["host"] == "a"), "{log}");
    assert!(lines.iter().any(|line| line["job"] == id), "{log}");
}

#[test]
fn the_limit_on_outputs_lies_above_a_job_s_disk_and_can_be_raised() {
    for (flags, bytes) in [(&[][..], 4u64 << 40), (&["--max-outputs=100T"], 100 << 40)] {
        let limits: serde_json::Value = grid_with_flags(flags).curl("/limits", &[]).json(200);
        assert_eq!(limits["outputs_bytes"], bytes);
    }
}
