//! In a 64-bit module, a call through a pointer of a harmlessly different type works as on x86-64.

use rove_abi::Width;
use rove_differential::{End, Outcome};
use wasmtime::Trap;

use crate::{at_width, in_each_form, module, run_rewritten, stepping};

/// Each function notes its arguments, and the first three pause while they do.
const CALLEES: &str = "(memory iN 1) (tag $tag (param i64))
    (table iN 8 funcref) (elem (iN.const 1) $longs $int $nothing $real $throws $leaf $block)
    (func $longs (param i64 i64) (result i64)
      (drop (call $block (local.get 0))) (drop (call $block (local.get 1))) (i64.const 0x500000006))
    (func $int (param i32) (result i32)
      (drop (call $block (i64.extend_i32_s (local.get 0)))) (i32.const -1))
    (func $nothing (drop (call $block (i64.const 7))))
    (func $real (param f64) (result f64) (local.get 0))
    (func $throws (param i64) (throw $tag (call $block (local.get 0))))
    (func $leaf (param i64) (result i64) (i64.add (local.get 0) (i64.const 1)))";

fn program(width: Width, body: &str) -> Vec<u8> {
    let text = format!(r#"{CALLEES} (func (export "_start") (local $i i64) {body})"#);
    module(&at_width(width, &text))
}

fn run(body: &str) -> Outcome {
    run_rewritten(&program(Width::Bits64, body), body).0
}

#[test]
fn arguments_and_results_are_dropped_zeroed_cut_or_extended() {
    let (large, none) = ("(i64.const 0x100000002)", 0);
    for (ty, arguments, slot, noted) in [
        (
            "i64 i64",
            "(i64.const 1) (i64.const 2)",
            1,
            vec![1, 2, 0x5_0000_0006],
        ),
        (
            "i64 i64 f64",
            "(i64.const 1) (i64.const 2) (f64.const 3)",
            1,
            vec![1, 2, 0x5_0000_0006],
        ),
        (
            "i32",
            "(i32.const -1)",
            1,
            vec![0xffff_ffff, none, 0x5_0000_0006],
        ),
        ("i64", large, 2, vec![2, 0xffff_ffff]),
        ("i64", large, 3, vec![7, none]),
        ("", "", 6, vec![1]),
        ("i32 i32", "(i32.const 4) (i32.const 5)", 7, vec![4, 12]),
    ] {
        // An earlier call leaves values in the cells, and an operand waits beneath this one.
        let outcome = run(&format!(
            "(call_indirect (param i64 i64 i64) (i64.const -1) (i64.const -1) (i64.const -1) (iN.const 6))
             (i64.const 99)
             (call $note (call_indirect (param {ty}) (result i64) {arguments} (iN.const {slot})))
             (call $note)"
        ));
        assert_eq!(
            (outcome.trace, outcome.end),
            ([noted, vec![99]].concat(), End::Exited(0))
        );
    }
    let narrower = "(call $note (i64.extend_i32_u (call_indirect (result i32) (iN.const 1))))";
    assert_eq!(run(narrower).trace, [0, 0, 6]);
}

#[test]
fn a_harmful_call_still_traps() {
    for (call, trap) in [
        ("(param i64) (i64.const 1) (iN.const 4)", Trap::BadSignature),
        ("(param f32) (f32.const 1) (iN.const 4)", Trap::BadSignature),
        ("(result f64) (iN.const 1)", Trap::BadSignature),
        ("(result i64) (iN.const 0)", Trap::IndirectCallToNull),
        (
            "(result i64) (iN.const 0x100000001)",
            Trap::TableOutOfBounds,
        ),
    ] {
        let outcome = run(&format!("(call_indirect {call}) (return)"));
        assert_eq!(
            (outcome.trace, outcome.end),
            (vec![], End::Trapped(trap)),
            "{call}"
        );
    }
}

#[test]
fn a_32_bit_module_gets_no_adapters() {
    let wasm = program(Width::Bits32, "(call_indirect (iN.const 6))");
    assert_eq!(
        run_rewritten(&wasm, "32 bits").0.end,
        End::Trapped(Trap::BadSignature)
    );
}

#[test]
fn an_exception_leaves_an_adapted_call() {
    let outcome = run("(block $caught (result i64)
          (try_table (catch $tag $caught) (drop (call_indirect (param i32) (result i32) (i32.const 4) (iN.const 5))))
          (unreachable))
        (call $note)
        (call_indirect (iN.const 5))");
    assert_eq!((outcome.trace, outcome.end), (vec![4, 12, 0], End::Threw));
}

#[test]
fn a_loop_goes_on_after_each_adapted_call() {
    let outcome = run("(loop $again
          (local.set $i (call_indirect (param i64 f32) (result i64) (local.get $i) (f32.const 1) (iN.const 6)))
          (br_if $again (i64.lt_u (local.get $i) (i64.const 50))))
        (call $note (local.get $i))");
    assert_eq!(outcome.trace, [50]);
}

#[test]
fn recursion_through_adapted_calls_polls() {
    let wasm = module(
        r#"(memory i64 1) (table i64 funcref (elem $deeper))
           (func $deeper (param i64) (call $note (i64.const 1)) (call_indirect (i64.const 0)))
           (func (export "_start") (call $deeper (i64.const 0)))"#,
    );
    let forms = in_each_form(&wasm);
    let mut thread = stepping(&forms[0]);
    (0..20).for_each(|_| thread.resume());
    assert!((10..=21).contains(&thread.trace().len()));
    assert!(thread.move_to(&forms[1]).image().frames.len() > 10);
}

#[test]
fn a_call_with_the_most_arguments_that_a_type_can_have_is_adapted() {
    let (types, arguments) = ("i64 ".repeat(1000), "(i64.const 4)".repeat(1000));
    let call = format!("(call_indirect (param {types}) (result i64) {arguments} (iN.const 6))");
    assert_eq!(run(&format!("(call $note {call})")).trace, [5]);
}

#[test]
fn a_callee_is_recognized_among_many_types() {
    // Of these types, every second one begins with an integer, as the call does.
    let callee = |it: usize| {
        let (first, more) = (["i64", "f64"][it % 2], "i32 ".repeat(it));
        format!("(func $f{it} (param {first} {more}) (call $note (i64.const {it})))")
    };
    let callees: String = (0..70).map(callee).collect();
    let names: String = (0..70).map(|it| format!(" $f{it}")).collect();
    let call = |slot| format!("(call_indirect (param i32) (i32.const 0) (i64.const {slot}))");
    let calls = [2, 30, 32, 64, 68, 63].map(call).concat();
    let wasm = module(&format!(
        r#"(memory i64 1) (table i64 funcref (elem {names})) {callees}
           (func (export "_start") {calls})"#
    ));
    let outcome = run_rewritten(&wasm, "many types").0;
    assert_eq!(outcome.trace, [2, 30, 32, 64, 68]);
    assert_eq!(outcome.end, End::Trapped(Trap::BadSignature));
}
