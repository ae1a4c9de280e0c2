//! Profiles and predictions of running and finished jobs, and what the planner makes of them.

use rove_profile::{Prediction, Report, Summary};
use rove_protocol::rest::{DryRun, Host};
use rove_test_cli::grid::{Grid, until};
use rove_test_support::{build_guest, repository};

use crate::access::new_token;

/// Submits a guest of `tests/prediction`. `line` has the flags, `--` and the arguments.
fn submit_shape(grid: &Grid, guest: &str, line: &str) -> String {
    let module = build_guest(&repository(&format!("tests/prediction/guests/{guest}.c")));
    let words = ["submit", module.to_str().unwrap()].into_iter();
    let words: Vec<&str> = words.chain(line.split(' ')).collect();
    grid.rove(&words).succeeds().trim_end().into()
}

#[track_caller]
fn until_profile(grid: &Grid, id: &str, wanted: impl Fn(&Report) -> bool) -> Report {
    until("a profile", || {
        let reply = grid.curl(&format!("/jobs/{id}/profile"), &[]);
        (reply.status != 404)
            .then(|| reply.json(200))
            .filter(&wanted)
    })
}

fn calls(report: &Report) -> u64 {
    report.regions.first().map_or(0, |region| region.calls)
}

#[test]
fn a_job_has_a_profile_while_it_runs_after_a_move_and_when_it_has_ended() {
    let mut grid = Grid::new(&[]);
    let id = submit_shape(&grid, "teams", "--threads 4 --cores 1 --host a -- triangle");
    let route = |route: &str| format!("/jobs/{id}/{route}");
    for name in ["profile", "summary", "prediction"] {
        (grid.curl(&route(name), &[])).is_problem(404, "no_profile", "no profile yet");
    }
    (grid.curl("/jobs/99/profile", &[])).is_problem(404, "no_such_job", "99");
    grid.start_agent("a");
    let token_of_b = new_token(&grid, "rack", &["--role", "agent", "--host", "b"]);
    (grid.environment).insert("ROVE_TOKEN".into(), token_of_b.clone());
    grid.start_agent("b");
    grid.environment.remove("ROVE_TOKEN");
    let running = until_profile(&grid, &id, |report| calls(report) >= 30);
    assert!(
        (0.5..0.75).contains(&running.efficiency.load_balance),
        "{running:?}"
    );
    assert!(
        running
            .notes
            .iter()
            .any(|note| note.contains("had not ended"))
    );

    let resize: DryRun = grid.json(&["resize", &id, "--cores", "2", "--dry-run"]);
    let effect = resize.effect.unwrap();
    assert!((1.3..2.1).contains(&effect.speedup), "{effect:?}");

    let before = grid.curl(&route("summary"), &[]).body;
    grid.write("old.json", &before);
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    let put = |attempt: u32, part: u32, body: &str| {
        let path = format!("/agent/v1/jobs/{id}/attempts/{attempt}/summary/{part}");
        grid.curl_as(&token_of_b, &path, &["-X", "PUT", "--data-binary", body])
    };
    put(1, 0, "@old.json").is_problem(409, "fenced", "");
    put(2, 1, "@old.json").is_problem(400, "bad_request", "no part 1");
    put(2, 0, "{").is_problem(400, "bad_request", "damaged");

    grid.stop(&id);
    grid.server = None;
    grid.start_server();
    let summary: Summary = grid.curl(&route("summary"), &[]).json(200);
    assert!(
        summary.finished && summary.hosts[0].name == "b",
        "{summary:?}"
    );
    let ended: Report = grid.json(&["profile", &id]);
    assert!(calls(&ended) >= calls(&running) && ended.seconds >= running.seconds);
}

#[test]
fn a_job_over_two_hosts_is_predicted_alike_by_the_api_and_the_command() {
    let grid = Grid::new(&["a", "b"]);
    let id = submit_shape(
        &grid,
        "ranks",
        "-n 4 --cores 2 --host a --host b -- ring 50",
    );
    grid.rove(&["wait", &id]).succeeds();
    let report: Report = grid.json(&["profile", &id]);
    assert_eq!((report.rank_count, report.hosts), (4, 2));
    assert_eq!(report.communication.unwrap().messages[3], [50, 0, 50, 0]);

    // An answer depends on the links, which the agents measure in their own time.
    let hosts = until("a measured link", || {
        let hosts: Vec<Host> = grid.json(&["hosts"]);
        hosts.iter().any(|it| it.link.is_some()).then_some(hosts)
    });
    let ask = |query: &str| grid.curl(&format!("/jobs/{id}/prediction?{query}"), &[]);
    let by_api: Prediction = ask("hosts=4&latency=100s").json(200);
    let by_command: Prediction = grid.json(&["predict", &id, "--hosts", "4", "--latency", "100s"]);
    for prediction in [by_api, by_command] {
        assert!(
            (15_000.0..16_000.0).contains(&prediction.seconds),
            "{prediction:?}"
        );
    }

    grid.write(
        "run.json",
        grid.curl(&format!("/jobs/{id}/summary"), &[]).body,
    );
    let on_site: Prediction = grid.json(&["predict", "run.json", "--site", "default"]);
    let cores: u32 = hosts.iter().map(|host| host.cores).sum();
    assert_eq!((on_site.target.hosts, on_site.target.cores), (2, cores));
    assert!(
        !on_site
            .assumptions
            .iter()
            .any(|it| it.contains("No link was measured"))
    );

    for (query, cause) in [
        ("site=moon", "choose one of default"),
        ("cores=0", "from 1 to"),
        ("speed=NaN", "speed must be"),
        ("latency=5", "not a duration"),
        ("corse=2", "corse"),
        ("hosts=5", "cannot span hosts"),
    ] {
        ask(query).is_problem(400, "bad_request", cause);
    }
}

#[test]
fn a_spare_core_goes_from_a_job_that_does_not_scale_to_one_that_does() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("a", &["--cores", "3"]);
    let serial = submit_shape(&grid, "teams", "--cores 1..2 -- serial");
    grid.until_running_on(&serial, "a");
    let parallel = submit_shape(&grid, "teams", "--cores 1..2 -- dynamic");
    grid.until_job(&serial, |job| job.cores == 1);
    grid.until_job(&parallel, |job| job.cores == 2);
}
