//! Computes addresses in 32 bits, in the narrow form of a 64-bit module.
//!
//! Only the low half of an address counts there, and it depends only on the low halves of its
//! terms. A 32-bit addition clears the high half for free, and an `int` need not be extended.
//!
//! ```wat
//! local.get $p                 local.get $p  i32.wrap_i64
//! local.get $i                 local.get $i
//! i64.extend_i32_s
//! i64.add                      i32.add
//! i32.load8_u                  i32.load8_u
//! ```

use wasmparser::Operator;

use crate::access;
use crate::body::{Body, Kind};

/// What becomes of an instruction that leaves an address, or a term of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// It stays, and its result is wrapped.
    Wrap,
    Constant(i32),
    /// It becomes the instruction with this opcode.
    Opcode(u8),
    /// It extends an `i32`, and is left out.
    Omit,
}

/// What a load or a store finds on the stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Found {
    /// The original's address.
    #[default]
    Whole,
    LowHalf,
    /// A constant that no 32-bit memory holds.
    TooHigh,
}

/// Both are by instruction, and empty where nothing is narrowed.
#[derive(Default)]
pub struct Narrowing {
    changes: Vec<Option<Change>>,
    found: Vec<Found>,
}

/// For an instruction, those after which its two topmost operands were on top of the stack.
type Sources = [Option<usize>; 2];

impl Narrowing {
    pub fn of(body: &Body) -> Narrowing {
        let mut narrowing = Narrowing {
            changes: vec![None; body.ops.len()],
            found: vec![Found::Whole; body.ops.len()],
        };
        let mut sources: Vec<Sources> = Vec::with_capacity(body.ops.len());
        let mut stack: Vec<Option<usize>> = Vec::new();
        for (index, op) in body.ops.iter().enumerate() {
            let operand = |depth| stack.iter().rev().nth(depth).copied().flatten();
            sources.push([operand(1), operand(0)]);
            let is_source = match op.kind {
                Kind::Const(_) | Kind::LocalGet(_) => true,
                Kind::LocalSet(_) => body.is_tee(op),
                Kind::Plain => access::addressed(body.encoding(op)).is_none_or(|access| {
                    if let Some(address) = operand(access.values.len()) {
                        narrowing.found[index] = narrowing.narrow(body, &sources, address);
                    }
                    !access.is_store
                }),
                // A site may save the operands, so they must be whole here.
                _ => {
                    stack.clear();
                    false
                }
            };
            stack.resize(op.height as usize, None);
            if let Some(top) = stack.last_mut().filter(|_| is_source) {
                *top = Some(index);
            }
        }
        narrowing
    }

    pub fn change(&self, op: usize) -> Option<Change> {
        *self.changes.get(op)?
    }

    pub fn found_by(&self, access: usize) -> Found {
        self.found.get(access).copied().unwrap_or_default()
    }

    fn narrow(&mut self, body: &Body, sources: &[Sources], address: usize) -> Found {
        if matches!(body.ops[address].kind, Kind::Const(it) if u32::try_from(it).is_err()) {
            return Found::TooHigh;
        }
        let mut pending = vec![address];
        while let Some(index) = pending.pop() {
            let change = change_of(body, index, sources[index]);
            if let Change::Opcode(_) = change {
                pending.extend(sources[index].into_iter().flatten());
            }
            self.changes[index] = Some(change);
        }
        Found::LowHalf
    }
}

fn change_of(body: &Body, index: usize, sources: Sources) -> Change {
    use Operator::*;
    /// From an `i64` operator's opcode down to that of its `i32` twin.
    const TWIN: u8 = 0x7c - 0x6a;
    let op = &body.ops[index];
    let twin = || Change::Opcode(body.encoding(op)[0] - TWIN);
    match (body.operator(op), sources) {
        (Some(I64Const { value }), _) => Change::Constant(value as i32),
        (Some(I64ExtendI32S | I64ExtendI32U), _) => Change::Omit,
        (Some(I64Add | I64Sub | I64Mul | I64And | I64Or | I64Xor), [Some(_), Some(_)]) => twin(),
        (Some(I64Shl), [Some(_), Some(by)]) if matches!(body.ops[by].kind, Kind::Const(0..32)) => {
            twin()
        }
        _ => Change::Wrap,
    }
}
