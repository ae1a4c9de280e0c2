//! What a fresh instance must and must not do again.

use rove_differential::{End, Host};
use rove_rewrite::Entry;
use wasmtime::Trap;

use crate::{module, pausable, run_moving, run_original, stepping};

fn compare(fields: &str, trace: &[i64], end: End) {
    let wasm = module(&format!(r#"(memory (export "memory") 1) {fields}"#));
    let program = pausable(&wasm);
    let (outcome, pauses) = run_moving(stepping(&program), &program);
    assert_eq!(outcome, run_original(&wasm));
    assert_eq!((outcome.trace.as_slice(), outcome.end), (trace, end));
    assert!(pauses > 0);
}

#[test]
fn data_that_was_zeroed_stays_zero() {
    let fields = r#"(data (i32.add (i32.const 3) (i32.const 5)) "\2a")
        (func (export "_start")
          (call $note (i64.load (i32.const 8)))
          (i64.store (i32.const 8) (i64.const 0))
          (drop (call $block (i64.const 1)))
          (call $note (i64.load (i32.const 8))))"#;
    compare(fields, &[42, 1, 0], End::Exited(0));
}

#[test]
fn dropped_and_active_segments_stay_empty() {
    for segment in ["$dropped", "$active"] {
        let fields = format!(
            r#"(data $kept "\05") (data $dropped "\06") (data $active (i32.const 9) "\07")
               (func (export "_start")
                 (data.drop $dropped)
                 (drop (call $block (i64.const 1)))
                 (memory.init $kept (i32.const 0) (i32.const 0) (i32.const 1))
                 (memory.init {segment} (i32.const 0) (i32.const 0) (i32.const 0))
                 (call $note (i64.load8_u (i32.const 0)))
                 (memory.init {segment} (i32.const 0) (i32.const 0) (i32.const 1)))"#
        );
        compare(&fields, &[1, 5], End::Trapped(Trap::MemoryOutOfBounds));
    }
}

#[test]
fn globals_of_every_type_keep_their_bits() {
    let fields = r#"(global $fixed i32 (i32.const 1)) (global $f (mut f32) (f32.const 0))
        (global $d (mut f64) (f64.const 0)) (global $v (mut v128) (v128.const i64x2 0 0))
        (func (export "_start")
          (global.set $f (f32.const nan:0x123)) (global.set $d (f64.const -0))
          (global.set $v (v128.const i64x2 4 -5))
          (drop (call $block (i64.const 1)))
          (call $note (i64.extend_i32_u (i32.reinterpret_f32 (global.get $f))))
          (call $note (i64.reinterpret_f64 (global.get $d)))
          (call $note (i64x2.extract_lane 1 (global.get $v))))"#;
    compare(fields, &[1, 0x7f80_0123, i64::MIN, -5], End::Exited(0));
}

#[test]
fn an_uncaught_exception_passes_restored_frames_and_reaches_the_host() {
    let fields = r#"(tag $large (param v128 i64))
        (func $throw (throw $large (v128.const i64x2 1 2) (call $block (i64.const 3))))
        (func $between (call $throw) (call $note (i64.const -1)))
        (func (export "_start")
          (block $caught (result v128 i64)
            (try_table (catch $large $caught) (call $between)) (unreachable))
          (call $note) (call $note (i64x2.extract_lane 1))
          (call $between))"#;
    compare(fields, &[3, 9, 2, 3], End::Threw);
}

const WITH_START: &str = r#"(data (i32.const 0) "\01")
    (func $start (drop (call $block (i64.load (i32.const 0))))) (start $start)
    (func (export "_start") (drop (call $block (i64.const 2))))
    (func (export "wasi_thread_start") (param i32 i32)
      (drop (call $block (i64.extend_i32_s (local.get 0))))
      (call $note (i64.extend_i32_s (local.get 1))))"#;

#[test]
fn a_pause_in_the_start_function_goes_on_to_main() {
    compare(WITH_START, &[1, 2], End::Exited(0));
}

#[test]
fn a_new_thread_runs_the_start_function_but_writes_no_data() {
    let program = pausable(&module(&format!("(memory 1) {WITH_START}")));
    let mut host = Host::default();
    host.blocks = true;
    let mut thread = program.thread(host);
    thread.start_as_thread(7, 8);
    let next = Entry::Thread { id: 7, arg: 8 };
    assert_eq!(thread.image().next_entry, Some(next));
    let (outcome, pauses) = run_moving(thread, &program);
    assert_eq!((outcome.trace, pauses), (vec![0, 7, 8], 2));
}

#[test]
fn waits_go_to_the_host_with_their_effective_address() {
    for overflowing in [
        "(memory.atomic.notify offset=8 (i32.const -4) (i32.const 1))",
        "(memory.atomic.wait32 offset=8 (i32.const -8) (i32.const 0) (i64.const 0))",
    ] {
        let wasm = module(&format!(
            r#"(import "env" "memory" (memory 1 1 shared)) (data (i32.const 24) "\09")
               (func $note32 (param i32) (call $note (i64.extend_i32_s (local.get 0))))
               (func (export "_start")
                 (call $note32 (memory.atomic.wait32 offset=16 (i32.const 8) (i32.const 9) (i64.const 0)))
                 (call $note32 (memory.atomic.wait64 offset=16 (i32.const 8) (i64.const 9) (i64.const 0)))
                 (call $note32 (memory.atomic.wait64 (i32.const 8) (i64.const 9) (i64.const 0)))
                 (call $note32 (memory.atomic.notify offset=4 (i32.const 4) (i32.const 1)))
                 (call $note32 {overflowing}))"#
        ));
        let program = pausable(&wasm);
        let (outcome, pauses) = run_moving(stepping(&program), &program);
        assert_eq!(outcome, run_original(&wasm));
        assert_eq!((outcome.trace, pauses), (vec![2, 2, 1, 0], 2));
    }
}

#[test]
fn a_module_without_memory_runs() {
    let program = pausable(&module(
        r#"(func (export "_start") (call $note (i64.const 4)))"#,
    ));
    assert_eq!(program.run(Host::default()).trace, [4]);
}

#[test]
fn recursion_that_pauses_without_end_is_a_stack_overflow() {
    let locals = 0..2000;
    let uses: String = locals
        .clone()
        .map(|it| format!("(drop (local.get {it}))"))
        .collect();
    let program = pausable(&module(&format!(
        r#"(func $deeper (export "_start") {} (call $deeper) {uses})"#,
        "(local v128)".repeat(locals.len())
    )));
    let mut thread = stepping(&program);
    while thread.is_paused() {
        thread.resume();
    }
    assert_eq!(thread.finish().end, End::StackOverflow);
}
