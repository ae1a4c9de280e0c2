//! Long copies and fills stop half way, and still do just what the original does.

use rove_differential::End;
use rove_rewrite::limits::BULK_STEP_BYTES;
use wasmtime::Trap;

use crate::{WIDTHS, at_width, module, run_original, run_rewritten};

const STEP: i64 = BULK_STEP_BYTES as i64;
const SIZE: i64 = 8 * STEP;

/// Runs one instruction, above a waiting operand, on a memory with a pattern. Gives its pauses.
fn compare(instruction: &str, [target, source, length]: [i64; 3], end: End) -> usize {
    let pattern = (0..SIZE / 4099).map(|it| format!("(data (iN.const {}) \"<{it}>\")", it * 4099));
    let source_type = if instruction == "memory.fill" {
        "i32"
    } else {
        "iN"
    };
    let text = format!(
        r#"(memory (export "memory") iN {}) {}
           (func (export "_start")
             (i64.const 77)
             ({instruction} (iN.const {target}) ({source_type}.const {source}) (iN.const {length}))
             (call $note))"#,
        SIZE >> 16,
        pattern.collect::<String>(),
    );
    let [of_32, of_64] = WIDTHS.map(|width| {
        let (wasm, name) = (
            module(&at_width(width, &text)),
            format!("{target} {source} {length}"),
        );
        let (outcome, pauses) = run_rewritten(&wasm, &name);
        assert_eq!(outcome, run_original(&wasm), "{name}");
        assert_eq!(outcome.end, end);
        pauses
    });
    assert_eq!(of_32, of_64);
    of_32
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
