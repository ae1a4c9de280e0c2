//! Moves constants out of addresses and into the offsets of loads and stores.
//!
//! An addition wraps and an offset does not, so compilers rarely dare to do this, and each access
//! costs an instruction and a register more than in native code. The two differ only for an access
//! below the new offset, and a module whose stack comes first has nothing there but its guard.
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
use std::ops::Range;

use wasmparser::Operator;

use crate::access;
use crate::body::{Body, ConstructKind, Kind};
use crate::limits::GUARD_BYTES;

/// The offset that an access may have already. With what is added, it stays within the guard.
const MOST_OFFSET: u32 = GUARD_BYTES / 2;
const MOST_TERMS: usize = 4;
/// Only the low bits move, so that neighbours in a static array share what is left.
const MOVED_BITS: i32 = (MOST_OFFSET / MOST_TERMS as u32 - 1) as i32;

/// The constant within a value: `first + step * copy`, in each copy of an unrolled loop.
#[derive(Clone, Copy, Default, PartialEq)]
struct Constant {
    first: i32,
    step: i32,
}

impl Constant {
    fn moved(self, copy: usize) -> u32 {
        (self.first.wrapping_add(self.step.wrapping_mul(copy as i32)) & MOVED_BITS) as u32
    }
}

#[derive(Clone, Default)]
struct Value {
    /// Its addends that hold a constant, each with the instruction that leaves it on the stack.
    terms: Vec<(usize, Constant)>,
    /// If it is one unknown plus a constant: that constant.
    whole: Option<Constant>,
    /// The unknown is this local, as the iteration found it.
    local: Option<u32>,
    is_literal: bool,
}

#[derive(Default)]
pub struct Offsets {
    /// By instruction, what is taken from the value that it leaves.
    taken: HashMap<usize, Constant>,
    /// By load or store, what its address has lost.
    added: HashMap<usize, Vec<Constant>>,
}

impl Offsets {
    pub fn of(body: &Body) -> Self {
        let mut offsets = Self::default();
        let loops = body.constructs.iter().filter(|it| it.is_loop());
        let loops: Vec<Range<usize>> = loops.map(|it| it.open..it.end).collect();
        let mut next = 0;
        for (index, ops) in loops.iter().enumerate() {
            if loops
                .get(index + 1)
                .is_none_or(|after| after.start > ops.end)
            {
                offsets.follow(body, next..ops.start, &HashMap::new());
                let ends = Self::default().follow(body, ops.clone(), &HashMap::new());
                let step = |(local, value): (u32, Value)| {
                    Some((
                        local,
                        value.whole.filter(|_| value.local == Some(local))?.first,
                    ))
                };
                offsets.follow(
                    body,
                    ops.clone(),
                    &ends.into_iter().filter_map(step).collect(),
                );
                next = ops.end;
            }
        }
        offsets.follow(body, next..body.ops.len(), &HashMap::new());
        offsets
    }

    pub fn taken_after(&self, op: usize, copy: usize) -> u32 {
        self.taken.get(&op).map_or(0, |it| it.moved(copy))
    }

    pub fn added_to(&self, op: usize, copy: usize) -> u32 {
        let terms = self.added.get(&op).into_iter().flatten();
        terms.map(|it| it.moved(copy)).sum()
    }

    /// Goes through the instructions, given by how much each iteration advances some locals. Gives
    /// the locals that were set.
    fn follow(
        &mut self,
        body: &Body,
        ops: Range<usize>,
        steps: &HashMap<u32, i32>,
    ) -> HashMap<u32, Value> {
        let (mut stack, mut locals) = (Vec::<Value>::new(), HashMap::<u32, Value>::new());
        let mut fresh = Vec::new();
        for index in ops {
            let op = &body.ops[index];
            let result = match op.kind {
                Kind::Const(first) => Value {
                    is_literal: true,
                    ..Value::leaf(index, Some(Constant { first, step: 0 }), None)
                },
                Kind::LocalGet(local) => match locals.get(&local) {
                    Some(value) => Value::leaf(index, value.whole, value.local),
                    None => {
                        let step = steps.get(&local).copied().unwrap_or(0);
                        Value::leaf(index, Some(Constant { first: 0, step }), Some(local))
                    }
                },
                Kind::LocalSet(local) => {
                    let is_tee = stack.len() == op.height as usize;
                    let value = stack.pop().unwrap_or_default();
                    let kept = Value::leaf(
                        index,
                        value.whole.filter(|_| !value.is_literal),
                        value.local,
                    );
                    locals.insert(local, kept.clone());
                    fresh.push(local);
                    if !is_tee {
                        stack.resize(op.height as usize, Value::default());
                        continue;
                    }
                    kept
                }
                Kind::Plain if matches!(body.operator(op), Some(Operator::I32Add)) => {
                    let [right, left] = [(); 2].map(|()| stack.pop().unwrap_or_default());
                    left.plus(right)
                }
                Kind::Plain => {
                    if let Some(access) = access::plain(body.encoding(op)) {
                        let slot = op.height as usize - usize::from(!access.is_store);
                        self.note(
                            index,
                            stack.get(slot).filter(|_| access.offset <= MOST_OFFSET),
                        );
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
                        Kind::Open(label) => {
                            matches!(body.constructs[label].kind, ConstructKind::Loop)
                        }
                        Kind::Else(_) | Kind::End(_) => true,
                        _ => false,
                    };
                    if joins {
                        locals.extend(fresh.drain(..).map(|local| (local, Value::default())));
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
        locals
    }

    fn note(&mut self, access: usize, address: Option<&Value>) {
        if let Some(address) = address.filter(|it| !it.is_literal && !it.terms.is_empty()) {
            self.taken.extend(address.terms.iter().copied());
            (self.added).insert(access, address.terms.iter().map(|it| it.1).collect());
        }
    }
}

impl Value {
    fn leaf(op: usize, whole: Option<Constant>, local: Option<u32>) -> Self {
        let constant = whole.filter(|it| *it != Constant::default());
        Self {
            terms: constant.map(|it| (op, it)).into_iter().collect(),
            whole,
            local,
            is_literal: false,
        }
    }

    fn plus(self, other: Self) -> Self {
        let (mut sum, other) = if self.is_literal {
            (other, self)
        } else {
            (self, other)
        };
        let literal = other.whole.filter(|_| other.is_literal);
        let own = sum.whole.unwrap_or_default();
        sum.local = sum.local.filter(|_| literal.is_some());
        sum.whole = literal.map(|it| Constant {
            first: own.first.wrapping_add(it.first),
            ..own
        });
        sum.is_literal &= other.is_literal;
        sum.terms.extend(other.terms);
        sum.terms.truncate(MOST_TERMS);
        sum
    }
}
