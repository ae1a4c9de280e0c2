//! Loops whose counters and addresses the rewriter works out anew do what they did.

use fastrand::Rng;
use rove_differential::End;

use crate::{agreed, module};

const MIDDLE: i32 = 4 << 20;
const LOCALS: [&str; 4] = ["$a", "$b", "$c", "$d"];
const GUARD: &str = r#"(global (export "__stack_low") i32 (i32.const 0))
                       (global (export "__stack_high") i32 (i32.const 0x100000))"#;

fn constant(random: &mut Rng) -> String {
    let most = [9, 9, 500, 12_000][random.usize(..4)];
    format!("(i32.const {})", random.i32(-most..most))
}

fn local(random: &mut Rng) -> &'static str {
    LOCALS[random.usize(..LOCALS.len())]
}

fn term(random: &mut Rng) -> String {
    let value = format!("(local.get {})", local(random));
    match random.u32(..9) {
        0 => format!(
            "(i32.shl {value} (i32.const {}))",
            32 * random.u32(..2) + random.u32(..3)
        ),
        1 => format!("(i32.mul (i32.const {}) {value})", random.i32(-3..4)),
        2 => format!("(i32.sub {} {value})", constant(random)),
        3 => format!("(i32.and {value} (i32.const 63))"),
        4 => format!("(local.tee $kept (i32.add {value} {}))", constant(random)),
        5 => "(local.get $kept)".into(),
        _ => value,
    }
}

fn statement(random: &mut Rng, depth: u32) -> String {
    let (own, by, value) = (local(random), constant(random), term(random));
    let at = format!(
        "offset={} (i32.add (i32.add (local.get $base) {value}) (i32.add {} {by}))",
        [0, 0, 3, 16_384, 40_000][random.usize(..5)],
        term(random)
    );
    let sometimes = "(i32.and (local.get $sum) (i32.const 16))";
    let mut inner = || statement(random, depth + 1) + &statement(random, depth + 1);
    let (first, second) = if depth < 2 {
        (inner(), inner())
    } else {
        Default::default()
    };
    match random.u32(..20) {
        0 => format!("(if {sometimes} (then {first}) (else {second}))"),
        1 => format!("(block {first} (br_if 0 {sometimes}) {second})"),
        2 => format!("(br_if $again {sometimes})"),
        3 => "(br_if $out (i32.eq (local.get $left) (i32.const 5)))".into(),
        4 => format!(
            "(local.set {own} (i32.add (local.get {}) {by}))",
            local(random)
        ),
        5..10 => format!("(local.set {own} (i32.add (local.get {own}) {by}))"),
        10..15 => format!("(i32.store {at} (i32.add (local.get $sum) (local.get {own})))"),
        _ => format!(
            "(local.set $sum (i32.add (i32.mul (local.get $sum) (i32.const 31))
               (i32.add (local.get {own}) (i32.load16_u {at}))))"
        ),
    }
}

#[test]
fn generated_loops_agree() {
    let mut finished = 0;
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let body: String = (0..random.u32(1..7))
            .map(|_| statement(random, 0))
            .collect();
        let notes = LOCALS.map(|it| format!("(call $note (i64.extend_i32_u (local.get {it})))"));
        let wasm = module(&format!(
            r#"(memory (export "memory") 128) {}
               (func (export "_start") (local $left i32) (local $base i32) (local $kept i32) (local $sum i32)
                 (local $a i32) (local $b i32) (local $c i32) (local $d i32)
                 (local.set $base (i32.wrap_i64 (i64.const {MIDDLE})))
                 (local.set $left (i32.const {}))
                 (block $out (loop $again
                   (br_if $out (i32.eqz (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
                   {body}
                   {}))
                 {} (call $note (i64.extend_i32_u (local.get $sum))))"#,
            if seed % 4 == 0 { "" } else { GUARD },
            random.u32(2..30),
            ["(br $again)", "(br_if $again (local.get $left))"][random.usize(..2)],
            notes.concat(),
        ));
        finished += u32::from(agreed(&wasm, &format!("seed {seed}")).end == End::Exited(0));
    }
    assert!(finished > 140, "{finished}");
}

#[test]
fn an_address_without_a_guard_still_wraps() {
    let wasm = module(
        r#"(memory (export "memory") 1)
           (func (export "_start") (local $i i32)
             (local.set $i (i32.const -40))
             (loop $again
               (i32.store8 (i32.add (local.get $i) (i32.const 40)) (local.get $i))
               (br_if $again (local.tee $i (i32.add (local.get $i) (i32.const 1))))))"#,
    );
    assert_eq!(agreed(&wasm, "wrapping").end, End::Exited(0));
}
