//! Ranks that fail, and hosts and servers that die under a job of several hosts.

use rove_protocol::rest::{EventKind, HostState, JobState};
use rove_test_cli::grid::{Grid, signal, until};
use rustix::process::Signal;

use super::sorted_lines;

const ON_A_AND_B: &str = "-n 4 -c 2 --host a --host b";

#[test]
fn an_abort_on_another_host_than_the_home_ends_the_job_for_good() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_rounds(ON_A_AND_B, &["abort"]);
    let job = grid.stop(&id);
    assert_eq!(
        (job.state, job.exit_code, job.attempt.0),
        (JobState::Failed, Some(255), 1)
    );
    assert!(
        grid.rove(&["logs", &id])
            .stderr
            .contains("rank 3 gives up\n")
    );
    grid.rove(&["fetch", &id]).succeeds();
    assert!(!grid.read("rounds.out/shared/rank3.txt").is_empty());
}

#[test]
fn a_deadlock_across_hosts_says_who_waits_for_whom() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_rounds(ON_A_AND_B, &["deadlock"]);
    assert_eq!(grid.stop(&id).attempt.0, 1);
    let waited = grid.rove(&["wait", &id]);
    waited.fails(134, "deadlock");
    for rank in 0..4 {
        let mut lines = waited.stderr.lines();
        let line = lines.find(|line| line.contains(&format!("rank {rank} waits in MPI_Recv")));
        let awaited = format!("from rank {} with tag 77", (rank + 1) % 4);
        assert!(
            line.is_some_and(|line| line.contains(&awaited)),
            "{waited:?}"
        );
    }
}

#[test]
fn a_cancelled_job_keeps_its_files_and_frees_every_host() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_rounds(ON_A_AND_B, &[]);
    grid.until_more_lines(&id, 3, 2);
    grid.rove(&["cancel", &id]).succeeds();
    grid.rove(&["fetch", &id]).succeeds();
    assert!(
        grid.read("rounds.out/shared/turns.txt")
            .starts_with("1 0\n1 1\n1 2\n1 3\n")
    );
    grid.until_idle("a");
    grid.until_idle("b");
}

#[test]
fn the_job_goes_back_to_its_checkpoint_when_a_runner_or_an_agent_is_killed() {
    let mut grid = Grid::new(&["a", "b", "c"]);
    let id = grid.start_rounds(ON_A_AND_B, &[]);
    let follower = grid.spawn(&["logs", "-f", &id]);
    signal(grid.runners("b")[0], Signal::KILL);
    assert_eq!(grid.until_attempt_runs(&id, 2).hosts, ["a", "b"]);

    grid.rove(&["checkpoint", &id]).succeeds();
    grid.until_more_lines(&id, 3, 5);
    // No lease runs out here: the other host notices.
    grid.agents.remove("a");
    assert!(!grid.until_attempt_runs(&id, 3).hosts.contains(&"a".into()));
    let events = grid.events(&id).into_iter();
    let causes: Vec<_> = events
        .filter(|it| it.kind == EventKind::Interrupted)
        .collect();
    assert!(
        causes[0].message.starts_with("on host b, its runner died"),
        "{causes:?}"
    );
    assert_eq!(causes[1].message, "its other hosts lost host a");

    until("the replay to pass what was shown", || {
        let rounds = |log: String| log.matches("rank 3 round").count();
        (rounds(follower.stdout()) <= rounds(grid.rank_log(&id, 3))).then_some(())
    });
    grid.until_more_lines(&id, 3, 2);
    let reference = grid.stop_and_verify_rounds(&id);
    assert_eq!(
        sorted_lines(&follower.finish().succeeds()),
        sorted_lines(&reference)
    );
}

#[test]
fn the_job_goes_on_when_a_target_or_a_source_dies_in_a_move() {
    let mut grid = Grid::new(&["a", "b", "c"]);
    let id = grid.start_rounds(ON_A_AND_B, &[]);
    for (victim, attempt) in [("c", 1), ("a", 2)] {
        let migration = grid.begin_loading(&id, "a", "c", "b,c");
        grid.agents.remove(victim);
        match victim {
            "c" => grid.start_agent("c"),
            _ => {
                grid.until_job(&id, |job| job.attempt.0 == 2);
                signal(grid.agents["c"].child.id(), Signal::CONT);
            }
        }
        migration
            .finish()
            .fails(125, "the move to hosts c,b failed");
        assert_eq!(grid.until_attempt_runs(&id, attempt).attempt.0, attempt);
        grid.until_more_lines(&id, 0, 2);
    }
    grid.stop_and_verify_rounds(&id);
}

#[test]
fn a_checkpoint_exists_only_once_every_part_is_stored_even_across_a_restart() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.start_rounds(ON_A_AND_B, &[]);
    // With its log away, the server can take no part's share.
    let stored = format!("jobs/{id}");
    let (log, aside) = (
        grid.on_disk(&format!("{stored}/stderr.ranks")),
        grid.path("aside"),
    );
    std::fs::rename(&log, &aside).unwrap();
    let request = grid.spawn(&["checkpoint", &id]);
    let part = format!("{stored}/live/rounds/1-1/0");
    until("both to have saved", || {
        let has_saved = |host| grid.run_folders(host)[0].join("manifest").exists();
        (has_saved("a") && has_saved("b")).then_some(())
    });
    signal(grid.agents["b"].child.id(), Signal::STOP);
    std::fs::rename(&aside, &log).unwrap();
    until("the home's part", || grid.blob(&part));
    assert_eq!(grid.job(&id).checkpoints, 0);

    grid.server = None;
    signal(grid.agents["b"].child.id(), Signal::CONT);
    grid.start_server();
    request.finish().succeeds();
    grid.until_host("a", HostState::Up);
    grid.until_host("b", HostState::Up);
    assert_eq!((grid.job(&id).checkpoints, grid.job(&id).attempt.0), (1, 1));
    signal(grid.runners("a")[0], Signal::KILL);
    grid.until_attempt_runs(&id, 2);
    grid.stop_and_verify_rounds(&id);
}
