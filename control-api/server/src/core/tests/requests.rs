use super::*;
use crate::limits::CANCEL_TIMEOUT;
use crate::limits::MOVE_PHASE_TIMEOUT;

#[test]
fn cores_are_held_until_the_runner_has_given_them_up() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.ask(id, Request::Resize { cores: 2 }).unwrap();
    assert_eq!((grid.job(id).cores, grid.free_cores()), (1, vec![0]));
    grid.report("a", Stage::Started);
    assert_eq!(grid.job(id).cores, 2);
    let next = grid.submit(r#"{"cores": 1}"#);
    grid.ask(id, Request::Resize { cores: 1 }).unwrap();
    assert_eq!(grid.standing(next), "pending [] 1");
    grid.report("a", Stage::Started);
    assert_eq!(grid.standing(next), "pending [a] 1");
    assert_eq!(grid.job(id).checkpoints, 0);
}

#[test]
fn growth_needs_threads_and_free_cores() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let elastic = grid.submit(r#"{"cores": 1, "threads": 1, "elastic": true}"#);
    assert_eq!(
        grid.ask(id, Request::Resize { cores: 3 }),
        Err(Code::TooFewThreads)
    );
    assert_eq!(
        grid.ask(elastic, Request::Resize { cores: 2 }),
        Err(Code::NoRoom)
    );
    grid.finish(grid.order("a"), exited(0)).unwrap();
    assert!(grid.ask(elastic, Request::Resize { cores: 2 }).is_ok());
}

#[test]
fn threads_stay_as_they_were_first_placed() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.submit("{}");
    grid.connect("b");
    grid.submit(r#"{"cores": 1}"#);
    grid.pass(LEASE, &["b"]);
    let job = grid.job(id);
    assert_eq!(
        (job.hosts.concat(), job.cores, job.threads),
        ("b".into(), 1, Some(2))
    );
}

#[test]
fn a_suspended_job_holds_nothing_and_loses_nothing() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.ask(id, Request::Suspend).unwrap();
    grid.commit(grid.order("a")).unwrap();
    assert_eq!(grid.standing(id), "suspended [] 1");
    assert_eq!(grid.free_cores(), [2]);
    grid.ask(id, Request::Resize { cores: 2 }).unwrap();
    grid.resume(id).unwrap();
    let order = grid.order("a");
    assert_eq!((order.origin, order.cores), (Origin::Checkpoint(1), 2));
    assert!(!grid.has_event(&EventKind::RolledBack {
        stdout: 30,
        stderr: 4
    }));
}

#[test]
fn a_cancelled_job_ends_whatever_its_host_does() {
    let answers: [fn(&mut Grid); 4] = [
        |grid| grid.finish(grid.order("a"), Finish::cancelled()).unwrap(),
        |grid| grid.report("a", Stage::Broken("died".into())),
        |grid| grid.pass(LEASE, &["b"]),
        |grid| grid.pass(CANCEL_TIMEOUT, &["a", "b"]),
    ];
    for answer in answers {
        let (mut grid, id) = Grid::with_job(&["a", "b"]);
        grid.migrate(id, "b").unwrap();
        grid.ask(id, Request::Cancel).unwrap();
        answer(&mut grid);
        assert_eq!(grid.job(id).state, JobState::Cancelled);
        assert_eq!(grid.free_cores(), [2, 2]);
        assert_eq!(grid.ask(id, Request::Cancel), Err(Code::WrongState));
    }
}

#[test]
fn a_suspension_is_given_up_only_for_silence() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.ask(id, Request::Suspend).unwrap();
    for _ in 0..10 {
        grid.pass(MOVE_PHASE_TIMEOUT / 2, &["a"]);
        grid.step(|core| core.note_transfer(id, Attempt::FIRST));
    }
    assert_eq!(grid.goals("a"), [Goal::Hold]);
    grid.pass(MOVE_PHASE_TIMEOUT, &["a"]);
    assert_eq!(grid.goals("a"), [Goal::Run]);
}

#[test]
fn a_job_on_two_hosts_can_be_suspended_before_they_have_reported() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.submit(r#"{"ranks": 2, "host": ["a", "b"]}"#);
    let request = grid.ask(id, Request::Suspend).unwrap();
    grid.report("a", Stage::Ready);
    grid.report("b", Stage::Ready);
    let round = grid.order("a").round.unwrap();
    assert_eq!((round.request, round.hold), (request, true));
}
