//! Teams, and threads that share cores.

use rove_profile::Question;
use rove_profile::predict::scaling;
use rove_profile::summary::{Region, Schedule, Summary};

use crate::summaries::*;

#[test]
fn a_balanced_program_follows_amdahls_law() {
    let summary = openmp(2.0, region(10, &[8.0]));
    for count in [1, 2, 3, 8, 64] {
        let expected = 2.0 + 8.0 / f64::from(count);
        assert_near(seconds(&summary, cores(count)), expected, 1e-3);
    }
}

#[test]
fn speed_shortens_work_but_not_sleep() {
    let mut ranks = ranks(1, |_| 4.0);
    ranks[0].serial.asleep = 3.0;
    let faster = Question {
        speed: Some(4.0),
        ..Question::default()
    };
    assert_near(seconds(&on_one_core(1, ranks), faster), 4.0, 1e-9);
}

#[test]
fn an_unbalanced_team_takes_as_long_as_its_slowest_thread() {
    let summary = openmp(0.0, region(10, &[1.0, 2.0, 3.0, 6.0]));
    assert_near(seconds(&summary, cores(1)), 12.0, 1e-3);
    assert_near(seconds(&summary, cores(4)), 6.0, 1e-3);
    assert_near(seconds(&summary, cores(8)), 3.0, 1e-3);
    let halves = Question {
        threads: Some(2),
        ..cores(2)
    };
    assert_near(seconds(&summary, halves), 9.0, 1e-3);
}

#[test]
fn an_imbalance_that_moves_between_barriers_costs_its_critical_path() {
    let moving = Region {
        critical_path: 3.0,
        ..region(10, &[2.0, 2.0])
    };
    assert_near(seconds(&openmp(0.0, moving), cores(2)), 3.0, 1e-3);
}

#[test]
fn three_threads_share_two_cores_only_if_they_outlast_a_time_slice() {
    let on_two = |calls| seconds(&openmp(0.0, region(calls, &[10.0; 3])), cores(2));
    assert_near(on_two(10), 15.0, 0.01);
    assert_near(on_two(10_000), 20.0, 0.01);
}

#[test]
fn a_loop_is_no_faster_than_its_iterations_allow() {
    let mut few = region(10, &[12.0]);
    few.loops[0].iterations = 4 * 10;
    let summary = openmp(0.0, few);
    for (count, expected) in [(2, 6.0), (3, 6.0), (4, 3.0), (16, 3.0)] {
        assert_near(seconds(&summary, cores(count)), expected, 1e-3);
    }
}

#[test]
fn single_and_critical_blocks_do_not_divide() {
    let mut single = region(10, &[10.0]);
    (single.single_seconds, single.loops[0].seconds) = (2.0, 8.0);
    assert_near(seconds(&openmp(0.0, single), cores(8)), 3.0, 1e-3);
    let critical = Region {
        critical_seconds: 4.0,
        ..region(10, &[10.0])
    };
    assert_near(seconds(&openmp(0.0, critical), cores(8)), 4.0, 1e-3);
}

#[test]
fn dynamic_chunks_that_one_thread_took_for_want_of_cores_would_be_shared() {
    let mut taken = region(1000, &[8.0, 0.0, 0.0, 0.0]);
    taken.loops[0].schedule = Schedule::Dynamic;
    assert_near(seconds(&openmp(0.0, taken), cores(4)), 2.0, 1e-3);
}

#[test]
fn a_team_whose_size_the_program_sets_does_not_grow() {
    let summary = Summary {
        threads: 8,
        ..openmp(0.0, region(10, &[3.0, 3.0]))
    };
    assert_near(seconds(&summary, cores(8)), 3.0, 1e-3);
}

#[test]
fn waits_that_the_totals_do_not_explain_stay_until_cores_are_shared() {
    // The ranks have taken turns.
    let summary = unshared(on_one_core(1, ranks(2, |_| 5.0)), 10.0);
    assert_near(seconds(&summary, Question::default()), 10.0, 1e-6);
    assert_near(seconds(&summary, cores(1)), 10.0, 1e-3);
}

#[test]
fn a_main_thread_that_worked_beside_the_programs_own_threads_counts_as_one_of_them() {
    let mut ranks = ranks(1, |_| 5.0);
    ranks[0].own_threads = vec![useful(4.0); 3];
    let summary = unshared(on_one_core(4, ranks), 5.0);
    assert_near(seconds(&summary, Question::default()), 5.0, 1e-3);
    assert_near(seconds(&summary, cores(2)), 9.0, 0.01);
}

#[test]
fn time_that_other_programs_took_is_left_out_and_named() {
    let mut summary = on_one_core(1, ranks(1, |_| 2.0));
    (summary.seconds, summary.ranks[0].serial.waiting_for_core) = (5.0, 3.0);
    let idle = answer(&summary, Question::default());
    assert_near(idle.seconds, 2.0, 1e-9);
    assert!(idle.assumptions[0].contains("about 2.00 s and not 5.00 s"));
}

#[test]
fn a_running_job_scales_only_as_far_as_its_threads() {
    let fixed = scaling(&openmp(0.0, region(10, &[1.0; 4])), &[]).unwrap();
    assert_eq!(fixed.last().unwrap().0, 4);
    assert_near(fixed[3].1, 4.0, 0.01);

    let elastic = |calls| {
        let summary = Summary {
            elastic: true,
            threads: 64,
            ..openmp(0.0, region(calls, &[8.0]))
        };
        *scaling(&summary, &[]).unwrap().last().unwrap()
    };
    assert_eq!(elastic(100).0, 64);
    assert_near(elastic(100).1, 64.0, 0.01);
    // One long region keeps the team that it began with.
    assert_near(elastic(1).1, 1.0, 0.01);
}
