//! What the planner does by itself, draining and arrays.

use rove_protocol::rest::{EventKind, HostState, Job, JobState};
use rove_test_cli::grid::Grid;

use crate::hosts::lost_no_work;

#[track_caller]
fn until_cores(grid: &Grid, id: &str, cores: u32) {
    grid.until_job(id, |job| {
        job.state == JobState::Running && job.cores == cores
    });
}

#[track_caller]
fn was_told(grid: &Grid, id: &str, reason: &str) {
    let events = grid.events(id);
    let mut planned = events.iter().filter(|it| it.kind == EventKind::Planned);
    assert!(planned.any(|it| it.message.contains(reason)), "{events:#?}");
}

#[test]
fn a_range_shrinks_for_a_newcomer_and_grows_back() {
    let grid = Grid::new(&["a"]);
    let wide = grid.submit("spin", &["--cores", "1..2"], &[]);
    until_cores(&grid, &wide, 2);
    let newcomer = grid.submit("act", &["--cores", "1"], &["sleep"]);
    until_cores(&grid, &newcomer, 1);
    assert_eq!(grid.job(&wide).cores, 1);
    grid.rove(&["cancel", &newcomer]).succeeds();
    until_cores(&grid, &wide, 2);
    was_told(&grid, &wide, "shrinks from 2 to 1 core: job 2 needs room");
    assert_eq!(grid.job(&wide).attempt.0, 1);
}

#[test]
fn a_job_that_does_not_scale_loses_its_spare_core_to_one_that_does() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("a", &["--cores", "3"]);
    let serial = grid.submit("spin", &["--cores", "1..2"], &["serial"]);
    until_cores(&grid, &serial, 2);
    let parallel = grid.submit("spin", &["--cores", "1..2"], &[]);
    until_cores(&grid, &parallel, 2);
    was_told(&grid, &serial, "this one has stopped");
}

#[test]
fn a_higher_priority_suspends_a_lower_which_then_goes_on_by_itself() {
    let grid = Grid::new(&["a"]);
    let low = grid.start_steps(&[]);
    let high = grid.submit("act", &["--priority", "1"], &["sleep"]);
    until_cores(&grid, &high, 2);
    let job = grid.job(&low);
    assert_eq!(job.state, JobState::Suspended);
    assert!(job.reason.unwrap().contains("job 2 has a higher priority"));
    grid.rove(&["cancel", &high]).succeeds();
    grid.until_running_on(&low, "a");
    grid.stop_and_verify(&low);
    lost_no_work(&grid, &low);
}

#[test]
fn a_job_moves_to_a_faster_host_in_another_site() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.submit("steps", &["--threads", "4", "--cores", "1"], &[]);
    grid.until_running_on(&id, "a");
    grid.start_agent_with("b", &["--speed", "3", "--site", "far"]);
    grid.until_running_on(&id, "b");
    was_told(
        &grid,
        &id,
        "moves to host b: it gets 3.0 times as much done",
    );
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn a_drained_host_s_job_waits_as_a_checkpoint_through_a_restart_of_the_server() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    grid.rove(&["drain", "a"]).succeeds();
    grid.server = None;
    grid.start_server();
    grid.until_host("a", HostState::Drained);
    grid.until_job(&id, |job| {
        job.reason.as_deref() == Some("host a is drained")
    });
    grid.rove(&["undrain", "a"]).succeeds();
    grid.until_running_on(&id, "a");
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn the_ranks_on_a_drained_host_move_and_the_others_stay() {
    let grid = Grid::new(&["a", "b", "c"]);
    let id = grid.start_rounds("-n 4 -c 4 --host a --host b", &[]);
    grid.rove(&["drain", "a"]).succeeds();
    let job = grid.until_job(&id, |job| job.state == JobState::Running);
    assert_eq!(job.hosts, ["c", "b"]);
    assert_eq!(job.placement[1].ranks, [2, 3]);
    grid.stop_and_verify_rounds(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn each_job_of_an_array_sees_its_index_and_they_keep_to_the_limit() {
    let grid = Grid::new(&["a"]);
    grid.write("in.txt", "shared\n");
    let flags = [
        "--array",
        "1,10-14:4%1",
        "--cores",
        "1",
        "--input",
        "in.txt",
    ];
    let args = "env ROVE_ARRAY_INDEX env SLURM_ARRAY_TASK_ID show in.txt".split(' ');
    let array = grid.submit("act", &flags, &args.collect::<Vec<_>>());
    grid.rove(&["wait", &array]).succeeds();
    let logs = ["2", "3", "4"].map(|id| grid.logs(id));
    assert_eq!(logs, [1, 10, 14].map(|it| format!("{it}\n{it}\nshared\n")));
    let jobs: Vec<Job> = grid.json(&["ls"]);
    for (earlier, later) in jobs.iter().zip(&jobs[1..]) {
        assert!(grid.events(&later.id.to_string())[1].time >= earlier.ended.unwrap());
    }
}
