//! The instructions on the guest's memory that differ between the forms of code.
//!
//! The narrow form of a 64-bit module computes with 64-bit addresses, as the original does, and
//! drops their high half at each access. Every address in bounds keeps its meaning. One that is out
//! of bounds traps where a test costs next to nothing, and elsewhere counts by its low half.

use rove_abi::Width;
use rove_abi::limits::{NULL_GUARD_BYTES, PAGE_BYTES};

use crate::code::{Code, Extra, Hint, guest_byte_at};
use crate::module::Module;
use crate::symbols::GUEST_MEMORY;
use crate::{Addressing, ValueType, stack};

#[derive(Clone, Copy)]
pub struct Memory {
    pub addressing: Addressing,
    /// The type of the original's addresses.
    pub pointer: ValueType,
    /// The type of the rewritten module's addresses.
    pub index: ValueType,
    null_guard: bool,
}

/// An instruction that takes a target, a source and a length.
#[derive(Clone, Copy)]
pub enum Bulk {
    Copy,
    /// Its source is the value of a byte.
    Fill,
    /// Its source is a position in this data segment.
    Init(u32),
}

impl Bulk {
    /// How many of its operands, from the first, are addresses.
    pub fn addresses(self) -> usize {
        match self {
            Bulk::Copy => 2,
            Bulk::Fill | Bulk::Init(_) => 1,
        }
    }

    pub fn operands(self, address: ValueType) -> [ValueType; 3] {
        match self {
            Bulk::Copy => [address; 3],
            Bulk::Fill => [address, ValueType::I32, address],
            Bulk::Init(_) => [address, ValueType::I32, ValueType::I32],
        }
    }
}

impl Memory {
    pub fn of(module: &Module, wanted: Addressing) -> Memory {
        let (addressing, index) = match (wanted, Addressing::for_pages(module.memory.initial_pages))
        {
            _ if module.width == Width::Bits32 => (Addressing::Narrow, ValueType::I32),
            (Addressing::Narrow, Addressing::Narrow) => (Addressing::Narrow, ValueType::I32),
            _ => (Addressing::Wide, ValueType::I64),
        };
        Memory {
            addressing,
            pointer: module.pointer(),
            index,
            null_guard: stack::has_null_guard(module),
        }
    }

    /// Whether this is the narrow form of a 64-bit module.
    pub fn is_lowered(self) -> bool {
        self.pointer != self.index
    }

    /// `memory.size`, as a value of this type.
    pub fn pages(self, code: &mut Code, ty: ValueType) {
        code.ops().memory_size(GUEST_MEMORY);
        code.integers(ty).convert(self.index);
    }

    /// Traps as an access that is out of bounds.
    pub fn trap(self, code: &mut Code) {
        code.integers(self.index).constant(-1);
        code.ops().i32_load(guest_byte_at()).unreachable();
    }

    /// The same, if the condition on the stack holds.
    pub fn trap_if(self, code: &mut Code) {
        code.hint(Hint::Rarely).when();
        self.trap(code);
        code.end();
    }

    /// Traps unless the range that these locals give is in bounds.
    pub fn check_range(self, code: &mut Code, address: u32, length: u32) {
        let size = code.extra(Extra::Scratch(0), ValueType::I64);
        self.pages(code, ValueType::I64);
        let mut ops = code.integers(ValueType::I64);
        ops.constant(PAGE_BYTES as i64).mul().set(size);
        ops.get(length).convert(self.pointer).get(size).gt_u();
        ops.get(address).convert(self.pointer);
        ops.get(size).get(length).convert(self.pointer).sub().gt_u();
        code.ops().i32_or();
        self.trap_if(code);
    }

    /// Pushes whether the narrow form would change the address in this local.
    pub fn is_too_high(self, code: &mut Code, address: u32) {
        let mut ops = code.integers(self.pointer);
        ops.get(address).constant(u32::MAX.into()).gt_u();
    }

    /// Reads the first byte that may be read, and drops it. The memory must not be empty.
    pub fn touch(self, code: &mut Code) {
        let first = if self.null_guard { NULL_GUARD_BYTES } else { 0 };
        code.integers(self.index).constant(first as i64);
        code.ops().i32_load8_u(guest_byte_at()).drop();
    }

    /// Writes the instruction, for operands of the original's types. The caller has seen to it
    /// that the length fits an index. Wasmtime copies inline if that is `known` and short.
    pub fn bulk(self, code: &mut Code, bulk: Bulk, known: Option<u32>) {
        if self.is_lowered() || self.null_guard {
            let (from, to) = (bulk.operands(self.pointer), bulk.operands(self.index));
            let operands = code.set_aside(&from);
            if self.is_lowered() && matches!(bulk, Bulk::Init(_)) {
                self.is_too_high(code, operands[0]);
                self.trap_if(code);
            }
            if self.null_guard {
                self.probe(code, &operands[..bulk.addresses()], operands[2], from[2]);
            }
            for operand in 0..3 {
                let mut ops = code.integers(to[operand]);
                match known.filter(|_| operand == 2) {
                    Some(length) => ops.constant(length.into()),
                    None => ops.get(operands[operand]).convert(from[operand]),
                };
            }
        }
        match bulk {
            Bulk::Copy => code.ops().memory_copy(GUEST_MEMORY, GUEST_MEMORY),
            Bulk::Fill => code.ops().memory_fill(GUEST_MEMORY),
            Bulk::Init(segment) => code.ops().memory_init(GUEST_MEMORY, segment),
        };
    }

    /// Wasmtime runs bulk instructions in host code, where a fault in the null guard would end the
    /// process. A range that reaches the guard begins in it, so a load of its first byte traps.
    fn probe(self, code: &mut Code, addresses: &[u32], length: u32, length_type: ValueType) {
        code.integers(length_type).get(length).constant(0).ne();
        code.when();
        for &address in addresses {
            code.integers(self.index).get(address).convert(self.pointer);
            code.ops().i32_load8_u(guest_byte_at()).drop();
        }
        code.end();
    }
}
