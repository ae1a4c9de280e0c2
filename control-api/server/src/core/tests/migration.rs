use super::*;
use crate::limits::MOVE_PHASE_TIMEOUT;

/// Takes a move from a to b through this many of its phases after the first.
fn moved(steps: usize) -> (Grid, JobId) {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.migrate(id, "b").unwrap();
    (0..steps).for_each(|step| take_step(&mut grid, step));
    (grid, id)
}

fn take_step(grid: &mut Grid, step: usize) {
    match step {
        0 => grid.commit(grid.order("a")).unwrap(),
        1 => grid.report("b", Stage::Ready),
        _ => grid.report("b", Stage::Started),
    }
}

#[test]
fn only_one_host_is_ever_told_to_run() {
    use Goal::{Hold, Load, Run};
    let phases: [(&[Goal], &[Goal], _, _); 4] = [
        (&[Hold], &[Load], "migrating [a] 1", [1, 1]),
        (&[Hold], &[Load], "migrating [a] 1", [1, 1]),
        (&[], &[Run], "migrating [b] 2", [2, 1]),
        (&[], &[Run], "running [b] 2", [2, 1]),
    ];
    for (steps, (source, target, standing, free)) in phases.into_iter().enumerate() {
        let (grid, id) = moved(steps);
        assert_eq!(grid.goals("a"), source);
        assert_eq!(grid.goals("b"), target);
        assert_eq!(grid.standing(id), standing);
        assert_eq!(grid.free_cores(), free);
        assert_eq!(grid.cuts.len(), 0);
    }
}

#[test]
fn the_right_to_write_passes_at_the_point_of_no_return() {
    let (mut grid, id) = moved(1);
    let (source, target) = (grid.order("a"), grid.order("b"));
    assert!(grid.core.jobs().reader(id, Attempt(2)).is_ok());
    assert_eq!(grid.finish(target, exited(0)), Err(Code::Fenced));
    assert_eq!(grid.commit(source), Err(Code::WrongState));
    take_step(&mut grid, 1);
    assert_eq!(grid.commit(source), Err(Code::Fenced));
    assert_eq!(grid.finish(source, exited(0)), Err(Code::Fenced));
    assert_eq!(grid.finish(target, exited(0)), Ok(()));
    assert!(!grid.has_event(&EventKind::MigrationFailed));
}

#[test]
fn a_checkpoint_that_was_under_way_does_not_count_for_the_move() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    let before = grid.order("a");
    grid.migrate(id, "b").unwrap();
    grid.commit(before).unwrap();
    assert_eq!(grid.order("b").origin, Origin::Upcoming { preview: None });
    take_step(&mut grid, 0);
    assert_eq!(grid.order("b").origin, Origin::Checkpoint(2));
}

#[test]
fn the_source_goes_on_after_trouble_before_the_point_of_no_return() {
    let troubles: [fn(&mut Grid); 4] = [
        |grid| grid.pass(LEASE, &["a"]),
        |grid| grid.pass(MOVE_PHASE_TIMEOUT, &["a", "b"]),
        |grid| grid.say("b", ToServer::Goodbye),
        |grid| match grid.order("b").origin {
            Origin::Upcoming { .. } => {
                let (request, reason) = (grid.order("a").request, "disk full".into());
                let notice = rove_protocol::link::Notice::CheckpointFailed {
                    request,
                    reason,
                    is_lasting: false,
                };
                grid.step(|core| core.notice(JobId(1), Attempt(1), notice))
                    .unwrap();
            }
            _ => grid.report("b", Stage::Broken("disk full".into())),
        },
    ];
    for (steps, trouble) in (0..2).flat_map(|steps| troubles.map(|trouble| (steps, trouble))) {
        let (mut grid, id) = moved(steps);
        trouble(&mut grid);
        assert_eq!(grid.standing(id), "running [a] 1");
        assert_eq!(grid.goals("a"), [Goal::Run]);
        assert_eq!(grid.free_cores(), [1, 2]);
        assert!(grid.has_event(&EventKind::MigrationFailed));
    }
}

#[test]
fn the_target_of_a_failed_move_cannot_complete_the_next() {
    let (mut grid, id) = moved(1);
    let stale = grid.order("b");
    grid.pass(MOVE_PHASE_TIMEOUT, &["a", "b"]);
    grid.migrate(id, "b").unwrap();
    take_step(&mut grid, 0);
    grid.report_on("b", stale, Stage::Ready);
    assert_eq!(grid.standing(id), "migrating [a] 1");
}

#[test]
fn the_job_outlives_the_host_that_has_it_in_any_phase() {
    for (steps, survivor, standing, checkpoint) in [
        (0, "b", "running [b] 2", None),
        (1, "b", "running [b] 2", Some(1)),
        (2, "a", "running [a] 3", Some(1)),
    ] {
        let (mut grid, id) = moved(steps);
        grid.pass(LEASE, &[survivor]);
        assert_eq!(
            grid.order(survivor).origin,
            checkpoint.map_or(Origin::Beginning, Origin::Checkpoint)
        );
        grid.report(survivor, Stage::Started);
        assert_eq!(grid.standing(id), standing);
        assert!(grid.has_event(&EventKind::MigrationFailed));
    }
}

#[test]
fn a_move_goes_on_after_a_restart_in_any_phase() {
    for steps in 0..3 {
        let (mut grid, id) = moved(steps);
        grid.restart_server();
        grid.connect("b");
        grid.connect("a");
        (steps..3).for_each(|step| take_step(&mut grid, step));
        assert_eq!(grid.standing(id), "running [b] 2");
    }
}

#[test]
fn impossible_moves_are_refused() {
    let (mut grid, id) = Grid::with_job(&["a", "b", "c", "d"]);
    grid.submit(r#"{"host": "b"}"#);
    grid.step(|core| core.disconnect("c", link("c")));
    assert_eq!(grid.migrate(id, "a"), Err(Code::WrongState));
    assert_eq!(grid.migrate(id, "b"), Err(Code::NoRoom));
    assert_eq!(grid.migrate(id, "c"), Err(Code::HostUnavailable));
    assert_eq!(grid.migrate(id, "z"), Err(Code::HostUnavailable));
    assert!(grid.migrate(id, "d").is_ok());
    assert_eq!(grid.migrate(id, "d"), Err(Code::WrongState));
}

/// Begins to move a job of 1 GiB.
fn copying() -> (Grid, JobId) {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    let mut report = Report::loading(grid.order("a"));
    (report.stage, report.status.data_bytes) = (Stage::Started, 1 << 30);
    grid.step(|core| core.hear("a", link("a"), vec![report]));
    grid.migrate(id, "b").unwrap();
    (grid, id)
}

#[test]
fn a_large_job_runs_on_for_as_long_as_copying_ahead_pays() {
    // Of each checkpoint, the MiB that were sent and those that were hot.
    let cases: [&[(u64, u64)]; 4] = [
        &[(1024, 10), (12, 10)],
        &[(1024, 10), (300, 10), (20, 10)],
        &[(1024, 1000)],
        &[(1024, 0); 4],
    ];
    for previews in cases {
        let (mut grid, id) = copying();
        for (number, (sent, hot)) in (1..).zip(previews) {
            let (bytes_sent, hot_bytes) = (sent << 20, hot << 20);
            let sizes = Commit {
                bytes_sent,
                hot_bytes,
                ..Commit::default()
            };
            grid.commit_as(grid.order("a"), sizes).unwrap();
            // A periodic one changes nothing, and neither does a restart.
            grid.restart_server();
            grid.connect("a");
            grid.connect("b");
            let preview = Some(2 * number - 1);
            grid.commit(grid.order("a")).unwrap();
            assert_eq!(grid.goals("a"), [Goal::Run]);
            assert_eq!(grid.order("b").origin, Origin::Upcoming { preview });
            grid.prepare_targets();
        }
        assert_eq!(grid.goals("a"), [Goal::Hold], "{previews:?}");
        (0..3).for_each(|step| take_step(&mut grid, step));
        assert_eq!(grid.standing(id), "running [b] 2");
    }
}

#[test]
fn trouble_while_copying_never_stops_the_source() {
    let troubles: [fn(&mut Grid); 3] = [
        |grid| grid.pass(LEASE, &["a"]),
        |grid| grid.pass(MOVE_PHASE_TIMEOUT, &["a", "b"]),
        |grid| grid.report("b", Stage::Broken("disk full".into())),
    ];
    for trouble in troubles {
        let (mut grid, id) = copying();
        assert_eq!(grid.goals("a"), [Goal::Run]);
        trouble(&mut grid);
        assert_eq!(grid.standing(id), "running [a] 1");
        assert_eq!(grid.goals("a"), [Goal::Run]);
        assert!(grid.has_event(&EventKind::MigrationFailed));
    }
}
