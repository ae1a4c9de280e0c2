//! A database or a store that is away for a while.

use rove_protocol::rest::{EventKind, Host, HostState, JobState};
use rove_test_cli::grid::{Grid, LONG_LEASE, guest, until};
use rove_test_support::{Postgres, S3, Valve};

use super::absence::{until_agent_is_refused, verify_undisturbed_resume};
use super::{Storage, flood, replace_server, server_log};

/// With a valve before the server that `variable` names.
fn grid_with_valve(variable: &str, server: std::net::SocketAddr) -> (Grid, Valve) {
    grid_with_valve_and(variable, server, &[])
}

fn grid_with_valve_and(
    variable: &str,
    server: std::net::SocketAddr,
    flags: &[&str],
) -> (Grid, Valve) {
    let (mut grid, valve) = (Grid::unstarted(LONG_LEASE), Valve::to(server));
    grid.storage = Storage::production();
    grid.server_flags
        .extend(flags.iter().map(|it| it.to_string()));
    let mut environment = grid.storage.environment().into_iter();
    let (_, url) = environment.find(|(name, _)| *name == variable).unwrap();
    let url = url.replace(&server.to_string(), &valve.address.to_string());
    grid.environment.insert(variable.into(), url);
    grid.start_server();
    grid.start_agent("a");
    (grid, valve)
}

fn until_logged(grid: &Grid, words: &str) {
    until(words, || server_log(grid).contains(words).then_some(()));
}

#[test]
fn without_the_database_jobs_run_on_nothing_is_confirmed_and_nothing_is_lost() {
    let (mut grid, valve) = grid_with_valve("ROVE_DATABASE", Postgres::address());
    grid.start_agent("b");
    let ending = grid.start_steps(&[]);
    let running = grid.submit(
        "steps",
        &["--threads", "4", "--cores", "1", "--host", "b"],
        &[],
    );
    grid.until_running_on(&running, "b");
    let mut waiter = grid.spawn(&["logs", "-f", &ending]);
    until("a follower", || (!waiter.stdout().is_empty()).then_some(()));

    valve.shut();
    until_logged(&grid, "cannot write the database");
    grid.tell_to_stop("a");
    grid.until_job(&ending, |job| job.state == JobState::Succeeded);
    let module = format!("module=@{}", guest("act"));
    (grid.curl("/jobs", &["-F", &module])).is_problem(503, "unavailable", "database");
    grid.until_more_output(&running);
    assert!(
        grid.json::<Vec<Host>>(&["hosts"])
            .iter()
            .all(|it| it.state == HostState::Up)
    );
    assert_eq!(waiter.code(), None);

    valve.open();
    let followed = waiter.finish().succeeds();
    until_logged(&grid, "the database is back");
    replace_server(&mut grid);
    assert_eq!(grid.stop_and_verify(&ending), followed);
    assert_eq!(grid.submit("act", &[], &[]), "3");
    assert_eq!(grid.stop(&running).attempt.0, 1);
}

#[test]
fn a_server_that_was_cut_off_stops_once_another_has_had_its_database() {
    let (mut grid, valve) = grid_with_valve("ROVE_DATABASE", Postgres::address());
    valve.shut();
    let mut other = grid.command(&["server", "--listen", "127.0.0.1:0", "--data", "other"]);
    let other = rove_test_cli::grid::start(other.envs(grid.storage.environment()));
    until("the other", || {
        other.stderr().contains("listening").then_some(())
    });
    valve.open();
    (grid.server.take().unwrap().finish()).fails(125, "another server has taken over");
}

#[test]
fn without_the_store_jobs_run_on_and_what_needs_it_waits() {
    let (mut grid, valve) = grid_with_valve("ROVE_STORE", S3::address());
    let id = grid.start_steps(&[]);
    valve.shut();
    let checkpoint = grid.spawn(&["checkpoint", &id]);
    let module = format!("module=@{}", guest("act"));
    (grid.curl("/jobs", &["-F", &module])).is_problem(503, "unavailable", "S3");
    until_logged(&grid, "cannot store new output");
    grid.until_more_output(&id);
    assert_eq!(grid.job(&id).checkpoints, 0);
    valve.open();
    checkpoint.finish().succeeds();

    // The bucket gets output from after the checkpoint, but cannot learn that the job goes back.
    let head = || grid.blob(&format!("jobs/{id}/logs/head")).unwrap().len();
    let longer = grid.logs(&id).len() + 2000;
    until("later output in the bucket", || {
        (head() > longer * 2).then_some(())
    });
    valve.shut();
    grid.agents.clear();
    grid.start_agent("a");
    let kept = until("a rollback", || {
        grid.events(&id)
            .into_iter()
            .find_map(|event| match event.kind {
                EventKind::RolledBack { stdout, .. } => Some(stdout),
                _ => None,
            })
    });
    grid.agents.clear();
    grid.server = None;
    valve.open();
    replace_server(&mut grid);
    assert_eq!(grid.logs(&id).len() as u64, kept);
    grid.start_agent("a");
    grid.until_more_output(&id);
    grid.stop_and_verify(&id);
}

#[test]
fn a_resume_waits_for_a_bucket_that_is_down() {
    let (grid, valve) = grid_with_valve("ROVE_STORE", S3::address());
    let id = grid.start_steps(&[]);
    grid.rove(&["suspend", &id]).succeeds();
    valve.shut();
    grid.rove(&["resume", &id]).succeeds();
    until_agent_is_refused(&grid);
    valve.open();
    verify_undisturbed_resume(&grid, &id);
}

#[test]
fn an_upload_to_the_bucket_may_be_slow_and_a_silent_part_is_sent_again() {
    let (grid, valve) = grid_with_valve_and("ROVE_STORE", S3::address(), &["--store-timeout=2s"]);
    // Its first part takes over twice as long as the bucket may be silent.
    let large = flood(140_000);
    grid.write("large", &large);
    valve.throttle(3 << 19);
    valve.stall_one_after(1 << 20);
    let id = grid.submit("act", &["--input", "large", "--cores", "64"], &[]);
    assert!(valve.has_stalled());
    let parts = grid
        .blobs("parts")
        .into_iter()
        .filter_map(|key| grid.blob(&key));
    let archive = parts.max_by_key(Vec::len).unwrap();
    let mut archive = tar::Archive::new(&archive[..]);
    let mut files = archive.entries().unwrap().map(Result::unwrap);
    let file = files.find(|it| it.path().unwrap().ends_with("large"));
    assert!(std::io::read_to_string(file.unwrap()).unwrap() == large);
    assert_eq!(grid.job(&id).state, JobState::Pending);
}
