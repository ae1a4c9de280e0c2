//! A store that cannot be used for a while is not taken for one that has lost its data.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use rove_protocol::rest::{EventKind, JobState};
use rove_test_cli::grid::{Grid, guest, until};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit};

use super::{Storage, grid_on, until_counted};

/// Returns once an agent has been told twice to try again.
pub(super) fn until_agent_is_refused(grid: &Grid) {
    until("an agent to get 503", || {
        let metrics = grid.curl_as("", "/metrics", &[]).body;
        let is_refusal = |line: &&str| line.contains("/agent/") && line.contains("\"503\"");
        let count = |line: &str| line.rsplit_once(' ')?.1.parse::<u64>().ok();
        let refusals: u64 = metrics.lines().filter(is_refusal).filter_map(count).sum();
        (refusals >= 2).then_some(())
    });
}

/// The job goes on from its last checkpoint, in its second attempt, to the right result.
pub(super) fn verify_undisturbed_resume(grid: &Grid, id: &str) {
    let job = grid.until_job(id, |job| job.state == JobState::Running);
    assert_eq!(
        (job.attempt.0, job.last_checkpoint),
        (2, Some(job.checkpoints))
    );
    grid.until_more_output(id);
    grid.stop_and_verify(id);
    let events = grid.events(id);
    let is_setback =
        |kind: &_| matches!(kind, EventKind::Interrupted | EventKind::RolledBack { .. });
    assert!(!events.iter().any(|it| is_setback(&it.kind)), "{events:?}");
}

fn with_suspended_job() -> (Grid, String) {
    let grid = grid_on(Storage::default(), &["a"]);
    let id = grid.start_steps(&[]);
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.rove(&["suspend", &id]).succeeds();
    until_counted(&grid, &id);
    (grid, id)
}

#[test]
fn a_resume_waits_for_a_folder_that_is_unmounted_and_nothing_is_written_in_its_place() {
    let (grid, id) = with_suspended_job();
    let (store, away) = (grid.path("rove/server/store"), grid.path("away"));
    fs::rename(&store, &away).unwrap();
    fs::create_dir(&store).unwrap();
    grid.rove(&["resume", &id]).succeeds();
    until_agent_is_refused(&grid);
    grid.until_job(&id, |job| {
        job.reason
            .as_ref()
            .is_some_and(|it| it.contains("store is away"))
    });
    assert!(grid.rove(&["ls"]).succeeds().contains("store is away"));
    for route in ["logs", "files", "files.tar", "checkpoints/2", "profile"] {
        (grid.curl(&format!("/jobs/{id}/{route}"), &[])).is_problem(503, "unavailable", "away");
    }
    let module = format!("module=@{}", guest("act"));
    (grid.curl("/jobs", &["-F", &module])).is_problem(503, "unavailable", "away");

    // Only an empty folder can be replaced.
    fs::rename(&away, &store).unwrap();
    verify_undisturbed_resume(&grid, &id);
}

#[test]
fn output_and_a_result_wait_for_a_folder_that_is_renamed() {
    let grid = grid_on(Storage::default(), &["a"]);
    let id = grid.start_steps(&[]);
    let (store, away) = (grid.path("rove/server/store"), grid.path("away"));
    fs::rename(&store, &away).unwrap();
    until_agent_is_refused(&grid);
    grid.tell_to_stop("a");
    let stop = grid.run_folders("a")[0].join("work/stop");
    until("the guest to end", || (!stop.exists()).then_some(()));
    (grid.curl(&format!("/jobs/{id}/files"), &[])).is_problem(503, "unavailable", "away");
    assert!(!store.exists() && !grid.job(&id).state.has_ended());
    fs::rename(&away, &store).unwrap();
    grid.stop_and_verify(&id);
    assert_eq!(grid.job(&id).attempt.0, 1);
}

#[test]
fn a_server_does_not_start_on_the_bare_mount_point_of_its_store() {
    let mut grid = grid_on(Storage::default(), &[]);
    grid.server = None;
    let (store, away) = (grid.path("rove/server/store"), grid.path("away"));
    fs::rename(&store, &away).unwrap();
    fs::create_dir(&store).unwrap();
    (grid.rove(&["server", "--listen", "127.0.0.1:0"])).fails(125, "mount their store");
    fs::rename(&away, &store).unwrap();
    grid.start_server();
}

#[test]
fn a_resume_waits_for_a_server_that_is_out_of_descriptors() {
    let (grid, id) = with_suspended_job();
    let blobs = grid.blobs(&format!("jobs/{id}/live"));
    let agent = &grid.agents["a"];
    // The agent stands still until the resume is through, and the descriptors are gone.
    agent.signal(Signal::STOP);
    grid.rove(&["resume", &id]).succeeds();
    grid.until_job(&id, |job| job.attempt.0 == 2);
    let mut connection = Connection::to(&grid);
    let server = grid.server.as_ref().unwrap().pid();
    let usual = getrlimit(Resource::Nofile);
    let none = Rlimit {
        current: Some(3),
        ..usual
    };
    let before = prlimit(Some(server), Resource::Nofile, none).unwrap();
    agent.signal(Signal::CONT);
    for route in ["logs", "files", "checkpoints/2"] {
        let status = connection.status_of(&format!("/api/v1/jobs/{id}/{route}"));
        assert_eq!(status, 503, "{route}");
    }
    prlimit(Some(server), Resource::Nofile, before).unwrap();
    assert_eq!(grid.blobs(&format!("jobs/{id}/live")), blobs);
    verify_undisturbed_resume(&grid, &id);
}

/// A server without descriptors accepts no new one.
struct Connection {
    stream: BufReader<TcpStream>,
    token: String,
}

impl Connection {
    fn to(grid: &Grid) -> Self {
        let stream = TcpStream::connect(grid.url.trim_start_matches("http://")).unwrap();
        let (stream, token) = (BufReader::new(stream), grid.token("token"));
        let mut connection = Self { stream, token };
        assert_eq!(connection.status_of("/api/v1/me"), 200);
        connection
    }

    /// Of a `HEAD`, whose answer has no body.
    fn status_of(&mut self, path: &str) -> u16 {
        let token = &self.token;
        let request =
            format!("HEAD {path} HTTP/1.1\r\nHost: rove\r\nAuthorization: Bearer {token}\r\n\r\n");
        self.stream.get_mut().write_all(request.as_bytes()).unwrap();
        let lines = (&mut self.stream).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        head[0].split(' ').nth(1).unwrap().parse().unwrap()
    }
}
