//! Each kind of module that cannot run is refused up front, by its cause.

use rove_rewrite::{Options, Refusal, rewrite, validate};

const START: &str = r#"(func (export "_start"))"#;

fn wasm(fields: &str) -> Vec<u8> {
    wat::parse_str(format!("(module {fields})")).unwrap()
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let refusal = validate(bytes).unwrap_err();
    let message = refusal.to_string();
    assert!(message.contains(cause), "{message}");
    assert!(message.contains("; "), "no cure: {message}");
    assert!(!message.contains(char::is_control), "{message:?}");
    let options = Options {
        addressing: rove_rewrite::Addressing::Narrow,
        may_pause: &|_, _| true,
        extra_sites: &[],
    };
    assert_eq!(rewrite(bytes, &options).err(), Some(refusal));
}

#[test]
fn other_files_are_named() {
    assert_refused(b"", "empty");
    assert_refused(b"int main() {}", "not a WebAssembly module");
    assert_refused(b"\n  (module)", "WebAssembly text");
    assert_refused(b"\x7fELF\x02\x01\x01", "native executable (ELF)");
    assert_refused(b"\0asm\x0d\0\x01\0", "component");
    assert_refused(b"\0asm\x02\0\0\0", "invalid");
    let object = r#"(import "env" "sp" (global (mut i32))) (@custom "linking" "\02")"#;
    assert_refused(&wasm(object), "object file");
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let whole = wasm(&format!("(memory 1) {START} (func (loop (br 0)))"));
    validate(&whole).unwrap();
    for length in 1..whole.len() {
        // Up to the first function, a cut between sections leaves a valid module.
        let refusal = validate(&whole[..length]).unwrap_err();
        let is_named = refusal == Refusal::CutShort(length);
        assert!(
            is_named || refusal == Refusal::NoStart && length < 16,
            "{refusal}"
        );
    }
}

#[test]
fn a_damaged_module_is_refused_or_rewritten_into_a_valid_one() {
    let whole = crate::module(crate::images::PROGRAM);
    let options = Options {
        addressing: rove_rewrite::Addressing::Narrow,
        may_pause: &|_, _| true,
        extra_sites: &[],
    };
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut damaged = whole.clone();
        damaged[random.usize(..whole.len())] = random.u8(..);
        if let Ok(rewritten) = rewrite(&damaged, &options) {
            wasmparser::validate(&rewritten.wasm).unwrap();
            accepted += 1;
        }
    }
    assert!((1000..19_000).contains(&accepted), "{accepted}");
}

#[test]
fn a_module_must_be_a_command() {
    assert_refused(&wasm(r#"(func (export "_initialize"))"#), "no `_start`");
    assert_refused(&wasm(r#"(memory (export "_start") 1)"#), "no `_start`");
    assert_refused(&wasm(r#"(func (export "_start") (param i32))"#), "() -> ()");
    let thread = format!(r#"{START} (func (export "wasi_thread_start"))"#);
    assert_refused(&wasm(&thread), "`wasi_thread_start` must have the type");
}

#[test]
fn unsupported_proposals_and_state_are_named() {
    let too_many = "(global (mut i32) (i32.const 0))".repeat(50_001);
    let three = "(i32.const 0) (i32.const 0) (i32.const 0)";
    let table = |code: &str| format!("(table 1 funcref) (elem func) (func {code})");
    for (fields, cause) in [
        ("(memory i64 0x100000001)", "larger than a process can map"),
        ("(memory 1) (memory 1)", "several memories"),
        ("(func try catch_all end)", "legacy encoding of exceptions"),
        ("(type (struct))", "(GC) types"),
        ("(func (drop (ref.i31 (i32.const 1))))", "(GC) types"),
        (
            "(type $t (func)) (func (local (ref null $t)))",
            "typed function references",
        ),
        ("(memory 1 (pagesize 1))", "custom page size"),
        ("(func (result i32))", "invalid at byte"),
        (
            r#"(import "a\1b" "b" (global i32))"#,
            r#"the global "a\u{1b}"."b""#,
        ),
        (r#"(import "a" "b" (table 1 funcref))"#, "imports the table"),
        (r#"(import "a" "b" (tag))"#, "imports the exception tag"),
        (&table(&format!("(table.copy {three})")), "`table.copy`"),
        (&table(&format!("(table.init 0 {three})")), "`table.init`"),
        (
            &table("(table.set (i32.const 0) (ref.null func))"),
            "`table.set`",
        ),
        (
            &table("(drop (table.grow (ref.null func) (i32.const 1)))"),
            "`table.grow`",
        ),
        (
            &table("(drop (table.get (i32.const 0)))"),
            "function 0 holds a reference (funcref)",
        ),
        ("(func (local externref))", "holds a reference (externref)"),
        (
            "(func (param funcref))",
            "function type 0 holds a reference",
        ),
        (
            "(global (mut funcref) (ref.null func))",
            "mutable global 0 holds a reference",
        ),
        (
            "(global (mut exnref) (ref.null exn))",
            "global 0 holds a reference (exnref)",
        ),
        ("(table 1 exnref)", "table 0 holds a reference (exnref)"),
        (
            "(tag (param i64 i64)) (func (result exnref) (try_table (catch_all_ref 0)) unreachable)",
            "exception of tag 0",
        ),
        (&too_many, "over 50000 mutable globals"),
    ] {
        assert_refused(&wasm(&format!("{fields} {START}")), cause);
    }
}

#[test]
fn a_function_that_outgrows_the_limits_is_named() {
    let locals = "(local i32)".repeat(50_000);
    let crowded = wasm(&format!(
        r#"(func (export "_start") {locals} (loop (br 0)))"#
    ));
    let options = Options {
        addressing: rove_rewrite::Addressing::Narrow,
        may_pause: &|_, _| true,
        extra_sites: &[],
    };
    let message = rewrite(&crowded, &options).err().unwrap().to_string();
    assert!(message.contains("function 0 is too large") && message.contains("50000 locals"));
}

#[test]
fn the_main_stack_is_found_by_export_name_or_convention() {
    let prologue = "(func (global.set 0 (i32.sub (global.get 0) (i32.const 32))))";
    let pointer = |name| format!("(memory 1) (global {name} (mut i32) (i32.const 4096))");
    let (named, unnamed) = (pointer("$__stack_pointer"), pointer(""));
    let bounds = r#"(global (export "__stack_low") i32 (i32.const 512))
                    (global (export "__stack_high") i32 (i32.const 4096))"#;
    let passive = r#"(data "abcd") (global $tls (mut i32) (i32.const 0)) (start $init)
        (func $init (i32.const 1024) (global.set $tls (i32.const 1024))
          (memory.init 0 (i32.const 0) (i32.const 4))
          (memory.fill (i32.const 1028) (i32.const 0) (i32.const 100)))"#;
    for (fields, stack) in [
        (format!("{named} {bounds}"), Some(512..4096)),
        (
            format!(r#"{named} (data (i32.const 4096) "ab")"#),
            Some(0..4096),
        ),
        (
            format!(r#"{unnamed} {prologue} (data (i32.const 1024) "ab")"#),
            Some(1026..4096),
        ),
        (format!("{unnamed} {prologue} {passive}"), Some(1128..4096)),
        (unnamed.clone(), None),
        (
            format!(r#"{named} (func (export "asyncify_start_unwind"))"#),
            None,
        ),
    ] {
        let info = validate(&wasm(&format!("{fields} {START}"))).unwrap();
        let found = info.main_stack.map(|it| it.start.0..it.end.0);
        assert_eq!(found, stack, "{fields}");
    }
}
