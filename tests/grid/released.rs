//! A data folder that the first release left when it was killed. `fixtures/make.sh` made it.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use rove_protocol::rest::{HostState, JobState};
use rove_test_cli::grid::*;
use rove_test_support::{finish, repository};
use serde::Deserialize;
use serde_json::Value;

const ENDED: [&str; 6] = ["1", "2", "3", "4", "6", "7"];
const SUSPENDED_TASKS: &str = "8";
const SUSPENDED_MESSAGES: &str = "9";
const RUNNING: &str = "10";
const PENDING: &str = "11";
const PENDING_ARRAY: &str = "12";
const REMOVED: u64 = 15;

/// What the release said just before it was killed.
#[derive(Deserialize)]
struct Record {
    climate_token: String,
    /// By route. Logs and files are strings.
    answers: BTreeMap<String, Value>,
}

impl Record {
    fn read() -> Self {
        let json = fs::read(repository("tests/grid/fixtures/schema-3.json")).unwrap();
        let mut record: Self = serde_json::from_slice(&json).unwrap();
        let jobs = record.answers.get_mut("/jobs").unwrap();
        for job in jobs.as_array_mut().unwrap() {
            // These came from the hosts that were connected, and were never stored.
            let passing: &[&str] = match job["state"].as_str().unwrap() {
                "pending" => &["reason"],
                "running" => &["reason", "running_seconds", "memory_bytes"],
                _ => &[],
            };
            let fields = job.as_object_mut().unwrap();
            fields.retain(|name, _| !passing.contains(&name.as_str()));
        }
        record
    }
}

/// Today's server on that folder, with no agent.
fn upgraded() -> Grid {
    let mut grid = Grid::unstarted(LONG_LEASE);
    // The folder has its own database and store.
    grid.storage = Storage::default();
    fs::create_dir(grid.path("rove")).unwrap();
    let archive = repository("tests/grid/fixtures/schema-3.tar.gz");
    let mut unpack = Command::new("tar");
    unpack.args(["--no-same-owner", "-xzf"]).arg(archive);
    finish(unpack.current_dir(grid.path("rove"))).succeeds();
    grid.start_server();
    grid
}

/// Today's answer may have more fields than the release's, but none that differs.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (name, then) in then {
                let place = format!("{place}.{name}");
                let now = now.get(name).unwrap_or_else(|| panic!("{place} is gone"));
                assert_keeps(now, then, &place);
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_keeps(now, then, &format!("{place}[{index}]"));
            }
        }
        // jq, which wrote the record, drops the fraction of a whole number.
        (Value::Number(now), Value::Number(then)) => {
            assert_eq!(now.as_f64(), then.as_f64(), "{place}")
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[track_caller]
fn assert_answers_as_released(grid: &Grid) {
    for (route, then) in Record::read().answers {
        let reply = grid.curl(&route, &[]);
        let now = match then {
            Value::String(_) if reply.status == 200 => reply.body.into(),
            _ => reply.json(200),
        };
        assert_keeps(&now, &then, &route);
    }
}

#[test]
fn every_job_event_log_file_profile_and_token_is_as_it_was() {
    let mut grid = upgraded();
    assert_answers_as_released(&grid);

    // The second start finds what the first has upgraded and cleaned up.
    grid.server = None;
    grid.start_server();
    assert_answers_as_released(&grid);
}

#[test]
fn a_named_token_has_its_own_jobs_and_no_id_is_used_again() {
    let grid = upgraded();
    let listed = grid.curl_as(&Record::read().climate_token, "/api/v1/jobs", &[]);
    let jobs: Vec<Value> = listed.json(200);
    let names = Vec::from_iter(jobs.iter().map(|job| &job["name"]));
    assert_eq!(names, ["failed", "pending"]);

    assert_eq!(grid.submit("act", &[], &[]), (REMOVED + 1).to_string());
}

#[test]
fn jobs_that_the_release_ended_can_be_fetched_and_removed_but_not_resumed() {
    let grid = upgraded();
    for id in ENDED {
        let job = grid.job(id);
        assert_eq!((job.resumable, job.last_checkpoint), (false, None), "{id}");
        let refusal = grid.curl(&format!("/jobs/{id}/resume"), &["-X", "POST"]);
        refusal.is_problem(409, "wrong_state", "");
    }
    grid.rove(&["fetch", "2"]).succeeds();
    assert_eq!(grid.read("failed.out/out/partial.txt"), "half");

    grid.rove(&[&["rm"], &ENDED[..]].concat()).succeeds();
    for id in ENDED {
        until("a removed job's blobs to go", || {
            grid.blobs(&format!("jobs/{id}")).is_empty().then_some(())
        });
    }
}

#[test]
fn the_running_job_goes_back_to_its_checkpoint_and_the_pending_ones_start() {
    let mut grid = upgraded();
    grid.start_agent("a");
    for id in [RUNNING, PENDING, PENDING_ARRAY] {
        grid.rove(&["wait", id]).succeeds();
        grid.rove(&["fetch", id]).succeeds();
    }

    assert_eq!(
        grid.logs(RUNNING),
        "input: upper\nstdin: front\nsaved\n\
         input: lower\nstdin: back\nunlinked: name\nentry: b\nentry: c\n"
    );
    assert_eq!(
        ["a", "b", "c"].map(|name| grid.read(&format!("running.out/folder/{name}"))),
        [
            "written across the middle",
            "first, second, third",
            "draft, final"
        ]
    );
    assert_eq!(grid.logs(PENDING), "from a folder\nupperlowerfrontback");
    assert_eq!(grid.read("pending.out/result.txt"), "done");
    assert_eq!(["13", "14"].map(|id| grid.logs(id)), ["5\n", "7\n"]);
}

#[test]
fn suspended_jobs_go_on_and_the_drained_host_stays_drained() {
    let mut grid = upgraded();
    grid.start_agent("a");
    grid.start_agent("b");
    grid.until_host("b", HostState::Drained);
    for id in [SUSPENDED_TASKS, SUSPENDED_MESSAGES] {
        let job = grid.job(id);
        assert_eq!((job.state, job.resumable), (JobState::Suspended, true));
        grid.rove(&["resume", id]).succeeds();
        grid.rove(&["wait", id]).succeeds();
        assert_eq!(grid.job(id).hosts, ["a"]);
    }

    assert_eq!(
        grid.logs(SUSPENDED_TASKS),
        "tasks begin\nchain 91234567, sum 204, 18 tasks\n"
    );
    let log_of = |rank| grid.rove(&["logs", SUSPENDED_MESSAGES, "--rank", rank]);
    assert_eq!(
        ["0", "1", "2"].map(|rank| log_of(rank).succeeds()),
        [
            "rank 0 begins\norder 123, reply 576, total 111\n",
            "rank 1 begins\n",
            "rank 2 begins\n"
        ]
    );
}
