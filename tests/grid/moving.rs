//! Migrating, resizing, suspending and checkpointing a job inside a parallel region.

use std::collections::BTreeSet;

use rove_protocol::rest::{Accepted, Checkpoint, EventKind, Job, JobState};
use rove_test_cli::grid::{Grid, until};

#[test]
fn output_and_files_come_through_three_moves_once_and_in_order() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_steps(&[]);
    let follower = grid.spawn(&["logs", "-f", &id]);
    for (attempt, source, target) in [(2, "a", "b"), (3, "b", "a"), (4, "a", "b")] {
        let job: Job = grid.json(&["migrate", &id, "--to", target]);
        assert_eq!((job.state, job.attempt.0), (JobState::Running, attempt));
        assert_eq!(job.hosts, [target]);
        grid.until_idle(source);
        grid.until_more_output(&id);
    }
    let is_mid_region = |kind| {
        matches!(
            kind,
            EventKind::Migrated {
                in_parallel_region: true,
                ..
            }
        )
    };
    let moves = grid
        .events(&id)
        .into_iter()
        .filter(|event| is_mid_region(event.kind.clone()));
    assert_eq!(moves.count(), 3);
    let reference = grid.stop_and_verify(&id);
    assert_eq!(follower.finish().succeeds(), reference);
    grid.until_idle("b");
}

#[test]
fn a_resize_takes_effect_in_place_with_no_checkpoint() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    let runners = grid.runners("a");
    for cores in [2, 2, 1, 2] {
        let job: Job = grid.json(&["resize", &id, "--cores", &cores.to_string()]);
        assert_eq!((job.cores, job.checkpoints, job.attempt.0), (cores, 0, 1));
        let in_parallel_region = true;
        assert_eq!(
            grid.events(&id).pop().unwrap().kind,
            EventKind::Resized {
                cores,
                in_parallel_region,
                placement: job.placement,
                pause_seconds: Some(0.0),
            }
        );
        grid.until_more_output(&id);
    }
    assert_eq!(grid.runners("a"), runners);

    let resize = |body| grid.curl(&format!("/jobs/{id}/resize"), &["-d", body]);
    resize(r#"{"cores": 5}"#).is_problem(409, "too_few_threads", "--elastic");
    resize(r#"{"cores": 3}"#).is_problem(409, "no_room", "at most 2");
    resize(r#"{"ranks": 2}"#).is_problem(409, "not_malleable", "Elastic MPI");
    grid.rove(&["resize", &id, "--cores", "5"])
        .fails(125, "--threads");
    grid.stop_and_verify(&id);
}

#[test]
fn a_suspended_job_goes_on_where_it_stopped() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    let job: Job = grid.json(&["suspend", &id]);
    assert_eq!((job.state, job.cores), (JobState::Suspended, 0));
    grid.until_idle("a");
    grid.rove(&["checkpoint", &id])
        .fails(125, "while it is suspended");
    grid.rove(&["resume", &id]).succeeds();
    grid.until_more_output(&id);
    grid.stop_and_verify(&id);
}

#[test]
fn checkpoints_send_only_what_changed_and_do_not_pile_up() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&["--every", "50ms"]);
    grid.until_job(&id, |job| job.checkpoints >= 10);
    let requests = [(); 4].map(|()| grid.spawn(&["checkpoint", &id]));
    requests
        .into_iter()
        .for_each(|request| drop(request.finish().succeeds()));
    grid.rove(&["suspend", &id]).succeeds();

    let checkpoints: Vec<Checkpoint> = grid.curl(&format!("/jobs/{id}/checkpoints"), &[]).json(200);
    assert_eq!(checkpoints.len() as u64, grid.job(&id).checkpoints);
    let sent: Vec<u64> = checkpoints
        .iter()
        .map(|checkpoint| checkpoint.bytes_sent)
        .collect();
    let last = checkpoints.last().unwrap();
    assert!(
        sent.iter().sum::<u64>() > 4 << 20 && last.bytes_sent < 2 << 20,
        "{sent:?}"
    );

    let live = format!("jobs/{id}/live");
    until("only the newest two checkpoints to be kept", || {
        let manifests = grid.stored_manifests(&id)?;
        let needed: BTreeSet<_> = manifests.iter().flat_map(|it| it.chunks()).collect();
        let stored = grid.blobs(&format!("{live}/chunks")).len();
        (manifests.len() == 2 && stored == needed.len()).then_some(())
    });
    grid.rove(&["resume", &id]).succeeds();
    grid.stop_and_verify(&id);
    until("the checkpoint to go with the job", || {
        grid.blobs(&live).is_empty().then_some(())
    });
}

#[test]
fn a_job_can_be_moved_as_soon_as_it_is_submitted() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.submit(
        "steps",
        &["--cores", "1", "--threads", "4", "--host", "a"],
        &[],
    );
    let accepted: Accepted = grid.json(&["migrate", &id, "--to", "b", "--no-wait"]);
    assert_eq!(
        grid.events(&id)[accepted.request as usize].kind,
        EventKind::Requested
    );
    grid.until_running_on(&id, "b");
    grid.rove(&["migrate", &id, "--to", "b"])
        .fails(125, "already");
    grid.rove(&["migrate", &id, "--to", "c"])
        .fails(125, "no host \"c\"");
    grid.rove(&["migrate", &id, "--to", "a,b"])
        .fails(125, "exactly one host");
    grid.stop_and_verify(&id);
}
