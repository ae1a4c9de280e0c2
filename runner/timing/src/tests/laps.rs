//! Turns, waits and busy waits.

use super::script::{lose, pass};
use super::*;
use crate::clocks::{READING_NS, Stopwatch};
use crate::{Activity, Reason, Setting};
use rove_profile::summary::limits::STAYS;
use std::time::Duration;

#[test]
fn each_moment_is_charged_to_what_the_thread_was_doing() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    pass(MS);
    main.switch(Activity::Io);
    pass(2 * MS);
    main.switch(Activity::Asleep);
    main.end_turn();
    // It is woken after 3 ms, and gets a core 4 ms later.
    let woken_ns = now_ns() + 3 * MS;
    pass(7 * MS);
    main.begin_turn(SKEW_NS, woken_ns, None);
    main.wait(Reason::Futex);
    pass(5 * MS);
    main.resume();
    // Its time slice ends.
    main.end_turn();
    pass(6 * MS);
    main.begin_turn(SKEW_NS, now_ns(), None);
    let expected = [
        ("asleep", 3 * MS),
        ("io", 2 * MS),
        ("useful", MS),
        ("waiting", 5 * MS),
        ("waiting_for_core", 10 * MS),
    ];
    assert_parts(summary(&mut main, &ledger).serial, &expected);
}

#[test]
fn time_that_other_processes_take_is_not_work_but_a_wait_is_still_a_wait() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    pass(2 * MS);
    lose(30 * MS);
    main.wait(Reason::Futex);
    lose(5 * MS);
    let expected = [
        ("useful", 2 * MS),
        ("waiting", 5 * MS),
        ("waiting_for_core", 30 * MS),
    ];
    assert_parts(summary(&mut main, &ledger).serial, &expected);
}

#[test]
fn an_audit_by_the_real_clocks_finds_a_sleep() {
    let mut watch = Stopwatch::default();
    watch.begin_turn(0);
    std::thread::sleep(Duration::from_millis(50));
    assert!(watch.audit(watch.now_ns()) > 40 * MS);
}

#[test]
fn a_short_stretch_between_two_yields_is_waiting_and_a_long_one_is_work() {
    for (is_certain, gap_ns, is_work) in [
        (false, 900, false),
        (false, 1100, true),
        (true, 19_000, false),
        (true, 21_000, true),
    ] {
        let ledger = new_rank();
        let mut main = thread(&ledger, 0);
        for _ in 0..100 {
            pass(gap_ns);
            main.begin_spin(is_certain);
            pass(50);
            main.end_spin();
        }
        // No yield comes before the first stretch.
        let worked = if is_work { 100 } else { 1 };
        let waiting_ns = 100 * 50 + (100 - worked) * gap_ns;
        let expected = [("useful", worked * gap_ns), ("waiting", waiting_ns)];
        assert_parts(summary(&mut main, &ledger).serial, &expected);
    }
}

#[test]
fn the_overhead_of_quick_calls_is_estimated_from_some_of_them() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    let mut timed = 0;
    for _ in 0..100_000 {
        pass(100);
        let began_ns = main.begin_quick_call();
        timed += u32::from(began_ns.is_some());
        pass(30 + READING_NS);
        main.end_quick_call(began_ns);
    }
    let times = summary(&mut main, &ledger).serial;
    assert_eq!(ns(times.wall()), 14 * MS);
    assert!(
        (2_990_000..=3 * MS).contains(&ns(times.overhead)),
        "{times:?}"
    );
    assert!(timed < 2000, "{timed}");
}

#[test]
fn a_recorder_that_is_not_started_records_nothing() {
    let mut recorder = Recorder::default();
    recorder.begin_turn(0, 0, None);
    super::regions::run_mixed(&mut recorder);
    super::messages::exchange(&mut recorder);
    recorder.finish();
    assert_eq!(recorder.save().worked_ns, 0);
}

#[test]
fn stays_add_up_to_the_running_time_however_many_settings_there_were() {
    let ledger = Ledger::restore(Default::default(), 5 * MS).unwrap();
    for step in 1..=100 {
        let setting = Setting {
            cores: step % 40,
            sharers: 1,
            hosts: 1,
            world_size: 1,
        };
        ledger.note_stay(setting, u64::from(5 + step) * MS);
    }
    let stays = summarize(rove_abi::Rank(0), ledger.save(), 1).stays;
    assert_eq!((stays.len(), stays[STAYS - 1].cores), (STAYS, 20));
    assert_eq!(ns(stays.iter().map(|it| it.seconds).sum()), 100 * MS);
}
