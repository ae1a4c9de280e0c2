//! Numbers of ranks that were not profiled.

use rove_profile::summary::{CollectiveKind, Summary};
use rove_profile::{Prediction, Question, predict};

use crate::summaries::*;

fn at(world: u32, summaries: &[Summary], question: Question) -> Prediction {
    let ranks = Some(world);
    predict(summaries, &Question { ranks, ..question }).unwrap()
}

#[track_caller]
fn assert_assumes(prediction: &Prediction, words: &str) {
    let assumptions = &prediction.assumptions;
    assert!(
        assumptions.iter().any(|it| it.contains(words)),
        "{assumptions:?}"
    );
}

#[test]
fn repeated_and_divided_work_and_a_growing_reduction_reach_1024_ranks() {
    let profile = |world: u32| {
        let ranks = ring(world, 0.5 + 1024.0 / f64::from(world), 1000, 800);
        on_one_core(1, with_collective(ranks, CollectiveKind::AllReduce, 100, 8))
    };
    let far = at(1024, &[profile(4), profile(8)], network(1024, 1e-3, 1e15));
    assert_near(far.seconds, 1.5 + 1e-3 * (1000.0 + 100.0 * 10.0), 0.01);
    assert_eq!(far.messages, 1024 * (2 * 1000 + 100 * 10));
    assert_assumes(&far, "1-dimensional torus, which matches 100%");
}

#[test]
fn what_the_first_rank_does_alone_stays() {
    let profile = |world: u32| {
        let work = |rank| 64.0 / f64::from(world) + if rank == 0 { 3.0 } else { 0.0 };
        on_one_core(1, ranks(world, work))
    };
    let far = at(64, &[profile(2), profile(4)], Question::default());
    assert_near(far.seconds, 4.0, 1e-6);
    assert_near(far.parallel_efficiency, 67.0 / 256.0, 1e-6);
}

#[test]
fn a_problem_that_grows_with_the_ranks_keeps_its_time() {
    let profile = |world| on_one_core(1, ring(world, 2.0, 10, 8));
    let far = at(256, &[profile(4), profile(16)], Question::default());
    assert_near(far.seconds, 2.0, 1e-3);
}

#[test]
fn the_halos_of_a_square_grid_shrink_with_its_side() {
    let profile = |side: u32| {
        let mut ranks = ranks(side * side, |_| 1.0);
        for rank in &mut ranks {
            let (row, column) = (rank.rank / side, rank.rank % side);
            let near = |to: &u32| row.abs_diff(to / side) + column.abs_diff(to % side) == 1;
            let halo = |to| flow(to, 10, 9600 / u64::from(side));
            rank.mpi.sent = (0..side * side).filter(near).map(halo).collect();
            rank.mpi.rounds = 10;
        }
        on_one_core(1, ranks)
    };
    let far = at(1024, &[profile(3), profile(4)], Question::default());
    assert_assumes(&far, "2-dimensional grid, which matches 100%");
    let messages = 10 * 4 * 32 * 31;
    assert_eq!((far.messages, far.bytes), (messages, messages * 300));
}

#[test]
fn all_to_all_at_1024_ranks_is_bound_by_each_hosts_link() {
    let profile = |world: u32| {
        let bytes = 1024 * MIB / u64::from(world);
        on_one_core(
            1,
            with_collective(ranks(world, |_| 1e-3), CollectiveKind::AllToAll, 10, bytes),
        )
    };
    let far = at(
        1024,
        &[profile(4), profile(8)],
        network(1024, 0.0, MIB as f64),
    );
    assert_eq!(far.messages, 10 * 1024 * 1023);
    assert_near(far.seconds, 10.0, 0.02);
}

#[test]
fn one_profile_is_extrapolated_on_a_stated_assumption() {
    let far = at(
        16,
        &[on_one_core(1, ring(4, 4.0, 10, 8))],
        Question::default(),
    );
    assert_near(far.seconds, 1.0, 1e-3);
    assert_assumes(&far, "There is one profile, of 4 ranks");
}

#[test]
fn profiles_that_cannot_be_set_side_by_side_are_refused() {
    let four = on_one_core(1, ring(4, 1.0, 10, 8));
    let mut other = on_one_core(1, ring(8, 1.0, 10, 8));
    other.program.digest = "ab".into();
    let question = Question {
        ranks: Some(16),
        ..Question::default()
    };
    for (summaries, words) in [
        (vec![four.clone(), other], "different modules"),
        (vec![four.clone(), four], "the same number of ranks"),
        (vec![openmp(1.0, region(1, &[1.0]))], "passed no message"),
        (vec![], "give from 1 to 64 profiles"),
    ] {
        let error = predict(&summaries, &question).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
