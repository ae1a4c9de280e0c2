//! Arrays, ids and removal.

use super::*;

#[test]
fn an_array_has_an_id_of_its_own_and_a_job_for_each_index() {
    let mut grid = Grid::new(&["a", "b"]);
    let first = grid.submit(r#"{"name": "heat", "array": "5,10-20:10%2", "cores": 1}"#);
    let jobs: Vec<_> = grid
        .core
        .jobs()
        .members(JobId(1))
        .map(|job| grid.core.view(job))
        .collect();
    let line = |job: &rest::Job| {
        let index = &job.spec.env["ROVE_ARRAY_INDEX"];
        format!("{} {} {index} {}", job.id, job.name, job.cores)
    };
    assert!(
        jobs.iter()
            .map(line)
            .eq(["2 heat_5 5 1", "3 heat_10 10 1", "4 heat_20 20 0"])
    );
    assert!(
        grid.core
            .job(JobId(1))
            .unwrap_err()
            .detail
            .contains("is an array")
    );
    grid.restart_server();
    grid.connect("a");
    assert_eq!(grid.job(JobId(4)).cores, 0);
    grid.finish(grid.order("a"), exited(0)).unwrap();
    assert_eq!((first, grid.job(JobId(4)).cores), (JobId(2), 1));
}

#[test]
fn only_ended_jobs_are_removed_and_their_ids_are_never_used_again() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.commit(grid.order("a")).unwrap();
    assert_eq!(
        grid.step(|core| core.remove(id)).unwrap_err().code,
        Code::WrongState
    );
    grid.finish(grid.order("a"), exited(0)).unwrap();
    grid.step(|core| core.remove(id)).unwrap();
    assert_eq!(
        grid.step(|core| core.remove(id)).unwrap_err().code,
        Code::NoSuchJob
    );
    grid.restart_server();
    assert_eq!(
        (grid.core.jobs().iter().count(), grid.submit("{}")),
        (0, JobId(2))
    );
}

#[test]
fn the_newest_two_checkpoints_are_kept_until_the_end() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let kept = |grid: &Grid| [1, 2, 3].map(|number| grid.core.job(id).unwrap().keeps(number));
    (0..3).for_each(|_| grid.commit(grid.order("a")).unwrap());
    assert_eq!(kept(&grid), [false, true, true]);
    grid.finish(grid.order("a"), exited(0)).unwrap();
    assert_eq!(kept(&grid), [false; 3]);
}

#[test]
fn each_user_s_idempotency_keys_are_their_own() {
    let by = |owner: &str| Submission {
        owner: owner.into(),
        idempotency: Some(Idempotency {
            key: "k".into(),
            fingerprint: owner.into(),
        }),
        ..Submission::default()
    };
    let mut grid = Grid::new(&[]);
    let id = grid.step(|core| core.submit(by("one")));
    assert_eq!(
        ["one", "two"].map(|it| grid.core.jobs().earlier(&by(it))),
        [Ok(Some(id)), Ok(None)]
    );
}
