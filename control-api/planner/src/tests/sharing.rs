//! Jobs that want the same cores.

use super::world::*;
use super::*;
use crate::limits::MAX_REFUSALS;

#[test]
fn a_range_shrinks_for_a_newcomer_and_grows_back() {
    let mut world = World::of(&[idle("a", 8)]);
    assert_eq!(world.submit(job(1, within(2, 8))), ["1: a x8"]);
    assert_eq!(
        world.submit(job(2, within(3, 3))),
        ["1: shrinks from 8 to 5 cores: job 2 needs room", "2: a x3"]
    );
    assert_eq!(world.submit(job(3, within(4, 4))), NOTHING);
    world.pending.clear();
    assert_eq!(
        world.finish(2),
        ["1: grows from 5 to 8 cores: host a has cores to spare"]
    );
}

#[test]
fn ranges_that_come_together_are_placed_at_once_with_even_shares() {
    let jobs = [1, 2, 3].map(|id| job(id, within(1, 6)));
    assert_eq!(outcome(&[idle("a", 6)], &jobs), ["a x2", "a x2", "a x2"]);
}

#[test]
fn a_range_yields_to_no_lower_priority_and_a_user_s_resize_to_none() {
    let mut world = World::of(&[idle("a", 4)]);
    world.submit(job(1, within(1, 4)));
    assert_eq!(world.submit(job(2, within(1, 1)).at(-1)), NOTHING);
    world.running[0].job.can_shrink = false;
    assert_eq!(world.submit(job(3, within(1, 1))), NOTHING);
}

#[test]
fn a_spread_range_gives_up_a_whole_host() {
    let mut world = World::of(&[idle("a", 1), idle("b", 1)]);
    world.submit(job(1, within(1, 2)).with_ranks(2));
    assert_eq!(
        world.submit(job(2, Cores::WholeHost)),
        ["1: moves to host a: job 2 needs room", "2: b x1"]
    );
    world.finish(2);
    assert_eq!(world.layout(), "1: a x1 [0], b x1 [1]");
}

#[test]
fn spare_cores_go_to_the_job_that_gains_most() {
    let (good, poor) = (amdahl(0.01), amdahl(0.4));
    let mut world = World::of(&[idle("a", 8)]);
    for (id, scaling) in [(1, &poor), (2, &good)] {
        world.submit(JobInfo {
            scaling,
            ..job(id, within(1, 8))
        });
    }
    assert_eq!(world.layout(), "1: a x1; 2: a x7");
}

#[test]
fn a_job_that_has_stopped_scaling_gets_no_core_and_yields_its_idle_ones_to_anyone() {
    let level = Scaling::new(vec![(1, 1.0), (2, 1.9), (8, 2.0)]);
    let mut world = World::of(&[idle("a", 8)]);
    let placed = world.submit(JobInfo {
        scaling: &level,
        ..job(1, within(1, 8))
    });
    assert_eq!(placed, ["1: a x2"]);

    world.running[0].job.past.shares[0].cores = 8;
    world.submit(job(2, within(1, 8)).at(-5));
    assert_eq!(world.layout(), "1: a x2; 2: a x6");
    assert_eq!(world.finish(2), NOTHING);
}

#[test]
fn a_level_curve_costs_a_job_no_host_or_core_that_its_user_chose() {
    let (level, named) = (amdahl(1.0), ["a".to_string(), "b".to_string()]);
    let hosts = [idle("a", 1), idle("b", 1)];
    let mut pinned = job(1, within(1, 2)).with_ranks(2);
    pinned.scaling = &level;
    let mut rangeless = pinned.clone();
    (pinned.allowed_hosts, rangeless.can_shrink) = (&named[..], false);
    for job in [pinned, rangeless] {
        assert_eq!(outcome(&hosts, &[job]), ["a x1 [0], b x1 [1]"]);
    }
}

#[test]
fn a_step_in_a_curve_does_not_hide_the_rise_behind_it() {
    let points = vec![
        (1, 1.0),
        (4, 4.0),
        (7, 4.0),
        (8, 8.0),
        (9, f64::NAN),
        (12, 6.0),
    ];
    assert_eq!(Scaling::new(points).useful_cores(), 8);
    assert_eq!(Scaling::new(vec![(1, 1.0), (2, 0.5)]).useful_cores(), 1);
}

#[test]
fn a_higher_priority_suspends_as_few_and_as_low_as_it_can() {
    let mut world = World::of(&[idle("a", 4)]);
    for (id, cores, priority) in [(1, 1, 0), (2, 1, 0), (3, 2, 1)] {
        world.submit(job(id, within(cores, cores)).at(priority));
    }
    assert_eq!(
        world.submit(job(4, within(1, 1)).at(5)),
        ["2: stops: job 4 has a higher priority (5)", "4: a x1"]
    );
    assert_eq!(world.finish(4), ["2: a x1"]);
    world.submit(job(5, within(2, 2)).at(5));
    assert_eq!(world.layout(), "3: a x2; 5: a x2");
}

#[test]
fn nothing_is_suspended_if_shrinking_will_do_or_suspending_will_not() {
    let mut world = World::of(&[idle("a", 4)]);
    world.submit(job(1, within(1, 1)));
    world.submit(job(2, within(1, 3)));
    world.submit(job(3, within(2, 2)).at(9));
    assert_eq!(world.layout(), "1: a x1; 2: a x1; 3: a x2");
    assert_eq!(world.submit(job(4, within(3, 3)).at(5)), NOTHING);
}

#[test]
fn suspension_also_frees_memory_and_several_hosts() {
    let mut world = World::of(&[idle("a", 2), idle("b", 2)]);
    world.submit(job(1, within(1, 1)).with_memory(3));
    world.submit(job(2, within(1, 1)).with_memory(3));
    world.submit(job(3, within(2, 2)).with_ranks(2).with_memory(3).at(1));
    assert_eq!(world.layout(), "3: a x1 [0], b x1 [1]");
}

#[test]
fn room_that_is_coming_free_is_waited_for_and_kept() {
    let mut world = World::of(&[idle("a", 4)]);
    world.submit(job(1, within(2, 2)));
    world.submit(job(2, within(1, 1)));
    world.running[0].state = State::Leaving;
    world.hosts[0].freeing_cores = 2;
    world.pending.push(job(3, within(3, 3)).at(1));
    assert_eq!(
        world.submit(job(4, within(1, 1)).at(1)),
        ["2: stops: job 4 has a higher priority (1)", "4: a x1"]
    );
    assert_eq!(world.reasons[&3], "room is being made for it on host a");
}

#[test]
fn equals_pass_a_large_job_only_for_a_while() {
    let mut world = World::of(&[idle("a", 2)]);
    world.submit(job(1, within(1, 1)));
    world.submit(job(2, within(2, 2)));
    assert_eq!(world.submit(job(3, within(1, 1))), ["3: a x1"]);
    world.pending[0].wait = Wait::Long;
    world.submit(job(4, within(1, 1)));
    assert_eq!(world.finish(1), NOTHING);
    assert_eq!(
        world.reasons[&4],
        "host a is held for job 2, which has waited longer"
    );
    assert_eq!(world.finish(3), ["2: a x2"]);
}

#[test]
fn overdue_jobs_take_turns_before_higher_priorities_one_at_a_time() {
    let mut world = World::of(&[idle("a", 2)]);
    for (id, cores, seconds) in [(1, 64, 3000), (2, 1, 1000), (3, 1, 2000)] {
        let wait = Wait::Overdue(seconds);
        world.pending.push(JobInfo {
            wait,
            ..job(id, within(cores, cores))
        });
    }
    world.pending.push(job(4, within(1, 1)).at(1000));
    world.submit(job(5, within(1, 1)).at(1000));
    assert_eq!(world.layout(), "3: a x1; 4: a x1");
    world.running[0].has_turn = false;
    world.settle();
    assert_eq!(world.layout(), "2: a x1; 4: a x1");
}

#[test]
fn an_array_keeps_to_its_limit_also_when_it_makes_room() {
    let mut world = World::of(&[idle("a", 4)]);
    (1..=4).for_each(|id| _ = world.submit(job(id, within(1, 1))));
    let throttle = Some((JobId(5), 2));
    (world.pending).extend((6..10).map(|id| JobInfo {
        throttle,
        ..job(id, within(1, 1)).at(1)
    }));
    world.settle();
    assert_eq!(world.layout(), "1: a x1; 2: a x1; 6: a x1; 7: a x1");
    assert_eq!(
        world.reasons[&9],
        "array 5 runs at most 2 of its jobs at once"
    );
    assert_eq!(world.finish(6), ["8: a x1"]);
}

#[test]
fn a_job_behind_many_that_do_not_fit_is_still_placed() {
    let mut world = World::of(&[idle("a", 2)]);
    let count = 2 * MAX_REFUSALS as u64;
    (world.pending).extend((1..=count).map(|id| job(id, within(1, 1)).with_memory(4 + id)));
    world.pending.push(job(1000, within(1, 1)));
    world.submit(job(1001, within(1, 1)).with_ranks(2));
    assert_eq!(world.layout(), "1000: a x1; 1001: a x1 [0, 1]");
    assert_eq!(
        world.reasons[&count],
        "no host has the 516.0 GiB of memory needed"
    );
}
