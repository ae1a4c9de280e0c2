//! A caller that takes its callee's shortcut gets what the call would have given.

use rove_differential::End;
use wasmtime::Trap;

use crate::{WIDTHS, agreed, at_width, module};

#[test]
fn recursion_ends_where_it_did() {
    let deeper = "(i64.add (call $f (i32.sub (local.get $n) (i32.const 1)))
                           (call $block (call $f (i32.sub (local.get $n) (i32.const 2)))))";
    let is_small = "(i32.lt_s (local.get $n) (i32.const 2))";
    let leaf = "(i64.add (local.get $sum) (i64.load8_u (i32.add (local.get $n) (i32.const 1))))";
    for body in [
        format!("(block (br_if 0 (i32.eqz {is_small})) (return {leaf})) {deeper}"),
        format!("(block (br_if 0 {is_small}) (local.set $sum {deeper})) {leaf}"),
        format!("(block (block (br_if 0 (i32.eqz {is_small})) (br 1)) (local.set $sum {deeper})) {leaf}"),
        // The test changes its argument, which the call must still get as it was.
        format!(
            "(block (br_if 0 (i32.lt_s (local.tee $n (i32.sub (local.get $n) (i32.const 1))) (i32.const 2)))
               (local.set $sum {deeper})) (i64.add (local.get $sum) (i64.extend_i32_s (local.get $n)))"
        ),
        // A local that one shortcut sets is zero again in the next.
        format!(
            "(local.set $sum (i64.add (local.get $sum) (i64.const 5)))
             (block (br_if 0 {is_small}) (local.set $sum {deeper})) {leaf}"
        ),
    ] {
        let wasm = module(&format!(
            r#"(memory (export "memory") 1) (data (i32.const 0) "\02\03\05\07\0b")
               (func $f (param $n i32) (result i64) (local $sum i64) {body})
               (func (export "_start") (call $note (call $f (i32.const 9))))"#
        ));
        assert_eq!(agreed(&wasm, &body).end, End::Exited(0));
    }
}

#[test]
fn a_call_through_a_table_reaches_what_is_in_it() {
    let with = |third: &str, table: &str, slot: u32| {
        let wasm = module(&format!(
            r#"(memory (export "memory") 1) (type $t (func (param i32 i32) (result i32)))
               (table $first 8 funcref) (table $second 8 funcref)
               (elem (table $first) (i32.const 1) func $less $divide $less $other)
               (elem (table $first) (i32.const 3) func {third})
               (elem (table $second) (i32.const 1) func $store)
               (func $less (type $t) (i32.lt_u (local.get 0) (local.get 1)))
               (func $divide (type $t) (i32.div_u (local.get 1) (local.get 0)))
               (func $store (type $t) (i32.store (local.get 0) (local.get 1)) (i32.const 77))
               (func $other (param i32) (result i32) (local.get 0))
               (func $with (param i32)
                 (call $note (i64.extend_i32_u
                   (call_indirect {table} (type $t) (local.get 0) (i32.const 12) (i32.const {slot})))))
               (func (export "_start") (call $with (i32.const 4)) (call $with (i32.const 0)))"#
        ));
        let outcome = agreed(&wasm, &format!("{table} {slot}"));
        (outcome.trace, outcome.end)
    };
    let (outcome, trapped) = (|table, slot| with("$store", table, slot), End::Trapped);
    // Here the table has nothing but leaves of the type.
    for slot in [0, 1, 2, 4] {
        assert_eq!(with("$other", "$first", slot), outcome("$first", slot));
    }
    assert_eq!(outcome("$first", 1), (vec![1, 1], End::Exited(0)));
    assert_eq!(
        outcome("$first", 2),
        (vec![3], trapped(Trap::IntegerDivisionByZero))
    );
    assert_eq!(outcome("$first", 3), (vec![77, 77], End::Exited(0)));
    assert_eq!(outcome("$first", 4), (vec![], trapped(Trap::BadSignature)));
    assert_eq!(
        outcome("$first", 0),
        (vec![], trapped(Trap::IndirectCallToNull))
    );
    assert_eq!(outcome("$second", 1), (vec![77, 77], End::Exited(0)));
}

#[test]
fn a_shortcut_reads_memory_at_either_width() {
    let text = r#"(memory (export "memory") iN 1) (data (iN.const 8) "\02\03")
        (table iN funcref (elem $byte))
        (func $byte (param iN) (result i64) (i64.load8_u offset=1 (local.get 0)))
        (func (export "_start")
          (call $note (call_indirect (param iN) (result i64) (iN.const 8) (iN.const 0))))"#;
    for width in WIDTHS {
        assert_eq!(agreed(&module(&at_width(width, text)), "byte").trace, [3]);
    }
}
