//! What an instruction does to memory, by ranges of opcodes.

use wasmparser::BinaryReader;

const VECTOR: u8 = 0xfd;
const ATOMIC: u8 = 0xfe;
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

/// A load or store that is not atomic.
pub struct Plain {
    pub is_store: bool,
    pub offset: u32,
    /// Where the instruction encodes the offset.
    pub offset_at: std::ops::Range<usize>,
}

pub fn plain(instruction: &[u8]) -> Option<Plain> {
    const NAMES_A_MEMORY: u32 = 1 << 6;
    let is_store = of(instruction)? == Access::Write;
    let mut reader = BinaryReader::new(instruction, 0);
    match reader.read_u8().ok()? {
        ATOMIC | GROW => return None,
        VECTOR => _ = reader.read_var_u32().ok()?,
        _ => {}
    }
    if reader.read_var_u32().ok()? & NAMES_A_MEMORY != 0 {
        reader.read_var_u32().ok()?;
    }
    let start = reader.current_position();
    Some(Plain {
        is_store,
        offset: reader.read_var_u32().ok()?,
        offset_at: start..reader.current_position(),
    })
}
