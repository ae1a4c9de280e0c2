//! Where threads can pause: often enough, where a checkpoint says, and at a modest cost in code.

use rove_differential::{Host, Nans, Pausable};
use rove_rewrite::limits::{MAX_UNPOLLED_INSTRUCTIONS, MAX_UNROLLED_ITERATIONS};
use rove_rewrite::{Options, Refusal, Site, possible_sites, rewrite};

use crate::{module, pausable, run_moving, run_original, stepping};

const STEP: &str = "(global.set $steps (i32.add (global.get $steps) (i32.const 1)))";

/// The most steps that an endless or very long program takes between two of its first polls.
fn longest_gap(functions: &str) -> u32 {
    let fields = format!("(memory 1) (global $steps (mut i32) (i32.const 0)) {functions}");
    let program = pausable(&module(&fields));
    let mut thread = stepping(&program);
    let (mut before, mut longest) = (0, 0);
    for _ in 0..200 {
        let rove_rewrite::Value::I32(steps) = thread.image().globals[0].1 else {
            panic!("the counter is an i32");
        };
        longest = longest.max(steps - before);
        before = steps;
        thread.resume();
    }
    assert!(before > 0, "no progress");
    longest
}

#[test]
fn every_kind_of_loop_polls() {
    for body in [
        format!("(loop {STEP} (br 0))"),
        format!("(loop {STEP} (br_table 0 0 (i32.const 1)))"),
        format!("(loop {STEP} (br_if 0 (global.get $steps)))"),
        format!("(i32.const 1) (loop (param i32) {STEP} (br 0))"),
        format!("(loop (loop {STEP} (br 1)))"),
        format!(
            "(loop (loop {STEP} (br_if 0 (i32.and (global.get $steps) (i32.const 3)))) (br 0))"
        ),
        format!("(loop {STEP} (try_table (catch_all 0) (throw $tag)))"),
    ] {
        let gap = longest_gap(&format!(r#"(tag $tag) (func (export "_start") {body})"#));
        assert!(gap as usize <= MAX_UNROLLED_ITERATIONS, "{body}: {gap}");
    }
}

#[test]
fn every_cycle_of_calls_polls() {
    for call in [
        "(call $a)",
        "(return_call $a)",
        "(call_indirect (i32.const 0))",
        "(return_call_indirect (type $same) (i32.const 0))",
    ] {
        let functions = format!(
            r#"(type $plain (func)) (type $same (func)) (table funcref (elem $a))
               (func $a (export "_start") (type $plain) {STEP} (return_call $b))
               (func $b {call})"#
        );
        assert_eq!(longest_gap(&functions), 1, "{call}");
    }
}

#[test]
fn a_vast_tree_of_calls_without_a_cycle_polls() {
    let level = |it| format!("(func $f{it} (call $f{0}) (call $f{0}))", it + 1);
    let tree: String = (0..60).map(level).collect();
    let short_loop = format!("(loop {STEP} (br_if 0 (i32.and (global.get $steps) (i32.const 3))))");
    for leaf in [STEP, &short_loop] {
        let start = r#"(export "_start" (func $f0))"#;
        let gap = longest_gap(&format!("{tree} (func $f60 {leaf}) {start}"));
        // A step has four instructions.
        assert!(u64::from(gap) * 4 < MAX_UNPOLLED_INSTRUCTIONS, "{gap}");
    }
}

#[test]
fn only_a_loop_that_just_waits_pauses_unasked() {
    let flag = "(i32.atomic.load (i32.const 0))";
    let counted = "(i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 99))";
    let in_memory = "(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))";
    let added = "(i32.atomic.rmw.add (i32.const 0) (i32.const 1))";
    for (condition, pauses) in [
        (format!("(i32.eqz {flag})"), true),
        (
            format!("(atomic.fence) (i32.eqz (local.tee 0 {flag}))"),
            true,
        ),
        (
            "(i32.atomic.rmw.xchg (i32.const 4) (i32.const 1))".into(),
            true,
        ),
        (counted.into(), false),
        (
            format!("{in_memory} (i32.lt_u {flag} (i32.const 99))"),
            false,
        ),
        (format!("(i32.lt_u {added} (i32.const 99))"), false),
    ] {
        let program = pausable(&module(&format!(
            r#"(memory 1) (data (i32.const 4) "\01")
               (func (export "_start") (local i32) (loop {condition} (br_if 0)))"#
        )));
        let mut thread = program.thread(Host::default());
        thread.start();
        assert_eq!(thread.is_paused(), pauses, "{condition}");
    }
}

/// It has no site of its own: no cycle, no loop that loops, and no import that blocks.
const STRAIGHT: &str = r#"(memory (export "memory") 1)
    (func $double (param i64) (result i64) (loop (result i64) (i64.shl (local.get 0) (i64.const 1))))
    (func (export "_start")
      (call $note (i64.add (i64.const 1) (call $double (i64.const 20))))
      (memory.fill (i32.const 0) (i32.const 1) (i32.const 8)))"#;

#[test]
fn extra_sites_are_added_at_entries_loops_and_calls() {
    let wasm = module(STRAIGHT);
    let usual = pausable(&wasm);
    assert!(!stepping(&usual).is_paused());
    let thorough = Pausable::new(&wasm, Nans::Native, &possible_sites(&wasm).unwrap());

    // The entry of `_start`; the entry of `$double`, from a call; and the loop that follows it.
    for (steps, offset) in [(0, 0), (1, 0), (1, 1)] {
        let mut thread = stepping(&thorough);
        (0..steps).for_each(|_| thread.resume());
        let mut image = thread.image();
        assert_eq!(image.frames.len(), steps + 1);
        image.frames[steps].site.offset = offset;
        let needed: Vec<Site> = image.sites().collect();
        assert!(!needed.iter().any(|&site| usual.layout.has_site(site)));
        let extended = Pausable::new(&wasm, Nans::Native, &needed);
        let mut restored = extended.thread(Host::default());
        restored.load(&image).unwrap();
        assert_eq!(restored.finish(), run_original(&wasm));
    }
}

#[test]
fn a_site_that_no_rewriter_could_have_is_refused() {
    for (function, offset) in [
        (2, 2),
        (2, 3),
        (2, 999),
        (0, 1),
        (4, 0),
        (u32::MAX, u32::MAX),
    ] {
        let site = Site { function, offset };
        let options = Options {
            addressing: rove_rewrite::Addressing::Narrow,
            may_pause: &|_, _| false,
            extra_sites: &[site],
        };
        let refusal = rewrite(&module(STRAIGHT), &options).err();
        assert_eq!(refusal, Some(Refusal::UnknownSite(site)));
    }
}

fn rewritten_bytes(wasm: &[u8]) -> usize {
    let options = Options {
        addressing: rove_rewrite::Addressing::Narrow,
        may_pause: &|_, name| name == "block",
        extra_sites: &[],
    };
    let rewritten = rewrite(wasm, &options).unwrap().wasm;
    wasmparser::validate(&rewritten).unwrap();
    rewritten.len()
}

#[test]
fn code_does_not_grow_with_sites_times_locals() {
    // Each call's result stays live to the end.
    let function = |count: usize| {
        let each = |text: fn(usize) -> String| (0..count).map(text).collect::<String>();
        module(&format!(
            r#"(memory (export "memory") 1) (func (export "_start") {} {} {})"#,
            "(local i64)".repeat(count),
            each(|it| format!("(local.set {it} (call $block (i64.const {it})))")),
            each(|it| format!("(call $note (local.get {it}))")),
        ))
    };
    let (small, large) = (function(300), function(3000));
    assert!(rewritten_bytes(&large) < 16 * rewritten_bytes(&small));
    let program = pausable(&small);
    let (outcome, pauses) = run_moving(stepping(&program), &program);
    assert_eq!((outcome, pauses), (run_original(&small), 300));
}

#[test]
fn deep_nesting_needs_no_deep_recursion() {
    for construct in ["block ", "try_table ", "i32.const 1 if "] {
        let wasm = module(&format!(
            r#"(func (export "_start") {} (drop (call $block (i64.const 0))) {})"#,
            construct.repeat(20_000),
            "end ".repeat(20_000),
        ));
        assert!(rewritten_bytes(&wasm) < 20 * wasm.len());
    }
}
