//! Recognizes loops that only wait for another thread.
//!
//! Such a loop pauses at every back edge, so that it does not burn a time slice while the thread
//! that it waits for has no core. A pause is always harmless, so this need not be exact.

use wasmparser::BinaryReader;

use crate::body::{Body, Kind, Label};

/// Whether an iteration changes nothing that the next one could see.
pub fn only_waits(body: &Body, label: Label, is_live_at_top: impl Fn(u32) -> bool) -> bool {
    let construct = &body.constructs[label];
    let mut ops = body.ops[construct.open + 1..construct.end].iter();
    ops.all(|op| match op.kind {
        Kind::LocalSet(local) => !is_live_at_top(local),
        Kind::Plain => !writes_memory(body.encoding(op)),
        Kind::GlobalSet(_)
        | Kind::Call(..)
        | Kind::Repeatable(..)
        | Kind::Notify { .. }
        | Kind::MemoryInit(_) => false,
        _ => true,
    })
}

/// Goes by ranges of opcodes. Exchanges do not count: a lock that is taken is not changed by them.
fn writes_memory(instruction: &[u8]) -> bool {
    const VECTOR: u8 = 0xfd;
    const ATOMIC: u8 = 0xfe;
    let mut reader = BinaryReader::new(instruction, 0);
    match (reader.read_u8(), reader.read_var_u32()) {
        // The stores, and `memory.grow`.
        (Ok(0x36..=0x3e | 0x40), _) => true,
        // `v128.store`, and the stores of a lane.
        (Ok(VECTOR), Ok(0x0b | 0x58..=0x5b)) => true,
        // The stores, and then add, sub, and, or and xor.
        (Ok(ATOMIC), Ok(0x17..=0x40)) => true,
        _ => false,
    }
}
