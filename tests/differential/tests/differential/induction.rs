//! Loops whose counters and addresses the rewriter works out anew do what they did.

use fastrand::Rng;
use rove_abi::Width;
use rove_differential::End;

use crate::{WIDTHS, agreed, at_width, guard, module};

const MIDDLE: i32 = 4 << 20;
const LOCALS: [&str; 4] = ["$a", "$b", "$c", "$d"];

fn constant(random: &mut Rng) -> String {
    let most = [9, 9, 500, 12_000][random.usize(..4)];
    format!("(iN.const {})", random.i32(-most..most))
}

fn local(random: &mut Rng) -> &'static str {
    LOCALS[random.usize(..LOCALS.len())]
}

fn term(random: &mut Rng, width: Width) -> String {
    let value = format!("(local.get {})", local(random));
    match random.u32(..width.pick(9, 12)) {
        0 => format!(
            "(iN.shl {value} (iN.const {}))",
            width.pick(32, 64) * random.u32(..2) + random.u32(..3)
        ),
        1 => format!("(iN.mul (iN.const {}) {value})", random.i32(-3..4)),
        2 => format!("(iN.sub {} {value})", constant(random)),
        3 => format!("(iN.and {value} (iN.const 63))"),
        4 => format!("(local.tee $kept (iN.add {value} {}))", constant(random)),
        5 => "(local.get $kept)".into(),
        9 => format!("(i64.extend_i32_s (i32.add (local.get $int) (i32.wrap_i64 {value})))"),
        10 => "(i64.extend_i32_s (i32.mul (local.get $int) (i32.const -8)))".into(),
        // This is small, but its terms are not, and one of them is 0 in the low half.
        11 => format!(
            "(i64.sub (i64.mul {value} (i64.const 0x100000001)) (i64.shl {value} (i64.const 32)))"
        ),
        _ => value,
    }
}

fn statement(random: &mut Rng, depth: u32, width: Width) -> String {
    let (own, by, value) = (local(random), constant(random), term(random, width));
    let at = format!(
        "offset={} (iN.add (iN.add (local.get $base) {value}) (iN.add {} {by}))",
        [0, 0, 3, 16_384, 40_000][random.usize(..5)],
        term(random, width)
    );
    let sometimes = "(iN.ne (iN.and (local.get $sum) (iN.const 16)) (iN.const 0))";
    let mut inner = || statement(random, depth + 1, width) + &statement(random, depth + 1, width);
    let (first, second) = if depth < 2 {
        (inner(), inner())
    } else {
        Default::default()
    };
    match random.u32(..width.pick(20, 21)) {
        0 => format!("(if {sometimes} (then {first}) (else {second}))"),
        1 => format!("(block {first} (br_if 0 {sometimes}) {second})"),
        2 => format!("(br_if $again {sometimes})"),
        3 => "(br_if $out (iN.eq (local.get $left) (iN.const 5)))".into(),
        4 => format!(
            "(local.set {own} (iN.add (local.get {}) {by}))",
            local(random)
        ),
        5..10 => format!("(local.set {own} (iN.add (local.get {own}) {by}))"),
        // The low half moves by a constant, but the whole does not when it passes 0.
        20 => "(local.set $half (i64.extend_i32_u (i32.add (i32.wrap_i64 (local.get $half)) (i32.const -1))))".into(),
        10..15 => format!("(iN.store {at} (iN.add (local.get $sum) (local.get {own})))"),
        _ => format!(
            "(local.set $sum (iN.add (iN.mul (local.get $sum) (iN.const 31))
               (iN.add (local.get {own}) (iN.load16_u {at}))))"
        ),
    }
}

#[test]
fn generated_loops_agree() {
    WIDTHS.into_iter().for_each(compare_generated);
}

fn compare_generated(width: Width) {
    let mut finished = 0;
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let body: String = (0..random.u32(1..7))
            .map(|_| statement(random, 0, width))
            .collect();
        let note = |local| {
            format!(
                "(call $note (local.get {local}) {})",
                width.pick("(i64.extend_i32_u)", "")
            )
        };
        let notes = LOCALS.into_iter().chain(["$sum", "$half"]).map(note);
        let text = format!(
            r#"(memory (export "memory") iN 128) {}
               (func (export "_start") (local $left iN) (local $base iN) (local $kept iN) (local $sum iN)
                 (local $a iN) (local $b iN) (local $c iN) (local $d iN) (local $half iN) (local $int i32)
                 (local.set $base (iN.const {MIDDLE}))
                 (local.set $left (iN.const {}))
                 (block $out (loop $again
                   (br_if $out (iN.eqz (local.tee $left (iN.sub (local.get $left) (iN.const 1)))))
                   (local.set $int (i32.sub (local.get $int) (i32.const 3)))
                   {body}
                   {}))
                 {})"#,
            if seed % 4 == 0 { "" } else { guard(width) },
            random.u32(2..30),
            ["(br $again)", "(br_if $again (local.get $int))"][random.usize(..2)],
            notes.collect::<String>(),
        );
        let wasm = module(&at_width(width, &text));
        finished += u32::from(agreed(&wasm, &format!("seed {seed}")).end == End::Exited(0));
    }
    assert!(finished > 140, "{finished}");
}

#[test]
fn an_address_without_a_guard_still_wraps() {
    let text = r#"(memory (export "memory") iN 1)
        (func (export "_start") (local $i iN)
          (local.set $i (iN.const -40))
          (loop $again
            (iN.store8 (iN.add (local.get $i) (iN.const 40)) (local.get $i))
            (br_if $again (iN.ne (local.tee $i (iN.add (local.get $i) (iN.const 1))) (iN.const 0)))))"#;
    for width in WIDTHS {
        let wasm = module(&at_width(width, text));
        assert_eq!(agreed(&wasm, "wrapping").end, End::Exited(0));
    }
}
