//! What a browser takes from the server.

use rove_protocol::rest::{Event, Job, JobState};
use rove_test_cli::grid::{Grid, guest};

use super::{Storage, flood, get, grid_on, unpack};

super::on_both!(a_job_s_files_come_as_attachments_that_cannot_run);

#[test]
fn a_kept_checkpoint_of_several_hosts_restores_on_one_machine() {
    let grid = Grid::new(&["a", "b"]);
    grid.write("seed.txt", "read by every rank\n");
    let flags = ["-n", "3", "--input", "seed.txt"];
    let id = grid.submit(
        "rounds",
        &[&flags[..], &["--host", "a", "--host", "b"]].concat(),
        &[],
    );
    grid.until_job(&id, |job| {
        job.state == JobState::Running && job.hosts.len() == 2
    });
    grid.until_more_output(&id);
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.rove(&["suspend", &id]).succeeds();
    let before = grid.rove(&["logs", &id, "--rank", "1"]).succeeds();

    let route = |number| format!("/jobs/{id}/checkpoints/{number}");
    for number in [1, 4] {
        (grid.curl(&route(number), &[])).is_problem(404, "no_such_file", "newest two");
    }
    assert_eq!(grid.curl(&route(2), &["-o", "older.tar"]).status, 200);
    grid.rove(&["inspect", &unpack(&grid, "older.tar", &id, 2)])
        .succeeds();
    assert_eq!(grid.curl(&route(3), &["-o", "newest.tar"]).status, 200);
    let folder = unpack(&grid, "newest.tar", &id, 3);
    let restored = grid.rove(&["restore", &folder, "--cores", "1", "--stop-after", "300ms"]);
    assert_eq!(restored.code, Some(75), "{restored:?}");
    let mut printed = before.clone();
    let of_rank_1 = |text: &str| -> String {
        let lines = text.split_inclusive('\n');
        lines.filter(|line| line.starts_with("rank 1 ")).collect()
    };
    printed += &of_rank_1(&restored.stdout);
    while printed.lines().count() < before.lines().count() + 3 {
        let more = grid.rove(&["restore", &folder, "--stop-after", "300ms"]);
        assert_eq!(more.code, Some(75), "{more:?}");
        printed += &of_rank_1(&more.stdout);
    }
    let rounds = printed.lines().count().to_string();
    let reference = grid.rove(&[&["run", &guest("rounds")], &flags[..], &["--", &rounds]].concat());
    assert!(
        of_rank_1(&reference.succeeds()).starts_with(&printed),
        "{printed}"
    );

    grid.rove(&["cancel", &id]).succeeds();
    assert_eq!(grid.curl(&route(3), &["-o", "still.tar"]).status, 200);
}

#[test]
fn logs_and_events_come_in_windows_with_their_length() {
    let grid = Grid::new(&["a"]);
    for (ranks, copies) in [("1", 1), ("2", 2)] {
        let id = grid.submit("act", &["-n", ranks, "-c", "1"], &["flood", "9000"]);
        grid.rove(&["wait", &id]).succeeds();
        let all = grid.logs(&id);
        assert_eq!(all.len(), copies * flood(9000).len());
        for (rank, whole) in [("", all), ("&rank=0", flood(9000))] {
            let end = whole.len();
            for (offset, limit) in [
                (0, 0),
                (3, 100),
                (300_001, 270_000),
                (end - 5, 99),
                (end + 1, 9),
            ] {
                for follow in [false, true] {
                    let query = format!("offset={offset}&limit={limit}&follow={follow}{rank}");
                    let (headers, body) = get(&grid, &format!("/jobs/{id}/logs?{query}"));
                    assert!(
                        headers.contains(&format!("x-log-length: {end}\r")),
                        "{headers}"
                    );
                    assert!(
                        body == whole[offset.min(end)..(offset + limit).min(end)],
                        "{query}"
                    );
                }
            }
        }
        let events = grid.events(&id);
        let (headers, page) = get(&grid, &format!("/jobs/{id}/events?offset=1&limit=2"));
        assert!(headers.contains(&format!("x-total-count: {}\r", events.len())));
        assert_eq!(
            serde_json::from_str::<Vec<Event>>(&page).unwrap(),
            events[1..3]
        );
        let (_, followed) = get(&grid, &format!("/jobs/{id}/events?follow&limit=2"));
        assert_eq!(followed.lines().count(), 2);
        (grid.curl(&format!("/jobs/{id}/logs?limit=-1"), &[])).is_problem(
            400,
            "bad_request",
            "limit",
        );
    }
}

fn a_job_s_files_come_as_attachments_that_cannot_run(storage: Storage) {
    let grid = grid_on(storage, &["a"]);
    let (name, page) = ("d/a\"\r\nSet-Cookie: é;.svg", "<script>alert(1)</script>");
    let words = [
        "mkdir", "d", "write", name, page, "write", "empty", "", "say", page,
    ];
    let id = grid.submit("act", &[], &words);
    grid.rove(&["wait", &id]).succeeds();
    let encoded = "a%22%0D%0ASet-Cookie%3A%20%C3%A9%3B.svg";
    let svg = format!("files/d/{encoded}");
    for route in [&svg, "files/empty", "files.tar", "logs"] {
        let (headers, body) = get(&grid, &format!("/jobs/{id}/{route}"));
        assert!(if route == "files/empty" {
            body.is_empty()
        } else {
            body.contains(page)
        });
        let kind = match route {
            "logs" => "content-type: text/plain",
            _ => "content-disposition: attachment",
        };
        for header in [
            kind,
            "x-content-type-options: nosniff",
            "content-security-policy: sandbox",
        ] {
            assert!(headers.contains(header), "{headers}");
        }
    }
    let (headers, body) = get(&grid, &format!("/jobs/{id}/{svg}"));
    let names = format!("filename=\"a___Set-Cookie____.svg\"; filename*=UTF-8''{encoded}\r");
    assert!(headers.contains(&names.to_lowercase()), "{headers}");
    assert_eq!(body, page);
}

#[test]
fn a_refused_upload_names_the_part_or_field_at_fault() {
    let grid = Grid::new(&[]);
    let module = format!("module=@{}", guest("act"));
    grid.write("junk", "junk");
    for (part, field) in [
        ("module=@junk", "module"),
        ("input=@junk;filename=../up", "input"),
        ("inputs=@junk", "inputs"),
        ("spec=[1]", "spec"),
        (r#"spec={"name": "n", "time": 5}"#, "time"),
        (r#"spec={"args": [], "threads": 0}"#, "threads"),
        (r#"spec={"threads": 2, "cores": 4}"#, "cores"),
    ] {
        let problem: serde_json::Value = grid.curl("/jobs", &["-F", part, "-F", &module]).json(400);
        assert_eq!(problem["field"], field, "{problem}");
    }
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
    assert!(grid.blobs("parts").is_empty());
}
