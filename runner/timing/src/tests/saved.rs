//! The encoding of saved state, and what damage to it can do.

use super::*;
use crate::saved::{self, Activity, Reason, Share};
use crate::{Setting, Tracer};
use rove_saved::{Invalid, decode, encode};

type State = (saved::Ledger, Vec<saved::Recorder>);

/// From a real checkpoint of format 1: a rank whose two threads have run loops and tasks and passed
/// messages, and whose first thread waits in `MPI_Barrier` within a region.
const STORED: &[u8] = include_bytes!("format-1.bin");

#[test]
fn stored_state_reads_whole_and_is_written_as_it_was() {
    let state: State = decode(STORED).unwrap();
    assert_eq!(encode(&state), STORED);
    let rank = summarize(rove_abi::Rank(0), state.0, 2);
    let step = rank
        .regions
        .iter()
        .find(|it| it.function == "step")
        .unwrap();
    assert_eq!(
        (step.calls, step.tasks, step.loops[0].iterations),
        (3, 3, 24)
    );
    assert_eq!((rank.mpi.received, rank.mpi.sent[0].bytes), (3, 24));
}

#[test]
fn every_stored_name_is_known() {
    let names = r#"[
        ["Useful", "Overhead", "Waiting", "Mpi", "MpiWaiting", "Io", "Asleep", "WaitingForCore"],
        ["Region", "Barrier", "Construct", "Futex", "Spin", {"Mpi": "one_sided"}],
        ["Plain", "Single", "Static", "Dynamic", "Guided"],
        ["Outside", "Idle"]
    ]"#;
    type Lists = (Vec<Activity>, Vec<Reason>, Vec<Share>, Vec<saved::Place>);
    let (activities, ..): Lists = serde_json::from_str(names).unwrap();
    // Times are stored in this order.
    assert!(activities.iter().map(|&it| it as usize).eq(0..8));
}

fn restore_and_use((ledger, threads): State) -> Result<(), Invalid> {
    let ledger = Arc::new(Ledger::restore(ledger, 0)?);
    let tracer = Arc::new(Tracer::new(1000));
    for (id, state) in (0..).zip(threads) {
        let mut recorder = go_on(Recorder::restore(state)?, &ledger, id);
        recorder.begin_turn(SKEW_NS, now_ns(), Some(&tracer));
        super::messages::exchange(&mut recorder);
        super::regions::run_mixed(&mut recorder);
        recorder.finish();
        Recorder::restore(recorder.save()).unwrap();
    }
    let setting = Setting {
        cores: 9,
        sharers: 1,
        hosts: 1,
        world_size: 2,
    };
    ledger.note_stay(setting, now_ns());
    let rank = summarize(rove_abi::Rank(0), ledger.save(), 2);
    assert!(rank.total().wall().is_finite());
    Ledger::restore(ledger.save(), now_ns()).unwrap();
    let trace = tracer.take("guest".into(), [&*ledger].into_iter(), now_ns());
    trace.write_chrome(&mut Vec::new()).unwrap();
    trace
        .write_paraver("", &mut [Vec::new(), Vec::new(), Vec::new()])
        .unwrap();
    Ok(())
}

#[test]
fn damaged_state_is_refused_or_can_be_used() {
    new_rank();
    let state: State = decode(STORED).unwrap();
    restore_and_use(state.clone()).unwrap();
    let tally = rove_damage::check(&state, 0..3000, restore_and_use);
    assert!(tally.refused > 0 && tally.accepted > 0);
}

#[test]
fn a_damaged_ledger_of_a_rank_that_has_exited_starts_again() {
    let (mut ledger, _): State = decode(STORED).unwrap();
    assert_eq!(saved::Ledger::decode(&encode(&ledger)).regions.len(), 2);
    ledger
        .sites
        .values_mut()
        .for_each(|it| it.file = "\x1b[2J".into());
    let refusal = Ledger::restore(ledger.clone(), 0).err().unwrap();
    assert!(refusal.0.contains("unprintable"), "{refusal}");
    for bytes in [encode(&ledger), b"\x85".into(), Vec::new()] {
        assert!(saved::Ledger::decode(&bytes).regions.is_empty());
    }
}
