//! Loads, stores and the other instructions that take an address.

use wasm_encoder::Encode;

use super::Emitter;
use crate::ValueType;
use crate::access;
use crate::narrowing::{Change, Found};

impl Emitter<'_> {
    /// Writes an instruction, and then whatever changes the address that its result is part of.
    pub(super) fn with_address_changes(&mut self, index: usize) {
        let taken = -i64::from(self.offsets.taken_after(index));
        let pointer = self.symbols.memory.pointer;
        match self.narrowing.change(index) {
            Some(Change::Constant(value)) => {
                (self.code.integers(ValueType::I32)).constant(i64::from(value) + taken);
            }
            Some(Change::Opcode(opcode)) => self.code.raw(&[opcode]),
            Some(Change::Omit) => {}
            change @ (Some(Change::Wrap) | None) => {
                self.instruction(index);
                self.code.integers(pointer).plus(taken);
                if change.is_some() {
                    self.code.ops().i32_wrap_i64();
                }
            }
        }
        self.replace_address(index);
    }

    /// An instruction of this function that is copied, unless it is an access that has to change.
    pub(super) fn copy(&mut self, index: usize) {
        let (found, more_offset) = match self.offset_in_stream(index) {
            Some(offset) => (Found::LowHalf, offset),
            None => (self.narrowing.found_by(index), self.offsets.added_to(index)),
        };
        let instruction = self.body.encoding(&self.body.ops[index]);
        self.copy_with(instruction, found, more_offset);
    }

    pub(super) fn copy_with(&mut self, instruction: &[u8], found: Found, more_offset: u32) {
        let memory = self.symbols.memory;
        let changes = memory.is_lowered() || more_offset > 0;
        let Some(access) = changes.then(|| access::addressed(instruction)).flatten() else {
            return self.code.raw(instruction);
        };
        let offset = access.offset + u64::from(more_offset);
        if memory.is_lowered() {
            if found == Found::TooHigh || u32::try_from(offset).is_err() {
                return memory.trap(&mut self.code);
            }
            if found == Found::Whole {
                let values = self.code.set_aside(access.values);
                self.code.ops().i32_wrap_i64();
                self.code.get_all(&values);
            }
        }
        let mut bytes = instruction[..access.offset_at.start].to_vec();
        offset.encode(&mut bytes);
        bytes.extend(&instruction[access.offset_at.end..]);
        self.code.raw(&bytes);
    }

    /// Pushes `address + offset` for the host. If that wraps, it traps as the original would.
    pub(super) fn effective_address(&mut self, address: u32, offset: u64) {
        let memory = self.symbols.memory;
        if offset > 0 {
            let mut ops = self.code.integers(memory.pointer);
            ops.get(address).constant(!offset as i64).gt_u();
            memory.trap_if(&mut self.code);
        }
        (self.code.integers(memory.pointer).get(address)).plus(offset as i64);
    }
}
