//! A 64-bit module does the same in its narrow and in its wide form, and can change between them.

use rove_abi::limits::NULL_GUARD_BYTES;
use rove_abi::{Address, Width};
use rove_differential::{End, Host, Nans, Pausable};
use rove_rewrite::{Addressing, Entry, validate};
use wasmtime::Trap;

use crate::{agreed, guard, in_each_form, module, run_moving_among, run_rewritten, stepping};

const OUT_OF_BOUNDS: End = End::Trapped(Trap::MemoryOutOfBounds);
/// Its low half is in bounds.
const WILD: &str = "(i64.const 0x100000008)";

fn command(fields: &str, body: &str) -> Vec<u8> {
    module(&format!(
        r#"(import "env" "memory" (memory i64 20 0x18000 shared)) {fields}
           (func $same (param i64) (result i64) (local.get 0))
           (func (export "_start") (local $p i64) {body})"#
    ))
}

#[test]
fn every_load_store_and_atomic_instruction_keeps_its_address() {
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for (ty, sizes) in [
        ("i32", &["", "8", "16"][..]),
        ("i64", &["", "8", "16", "32"]),
    ] {
        let value = format!("({ty}.const 0x1234567)");
        for size in sizes {
            let unsigned = if size.is_empty() { "" } else { "_u" };
            for kind in ["", "atomic."] {
                writes.push(format!("({ty}.{kind}store{size} AT {value})"));
                reads.push((ty, format!("({ty}.{kind}load{size}{unsigned} AT)")));
            }
            for operation in ["add", "sub", "and", "or", "xor", "xchg", "cmpxchg"] {
                let values = value.repeat(1 + usize::from(operation == "cmpxchg"));
                reads.push((
                    ty,
                    format!("({ty}.atomic.rmw{size}.{operation}{unsigned} AT {values})"),
                ));
            }
        }
    }
    let vector = "(v128.const i64x2 -3 5)";
    for ty in ["f32", "f64"] {
        writes.push(format!("({ty}.store AT ({ty}.const 1.1))"));
        reads.push((ty, format!("({ty}.load AT)")));
    }
    writes.push(format!("(v128.store AT {vector})"));
    for size in [8, 16, 32, 64] {
        writes.push(format!("(v128.store{size}_lane LANE {vector})"));
        reads.push(("v128", format!("(v128.load{size}_lane LANE {vector})")));
        reads.push(("v128", format!("(v128.load{size}_splat AT)")));
    }
    let keep = |(ty, read)| format!("({ty}.store offset=4096 (local.get $p) {read})");
    let accesses: Vec<String> = writes
        .into_iter()
        .chain(reads.into_iter().map(keep))
        .collect();

    // The address is either computed in 32 bits, or wrapped beneath the other operands.
    for address in [
        "(i64.add (local.get $p) (i64.const -16))",
        "(call $same (local.get $p))",
    ] {
        let step = "(local.set $p (i64.add (local.get $p) (i64.const 16)))";
        let body: String = accesses.iter().map(|it| format!("{step} {it}")).collect();
        let body = body.replace("LANE", &format!("offset=32 1 {address}"));
        let body = body.replace("AT", &format!("offset=32 {address}"));
        let pattern: String = (0..4096).map(|it| format!("\\{:02x}", it % 251)).collect();
        let wasm = command(&format!(r#"(data (i64.const 0) "{pattern}")"#), &body);
        assert_eq!(agreed(&wasm, address).end, End::Exited(0));
    }
}

#[test]
fn a_thread_goes_wide_where_its_memory_passes_4_gib() {
    let wasm = command(
        "",
        "(i64.store (i64.const 8) (i64.const 5))
         (call $note (i64.add (i64.const 1000) (memory.grow (i64.const 0x14000))))
         (call $note (memory.size))
         (memory.copy (i64.const 0x100000010) (i64.const 8) (call $same (i64.const 8)))
         (memory.fill (i64.const 0xfff80000) (i32.const 1) (i64.const 0x80010))
         (call $note (i64.load offset=0x100000000 (i64.const 16)))
         (call $note (i64.load8_u (i64.const 0x100000008)))
         (call $note (i64.load (i64.const 8)))",
    );
    let forms = in_each_form(&wasm);
    let mut thread = stepping(&forms[0]).move_to(&forms[1]);
    assert!(thread.trace().is_empty());
    thread.run_to_end();
    assert_eq!(thread.trace(), [1020, 0x14014, 5, 1, 5]);
}

#[test]
fn the_host_gets_the_whole_count_of_pages_to_grow_by() {
    let grow = |pages| format!("(call $note (memory.grow (i64.const {pages})))");
    let wasm = command(
        "",
        &[
            grow("0x100000001"),
            grow("2"),
            "(call $note (memory.size))".into(),
        ]
        .concat(),
    );
    assert_eq!(agreed(&wasm, "growing").trace, [-1, 20, 22]);
}

#[test]
fn static_data_beyond_4_gib_is_wide_from_the_start() {
    let wasm = module(&format!(
        r#"(memory i64 0x10001) (data {WILD} "\07")
           (func (export "_start") (call $note (i64.load {WILD})) (call $note (i64.load (i64.const 8))))"#
    ));
    let form = Addressing::for_pages(validate(&wasm).unwrap().memory.initial_pages);
    let program = Pausable::in_form(form, &wasm, Nans::Native, &[]);
    assert_eq!(stepping(&program).trace(), [7, 0]);
}

#[test]
fn a_wild_address_traps_wherever_that_is_free() {
    let (wild, one) = (format!("(call $same {WILD})"), "(call $same (i64.const 1))");
    for instruction in [
        format!("(drop (i32.load {WILD}))"),
        "(drop (i32.load (call $same (i64.const -8))))".into(),
        format!("(i32.store offset=0x100000000 {one} (i32.const 1))"),
        "(drop (i32.load offset=16 (call $same (i64.const -8))))".into(),
        format!("(memory.fill {wild} (i32.const 1) {one})"),
        format!("(memory.fill {one} (i32.const 1) {WILD})"),
        format!("(memory.copy {one} {wild} {one})"),
        format!("(memory.copy {wild} {one} (call $same (i64.const 0)))"),
        format!("(memory.init 0 {wild} (i32.const 0) (i32.const 1))"),
        format!("(drop (memory.atomic.notify {wild} (i32.const 1)))"),
        "(drop (memory.atomic.wait32 offset=16 (i64.const -8) (i32.const 0) (i64.const 0)))".into(),
    ] {
        let wasm = command(r#"(data "a")"#, &instruction);
        assert_eq!(
            agreed(&wasm, &instruction).end,
            OUT_OF_BOUNDS,
            "{instruction}"
        );
    }
}

#[test]
fn an_empty_range_may_lie_at_null_or_at_the_end() {
    let mut body = String::new();
    for at in ["(i64.const 0)", "(i64.const 0x140000)"] {
        for length in ["(i64.const 0)", "(call $same (i64.const 0))"] {
            body += &format!(
                "(memory.copy {at} {at} {length}) (memory.fill {at} (i32.const 1) {length})"
            );
        }
        body += &format!("(memory.init 0 {at} (i32.const 0) (i32.const 0))");
    }
    let wasm = command(&format!(r#"(data "a") {}"#, guard(Width::Bits64)), &body);
    assert!(validate(&wasm).unwrap().null_guard);
    assert_eq!(agreed(&wasm, "empty").end, End::Exited(0));
}

#[test]
fn a_null_guard_needs_both_the_data_and_the_stack_above_it() {
    let has_guard = |data: u64, stack: u64| {
        let exports = format!(
            r#"(global (export "__global_base") i64 (i64.const {data}))
               (global (export "__stack_low") i64 (i64.const {stack}))"#
        );
        validate(&command(&exports, "")).unwrap().null_guard
    };
    assert!(has_guard(NULL_GUARD_BYTES, NULL_GUARD_BYTES + 16));
    assert!(!has_guard(NULL_GUARD_BYTES, 0));
    assert!(!has_guard(1024, NULL_GUARD_BYTES));
}

#[test]
fn the_stack_pointer_is_checked_in_all_its_bits() {
    let stack = r#"(global $__stack_pointer (mut i64) (i64.const 4096))
                   (global (export "__stack_low") i64 (i64.const 1024))"#;
    for (size, end) in [
        ("3072", End::Exited(0)),
        ("3088", End::StackOverflow),
        ("0x100000010", End::StackOverflow),
    ] {
        let body = format!("(global.set 0 (i64.sub (global.get 0) (i64.const {size})))");
        let wasm = command(stack, &body);
        assert_eq!(
            validate(&wasm).unwrap().main_stack,
            Some(Address(1024)..Address(4096))
        );
        assert_eq!(run_rewritten(&wasm, size).0.end, end);
    }
}

#[test]
fn a_thread_keeps_its_whole_argument_and_an_exception_its_whole_pointer() {
    let fields = r#"(tag $tag (param i64)) (start $start) (func $start (drop (call $block (i64.const 1))))
        (func (export "wasi_thread_start") (param i32 i64) (local $held exnref)
          (block $caught (result exnref)
            (try_table (catch_all_ref $caught) (throw $tag (local.get 1))) (unreachable))
          (local.set $held)
          (drop (call $block (i64.const 2)))
          (block $caught (result i64)
            (try_table (catch $tag $caught) (throw_ref (local.get $held))) (unreachable))
          (call $note))"#;
    let (forms, arg) = (in_each_form(&command(fields, "")), 0x1234_5678_9abc);
    let mut host = Host::default();
    host.blocks = true;
    let mut thread = forms[0].thread(host);
    thread.start_as_thread(7, arg);
    assert_eq!(
        thread.image().next_entry,
        Some(Entry::Thread { id: 7, arg })
    );
    let (outcome, pauses) = run_moving_among(thread, forms.iter().rev());
    assert_eq!((outcome.trace, pauses), (vec![1, 2, arg as i64], 2));
}
