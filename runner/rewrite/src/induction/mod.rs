//! Finds the locals and the addresses that each iteration of an innermost loop moves by a constant.
//! It must be right, since the loop's own arithmetic is replaced on its word.

mod iteration;
mod linear;

use std::collections::HashMap;

use crate::ValueType;
use crate::body::{Body, Label};
use iteration::Iteration;
pub use linear::Terms;

#[derive(Default)]
pub struct Induction {
    /// Those locals in rising order, each with its step.
    pub counters: Vec<(u32, i64)>,
    pub streams: Vec<Stream>,
    /// By load or store.
    pub places: HashMap<usize, Place>,
    /// By instruction, the load or store whose address it leaves.
    pub sources: HashMap<usize, usize>,
}

/// What some addresses have in common. They differ from it by constants.
pub struct Stream {
    pub terms: Terms,
    pub stride: i64,
    /// The least of those constants, or zero if that is less.
    pub least: i64,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub stream: usize,
    pub constant: i64,
    /// The instruction's own offset.
    pub offset: u64,
}

impl Induction {
    /// It finds nothing unless only the loop's last instruction repeats it. Addresses are
    /// worked out as far as an `index` of the rewritten module's memory holds them.
    pub fn of(body: &Body, label: Label, index: ValueType) -> Induction {
        let construct = &body.constructs[label];
        let ops = construct.open + 1..construct.end - 1;
        let mut targets = body.ops[ops.clone()].iter().flat_map(|op| body.targets(op));
        if targets.any(|target| target == label) {
            return Induction::default();
        }
        let iteration = Iteration::of(body, ops);
        let counter = |&local: &u32| Some((local, iteration.step(local).filter(|&it| it != 0)?));
        let mut induction = Induction {
            counters: iteration.locals.keys().filter_map(counter).collect(),
            ..Induction::default()
        };
        let mut numbers = HashMap::new();
        for access in &iteration.accesses {
            let address = match index {
                ValueType::I32 => access.address.clone().low_half(),
                _ if access.address.is_partial => continue,
                _ => access.address.clone(),
            };
            let (terms, constant) = (&address.terms, address.constant);
            let Some(stride) = iteration.stride(terms).filter(|&it| it != 0) else {
                continue;
            };
            let streams = &mut induction.streams;
            let stream = *numbers.entry(terms.clone()).or_insert_with(|| {
                streams.push(Stream {
                    terms: terms.clone(),
                    stride,
                    least: 0,
                });
                streams.len() - 1
            });
            streams[stream].least = streams[stream].least.min(constant);
            let place = Place {
                stream,
                constant,
                offset: access.offset,
            };
            induction.places.insert(access.op, place);
            induction.sources.insert(access.source, access.op);
        }
        induction
    }

    pub fn is_counter(&self, local: u32) -> bool {
        (self.counters.binary_search_by_key(&local, |it| it.0)).is_ok()
    }
}
