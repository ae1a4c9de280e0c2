//! MPI calls and traffic.

use super::script::pass;
use super::*;
use rove_mpi::{Event, MessageInfo, Observer};
use rove_profile::summary::{CallKind, limits};

fn message(partner: u32, bytes: u64) -> MessageInfo {
    MessageInfo {
        partner: rove_abi::Rank(partner),
        context: 0,
        tag: 0,
        bytes,
    }
}

fn begin(recorder: &mut Recorder, kind: CallKind) {
    recorder.begin_mpi(kind, rove_abi::Address::NULL, String::new);
}

fn finish(recorder: &mut Recorder, event: Event) {
    recorder.tried_mpi(true, Some(event), false);
    recorder.end_mpi(false);
}

/// 8 ms of work, a send of 1 ms, and a receive that works for 2 ms and waits for 5.
pub fn exchange(main: &mut Recorder) {
    pass(8 * MS);
    begin(main, CallKind::Send);
    pass(MS);
    finish(main, Event::Sent(message(1, 100)));
    begin(main, CallKind::Receive);
    pass(MS);
    main.tried_mpi(true, None, true);
    pass(5 * MS);
    // The call is repeated.
    begin(main, CallKind::Receive);
    main.tried_mpi(false, None, true);
    pass(MS);
    finish(main, Event::Received(message(1, 100)));
}

fn calls(rank: &Rank) -> Vec<(CallKind, u64, u64, u64)> {
    let calls = rank.mpi.calls.iter();
    calls
        .map(|it| (it.kind, it.calls, ns(it.busy), ns(it.waiting)))
        .collect()
}

#[test]
fn a_call_works_and_waits_and_the_work_between_calls_is_in_bursts() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    (0..100).for_each(|_| exchange(&mut main));
    let rank = summary(&mut main, &ledger);
    let expected = [
        ("mpi", 300 * MS),
        ("mpi_waiting", 500 * MS),
        ("useful", 800 * MS),
    ];
    assert_parts(rank.serial, &expected);
    let expected = [
        (CallKind::Send, 100, 100 * MS, 0),
        (CallKind::Receive, 100, 200 * MS, 500 * MS),
    ];
    assert_eq!(calls(&rank), expected);
    let bursts = rank.mpi.bursts;
    assert_eq!(
        (bursts.count, ns(bursts.seconds), ns(bursts.deviation)),
        (100, 800 * MS, 0)
    );
    assert_eq!((bursts.span, bursts.course), (4, vec![0.032; 25]));
}

#[test]
fn a_loop_of_tests_that_find_nothing_is_waiting() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    for _ in 0..1000 {
        pass(200);
        begin(&mut main, CallKind::Test);
        pass(100);
        main.tried_mpi(false, None, false);
        main.found_nothing();
        main.end_mpi(false);
    }
    let rank = summary(&mut main, &ledger);
    assert_parts(rank.serial, &[("mpi_waiting", 299_800), ("useful", 200)]);
    assert_eq!(calls(&rank), [(CallKind::Test, 1000, 0, 299_800)]);
}

#[test]
fn small_messages_are_timed_with_few_readings_of_the_clock() {
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    for _ in 0..10_000 {
        pass(1000);
        main.expect_small_send();
        begin(&mut main, CallKind::Send);
        pass(80);
        finish(&mut main, Event::Sent(message(1, 8)));
        begin(&mut main, CallKind::Receive);
        pass(10);
        main.looked_in_vain(true);
        pass(300);
        main.looked_in_vain(false);
        main.found_while_spinning();
        pass(40);
        finish(&mut main, Event::Received(message(1, 8)));
    }
    let calls = calls(&summary(&mut main, &ledger));
    assert!((790_000..=800_000).contains(&calls[0].2), "{calls:?}");
    assert_eq!(calls[1], (CallKind::Receive, 10_000, 500_000, 3 * MS));
}

#[test]
fn a_rank_among_4096_that_all_talk_to_all_keeps_its_totals_in_little_room() {
    const RANKS: u32 = 4096;
    let ledger = new_rank();
    let mut main = thread(&ledger, 0);
    for to in 0..RANKS {
        for _ in 0..10 {
            begin(&mut main, CallKind::Send);
            finish(
                &mut main,
                Event::Sent(message(to, if to == 4000 { 250 } else { 100 })),
            );
        }
    }
    for construct in 1..=100 {
        super::regions::fork(&mut main, construct, 1);
        pass(construct.into());
    }
    summary(&mut main, &ledger);
    assert!(rove_saved::encode(&ledger.save()).len() < 64 << 10);

    let rank = summarize(rove_abi::Rank(0), ledger.save(), RANKS);
    let sent = &rank.mpi.sent;
    assert_eq!(sent.len(), limits::flows(RANKS) + 1);
    assert!(sent.iter().any(|flow| flow.to == Some(4000)));
    assert_eq!(sent.iter().map(|flow| flow.messages).sum::<u64>(), 40_960);
    assert_eq!(sent.iter().map(|flow| flow.bytes).sum::<u64>(), 4_097_500);
    let calls: Vec<u64> = rank.regions.iter().map(|region| region.calls).collect();
    assert_eq!(calls, [92, 1, 1, 1, 1, 1, 1, 1, 1]);
    assert_eq!(rank.regions[0].function, "(other regions)");
    assert!(serde_json::to_vec(&rank).unwrap().len() * (RANKS as usize) < 16 << 20);
}
