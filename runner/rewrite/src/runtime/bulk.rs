//! `memory.copy` and `memory.fill` in steps, with a poll after each.
//!
//! Both take the instruction's operands, and return those of the same instruction for what is left
//! to do, with a length of 0 if nothing is. So a pause half way is a state of the original module.

use wasm_encoder::BlockType;

use crate::code::Code;
use crate::limits::BULK_STEP_BYTES;
use crate::symbols::GUEST_MEMORY;

const TARGET: u32 = 0;
/// The source of a copy, or the value of a fill.
const SOURCE: u32 = 1;
const LENGTH: u32 = 2;

pub fn fill(code: &mut Code) {
    in_steps(code, &[TARGET], |code, step| {
        let mut ops = code.ops();
        ops.local_get(TARGET).local_get(SOURCE).local_get(step);
        ops.memory_fill(GUEST_MEMORY);
        advance(code, TARGET, step);
    });
}

pub fn copy(code: &mut Code) {
    in_steps(code, &[TARGET, SOURCE], |code, step| {
        let done = code.fresh_block(BlockType::Empty);
        // A target inside the source is written from the end, before the source is overwritten.
        let mut ops = code.ops();
        ops.local_get(TARGET).local_get(SOURCE).i32_sub();
        ops.local_get(LENGTH).i32_lt_u();
        ops.local_get(step).local_get(LENGTH).i32_lt_u().i32_and();
        code.when();
        let mut ops = code.ops();
        for start in [TARGET, SOURCE] {
            ops.local_get(start).local_get(LENGTH).i32_add();
            ops.local_get(step).i32_sub();
        }
        ops.local_get(step).memory_copy(GUEST_MEMORY, GUEST_MEMORY);
        code.br(done);
        code.end();
        let mut ops = code.ops();
        ops.local_get(TARGET).local_get(SOURCE).local_get(step);
        ops.memory_copy(GUEST_MEMORY, GUEST_MEMORY);
        advance(code, TARGET, step);
        advance(code, SOURCE, step);
        code.close(done);
    });
}

/// `write_step` gets the local that holds the length of the step.
fn in_steps(code: &mut Code, addresses: &[u32], write_step: impl FnOnce(&mut Code, u32)) {
    let (step, most) = (code.scratch(0), code.scratch(1));
    // Out of bounds, the first step is the whole instruction, which traps before it writes.
    let mut ops = code.ops();
    ops.i32_const(-1).i32_const(BULK_STEP_BYTES as i32);
    ops.i32_const(0);
    for &address in addresses {
        ops.local_get(address).i64_extend_i32_u();
        ops.local_get(LENGTH).i64_extend_i32_u().i64_add();
        ops.memory_size(GUEST_MEMORY).i64_extend_i32_u();
        ops.i64_const(16).i64_shl().i64_gt_u().i32_or();
    }
    ops.select().local_set(most);

    let next = code.fresh_loop();
    let mut ops = code.ops();
    ops.local_get(LENGTH).local_get(most);
    ops.local_get(LENGTH).local_get(most).i32_lt_u();
    ops.select().local_set(step);
    write_step(code, step);
    let mut ops = code.ops();
    ops.local_get(LENGTH).local_get(step).i32_sub();
    ops.local_tee(LENGTH).i32_eqz();
    code.poll();
    code.ops().i32_or().i32_eqz();
    code.br_if(next);
    code.close(next);
    (code.ops().local_get(TARGET).local_get(SOURCE)).local_get(LENGTH);
}

fn advance(code: &mut Code, address: u32, step: u32) {
    let mut ops = code.ops();
    ops.local_get(address).local_get(step).i32_add();
    ops.local_set(address);
}
