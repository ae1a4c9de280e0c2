use rove_protocol::link::Notice;
use rove_protocol::rest::{Resume, Stream};

use super::*;
use crate::limits::LONGEST_BACK_OFF;

/// With a job on host a that has just reported the end of its minute.
fn out_of_time() -> (Grid, JobId) {
    let mut grid = Grid::new(&["a"]);
    let id = grid.submit(r#"{"cores": 1, "time": "1m"}"#);
    grid.report_status("a", |status| status.usage.running_seconds = 60.0);
    assert_eq!(grid.goals("a"), [Goal::Hold]);
    (grid, id)
}

fn fail_to_save(grid: &mut Grid, id: JobId, is_lasting: bool) {
    let notice = Notice::CheckpointFailed {
        request: grid.order("a").request,
        reason: "the store is full".into(),
        is_lasting,
    };
    grid.step(|core| core.notice(id, Attempt::FIRST, notice))
        .unwrap();
}

#[test]
fn a_job_is_saved_at_its_time_limit_and_goes_on_with_a_longer_one() {
    let (mut grid, id) = out_of_time();
    let mut commit = Commit::default();
    commit.usage.running_seconds = 60.0;
    grid.commit_as(grid.order("a"), commit).unwrap();
    grid.restart_server();
    grid.connect("a");
    let job = grid.job(id);
    assert_eq!((job.state, job.exit_code), (JobState::Failed, Some(124)));
    assert_eq!((job.last_checkpoint, job.resumable), (Some(1), true));

    let for_minutes = |minutes: u64| {
        Request::Resume(Resume {
            time: Some(Duration::from_secs(60 * minutes)),
            from_start: false,
        })
    };
    assert_eq!(grid.resume(id), Err(Code::WrongState));
    assert_eq!(grid.ask(id, for_minutes(1)), Err(Code::WrongState));
    grid.ask(id, for_minutes(2)).unwrap();
    assert_eq!(grid.order("a").origin, Origin::Checkpoint(1));
    assert_eq!((grid.job(id).exit_code, grid.job(id).ended), (None, None));
    assert!(!grid.has_lost_work());
    grid.finish(grid.order("a"), exited(0)).unwrap();
    assert_eq!(grid.resume(id), Err(Code::WrongState));
}

#[test]
fn a_job_at_its_limit_stands_still_until_it_can_be_saved() {
    let (mut grid, id) = out_of_time();
    for _ in 0..20 {
        let failed = grid.order("a");
        fail_to_save(&mut grid, id, false);
        assert!(grid.job(id).reason.unwrap().ends_with("the store is full"));
        grid.restart_server();
        grid.connect("a");
        grid.pass(LONGEST_BACK_OFF, &["a"]);
        assert_eq!(grid.goals("a"), [Goal::Hold]);
        assert!(grid.order("a").request > failed.request);
    }
    grid.commit(grid.order("a")).unwrap();
    assert_eq!(grid.job(id).exit_code, Some(124));
}

#[test]
fn a_job_that_no_checkpoint_can_hold_ends_at_its_limit_all_the_same() {
    let (mut grid, id) = out_of_time();
    fail_to_save(&mut grid, id, true);
    assert_eq!(grid.job(id).exit_code, Some(124));
    assert!(grid.job(id).reason.unwrap().contains("cannot be saved"));
}

#[test]
fn a_log_may_grow_by_its_limit_again_after_a_resume() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let print = |grid: &mut Grid, length| {
        grid.step(|core| core.enforce_log_limit(id, Stream::Stdout, length, 20));
        grid.goals("a")
    };
    assert_eq!(print(&mut grid, 20), [Goal::Run]);
    assert_eq!(print(&mut grid, 30), [Goal::Hold]);
    grid.commit(grid.order("a")).unwrap();
    assert_eq!(grid.standing(id), "failed [a] 1");
    grid.resume(id).unwrap();
    assert_eq!(print(&mut grid, 50), [Goal::Run]);
    assert_eq!(print(&mut grid, 51), [Goal::Hold]);
}

#[test]
fn a_job_goes_only_where_its_files_fit() {
    let mut grid = Grid::new(&[]);
    grid.connect_as("a", |hello| hello.job_disk_bytes = Some(100));
    let id = grid.submit(r#"{"cores": 1}"#);
    grid.connect_as("b", |hello| hello.job_disk_bytes = Some(1000));
    grid.report_status("a", |status| status.files_bytes = Some(101));
    grid.commit(grid.order("a")).unwrap();
    assert_eq!(grid.standing(id), "pending [b] 2");

    grid.report_status("b", |status| status.files_bytes = Some(500));
    assert_eq!(grid.migrate(id, "a"), Err(Code::HostUnavailable));
    grid.step(|core| core.drain("b")).unwrap();
    grid.commit(grid.order("b")).unwrap();
    assert!(grid.job(id).reason.unwrap().contains("--job-disk"));
    grid.step(|core| core.undrain("b")).unwrap();

    grid.report_status("b", |status| status.files_bytes = Some(1001));
    grid.commit(grid.order("b")).unwrap();
    assert_eq!(grid.standing(id), "failed [b] 3");
    assert!(grid.job(id).resumable && !grid.has_lost_work());
}

#[test]
fn a_cancelled_job_goes_on_from_its_last_checkpoint() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let old = grid.order("a");
    grid.commit(old).unwrap();
    grid.ask(id, Request::Cancel).unwrap();
    grid.obey(&["a"]);
    assert_eq!(grid.standing(id), "cancelled [a] 1");
    grid.resume(id).unwrap();
    assert_eq!(grid.order("a").origin, Origin::Checkpoint(1));
    assert_eq!(grid.cuts, [[30, 4]]);
    assert_eq!(grid.finish(old, exited(0)), Err(Code::Fenced));
}
