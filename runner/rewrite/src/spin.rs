//! Recognizes loops that only wait for another thread.
//!
//! Such a loop pauses at every back edge, so that it does not burn a time slice while the thread
//! that it waits for has no core. A pause is always harmless, so this need not be exact.

use crate::access::{self, Access};
use crate::body::{Body, Kind, Label};

/// Whether an iteration changes nothing that the next one could see.
pub fn only_waits(body: &Body, label: Label, is_live_at_top: impl Fn(u32) -> bool) -> bool {
    let construct = &body.constructs[label];
    let mut ops = body.ops[construct.open + 1..construct.end].iter();
    ops.all(|op| match op.kind {
        Kind::LocalSet(local) => !is_live_at_top(local),
        Kind::Plain => access::of(body.encoding(op)) != Some(Access::Write),
        Kind::GlobalSet(_)
        | Kind::Call(..)
        | Kind::Repeatable(..)
        | Kind::Notify { .. }
        | Kind::MemoryInit(_) => false,
        _ => true,
    })
}
