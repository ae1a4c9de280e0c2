//! `memory.copy` and `memory.fill` in steps, with a poll after each.
//!
//! Both take the instruction's operands, and return those of the same instruction for what is left
//! to do, with a length of 0 if nothing is. So a pause half way is a state of the original module.

use wasm_encoder::BlockType;

use crate::code::{Code, Extra};
use crate::limits::BULK_STEP_BYTES;
use crate::memory::{Bulk, Memory};

const TARGET: u32 = 0;
/// The source of a copy, or the value of a fill.
const SOURCE: u32 = 1;
const LENGTH: u32 = 2;

pub fn fill(code: &mut Code, memory: Memory) {
    in_steps(code, memory, &[TARGET], |code, step| {
        code.get_all(&[TARGET, SOURCE, step]);
        memory.bulk(code, Bulk::Fill, None);
        advance(code, memory, TARGET, step);
    });
}

pub fn copy(code: &mut Code, memory: Memory) {
    in_steps(code, memory, &[TARGET, SOURCE], |code, step| {
        let done = code.fresh_block(BlockType::Empty);
        // A target inside the source is written from the end, before the source is overwritten.
        let mut ops = code.integers(memory.pointer);
        ops.get(TARGET).get(SOURCE).sub().get(LENGTH).lt_u();
        ops.get(step).get(LENGTH).lt_u();
        code.ops().i32_and();
        code.when();
        let mut ops = code.integers(memory.pointer);
        for start in [TARGET, SOURCE] {
            ops.get(start).get(LENGTH).add().get(step).sub();
        }
        ops.get(step);
        memory.bulk(code, Bulk::Copy, None);
        code.br(done);
        code.end();
        code.get_all(&[TARGET, SOURCE, step]);
        memory.bulk(code, Bulk::Copy, None);
        advance(code, memory, TARGET, step);
        advance(code, memory, SOURCE, step);
        code.close(done);
    });
}

/// `write_step` gets the local that holds the length of the step.
fn in_steps(
    code: &mut Code,
    memory: Memory,
    addresses: &[u32],
    write_step: impl FnOnce(&mut Code, u32),
) {
    // Out of bounds, the instruction traps before it writes.
    for &address in addresses {
        memory.check_range(code, address, LENGTH);
    }
    let (step, most) = (
        code.extra(Extra::Step, memory.pointer),
        BULK_STEP_BYTES.into(),
    );
    let next = code.fresh_loop();
    let mut ops = code.integers(memory.pointer);
    ops.get(LENGTH).constant(most);
    ops.get(LENGTH).constant(most).lt_u();
    code.ops().select().local_set(step);
    write_step(code, step);
    let mut ops = code.integers(memory.pointer);
    ops.get(LENGTH).get(step).sub().set(LENGTH);
    ops.get(LENGTH).eqz();
    code.poll();
    code.ops().i32_or().i32_eqz();
    code.br_if(next);
    code.close(next);
    code.get_all(&[TARGET, SOURCE, LENGTH]);
}

fn advance(code: &mut Code, memory: Memory, address: u32, step: u32) {
    let mut ops = code.integers(memory.pointer);
    ops.get(address).get(step).add().set(address);
}
