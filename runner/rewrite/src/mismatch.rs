//! Finds the calls through a pointer that may meet a function of a harmlessly different type.
//!
//! C leaves such a call undefined, and WebAssembly traps. But it works on x86-64, where arguments
//! lie in registers, and old programs rely on that. So it works in a 64-bit module too.

use std::collections::HashSet;

use rove_abi::Width;

use crate::ValueType::{self, I32, I64};
use crate::body::{Callee, Kind};
use crate::module::{Module, Signature};

/// Types are given by index, and each is the first of those that are equal to it.
#[derive(Default)]
pub struct Mismatches {
    /// The types of the functions that a table can hold.
    pub callees: Vec<u32>,
    /// The types of the calls that one of those differs from, harmlessly.
    pub calls: Vec<u32>,
}

impl Mismatches {
    pub fn of(module: &Module) -> Mismatches {
        if module.width == Width::Bits32 {
            return Mismatches::default();
        }
        let signature = |ty: u32| &module.signatures[ty as usize];
        let distinct = |mut used: HashSet<&Signature>| {
            let types = 0..module.signatures.len() as u32;
            Vec::from_iter(types.filter(|&ty| used.remove(signature(ty))))
        };
        let held = module.address_taken().into_iter();
        let callees = distinct(held.map(|function| module.signature(function)).collect());
        let called = module.bodies.iter().flat_map(|body| {
            body.ops.iter().filter_map(|op| match op.kind {
                Kind::Call(Callee::Indirect(ty), _) if body.calls_first_table(op) => {
                    Some(signature(ty))
                }
                _ => None,
            })
        });
        let mut calls = distinct(called.collect());
        calls.retain(|&call| {
            let differs = |&it: &u32| it != call && is_harmless(signature(call), signature(it));
            callees.iter().any(differs)
        });
        match calls.is_empty() {
            true => Mismatches::default(),
            false => Mismatches { callees, calls },
        }
    }

    /// Where a call of this type is among [`Self::calls`].
    pub fn position(&self, module: &Module, ty: u32) -> Option<usize> {
        let signature = |ty: u32| &module.signatures[ty as usize];
        (self.calls.iter()).position(|&call| signature(call) == signature(ty))
    }
}

pub fn is_harmless(call: &Signature, callee: &Signature) -> bool {
    agree(&call.params, &callee.params) && results_agree(call, callee)
}

/// A call that takes several results must get just those.
pub fn results_agree(call: &Signature, callee: &Signature) -> bool {
    match call.results.len() {
        0 | 1 => agree(&call.results, &callee.results),
        _ => call.results == callee.results,
    }
}

/// Whether the values that both lists have would lie in the same kind of register.
fn agree(ours: &[ValueType], theirs: &[ValueType]) -> bool {
    (ours.iter().zip(theirs)).all(|(a, b)| a == b || matches!((a, b), (I32, I64) | (I64, I32)))
}
