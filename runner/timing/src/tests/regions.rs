//! Parallel regions.

use super::script::pass;
use super::*;
use crate::clocks::READING_NS;
use crate::{Activity, Reason, Share, Site, limits};
use rove_openmp::{Observer, Role};
use rove_profile::summary::Schedule;
use std::sync::atomic::AtomicU64;

fn role(construct: u32, team: u32, number: u32) -> Role {
    Role {
        construct: rove_abi::Address(construct.into()),
        team,
        number,
    }
}

pub fn fork(leader: &mut Recorder, construct: u32, team: u32) {
    leader.begin(Reason::Region, Activity::Overhead);
    leader.lead(role(construct, team, 0), || Site {
        function: format!("f{construct}"),
        ..Site::default()
    });
    leader.resume();
}

fn end_region(leader: &mut Recorder) {
    leader.begin(Reason::Region, Activity::Overhead);
    leader.resume();
    leader.leave();
}

/// 10 ms before a region of one thread. That has 6 in a loop, 2 in `single`, 4 in `critical`, 5 in
/// tasks and 1 in none of those.
pub fn run_mixed(main: &mut Recorder) {
    pass(10 * MS);
    fork(main, 1, 1);
    pass(MS);
    main.begin_loop(Share::Dynamic, 2);
    for chunk in 0..3 {
        main.count_chunks(1, 2, chunk == 0, false);
        pass(2 * MS);
    }
    main.take_share(Share::Single);
    pass(2 * MS);
    // The tasks of a `single` block are not part of it.
    main.count_task();
    main.set_in_task(true);
    pass(5 * MS);
    main.set_in_task(false);
    main.take_share(Share::Plain);
    main.begin_critical();
    pass(MS);
    main.begin_critical();
    pass(3 * MS);
    main.end_critical(0);
    main.end_critical(0);
    end_region(main);
}

#[test]
fn a_regions_work_is_divided_by_construct_over_any_number_of_restores() {
    let mut ledger = new_rank();
    let mut main = thread(&ledger, 0);
    for _ in 0..3 {
        run_mixed(&mut main);
        main.report();
        let bytes = rove_saved::encode(&(ledger.save(), main.save()));
        let (totals, state) = rove_saved::decode(&bytes).unwrap();
        ledger = Arc::new(Ledger::restore(totals, now_ns()).unwrap());
        main = go_on(Recorder::restore(state).unwrap(), &ledger, 0);
    }
    let rank = summary(&mut main, &ledger);
    assert_parts(rank.serial, &[("useful", 30 * MS)]);
    let [region] = &rank.regions[..] else {
        panic!("{rank:#?}");
    };
    assert_parts(region.threads[0], &[("useful", 54 * MS)]);
    let loops = region.loops[0];
    assert_eq!(
        (&*region.function, region.calls, region.tasks),
        ("f1", 3, 3)
    );
    assert_eq!((loops.schedule, loops.chunk_size), (Schedule::Dynamic, 2));
    assert_eq!((loops.runs, loops.chunks, loops.iterations), (3, 9, 18));
    let times = [
        region.serial_before,
        region.seconds,
        loops.seconds,
        region.single_seconds,
        region.task_seconds,
    ];
    assert_eq!(times.map(ns), [30, 54, 18, 6, 15].map(|ms| ms * MS));
    assert_eq!(ns(region.critical_seconds), 3 * (4 * MS - 2 * READING_NS));
}

#[test]
fn short_critical_blocks_are_sampled_and_stand_for_those_between() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    fork(&mut main, 1, 1);
    let (mut untimed, mut runs) = (0, 0);
    for _ in 0..10 {
        pass(u64::from(untimed) * 1000);
        runs += u64::from(untimed) + 1;
        main.begin_critical();
        pass(500 + 2 * READING_NS);
        untimed = main.end_critical(untimed);
        assert_eq!(untimed, 10);
    }
    let region = summary(&mut main, &ledger).regions.remove(0);
    assert_eq!(ns(region.critical_seconds), runs * 500);
}

#[test]
fn a_worker_waits_for_its_core_in_the_region_that_woke_it_and_rests_in_no_total() {
    let ledger = new_rank();
    let (mut main, mut worker) = (thread(&ledger, 0), thread(&ledger, 1));
    pass(MS);
    worker.become_worker();
    worker.wait(Reason::Region);
    worker.end_turn();
    pass(9 * MS);
    // They share one core, and work for 2 and 3 ms.
    fork(&mut main, 1, 2);
    let woken_ns = now_ns();
    pass(2 * MS);
    main.wait(Reason::Region);
    main.end_turn();
    worker.begin_turn(SKEW_NS, woken_ns, None);
    worker.resume();
    worker.join(role(1, 2, 1));
    pass(3 * MS);
    worker.rest();
    main.begin_turn(SKEW_NS, now_ns(), None);
    pass(MS);
    end_region(&mut main);
    pass(20 * MS);
    summary(&mut worker, &ledger);
    let rank = summary(&mut main, &ledger);
    assert_parts(rank.serial, &[("useful", 30 * MS)]);
    assert_eq!(rank.own_threads, []);
    let threads = &rank.regions[0].threads;
    assert_parts(threads[0], &[("useful", 2 * MS), ("waiting", 4 * MS)]);
    let expected = [
        ("useful", 3 * MS),
        ("waiting", MS),
        ("waiting_for_core", 2 * MS),
    ];
    assert_parts(threads[1], &expected);
}

#[test]
fn regions_past_the_limits_share_an_entry_and_keep_their_time() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    let constructs = 2 * limits::TIMED_REGIONS as u32;
    for construct in 1..=constructs {
        fork(&mut main, construct, 1);
        pass(1000);
        end_region(&mut main);
    }
    let regions = summary(&mut main, &ledger).regions;
    assert_eq!(
        (regions.len(), &*regions[0].function),
        (1025, "(other regions)")
    );
    let seconds = regions.iter().map(|it| it.seconds).sum();
    assert_eq!(ns(seconds), 1000 * u64::from(constructs));
    Ledger::restore(ledger.save(), 0).unwrap();
}

#[test]
fn the_critical_path_has_the_slowest_thread_between_each_two_barriers() {
    let ledger = new_rank();
    let mut team = [0, 1, 2].map(|id| thread(&ledger, id));
    fork(&mut team[0], 1, 3);
    (1..3).for_each(|number| team[number].join(role(1, 3, number as u32)));
    let shared = AtomicU64::new(0);
    // They have one core. The last round ends the region, and the one before it is very short.
    let rounds = [
        [5 * MS, MS, 2 * MS],
        [MS, 7 * MS, MS],
        [0, 0, 900],
        [MS, MS, 3 * MS],
    ];
    for (round, works) in rounds.into_iter().enumerate() {
        for (member, work_ns) in team.iter_mut().zip(works) {
            member.begin_turn(SKEW_NS, now_ns(), None);
            member.resume();
            pass(work_ns);
            member.begin(Reason::Barrier, Activity::Overhead);
            member.arriving(&shared);
            member.wait(Reason::Barrier);
        }
        team[2].all_arrived(&shared, round < 3);
    }
    team.iter_mut().for_each(Recorder::report);
    let region = summarize(rove_abi::Rank(0), ledger.save(), 1)
        .regions
        .remove(0);
    assert_eq!(
        (ns(region.critical_path), region.barriers),
        (15 * MS + 900, 3)
    );
    assert_eq!(ns(region.total().useful), 22 * MS + 900);
}
