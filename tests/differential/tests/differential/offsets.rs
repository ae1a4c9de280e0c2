//! Constants that move from addresses into offsets leave every access where it was.

use fastrand::Rng;
use rove_differential::End;

use crate::{WIDTHS, agreed, at_width, guard, module};

/// Well above the guard.
const DATA: i32 = 18 << 16;

/// A small number, made of whatever could be taken for part of an address.
fn addend(random: &mut Rng, depth: u32) -> String {
    let inner = |random: &mut Rng| addend(random, depth + 1);
    match random.u32(..if depth < 3 { 9 } else { 3 }) {
        0 => format!("(iN.const {})", random.i32(-3000..3000)),
        1 => "(local.get $up)".into(),
        2 => "(local.get $down)".into(),
        3 => format!("(local.tee $kept {})", inner(random)),
        4 => format!("(call $same {})", inner(random)),
        5 => format!(
            "(select {} {} (iN.eqz (iN.and (local.get $up) (iN.const 8))))",
            inner(random),
            inner(random)
        ),
        _ => format!("(iN.add {} {})", inner(random), inner(random)),
    }
}

fn access(random: &mut Rng) -> String {
    let small = addend(random, 0);
    let at = match random.u32(..4) {
        // A static array's address is the offset, so what is left is small.
        0 => format!(
            "offset={DATA} (iN.add (iN.and {small} (iN.const 15)) (iN.add (local.get $up) (iN.const -8)))"
        ),
        1 => format!("offset=5 (iN.add {small} (iN.const {DATA}))"),
        2 => format!("(iN.add (iN.add (local.get $base) (local.get $kept)) {small})"),
        _ => format!("(iN.add (local.get $base) {small})"),
    };
    let (offset, address) = at.split_at(at.find('(').unwrap());
    let value = "(iN.add (local.get $sum) (local.get $up))";
    let read = match random.u32(..7) {
        0 => return format!("(iN.store {at} {value})"),
        1 => return format!("(iN.store16 {at} (call $same {value}))"),
        2 => return format!("(v128.store8_lane {offset} 0 {address} (lanes.splat {value}))"),
        3 => format!(
            "(lanes.extract_lane 0 (v128.load32_lane {offset} 0 {address} (lanes.splat {value})))"
        ),
        4 => format!("(lanes.extract_lane 0 (v128.load {at}))"),
        _ => format!("(iN.load8_u {at})"),
    };
    format!("(local.set $sum (iN.add (iN.mul (local.get $sum) (iN.const 31)) {read}))")
}

#[test]
fn generated_accesses_agree() {
    for seed in 0..120 {
        let width = WIDTHS[seed as usize % 2];
        let random = &mut Rng::with_seed(seed);
        let mut accesses = |most| {
            (0..random.u32(1..most))
                .map(|_| access(random))
                .collect::<String>()
        };
        let (before, inside) = (accesses(9), accesses(4));
        let text = format!(
            r#"(memory (export "memory") iN 20) {}
               (func $same (param iN) (result iN) (local.get 0))
               (func (export "_start") (local $base iN) (local $up iN) (local $down iN) (local $kept iN) (local $sum iN)
                 (local.set $base (call $same (iN.const {DATA})))
                 (local.set $up (iN.const 8))
                 {before}
                 (loop $again
                   {inside}
                   (local.set $down (iN.add (local.get $down) (iN.const -12)))
                   (br_if $again (iN.lt_u (local.tee $up (iN.add (local.get $up) (iN.const 8))) (iN.const 300))))
                 (iN.store (local.get $base) (local.get $sum)))"#,
            guard(width)
        );
        let wasm = module(&at_width(width, &text).replace("lanes", width.pick("i32x4", "i64x2")));
        assert_eq!(agreed(&wasm, &format!("seed {seed}")).end, End::Exited(0));
    }
}
