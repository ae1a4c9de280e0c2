//! Recorders are told what the engine would tell them, while a script moves the clock. So every time
//! is exact, whatever else the machine does. `tests/profile` checks that the engine tells them so.

mod laps;
mod messages;
mod regions;
mod saved;
pub mod script;

use crate::{Ledger, Recorder, summarize};
use rove_profile::summary::{Rank, Times};
use script::{pass, quick_ns};
use std::sync::Arc;

const MS: u64 = 1_000_000;
/// How far the quick clock is ahead of the running time.
const SKEW_NS: u64 = 7 * MS;

fn new_rank() -> Arc<Ledger> {
    pass(SKEW_NS);
    Arc::default()
}

fn now_ns() -> u64 {
    quick_ns() - SKEW_NS
}

/// A thread that starts now, and has a core.
fn thread(ledger: &Arc<Ledger>, id: u32) -> Recorder {
    go_on(Recorder::default(), ledger, id)
}

fn go_on(mut recorder: Recorder, ledger: &Arc<Ledger>, id: u32) -> Recorder {
    recorder.start(
        Arc::clone(ledger),
        rove_abi::Rank(0),
        rove_abi::ThreadId(id),
        now_ns(),
    );
    recorder.begin_turn(SKEW_NS, now_ns(), None);
    recorder
}

/// Of one thread's rank, up to now.
fn summary(recorder: &mut Recorder, ledger: &Ledger) -> Rank {
    recorder.end_turn();
    recorder.report();
    summarize(rove_abi::Rank(0), ledger.save(), 1)
}

fn ns(seconds: f64) -> u64 {
    (seconds * 1e9).round() as u64
}

/// The kinds of time that there is any of, in nanoseconds.
fn parts(times: Times) -> Vec<(String, u64)> {
    let serde_json::Value::Object(fields) = serde_json::to_value(times).unwrap() else {
        panic!("times are a struct");
    };
    let part = |(name, seconds): (String, serde_json::Value)| (name, ns(seconds.as_f64().unwrap()));
    let mut parts: Vec<_> = fields.into_iter().map(part).collect();
    parts.sort();
    parts
}

/// `expected` is in the order of the alphabet.
#[track_caller]
fn assert_parts(times: Times, expected: &[(&str, u64)]) {
    let expected: Vec<_> = expected.iter().map(|it| (it.0.into(), it.1)).collect();
    assert_eq!(parts(times), expected);
}
