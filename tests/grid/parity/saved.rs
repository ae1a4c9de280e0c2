//! A saved job goes on on the grid as it would under `rove restore`.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rove_checkpoint::Directory;
use rove_protocol::rest::Job;
use rove_test_cli::grid::{Grid, guest, until};
use rove_test_support::{Running, build_guest, finish, repository};
use rustix::process::Signal;

use super::pipe_with;

const DECK: &str = "one\nhold\nthree\nfour\n";
const FIRST_HALF: &str = "one\n1\nhold\n2\n";
const SECOND_HALF: &str = "three\n3\nfour\n4\n";

/// Sends SIGTERM once the command has said `words`, and gives its output. Its stdin is a pipe
/// that stays open after `input`.
#[track_caller]
fn stop_when(grid: &Grid, args: &[&str], input: &str, words: &str) -> String {
    let mut job = Running::start(grid.command(args).stdin(Stdio::piped()));
    let mut stdin = job.child.stdin.take().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    until(words, || job.stderr().contains(words).then_some(()));
    job.signal(Signal::TERM);
    let stopped = job.finish();
    assert_eq!(stopped.code, Some(75), "{stopped:?}");
    stopped.stdout
}

/// Leaves `reader.checkpoint`, of a job that has read half of a pipe and of its table.
fn save_reader(grid: &Grid) {
    grid.write("data/table", "1\n2\n3\n4\n");
    let run = ["run", &guest("reader"), "--input", "data", "--threads", "1"];
    assert_eq!(stop_when(grid, &run, "one\nhold\n", "holding"), FIRST_HALF);
    fs::remove_dir_all(grid.path("data")).unwrap();
}

/// Submits, waits for success, and gives the job's id and output.
#[track_caller]
fn carry_on(grid: &Grid, args: &[&str]) -> (String, String) {
    let id = grid.rove(&[&["submit"], args].concat()).succeeds();
    grid.rove(&["wait", id.trim()]).succeeds();
    (id.trim().into(), grid.logs(id.trim()))
}

#[track_caller]
fn assert_reader_ends(grid: &Grid, id: &str, log: &str) {
    grid.rove(&["wait", id]).succeeds();
    assert_eq!(grid.logs(id), log);
    let joined = grid.curl(&format!("/jobs/{id}/files/joined"), &[]).body;
    assert_eq!(joined, "1\none\n2\nhold\n3\nthree\n4\nfour\n");
    let files: Vec<rove_protocol::rest::File> =
        grid.curl(&format!("/jobs/{id}/files"), &[]).json(200);
    assert_eq!(files.len(), 1, "an input is no output");
}

fn tar(grid: &Grid, folder: &str) -> &'static str {
    let mut tar = Command::new("tar");
    finish(
        tar.current_dir(grid.path(""))
            .args(["-cf", "saved.tar", folder]),
    )
    .succeeds();
    "checkpoint=@saved.tar"
}

#[test]
fn a_run_that_was_sent_sigterm_goes_on_and_moves_on_the_grid() {
    let grid = Grid::new(&["a", "b"]);
    let (module, shape) = (guest("steps"), ["--threads", "4", "--cores", "1"]);
    let first = stop_when(
        &grid,
        &[&["run", &module], &shape[..]].concat(),
        "",
        "passed 7",
    );
    let flags = [
        "--host",
        "a",
        "--cores",
        "2",
        "--name",
        "later",
        "--priority",
        "3",
    ];
    let limits = ["--time", "2h", "--every", "1h", "--memory", "1G"];
    let job: Job = grid.json(&[&["submit", "steps.checkpoint"], &flags[..], &limits].concat());
    let (id, spec) = (job.id.to_string(), job.spec);
    assert_eq!(
        (&*job.name, spec.priority, spec.threads),
        ("later", 3, Some(4))
    );
    let hours = |hours: u64| Some(Duration::from_secs(hours * 3600));
    assert_eq!((spec.time, spec.every), (hours(2), hours(1)));
    assert!(job.usage.running_seconds > 0.0);
    assert_eq!(grid.until_running_on(&id, "a").cores, 2);
    grid.until_more_output(&id);
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    grid.until_more_output(&id);

    grid.rove(&["fetch", &id, "--checkpoint"]).succeeds();
    let saved: serde_json::Value = grid.json(&["inspect", "later.checkpoint"]);
    assert_eq!(saved["memory_limit_bytes"], 1 << 30);
    grid.stop(&id);
    let log = first + &grid.logs(&id);
    let count = log.trim_end().rsplit_once("steps: ").unwrap().1;
    let reference = grid.rove(&[&["run", &module], &shape[..], &["--", count]].concat());
    assert_eq!(log, reference.succeeds());
    grid.rove(&["fetch", &id]).succeeds();
    assert_eq!(
        grid.read("later.out/records.txt"),
        grid.read("steps.out/records.txt")
    );
}

#[test]
fn a_fetched_checkpoint_is_private_and_goes_on_with_its_half_read_input() {
    let grid = Grid::new(&["a"]);
    grid.write("data/table", "1\n2\n3\n4\n");
    grid.write("deck", DECK);
    // The limit comes within the job's sleep, and its checkpoint is that of this moment.
    let flags = ["--input", "data", "--stdin", "deck", "--time", "1900ms"];
    let first = grid.submit("reader", &flags, &[]);
    assert_eq!(grid.rove(&["wait", &first]).code, Some(124));
    grid.rove(&["fetch", &first, "--checkpoint"]).succeeds();
    let mut find = Command::new("find");
    let open = finish(
        find.arg(grid.path("reader.checkpoint"))
            .args(["-perm", "/077"]),
    );
    assert_eq!(open.succeeds(), "");
    let mode = fs::metadata(grid.path("reader.checkpoint"))
        .unwrap()
        .permissions();
    assert_eq!(mode.mode() & 0o777, 0o700);

    let submit = ["submit", "reader.checkpoint"];
    grid.rove(&submit).fails(2, "a longer --time");
    let upload = grid.curl("/jobs", &["-F", tar(&grid, "reader.checkpoint")]);
    upload.is_problem(400, "bad_spec", "a longer --time");
    (grid.rove(&[&submit[..], &["--time", "1h", "--stdin", "deck"]].concat())).fails(2, "--stdin");
    let (second, _) = carry_on(&grid, &["reader.checkpoint", "--time", "1h"]);
    let whole = format!("{FIRST_HALF}{SECOND_HALF}");
    assert_reader_ends(
        &grid,
        &second,
        whole.strip_prefix(&grid.logs(&first)).unwrap(),
    );
}

#[test]
fn the_api_takes_an_archive_or_the_files_and_the_rest_of_a_pipe() {
    let grid = Grid::new(&["a"]);
    save_reader(&grid);
    grid.write("rest", "three\nfour\n");
    grid.write("reader.checkpoint/.DS_Store", "stray");
    let mut find = Command::new("find");
    find.current_dir(grid.path(""));
    let files = finish(find.args(["reader.checkpoint", "-type", "f"])).succeeds();
    let each = |path| {
        [
            "-F".into(),
            format!("checkpoint_file=@{path};filename={path}"),
        ]
    };
    let as_a_browser_does: Vec<String> = files.lines().flat_map(each).collect();
    let archive = ["-F", tar(&grid, "reader.checkpoint")].map(String::from);
    let mut ids = Vec::new();
    for form in [&as_a_browser_does[..], &archive] {
        let args = form.iter().map(String::as_str).chain(["-F", "stdin=@rest"]);
        let job: Job = grid.curl("/jobs", &Vec::from_iter(args)).json(201);
        assert_eq!(job.name, "reader");
        ids.push(job.id.to_string());
    }
    let mut submit = grid.command(&["submit", "reader.checkpoint", "--stdin", "-"]);
    ids.push(finish(submit.stdin(pipe_with("three\nfour\n"))).succeeds());
    for id in ids {
        assert_reader_ends(&grid, id.trim(), SECOND_HALF);
    }
}

#[test]
fn a_world_goes_on_over_two_hosts_before_during_and_after_a_change() {
    let grid = Grid::new(&["a", "b"]);
    let module = build_guest(&repository("tests/local/guests/malleable.c"));
    let run = ["run", module.to_str().unwrap(), "-n", "4", "--threads", "1"];
    assert_eq!(stop_when(&grid, &run, "", "gate 1."), "4 ranks\n");
    let spread = ["malleable.checkpoint", "--host", "a,b"];
    let carry_on = |flags: &[&str]| carry_on(&grid, &[&spread[..], flags].concat()).1;
    assert_eq!(carry_on(&[]), "4 ranks\n".repeat(3));
    assert_eq!(carry_on(&["-n", "5"]), "5 ranks\n".repeat(3));

    // Rank 0 stands at its gate, so the ranks that are to leave are still there.
    let shrink = [
        "restore",
        "malleable.checkpoint",
        "-n",
        "2",
        "--stop-after",
        "10ms",
    ];
    let mut restore = Running::start(grid.command(&shrink).stdin(Stdio::piped()));
    assert_eq!(until("the stop", || restore.code()), 75);
    let saved: serde_json::Value = grid.json(&["inspect", "malleable.checkpoint"]);
    assert_eq!(
        (&saved["changing_from"], &saved["world_size"]),
        (&4.into(), &2.into())
    );
    assert_eq!(carry_on(&[]), "2 ranks\n".repeat(3));
    (grid.rove(&["submit", "malleable.checkpoint", "-n", "3"])).fails(125, "not yet adapted");

    let adapted = stop_when(&grid, &["restore", "malleable.checkpoint"], "x", "gate 2.");
    assert_eq!(adapted, "2 ranks\n");
    assert_eq!(carry_on(&[]), "2 ranks\n".repeat(2));
}

#[test]
fn checkpoints_of_the_first_release_go_on() {
    let grid = Grid::new(&["a"]);
    for name in ["tasks", "messages", "files"] {
        let stored = repository(&format!("tests/local/fixtures/held/v1/{name}"));
        finish(Command::new("cp").arg("-r").args([stored, grid.path(name)])).succeeds();
        let sorted = |text: &str| {
            let mut lines = Vec::from_iter(text.lines().map(String::from));
            lines.sort();
            lines
        };
        let there = sorted(&carry_on(&grid, &[name]).1);
        assert!(!there.is_empty());
        assert_eq!(there, sorted(&grid.rove(&["restore", name]).succeeds()));
    }
}

#[test]
fn what_cannot_apply_to_a_saved_job_is_refused_by_name() {
    let grid = Grid::new(&[]);
    save_reader(&grid);
    for (flags, code, words) in [
        (
            &["--", "argument"][..],
            2,
            "arguments after `--` cannot apply",
        ),
        (&["--env", "K=V"], 2, "--env cannot apply"),
        (&["--threads", "2"], 2, "--threads cannot apply"),
        (&["--elastic"], 2, "--elastic cannot apply"),
        (&["--array", "1-2"], 2, "--array cannot apply"),
        (&["--input", "data"], 2, "--input cannot apply"),
        (&["-n", "2"], 125, "--ranks cannot apply"),
        (&["--memory", "64K"], 125, "a larger --memory"),
        (&["--cores", "2"], 125, "more than the job's threads"),
    ] {
        (grid.rove(&[&["submit", "reader.checkpoint"], flags].concat())).fails(code, words);
    }
    let (saved, module) = (tar(&grid, "reader.checkpoint"), guest("act"));
    let with = |part: &str| grid.curl("/jobs", &["-F", saved, "-F", part]);
    let refusal = with(r#"spec={"threads": 1}"#);
    refusal.is_problem(400, "bad_spec", "--threads cannot apply");
    assert_eq!(refusal.json::<serde_json::Value>(400)["field"], "threads");
    with(&format!("module=@{module}")).is_problem(400, "bad_request", "send no others");
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);

    let mut inheriting = grid.command(&["submit", "reader.checkpoint"]);
    finish(inheriting.env("OMP_NUM_THREADS", "8").stdin(Stdio::null())).succeeds();
}

#[test]
fn a_damaged_incomplete_or_too_new_checkpoint_is_refused_by_its_cause() {
    let grid = Grid::new(&[]);
    save_reader(&grid);
    let directory = Directory::open(grid.path("reader.checkpoint")).unwrap();
    let whole = directory.latest().unwrap().manifest;
    let manifest = "reader.checkpoint/manifest-00000001";
    let chunk = format!(
        "reader.checkpoint/chunks/{}",
        whole.ranks[0].memory.chunks[0].digest
    );
    let flipped = |name: &str, index: usize| {
        let mut bytes = fs::read(grid.path(name)).unwrap();
        bytes[index] ^= 8;
        Some(bytes)
    };
    let mut of_another_module = whole.clone();
    of_another_module.module_digest = Default::default();
    for (name, content, cause) in [
        (manifest, flipped(manifest, 100), "manifest is damaged"),
        (manifest, flipped(manifest, 8), "format version 10"),
        (
            manifest,
            Some(whole.part(&[]).to_bytes()),
            "lacks some ranks",
        ),
        (
            manifest,
            Some(of_another_module.to_bytes()),
            "does not match",
        ),
        (manifest, None, "no "),
        (&chunk, flipped(&chunk, 0), "is damaged"),
        (&chunk, None, "is missing"),
    ] {
        let sound = fs::read(grid.path(name)).unwrap();
        match content {
            Some(content) => grid.write(name, content),
            None => fs::remove_file(grid.path(name)).unwrap(),
        }
        let reply = grid.curl("/jobs", &["-F", tar(&grid, "reader.checkpoint")]);
        reply.is_problem(400, "bad_checkpoint", cause);
        grid.rove(&["submit", "reader.checkpoint"])
            .fails(125, cause);
        grid.write(name, sound);
    }
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
    assert_eq!(fs::read_dir(grid.on_disk("uploads")).unwrap().count(), 0);

    grid.write("reader.checkpoint/manifest-00000002", "ROVECKPT");
    let reply = grid.curl("/jobs", &["-F", tar(&grid, "reader.checkpoint")]);
    reply.is_problem(400, "bad_checkpoint", "go on from checkpoint 1");
    let submitted = grid.rove(&["submit", "reader.checkpoint"]);
    assert!(
        submitted.stderr.contains("using checkpoint 1"),
        "{submitted:?}"
    );
    submitted.succeeds();
}
