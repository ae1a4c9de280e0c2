//! What an instruction does to memory, by ranges of opcodes.

use wasmparser::BinaryReader;

use crate::ValueType::{self, F32, F64, I32, I64, V128};

const VECTOR: u8 = 0xfd;
const ATOMIC: u8 = 0xfe;
const SIZE: u8 = 0x3f;
const GROW: u8 = 0x40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// An atomic exchange, with or without a comparison. It leaves a lock that is taken as it is.
    Exchange,
}

pub fn is_grow(instruction: &[u8]) -> bool {
    instruction.first() == Some(&GROW)
}

pub fn is_size(instruction: &[u8]) -> bool {
    instruction.first() == Some(&SIZE)
}

pub fn of(instruction: &[u8]) -> Option<Access> {
    let mut reader = BinaryReader::new(instruction, 0);
    match (reader.read_u8().ok()?, reader.read_var_u32().ok()?) {
        (0x28..=0x35, _) => Some(Access::Read),
        // The stores, and `memory.grow`.
        (0x36..=0x3e | 0x40, _) => Some(Access::Write),
        (VECTOR, 0x00..=0x0a | 0x54..=0x57 | 0x5c..=0x5d) => Some(Access::Read),
        (VECTOR, 0x0b | 0x58..=0x5b) => Some(Access::Write),
        (ATOMIC, 0x10..=0x16) => Some(Access::Read),
        // The stores, and then add, sub, and, or and xor.
        (ATOMIC, 0x17..=0x40) => Some(Access::Write),
        (ATOMIC, 0x41..=0x4e) => Some(Access::Exchange),
        _ => None,
    }
}

/// A load, a store, or an atomic instruction that does both.
pub struct Addressed {
    /// Whether it leaves nothing on the stack.
    pub is_store: bool,
    /// The operands above its address.
    pub values: &'static [ValueType],
    pub offset: u64,
    /// Where the instruction encodes the offset.
    pub offset_at: std::ops::Range<usize>,
}

/// A load or store that is not atomic.
pub fn plain(instruction: &[u8]) -> Option<Addressed> {
    addressed(instruction).filter(|_| instruction[0] != ATOMIC)
}

pub fn addressed(instruction: &[u8]) -> Option<Addressed> {
    const NAMES_A_MEMORY: u32 = 1 << 6;
    /// Each atomic operation comes in seven sizes, with these types.
    const ATOMIC_TYPES: [&[ValueType; 2]; 7] = [
        &[I32; 2], &[I64; 2], &[I32; 2], &[I32; 2], &[I64; 2], &[I64; 2], &[I64; 2],
    ];
    of(instruction).filter(|_| !is_grow(instruction))?;
    let mut reader = BinaryReader::new(instruction, 0);
    let first = reader.read_u8().ok()?;
    let second = match first {
        VECTOR | ATOMIC => reader.read_var_u32().ok()? as usize,
        _ => 0,
    };
    let atomic = |count| &ATOMIC_TYPES[(second - 0x17) % 7][..count];
    let (values, is_store): (&[_], _) = match (first, second) {
        (0x36 | 0x3a | 0x3b, _) => (&[I32], true),
        (0x37 | 0x3c..=0x3e, _) => (&[I64], true),
        (0x38, _) => (&[F32], true),
        (0x39, _) => (&[F64], true),
        (VECTOR, 0x0b | 0x58..=0x5b) => (&[V128], true),
        // The loads of one lane.
        (VECTOR, 0x54..=0x57) => (&[V128], false),
        (ATOMIC, 0x17..=0x1d) => (atomic(1), true),
        (ATOMIC, 0x1e..=0x47) => (atomic(1), false),
        // The exchanges with a comparison.
        (ATOMIC, 0x48..) => (atomic(2), false),
        _ => (&[], false),
    };
    if reader.read_var_u32().ok()? & NAMES_A_MEMORY != 0 {
        reader.read_var_u32().ok()?;
    }
    let start = reader.current_position();
    Some(Addressed {
        is_store,
        values,
        offset: reader.read_var_u64().ok()?,
        offset_at: start..reader.current_position(),
    })
}
