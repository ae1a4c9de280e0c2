//! The original, the rewritten, and the paused and restored run of a module must agree.

mod addressing;
mod bulk;
mod compare;
mod generated;
mod guests;
mod idioms;
mod images;
mod induction;
mod instances;
mod instrument;
mod locate;
mod mismatches;
mod offsets;
mod refusals;
mod shortcuts;
mod sites;
mod smith;

use rove_abi::Width;
use rove_differential::{Host, Nans, Original, Outcome, Pausable, Thread};
use rove_rewrite::Addressing;

const WIDTHS: [Width; 2] = [Width::Bits32, Width::Bits64];

/// Text in which `iN` stands for the type of a pointer.
fn at_width(width: Width, text: &str) -> String {
    text.replace("iN", width.pick("i32", "i64"))
}

/// The exports by which a module has a guard at address 0, and all else from 1 MiB on.
fn guard(width: Width) -> &'static str {
    width.pick(
        r#"(global (export "__stack_low") i32 (i32.const 0))
           (global (export "__stack_high") i32 (i32.const 0x100000))"#,
        r#"(global (export "__stack_low") i64 (i64.const 0x100000))
           (global (export "__global_base") i64 (i64.const 0x100000))"#,
    )
}

/// The forms that a module's code can have.
fn forms_of(wasm: &[u8]) -> &'static [Addressing] {
    let width = rove_rewrite::validate(wasm).unwrap().width;
    width.pick::<&[_]>(
        &[Addressing::Narrow],
        &[Addressing::Narrow, Addressing::Wide],
    )
}

fn in_each_form(wasm: &[u8]) -> Vec<Pausable> {
    let compile = |&form| Pausable::in_form(form, wasm, Nans::Native, &[]);
    forms_of(wasm).iter().map(compile).collect()
}

/// A module of these fields, with the `test` imports as functions 0 and 1.
fn module(fields: &str) -> Vec<u8> {
    let imports = r#"(import "test" "note" (func $note (param i64)))
                     (import "test" "block" (func $block (param i64) (result i64)))"#;
    wat::parse_str(format!("(module {imports} {fields})")).unwrap()
}

fn pausable(wasm: &[u8]) -> Pausable {
    Pausable::new(wasm, Nans::Native, &[])
}

fn run_original(wasm: &[u8]) -> Outcome {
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
fn run_moving<'p>(thread: Thread<'p>, to: &'p Pausable) -> (Outcome, usize) {
    run_moving_among(thread, [to].into_iter().cycle())
}

fn run_moving_among<'p>(
    mut thread: Thread<'p>,
    mut programs: impl Iterator<Item = &'p Pausable>,
) -> (Outcome, usize) {
    let mut pauses = 0;
    while thread.is_paused() {
        pauses += 1;
        thread = thread.move_to(programs.next().unwrap());
        thread.poll().set(true);
        thread.resume();
    }
    (thread.finish(), pauses)
}

/// Runs each form left alone, and moving to the next form at every pause. All runs must agree.
/// Also tells how often one that moves has paused.
#[track_caller]
fn run_rewritten(wasm: &[u8], name: &str) -> (Outcome, usize) {
    let (forms, mut runs) = (in_each_form(wasm), Vec::new());
    for (index, program) in forms.iter().enumerate() {
        let moved = run_moving_among(stepping(program), forms.iter().cycle().skip(index + 1));
        assert_eq!(program.run(Host::default()), moved.0, "{name}");
        runs.push(moved);
    }
    assert_eq!(runs.first(), runs.last(), "{name}");
    runs.remove(0)
}

/// Compares the original with all of those runs.
#[track_caller]
fn agreed(wasm: &[u8], name: &str) -> Outcome {
    let expected = run_original(wasm);
    assert_eq!(run_rewritten(wasm, name).0, expected, "{name}");
    expected
}
