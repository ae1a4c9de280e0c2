//! The client commands, and the ways in which a job ends.

use rove_protocol::rest::{Host, Job, JobState};
use rove_test_cli::grid::{Grid, guest};

#[test]
fn a_job_gets_its_arguments_environment_and_input() {
    let grid = Grid::new(&["a"]);
    grid.write("in.txt", "from stdin\n");
    let id = grid.submit(
        "act",
        &["-np", "1", "--env", "K=a b=c", "--stdin", "in.txt"],
        &[
            "say",
            "-np",
            "env",
            "K",
            "env",
            "XDG_DATA_HOME",
            "stdin",
            "complain",
            "oh",
        ],
    );
    assert_eq!(id, "1");
    let job: Job = grid.json(&["wait", &id]);
    assert_eq!(
        (job.state, job.exit_code, job.threads),
        (JobState::Succeeded, Some(0), Some(2))
    );
    assert_eq!(job.spec.every.unwrap().as_secs(), 300);
    let logs = grid.rove(&["logs", &id]);
    assert_eq!(logs.stderr, "oh\n");
    assert_eq!(logs.succeeds(), "-np\na b=c\nunset\nfrom stdin\n");
    grid.rove(&["fetch", &id]).fails(0, "no files");
    assert!(!grid.path("act.out").exists());
}

#[test]
fn much_output_arrives_whole() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("act", &[], &["flood", "100000"]);
    let expected: String = (0..100_000).map(|line| format!("{line:063}\n")).collect();
    assert!(grid.rove(&["logs", "-f", &id]).succeeds() == expected);
}

#[test]
fn a_job_s_own_failure_is_final_and_harms_no_other() {
    let grid = Grid::new(&["a"]);
    let neighbour = grid.start_steps(&[]);
    let cases: [(&[&str], &[&str], _, _); 5] = [
        (&[], &["exit", "200"], 200, "200"),
        (&[], &["exit", "-1"], 255, "255"),
        (&[], &["trap"], 134, "unreachable"),
        (&["--time", "100ms"], &["sleep"], 124, "time limit"),
        (&["--memory", "64K"], &[], 125, "--memory"),
    ];
    for (flags, args, code, cause) in cases {
        let id = grid.submit("act", &[flags, &["-c", "1"]].concat(), args);
        grid.rove(&["wait", &id]).fails(code, cause);
        let job = grid.job(&id);
        assert_eq!((job.state, job.attempt.0), (JobState::Failed, 1));
    }
    grid.stop_and_verify(&neighbour);
    assert_eq!(grid.job(&neighbour).attempt.0, 1);
}

#[test]
fn a_sleeping_job_can_be_checkpointed_and_cancelled_and_keeps_its_files() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit(
        "act",
        &[],
        &["write", "partial", "so far", "say", "tired", "sleep"],
    );
    let queued = grid.submit("act", &[], &["say", "never"]);
    grid.until_log_exceeds(&id, 0);
    grid.rove(&["fetch", &id]).fails(0, "those of checkpoint 1");
    assert_eq!(grid.json::<Job>(&["checkpoint", &id]).checkpoints, 2);
    for id in [&queued, &id] {
        assert_eq!(grid.json::<Job>(&["cancel", id]).state, JobState::Cancelled);
        grid.rove(&["wait", id]).fails(125, "cancelled");
        grid.rove(&["cancel", id]).fails(125, "has ended");
    }
    grid.until_idle("a");
    assert_eq!(grid.logs(&queued), "");
    grid.rove(&["fetch", &id, "--output", "out"]).succeeds();
    assert_eq!(grid.read("out/partial"), "so far");
}

#[test]
fn a_guest_reports_progress_and_asks_for_checkpoints() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit("act", &[], &["progress", "checkpoint", "sleep"]);
    let is_reported = |job: &Job| {
        job.usage
            .progress
            .as_ref()
            .is_some_and(|now| now.done == 25)
    };
    grid.until_job(&id, |job| job.checkpoints == 1 && is_reported(job));
    let status = grid.rove(&["status", &id]).succeeds();
    assert!(
        status.contains("25 of 100 (25%), about ") && status.contains("stored checkpoint 1"),
        "{status}"
    );
}

#[test]
fn waiting_jobs_say_why_and_start_by_priority() {
    let mut grid = Grid::new(&[]);
    let low = grid.submit("act", &["--priority", "-1"], &["sleep"]);
    let high = grid.submit("act", &["--cores", "1..8", "--memory", "1G"], &["sleep"]);
    let elsewhere = grid.submit("act", &["--host", "z"], &[]);
    assert!(grid.rove(&["ls"]).succeeds().contains("no host is up"));

    grid.start_agent("a");
    let job = grid.until_running_on(&high, "a");
    assert_eq!((job.cores, job.threads), (2, Some(8)));
    assert!(
        grid.job(&low)
            .reason
            .unwrap()
            .contains("host a has 0 of its 2 cores free")
    );
    assert_eq!(
        grid.job(&elsewhere).reason.unwrap(),
        "host z is not connected"
    );
    let [host]: [Host; 1] = grid.json(&["hosts"]);
    assert_eq!((host.free_cores, host.free_memory_bytes), (0, 3 << 30));
    assert!(
        grid.rove(&["hosts"])
            .succeeds()
            .contains("3.0 GiB of 4.0 GiB")
    );

    grid.rove(&["cancel", &high]).succeeds();
    grid.until_running_on(&low, "a");
}

#[test]
fn bad_command_lines_are_refused_with_the_cure() {
    let grid = Grid::new(&[]);
    let module = guest("act");
    let cases: [(&[&str], _); 8] = [
        (&["--env", "OMP_SCHEDULE=fast"], "OMP_SCHEDULE"),
        (&["--memory", "512"], "512M"),
        (&["--time", "60"], "90s"),
        (&["--cores", "0"], "2..8"),
        (&["--cores", "4", "--threads", "2"], "--elastic"),
        (&["-np", "0"], "--ranks must be"),
        (&["--array", "9-0"], "--array"),
        (&["--env", "K"], "NAME=VALUE"),
    ];
    for (flags, cure) in cases {
        grid.rove(&[&["submit", &module], flags].concat())
            .fails(2, cure);
    }
    grid.write("text.wasm", "int main() {}");
    grid.rove(&["submit", "text.wasm"])
        .fails(125, "WebAssembly");
    grid.rove(&["submit", "absent.wasm"])
        .fails(125, "absent.wasm");
    grid.rove(&["submit", &module, "--input", "absent.txt"])
        .fails(125, "absent.txt");
    grid.rove(&["status", "../hosts"]).fails(2, "rove ls");
    grid.rove(&["wait", "7"]).fails(125, "no job 7");
    grid.rove(&["ls", "--server", &grid.url.replace("http", "https")])
        .fails(125, "does not speak TLS");
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
}

#[test]
fn names_do_not_reach_the_terminal_raw() {
    let grid = Grid::new(&[]);
    let name = "a\x1b[2Jb\u{9b}c\nd\u{202e}'; DROP TABLE jobs; --";
    let id = grid.submit("act", &["--name", name, "--host", "h\x1b[2J"], &[]);
    assert_eq!(grid.job(&id).name, name);
    let commands: [&[&str]; 3] = [&["ls"], &["status", &id], &["status", &id, "--json"]];
    for command in commands {
        let shown = grid.rove(command).succeeds();
        assert!(
            shown.contains("c\\nd") && !shown.contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{shown}"
        );
    }
    assert!(!grid.rove(&["checkpoint", &id]).stderr.contains('\x1b'));
}
