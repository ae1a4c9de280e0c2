//! The original, the rewritten, and the paused and restored run of a module must agree.

mod bulk;
mod compare;
mod generated;
mod guests;
mod idioms;
mod images;
mod induction;
mod instances;
mod instrument;
mod offsets;
mod refusals;
mod shortcuts;
mod sites;
mod smith;

use rove_differential::{Host, Nans, Original, Pausable, Thread};

/// A module of these fields, with the `test` imports as functions 0 and 1.
fn module(fields: &str) -> Vec<u8> {
    let imports = r#"(import "test" "note" (func $note (param i64)))
                     (import "test" "block" (func $block (param i64) (result i64)))"#;
    wat::parse_str(format!("(module {imports} {fields})")).unwrap()
}

fn pausable(wasm: &[u8]) -> Pausable {
    Pausable::new(wasm, Nans::Native, &[])
}

fn run_original(wasm: &[u8]) -> rove_differential::Outcome {
    Original::new(wasm, Nans::Native).run(Host::default())
}

/// A thread that has started, and stops at every poll and at every call that may block.
fn stepping(program: &Pausable) -> Thread<'_> {
    let mut host = Host::default();
    host.blocks = true;
    let mut thread = program.thread(host);
    thread.poll().set(true);
    thread.start();
    thread
}

/// Moves to a fresh instance at every pause. Also tells how many there were.
fn run_moving<'p>(mut thread: Thread<'p>, to: &'p Pausable) -> (rove_differential::Outcome, usize) {
    let mut pauses = 0;
    while thread.is_paused() {
        pauses += 1;
        thread = thread.move_to(to);
        thread.poll().set(true);
        thread.resume();
    }
    (thread.finish(), pauses)
}

/// Compares the original with a run that is left alone, and with one that moves at every pause.
#[track_caller]
fn agreed(wasm: &[u8], name: &str) -> rove_differential::Outcome {
    let (expected, program) = (run_original(wasm), pausable(wasm));
    assert_eq!(program.run(Host::default()), expected, "{name}");
    assert_eq!(
        run_moving(stepping(&program), &program).0,
        expected,
        "{name}"
    );
    expected
}
