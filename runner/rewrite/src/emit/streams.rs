//! The counters and addresses in a strip of an innermost loop. Each copy of the body finds them by
//! adding a constant to what they were at the top of the strip, where it can in an offset.
//!
//! ```wat
//! (f64.load (i32.add $a $i))       ;; $origin = $a + $i
//! ;; $i += 8                       (f64.load offset=0 (local.get $origin))
//! (f64.load (i32.add $a $i))       (f64.load offset=8 (local.get $origin))
//! ;; $i += 8                       ;; $i += 16
//! ```
//!
//! Cranelift stops simplifying after a few steps, so nothing needless is written here.

use std::rc::Rc;

use super::Emitter;
use crate::body::Label;
use crate::code::Extra;
use crate::induction::{Induction, Place, Terms};
use crate::limits;

/// The strip that is being written.
#[derive(Clone)]
pub struct Strip {
    pub label: Label,
    pub induction: Rc<Induction>,
    pub copies: usize,
    pub copy: usize,
}

impl Emitter<'_> {
    pub(super) fn note_origins(&mut self, induction: &Induction) {
        for (number, &(local, _)) in induction.counters.iter().enumerate() {
            let origin = (self.code).extra(Extra::Counter(number), self.body.local(local).1);
            self.code.ops().local_get(local).local_set(origin);
        }
        for (number, stream) in induction.streams.iter().enumerate() {
            let origin = (self.code).extra(Extra::Stream(number), self.symbols.memory.index);
            self.sum(&stream.terms);
            self.code.ops().local_set(origin);
        }
    }

    /// To what they are anyway after so many iterations.
    pub(super) fn set_counters(&mut self, induction: &Induction, iterations: usize) {
        for (number, &(local, step)) in induction.counters.iter().enumerate() {
            let ty = self.body.local(local).1;
            let origin = self.code.extra(Extra::Counter(number), ty);
            let distance = step.wrapping_mul(iterations as i64);
            self.code.integers(ty).get(origin).plus(distance).set(local);
        }
    }

    /// If the instruction has left an address of a stream, replaces that by an index of the memory.
    pub(super) fn replace_address(&mut self, source: usize) {
        let Some(strip) = &self.strip else {
            return;
        };
        if let Some(access) = strip.induction.sources.get(&source) {
            let place = strip.induction.places[access];
            let addition = self.split(strip, place).0;
            let index = self.symbols.memory.index;
            let origin = self.code.extra(Extra::Stream(place.stream), index);
            self.code.ops().drop();
            self.code.integers(index).get(origin).plus(addition);
        }
    }

    /// What the offset of a load or store must gain, if its address was replaced.
    pub(super) fn offset_in_stream(&self, access: usize) -> Option<u32> {
        let strip = self.strip.as_ref()?;
        Some(self.split(strip, *strip.induction.places.get(&access)?).1)
    }

    /// Shares an address's distance from its origin between an addition and the offset, so that
    /// neighbours have the same addition.
    fn split(&self, strip: &Strip, place: Place) -> (i64, u32) {
        let stream = &strip.induction.streams[place.stream];
        let after = |iterations: usize| stream.stride.wrapping_mul(iterations as i64);
        let distance = place.constant.wrapping_add(after(strip.copy));
        let least = stream.least.wrapping_add(after(strip.copies - 1).min(0));
        let moved = match self.symbols.has_guard && place.offset <= limits::MOVED_OFFSET.into() {
            true => distance.wrapping_sub(least) as u32 % limits::MOVED_OFFSET,
            false => 0,
        };
        (distance.wrapping_sub(moved.into()), moved)
    }

    fn sum(&mut self, terms: &Terms) {
        let mut terms = terms.clone();
        let mut ops = self.code.integers(self.symbols.memory.index);
        match terms.iter().position(|&(_, factor)| factor == 1) {
            Some(first) => {
                let (local, ty) = self.body.local(terms.remove(first).0);
                ops.get(local).convert(ty)
            }
            None => ops.constant(0),
        };
        for (local, factor) in terms {
            ops.get(local).convert(self.body.local(local).1);
            if factor.count_ones() != 1 {
                ops.constant(factor).mul();
            } else if factor != 1 {
                ops.constant(factor.trailing_zeros().into()).shl();
            }
            ops.add();
        }
    }
}
