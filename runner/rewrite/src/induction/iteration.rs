//! Follows one iteration of a loop, in terms of what the locals held at its top.

use std::collections::BTreeMap;
use std::ops::Range;

use super::linear::{Linear, Terms};
use crate::access;
use crate::body::{Body, Kind};

#[derive(Default)]
pub struct Iteration {
    /// The locals that it may have set.
    pub locals: BTreeMap<u32, Option<Linear>>,
    pub accesses: Vec<Access>,
    /// Each operand, with the instruction that has left it.
    stack: Vec<Option<(usize, Linear)>>,
}

/// A load or store whose address is known.
pub struct Access {
    pub op: usize,
    /// The instruction that leaves the address on the stack.
    pub source: usize,
    pub address: Linear,
    /// The instruction's own offset.
    pub offset: u64,
}

impl Iteration {
    /// The instructions close every construct that they open, and branch only forwards.
    pub fn of(body: &Body, ops: Range<usize>) -> Iteration {
        let mut iteration = Iteration::default();
        // The locals that have been set, and how many had been when each open construct began.
        let (mut set, mut marks) = (Vec::new(), Vec::new());
        for index in ops {
            let op = &body.ops[index];
            let height = op.height as usize;
            let result = match op.kind {
                Kind::Const(constant) => Some(Linear::of_constant(constant)),
                Kind::LocalGet(local) => (iteration.locals.get(&local).cloned())
                    .unwrap_or_else(|| Some(Linear::of_local(local))),
                Kind::LocalSet(local) => {
                    let value = iteration.operand(0).cloned();
                    iteration.locals.insert(local, value.clone());
                    set.push(local);
                    if !body.is_tee(op) {
                        iteration.stack.truncate(height);
                        continue;
                    }
                    value
                }
                Kind::Plain => iteration.plain(body, index),
                ref other => {
                    let joined = match other {
                        Kind::Open(_) => {
                            marks.push(set.len());
                            None
                        }
                        Kind::Else(_) => marks.last().copied(),
                        Kind::End(_) => marks.pop(),
                        _ => None,
                    };
                    // Not every path to here has set these.
                    let uncertain = set
                        .drain(joined.unwrap_or(set.len())..)
                        .map(|it| (it, None));
                    iteration.locals.extend(uncertain);
                    iteration.stack.clear();
                    None
                }
            };
            // An instruction that leaves nothing makes this forget the operand beneath, which is safe.
            iteration.stack.resize(height, None);
            if let Some(top) = iteration.stack.last_mut() {
                *top = result.map(|it| (index, it));
            }
        }
        iteration
    }

    fn plain(&mut self, body: &Body, index: usize) -> Option<Linear> {
        let op = &body.ops[index];
        let Some(access) = access::plain(body.encoding(op)) else {
            return Linear::after(&body.operator(op)?, self.operand(1), self.operand(0)?);
        };
        let slot = op.height as usize - usize::from(!access.is_store);
        let (source, address) = self.stack.get(slot)?.clone()?;
        self.accesses.push(Access {
            op: index,
            source,
            address,
            offset: access.offset,
        });
        None
    }

    fn operand(&self, depth: usize) -> Option<&Linear> {
        Some(&self.stack.iter().rev().nth(depth)?.as_ref()?.1)
    }

    /// By how much an iteration moves the local, if that is constant.
    pub fn step(&self, local: u32) -> Option<i64> {
        match self.locals.get(&local) {
            None => Some(0),
            Some(Some(sum)) if sum.terms == [(local, 1)] && !sum.is_partial => Some(sum.constant),
            Some(_) => None,
        }
    }

    /// The same for a sum.
    pub fn stride(&self, terms: &Terms) -> Option<i64> {
        terms.iter().try_fold(0_i64, |total, &(local, factor)| {
            Some(total.wrapping_add(self.step(local)?.wrapping_mul(factor)))
        })
    }
}
