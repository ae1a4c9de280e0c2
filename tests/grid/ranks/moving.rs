//! Placing, checkpointing, moving and resizing. `rounds` has messages in flight, a collective half
//! done, split communicators, an order-sensitive sum and shared files at every moment.

use rove_protocol::Move;
use rove_protocol::rest::{EventKind, Job, JobState};
use rove_test_cli::grid::Grid;

use super::{placement, words};

/// Of each rank of `rounds`.
const BALLAST: u64 = 2 << 20;

/// The ranks that the last migration moved, and what it fetched.
fn last_move(grid: &Grid, id: &str) -> (Vec<u32>, u64) {
    let moved = grid
        .events(id)
        .into_iter()
        .rev()
        .find_map(|event| match event.kind {
            EventKind::Migrated {
                moves,
                bytes_fetched,
                ..
            } => Some((moves, bytes_fetched)),
            _ => None,
        });
    let (moves, bytes_fetched) = moved.unwrap();
    let ranks = moves.into_iter().flat_map(|Move { ranks, .. }| ranks);
    (ranks.collect(), bytes_fetched)
}

#[test]
fn a_job_takes_one_host_if_it_fits_and_else_several_of_one_site() {
    let mut grid = Grid::new(&["a"]);
    grid.start_agent_with("b", &["--site", "far"]);
    let placed = |grid: &Grid, flags| {
        let id = grid.submit("act", &words(flags), &["say", "hello"]);
        let job: Job = grid.json(&["wait", &id]);
        assert_eq!(grid.logs(&id), "hello\n".repeat(job.ranks as usize));
        placement(&job)
    };
    assert_eq!(placed(&grid, "-n 4 -c 2"), "a:0,1,2,3");
    let wide = grid.submit("act", &words("-n 6 -c 3"), &[]);
    assert!(
        grid.job(&wide)
            .reason
            .unwrap()
            .contains("2 of the 3 cores needed")
    );

    grid.start_agent_with("c", &["--address", "127.0.1.7"]);
    assert_eq!(grid.json::<Job>(&["wait", &wide]).hosts, ["a", "c"]);
    assert_eq!(placed(&grid, "-n 2 --host a --host c"), "a:0 c:1");
    grid.rove(&words("agent --address 0.0.0.0"))
        .fails(2, "one IP address");
}

#[test]
fn rank_0_moves_first_last_alone_and_back_and_only_moving_ranks_are_fetched() {
    let grid = Grid::new(&["a", "b", "c", "d"]);
    let id = grid.start_rounds("-n 3 --host a --host b --host c", &[]);
    let follower = grid.spawn(&["logs", "-f", &id]);
    assert_eq!(placement(&grid.job(&id)), "a:0 b:1 c:2");
    grid.rove(&["migrate", &id, "--to", "c,b,a"])
        .fails(125, "already");
    grid.rove(&["migrate", &id, "--to", "a,b,c,d"])
        .fails(125, "at most 3 hosts");
    for (to, moved, expected) in [
        ("d,b,c", &[0][..], "d:0 b:1 c:2"),
        ("d,a,c", &[1], "d:0 a:1 c:2"),
        ("d,a,b", &[2], "d:0 a:1 b:2"),
        ("c,a,b", &[0], "c:0 a:1 b:2"),
        ("d,a,b", &[0], "d:0 a:1 b:2"),
        ("b", &[0, 1], "b:0,1,2"),
    ] {
        let told = grid.rove(&["migrate", &id, "--to", to]);
        assert!(
            told.stderr.contains("moved from host") && told.stderr.contains("stayed"),
            "{told:?}"
        );
        assert_eq!(placement(&grid.job(&id)), expected);
        let (ranks, fetched) = last_move(&grid, &id);
        assert_eq!((&ranks[..], fetched / BALLAST), (moved, moved.len() as u64));
        grid.until_more_lines(&id, 0, 2);
    }
    grid.until_idle("a");
    grid.until_idle("d");
    let reference = grid.stop_and_verify_rounds(&id);
    assert_eq!(
        super::sorted_lines(&follower.finish().succeeds()),
        super::sorted_lines(&reference)
    );
}

#[test]
fn a_resize_spreads_packs_or_takes_no_checkpoint_at_all() {
    let grid = Grid::new(&["a", "b", "c"]);
    let id = grid.start_rounds("-n 6 -c 1 --host a", &[]);
    for (cores, hosts, checkpoints) in [
        (2, 1, 0),
        (6, 3, 1),
        (3, 3, 1),
        (5, 3, 1),
        (2, 2, 2),
        (1, 1, 3),
    ] {
        let job: Job = grid.json(&["resize", &id, "--cores", &cores.to_string()]);
        let now = (job.cores, job.hosts.len(), job.checkpoints, job.attempt.0);
        assert_eq!(now, (cores, hosts, checkpoints, checkpoints as u32 + 1));
        assert!(
            job.placement
                .iter()
                .all(|share| share.cores as usize <= share.ranks.len())
        );
        if cores == 6 {
            assert_eq!(last_move(&grid, &id).0.len(), 4);
        }
        grid.until_more_lines(&id, 0, 2);
    }
    grid.rove(&["resize", &id, "--cores", "7"])
        .fails(125, "--threads 2");
    grid.rove(&["resize", &id, "--ranks", "7"])
        .fails(125, "does not use Elastic MPI");
    grid.stop_and_verify_rounds(&id);
}

#[test]
fn checkpoints_asked_for_faster_than_they_finish_merge_and_the_job_goes_on() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_rounds("-n 4 -c 2 --host a --host b --every 1ms", &[]);
    let requests = [(); 8].map(|()| grid.spawn(&["checkpoint", &id]));
    grid.until_more_lines(&id, 3, 10);
    requests
        .into_iter()
        .for_each(|request| drop(request.finish().succeeds()));
    assert_eq!(grid.until_job(&id, |job| job.checkpoints >= 5).attempt.0, 1);
    grid.stop_and_verify_rounds(&id);
}

#[test]
fn a_checkpoint_from_two_hosts_is_restored_on_three_and_on_one() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.start_rounds("-n 5 -c 4", &["checkpoint"]);
    let asked_by_the_guest = grid.until_job(&id, |job| job.checkpoints == 1);
    assert_eq!(asked_by_the_guest.hosts.len(), 2);
    grid.start_agent("c");
    for (cores, hosts) in [("5", 3), ("1", 1)] {
        assert_eq!(
            grid.json::<Job>(&["suspend", &id]).state,
            JobState::Suspended
        );
        grid.rove(&["resize", &id, "--cores", cores]).succeeds();
        grid.rove(&["resume", &id]).succeeds();
        assert_eq!(grid.until_attempt_runs(&id, 2).hosts.len(), hosts);
        grid.until_more_lines(&id, 4, 2);
    }
    grid.stop_and_verify_rounds(&id);
}
