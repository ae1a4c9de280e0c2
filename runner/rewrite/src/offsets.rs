//! Moves constants out of addresses and into the offsets of loads and stores.
//!
//! An addition wraps and an offset does not, so compilers rarely dare to do this, and each access
//! costs an instruction and a register more than in native code. The two differ only for an access
//! below the new offset, where a module with a guard has nothing.
//!
//! ```wat
//! local.get $p                 local.get $p
//! i32.const 8                  i32.const 8  i32.const 8  i32.sub
//! i32.add                      i32.add
//! f64.load                     f64.load offset=8
//! ```
//!
//! Whatever is taken from a term of an address is added to the offset. So the result is right even
//! where the constant was guessed wrongly: the guess only decides whether Cranelift can cancel it.

use std::collections::HashMap;

use wasmparser::Operator;

use crate::access;
use crate::body::{Body, Kind};
use crate::limits::MOVED_OFFSET;

const MOST_TERMS: usize = 4;
/// Only the low bits move, so that neighbours in a static array share what is left.
const MOVED_BITS: u32 = MOVED_OFFSET / MOST_TERMS as u32 - 1;

#[derive(Clone, Default)]
struct Value {
    /// Its addends that hold a constant, each with the instruction that leaves it on the stack.
    terms: Vec<(usize, i32)>,
    /// If it is at most one unknown plus a constant: the low half of that constant.
    whole: i32,
    is_literal: bool,
}

#[derive(Default)]
pub struct Offsets {
    /// By instruction, what is taken from the value that it leaves.
    taken: HashMap<usize, u32>,
    /// By load or store, what its address has lost.
    added: HashMap<usize, u32>,
}

impl Offsets {
    pub fn of(body: &Body) -> Self {
        let mut offsets = Self::default();
        // The constants in the locals that have been set since paths last joined.
        let (mut stack, mut locals) = (Vec::<Value>::new(), HashMap::<u32, i32>::new());
        for (index, op) in body.ops.iter().enumerate() {
            let result = match op.kind {
                Kind::Const(constant) => Value {
                    is_literal: true,
                    ..Value::leaf(index, constant as i32)
                },
                Kind::LocalGet(local) => Value::leaf(index, *locals.get(&local).unwrap_or(&0)),
                Kind::LocalSet(local) => {
                    let value = stack.pop().filter(|it| !it.is_literal).unwrap_or_default();
                    locals.insert(local, value.whole);
                    if !body.is_tee(op) {
                        stack.resize(op.height as usize, Value::default());
                        continue;
                    }
                    Value::leaf(index, value.whole)
                }
                Kind::Plain
                    if matches!(body.operator(op), Some(Operator::I32Add | Operator::I64Add)) =>
                {
                    let [right, left] = [(); 2].map(|()| stack.pop().unwrap_or_default());
                    left.plus(right)
                }
                Kind::Plain => {
                    if let Some(access) = access::plain(body.encoding(op)) {
                        let slot = op.height as usize - usize::from(!access.is_store);
                        let address = stack
                            .get(slot)
                            .filter(|_| access.offset <= MOVED_OFFSET.into());
                        offsets.note(index, address);
                        if access.is_store {
                            stack.resize(slot, Value::default());
                            continue;
                        }
                    }
                    Value::default()
                }
                // A site may save the operands, so they must be whole here.
                ref other => {
                    stack.clear();
                    let joins = match *other {
                        Kind::Open(label) => body.constructs[label].is_loop(),
                        Kind::Else(_) | Kind::End(_) => true,
                        _ => false,
                    };
                    if joins {
                        locals = HashMap::new();
                    }
                    Value::default()
                }
            };
            // An instruction that leaves nothing makes this forget the operand beneath, which is safe.
            stack.resize(op.height as usize, Value::default());
            if let Some(top) = stack.last_mut() {
                *top = result;
            }
        }
        offsets
    }

    pub fn taken_after(&self, op: usize) -> u32 {
        self.taken.get(&op).copied().unwrap_or(0)
    }

    pub fn added_to(&self, op: usize) -> u32 {
        self.added.get(&op).copied().unwrap_or(0)
    }

    fn note(&mut self, access: usize, address: Option<&Value>) {
        let terms = address.filter(|it| !it.is_literal).map(|it| &it.terms);
        for &(op, constant) in terms.into_iter().flatten() {
            self.taken.insert(op, constant as u32 & MOVED_BITS);
            *self.added.entry(access).or_default() += constant as u32 & MOVED_BITS;
        }
    }
}

impl Value {
    fn leaf(op: usize, whole: i32) -> Self {
        Self {
            terms: (whole != 0).then_some((op, whole)).into_iter().collect(),
            whole,
            is_literal: false,
        }
    }

    fn plus(self, other: Self) -> Self {
        let (mut sum, other) = if self.is_literal {
            (other, self)
        } else {
            (self, other)
        };
        sum.whole = match other.is_literal {
            true => sum.whole.wrapping_add(other.whole),
            false => 0,
        };
        sum.is_literal &= other.is_literal;
        sum.terms.extend(other.terms);
        sum.terms.truncate(MOST_TERMS);
        sum
    }
}
