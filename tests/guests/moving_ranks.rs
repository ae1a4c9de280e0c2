//! Tests that checkpoint and move the ranks of an MPI job in a particular way.

use crate::trial;
use libtest_mimic::Trial;
use rove_test_engine::{Guest, Run, Share};
use rove_test_support::{repository, wait_until};
use std::time::Duration;

/// How far the job must get between two disturbances.
const ROUNDS: usize = 10;
/// Far shorter than a checkpoint takes.
const MOMENT: Duration = Duration::from_micros(200);

pub fn trials() -> Vec<Trial> {
    vec![
        trial("mpi_rank_0_moves_first_last_alone_and_back", rank_0_moves),
        trial("mpi_goes_on_between_hasty_checkpoints", hasty_checkpoints),
    ]
}

fn shares(hosts: &[&[u32]]) -> Vec<Share> {
    let share = |ranks: &&[u32]| Share {
        ranks: ranks.to_vec(),
        cores: 1,
    };
    hosts.iter().map(share).collect()
}

fn start(hosts: &[&[u32]]) -> Run {
    let guest = Guest::build(&repository("tests/guests/steered/mpi_lockstep.c"));
    guest.start_on(guest.settings(), &shares(hosts))
}

fn rounds(run: &Run) -> usize {
    run.printed(0).lines().count()
}

fn run_to_round(run: &Run, round: usize, mut between: impl FnMut()) {
    wait_until("the job to make progress", || {
        assert_eq!(run.run_for(MOMENT), None, "{}", run.printed(1));
        between();
        (rounds(run) >= round).then_some(())
    });
    assert!(run.pause());
}

fn assert_undisturbed(run: &Run) {
    let reference = start(&[&[0, 1, 2, 3]]);
    run_to_round(&reference, rounds(run), || {});
    assert!(reference.printed(0).starts_with(&run.printed(0)));
}

fn rank_0_moves() {
    let mut run = start(&[&[0, 1, 2, 3]]);
    let placements: [&[&[u32]]; 6] = [
        &[&[1, 2, 3], &[0]],
        &[&[3], &[0, 1, 2]],
        &[&[1, 2, 3], &[0]],
        &[&[0, 1, 2, 3]],
        &[&[2], &[1, 3], &[0]],
        &[&[0, 2], &[1, 3]],
    ];
    for hosts in placements {
        run_to_round(&run, rounds(&run) + ROUNDS, || {});
        run.restore_on(&run.checkpoint(), &shares(hosts));
    }
    run_to_round(&run, rounds(&run) + ROUNDS, || {});
    assert_undisturbed(&run);
}

fn hasty_checkpoints() {
    let run = start(&[&[0, 3], &[1, 2]]);
    run_to_round(&run, 1, || {});
    run_to_round(&run, rounds(&run) + 5 * ROUNDS, || {
        assert!(run.pause());
        run.checkpoint();
    });
    assert_undisturbed(&run);
}
