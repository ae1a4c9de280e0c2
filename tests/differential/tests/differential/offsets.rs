//! Constants that move from addresses into offsets leave every access where it was.

use fastrand::Rng;
use rove_differential::End;

use crate::{agreed, module};

const STACK: i32 = 1 << 20;

/// A small number, made of whatever could be taken for part of an address.
fn addend(random: &mut Rng, depth: u32) -> String {
    let inner = |random: &mut Rng| addend(random, depth + 1);
    match random.u32(..if depth < 3 { 9 } else { 3 }) {
        0 => format!("(i32.const {})", random.i32(-3000..3000)),
        1 => "(local.get $up)".into(),
        2 => "(local.get $down)".into(),
        3 => format!("(local.tee $kept {})", inner(random)),
        4 => format!("(call $same {})", inner(random)),
        5 => format!(
            "(select {} {} (i32.and (local.get $up) (i32.const 8)))",
            inner(random),
            inner(random)
        ),
        _ => format!("(i32.add {} {})", inner(random), inner(random)),
    }
}

fn access(random: &mut Rng) -> String {
    let small = addend(random, 0);
    let at = match random.u32(..4) {
        // A static array's address is the offset, so what is left is small.
        0 => format!(
            "offset={STACK} (i32.add (i32.and {small} (i32.const 15)) (i32.add (local.get $up) (i32.const -8)))"
        ),
        1 => format!("offset=5 (i32.add {small} (i32.const {STACK}))"),
        2 => format!("(i32.add (i32.add (local.get $base) (local.get $kept)) {small})"),
        _ => format!("(i32.add (local.get $base) {small})"),
    };
    let (offset, address) = at.split_at(at.find('(').unwrap());
    let value = "(i32.add (local.get $sum) (local.get $up))";
    let read = match random.u32(..7) {
        0 => return format!("(i32.store {at} {value})"),
        1 => return format!("(i32.store16 {at} (call $same {value}))"),
        2 => return format!("(v128.store8_lane {offset} 0 {address} (i32x4.splat {value}))"),
        3 => format!(
            "(i32x4.extract_lane 1 (v128.load32_lane {offset} 1 {address} (i32x4.splat {value})))"
        ),
        4 => format!("(i32x4.extract_lane 2 (v128.load {at}))"),
        _ => format!("(i32.load8_u {at})"),
    };
    format!("(local.set $sum (i32.add (i32.mul (local.get $sum) (i32.const 31)) {read}))")
}

#[test]
fn generated_accesses_agree() {
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let mut accesses = |most| {
            (0..random.u32(1..most))
                .map(|_| access(random))
                .collect::<String>()
        };
        let (before, inside) = (accesses(9), accesses(4));
        let wasm = module(&format!(
            r#"(memory (export "memory") 20)
               (global (export "__stack_low") i32 (i32.const 0))
               (global (export "__stack_high") i32 (i32.const {STACK}))
               (func $same (param i32) (result i32) (local.get 0))
               (func (export "_start") (local $base i32) (local $up i32) (local $down i32) (local $kept i32) (local $sum i32)
                 (local.set $base (call $same (i32.const {STACK})))
                 (local.set $up (i32.const 8))
                 {before}
                 (loop $again
                   {inside}
                   (local.set $down (i32.add (local.get $down) (i32.const -12)))
                   (br_if $again (i32.lt_u (local.tee $up (i32.add (local.get $up) (i32.const 8))) (i32.const 300))))
                 (call $note (i64.extend_i32_u (local.get $sum))))"#
        ));
        assert_eq!(agreed(&wasm, &format!("seed {seed}")).end, End::Exited(0));
    }
}
