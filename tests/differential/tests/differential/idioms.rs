//! Floating-point idioms keep their bits in the form that the rewriter gives them.

use crate::{agreed, module};

const VALUES: &str = "0 -0 0.5 -0.5 1 -1.75 123456.789 0x1p-1074 2147483647 2147483647.9999998 2147483648 \
                      -2147483647.9999998 -2147483648 -2147483649 1e300 inf -inf nan -nan:0x1234";

#[test]
fn edge_values_agree() {
    let values = || VALUES.split(' ');
    let call = |a| values().map(move |b| format!("(call $all (f64.const {a}) (f64.const {b}))"));
    let calls: String = values().flat_map(call).collect();
    let wasm = module(&format!(
        r#"(memory (export "memory") 1)
           (func $bits (param f64) (call $note (i64.reinterpret_f64 (local.get 0))))
           (func $all (param $a f64) (param $b f64)
             (call $bits (f64.convert_i32_s (i32.trunc_sat_f64_s (local.get $a))))
             (call $bits (select (local.get $a) (local.get $b) (f64.gt (local.get $a) (local.get $b))))
             (call $bits (select (local.get $b) (local.get $a) (f64.gt (local.get $a) (local.get $b))))
             (call $note (i64.extend_i32_u
               (f32.gt (f32.demote_f64 (local.get $a)) (f32.demote_f64 (local.get $b)))))
             (block
               (br_if 0 (i32.eqz (f64.le (local.get $a) (local.get $b))))
               (call $note (i64.const 1)))
             (call $note (block (result i64)
               (drop (br_if 0 (i64.const 2) (i32.eqz (f64.ge (local.get $a) (local.get $b)))))
               (i64.const 3))))
           (func (export "_start") {calls})"#
    ));
    assert!(agreed(&wasm, "idioms").trace.len() >= 5 * 19 * 19);
}
