//! Long copies and fills stop half way, and still do just what the original does.

use rove_differential::End;
use rove_rewrite::limits::BULK_STEP_BYTES;
use wasmtime::Trap;

use crate::{module, pausable, run_moving, run_original, stepping};

const STEP: i64 = BULK_STEP_BYTES as i64;
const SIZE: i64 = 8 * STEP;

/// Runs one instruction, above a waiting operand, on a memory with a pattern. Gives its pauses.
fn compare(instruction: &str, [target, source, length]: [i64; 3], end: End) -> usize {
    let pattern = (0..SIZE / 4099).map(|it| format!("(data (i32.const {}) \"<{it}>\")", it * 4099));
    let wasm = module(&format!(
        r#"(memory (export "memory") {}) {}
           (func (export "_start")
             (i64.const 77)
             ({instruction} (i32.const {target}) (i32.const {source}) (i32.const {length}))
             (call $note))"#,
        SIZE >> 16,
        pattern.collect::<String>(),
    ));
    let program = pausable(&wasm);
    let (outcome, pauses) = run_moving(stepping(&program), &program);
    assert_eq!(outcome, run_original(&wasm), "{target} {source} {length}");
    assert_eq!(outcome.end, end);
    pauses
}

#[test]
fn copies_pause_after_each_step_whatever_the_overlap() {
    let length = 3 * STEP + 5;
    for (target, source) in [
        (0, 4 * STEP),
        (4 * STEP, 0),
        (1, 0),
        (0, 1),
        (9, 9),
        (STEP + 3, 0),
        (0, STEP + 3),
        (length - 1, 0),
        (SIZE - length, 7),
    ] {
        let pauses = compare("memory.copy", [target, source, length], End::Exited(0));
        assert_eq!(pauses, 3);
    }
    assert_eq!(compare("memory.copy", [2, 0, 2 * STEP], End::Exited(0)), 1);
    assert_eq!(compare("memory.copy", [2, 0, STEP], End::Exited(0)), 0);
}

#[test]
fn fills_pause_after_each_step() {
    assert_eq!(compare("memory.fill", [0, 0x1ab, SIZE], End::Exited(0)), 7);
    assert_eq!(compare("memory.fill", [3, 1, STEP + 1], End::Exited(0)), 1);
}

#[test]
fn out_of_bounds_traps_before_any_byte_is_written() {
    for (instruction, operands) in [
        ("memory.fill", [1, 5, SIZE]),
        ("memory.fill", [STEP, 5, -1]),
        ("memory.copy", [STEP, 0, SIZE - STEP + 1]),
        ("memory.copy", [0, STEP, SIZE - STEP + 1]),
        ("memory.copy", [0, -STEP, 3 * STEP]),
    ] {
        let trap = End::Trapped(Trap::MemoryOutOfBounds);
        assert_eq!(compare(instruction, operands, trap), 0);
    }
}
