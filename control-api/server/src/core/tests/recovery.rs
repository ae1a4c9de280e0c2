use super::*;

#[test]
fn a_lost_host_s_job_is_placed_anew_and_the_old_attempt_is_fenced() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    let old = grid.order("a");
    grid.commit(old).unwrap();
    grid.pass(LEASE / 2, &["b"]);
    assert_eq!(grid.standing(id), "running [a] 1");
    grid.pass(LEASE / 2, &["b"]);
    assert_eq!(grid.standing(id), "pending [b] 2");
    assert_eq!(grid.cuts, [[30, 4]]);
    assert_eq!(grid.order("b").origin, Origin::Checkpoint(1));
    assert_eq!(grid.commit(old), Err(Code::Fenced));
    assert_eq!(grid.finish(old, exited(0)), Err(Code::Fenced));
    grid.connect("a");
    assert_eq!(grid.goals("a"), []);
}

#[test]
fn a_lost_host_that_returns_first_keeps_its_job() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let order = grid.order("a");
    grid.pass(LEASE * 10, &[]);
    assert_eq!(grid.standing(id), "pending [] 1");
    assert!(grid.job(id).reason.unwrap().starts_with("host a was lost"));
    grid.connect("a");
    assert_eq!(grid.standing(id), "running [a] 1");
    assert_eq!((grid.order("a"), grid.cuts.len()), (order, 0));
}

#[test]
fn a_name_is_taken_only_while_its_agent_is_connected() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let second = |core: &mut Core| core.connect(LinkId(0), hello("a", "second"));
    assert!(grid.step(second).is_err());
    assert_eq!(grid.standing(id), "running [a] 1");
    grid.step(|core| core.disconnect("a", link("a")));
    grid.step(second).unwrap();
    assert_eq!(grid.standing(id), "pending [a] 2");
    assert_eq!(grid.cuts, [[0, 0]]);
}

#[test]
fn a_restarted_server_waits_one_lease_for_its_hosts() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.restart_server();
    grid.connect("b");
    grid.pass(LEASE / 2, &["b"]);
    assert_eq!(grid.standing(id), "running [a] 1");
    grid.pass(LEASE / 2, &["b"]);
    assert_eq!(grid.standing(id), "pending [b] 2");
}

#[test]
fn a_finished_job_never_runs_again() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    let order = grid.order("a");
    grid.finish(order, exited(200)).unwrap();
    grid.pass(LEASE, &["b"]);
    grid.restart_server();
    grid.connect("a");
    grid.report_on("a", order, Stage::Broken("late".into()));
    assert_eq!(grid.finish(order, exited(0)), Err(Code::Fenced));
    assert_eq!(grid.standing(id), "failed [a] 1");
    assert_eq!(
        (grid.job(id).exit_code, grid.goals("a")),
        (Some(200), vec![])
    );
}

#[test]
fn a_repeated_commit_counts_once() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    for _ in 0..2 {
        grid.serial = 0;
        grid.commit(grid.order("a")).unwrap();
    }
    assert_eq!(grid.job(id).checkpoints, 1);
}
