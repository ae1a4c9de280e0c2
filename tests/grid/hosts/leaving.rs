//! Signals, reservations and idleness.

use jiff::{SignedDuration, Timestamp};
use rove_protocol::rest::JobState;
use rove_test_cli::grid::{Grid, is_alive, signal, until};
use rustix::process::Signal;

use super::{host_named, lost_no_work, until_logged};

/// So that no test depends on how soon a job has moved.
const PATIENT: [&str; 2] = ["--grace", "10m"];

/// As Slurm and systemd do: every process gets the signal, in no fixed order.
fn terminate(grid: &mut Grid, host: &str) {
    for runner in grid.runners(host) {
        signal(runner, Signal::TERM);
    }
    let agent = grid.agents.remove(host).unwrap();
    agent.signal(Signal::TERM);
    agent.finish().succeeds();
    assert_eq!(grid.run_folders(host).len(), 0);
}

/// Has host a begin to leave, with a job that cannot get away. Gives the job's runner.
fn leave_in_vain(grid: &mut Grid, grace: &str) -> u32 {
    grid.start_agent_with("a", &["--grace", grace]);
    grid.start_steps(&[]);
    let runner = grid.runners("a")[0];
    grid.server = None;
    grid.agents["a"].signal(Signal::TERM);
    until_logged(&grid.agents["a"], "is leaving");
    runner
}

#[test]
fn a_terminated_agent_moves_its_job_or_leaves_it_as_a_checkpoint() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("a", &PATIENT);
    grid.start_agent_with("b", &PATIENT);
    let id = grid.start_steps(&[]);
    terminate(&mut grid, "a");
    grid.until_running_on(&id, "b");

    terminate(&mut grid, "b");
    assert_eq!(grid.job(&id).state, JobState::Pending);
    grid.start_agent("a");
    grid.until_running_on(&id, "a");
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn a_leaving_agent_waits_for_a_server_that_is_away() {
    let mut grid = Grid::new(&[]);
    leave_in_vain(&mut grid, "10m");
    grid.start_server();
    grid.agents.remove("a").unwrap().finish().succeeds();
    grid.start_agent("b");
    grid.until_running_on("1", "b");
    grid.stop_and_verify("1");
    lost_no_work(&grid, "1");
}

#[test]
fn an_agent_stops_when_its_grace_is_over() {
    let mut grid = Grid::new(&[]);
    let runner = leave_in_vain(&mut grid, "300ms");
    let log = grid.agents.remove("a").unwrap().finish();
    log.fails(0, "stopping jobs that have not moved");
    assert!(!is_alive(runner));
}

#[test]
fn a_second_signal_stops_an_agent_at_once() {
    let mut grid = Grid::new(&[]);
    let runner = leave_in_vain(&mut grid, "10m");
    let agent = grid.agents.get_mut("a").unwrap();
    let code = until("the agent to stop", || {
        agent.signal(Signal::INT);
        agent.code()
    });
    assert_eq!(code, 0);
    assert!(!is_alive(runner));
}

#[test]
fn an_agent_tells_of_its_reservation_and_is_gone_by_its_end() {
    let mut grid = Grid::new(&[]);
    let before = Timestamp::now();
    grid.start_agent_with("a", &["--until", "1h"]);
    let end = host_named(&grid, "a").unwrap().reservation_end.unwrap();
    let start = end - SignedDuration::from_hours(1);
    let rounding = SignedDuration::from_secs(1);
    assert!((before - rounding..Timestamp::now() + rounding).contains(&start));

    grid.rove(&["agent", "--name", "b", "--until", "1500ms"])
        .fails(0, "its reservation ends");
}

#[test]
fn an_idle_agent_leaves_but_a_busy_one_stays() {
    let mut grid = Grid::new(&[]);
    let id = grid.submit("ticks", &[], &["2", "1000"]);
    // On a busy machine one may leave before the job reaches it.
    until("an agent to run the job", || {
        let log = grid.rove(&["agent", "--name", "a", "--idle", "1s"]);
        assert!(log.stderr.contains(" 1s"), "{log:?}");
        assert!(!log.stderr.contains("its jobs have"), "{log:?}");
        let state = grid.job(&id).state;
        (state == JobState::Succeeded).then(|| log.fails(0, "it has had no job for 1s"))
    });

    grid.server = None;
    grid.rove(&["agent", "--name", "a", "--idle", "100ms"])
        .fails(125, "could not reach the server");
}
