//! Finds the locals that are live at each site.
//!
//! This defines what a frame holds, so it is part of the checkpoint format. A local is live if
//! some path reads it before writing it. Every branch may go either way, and every call and
//! `throw` may reach every handler around it.

use crate::body::{Body, ConstructKind, Kind, Label};
use crate::{Refusal, limits};

pub struct Live {
    /// By rising index. At a call, what is live once it has returned or thrown.
    pub locals: Vec<u32>,
    /// Whether the site is a call inside a `try_table`.
    pub catches: bool,
}

#[derive(Clone, Default, PartialEq)]
struct Set(Vec<u64>);

impl Set {
    fn insert(&mut self, local: u32) {
        self.0[local as usize / 64] |= 1 << (local % 64);
    }

    fn remove(&mut self, local: u32) {
        self.0[local as usize / 64] &= !(1 << (local % 64));
    }

    fn clear(&mut self) {
        self.0.fill(0);
    }

    /// The default set counts as empty.
    fn add_all(&mut self, other: &Set) {
        (self.0.iter_mut().zip(&other.0)).for_each(|(ours, theirs)| *ours |= theirs);
    }

    fn members(&self) -> Vec<u32> {
        let mut members = Vec::new();
        for (word, mut bits) in (0..).zip(self.0.iter().copied()) {
            while bits != 0 {
                members.push(word * 64 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        members
    }
}

struct Analysis<'b> {
    function: u32,
    body: &'b Body<'b>,
    /// What is live where a branch to each label lands. Only loops keep theirs between sweeps.
    labels: Vec<Set>,
}

pub fn at_sites(function: u32, body: &Body, sites: &[usize]) -> Result<Vec<Live>, Refusal> {
    let mut analysis = Analysis {
        function,
        body,
        labels: vec![Set::default(); body.constructs.len()],
    };
    // What is live at a loop's header does not depend on its own back edges, only on those of the
    // loops around it. So each sweep settles one more level of nesting.
    while analysis.sweep(&[])?.1 {}
    Ok(analysis.sweep(sites)?.0)
}

impl Analysis<'_> {
    /// Walks the body backwards. Also tells whether the set of any loop has grown.
    fn sweep(&mut self, sites: &[usize]) -> Result<(Vec<Live>, bool), Refusal> {
        let empty = Set(vec![0; self.body.locals.len().div_ceil(64)]);
        let mut live = empty.clone();
        // For each open `try_table`, what is live in its handlers and in those around it.
        let mut handlers: Vec<Set> = Vec::new();
        // For each open `if`, what is live where it goes on a false condition.
        let mut otherwise: Vec<Set> = Vec::new();
        let mut sites = sites.iter().rev().peekable();
        let (mut found, mut total, mut has_grown) = (Vec::new(), 0, false);
        for (index, op) in self.body.ops.iter().enumerate().rev() {
            match op.kind {
                Kind::LocalGet(local) => live.insert(local),
                Kind::LocalSet(local) => live.remove(local),
                Kind::Br(_) | Kind::BrTable(_) | Kind::BrIf(_) => {
                    if !matches!(op.kind, Kind::BrIf(_)) {
                        live.clear();
                    }
                    (self.body.targets(op)).for_each(|label| live.add_all(&self.labels[label]));
                }
                Kind::Leave | Kind::TailCall(_) => live.clear(),
                Kind::Throw | Kind::ThrowRef => live.clone_from(handlers.last().unwrap_or(&empty)),
                Kind::Call(..) => live.add_all(handlers.last().unwrap_or(&empty)),
                Kind::End(label) => {
                    let construct = &self.body.constructs[label];
                    match &construct.kind {
                        ConstructKind::If => otherwise.push(live.clone()),
                        ConstructKind::Try(catches) => {
                            let mut all = handlers.last().unwrap_or(&empty).clone();
                            (catches.iter()).for_each(|it| all.add_all(&self.labels[it.label]));
                            handlers.push(all);
                        }
                        _ => {}
                    }
                    if !construct.is_loop() {
                        self.labels[label] = live.clone();
                    }
                }
                // The `then` arm goes on after the `end`, which is what the top entry holds.
                Kind::Else(_) => {
                    std::mem::swap(&mut live, otherwise.last_mut().expect("inside an `if`"));
                }
                Kind::Open(label) => {
                    match self.body.constructs[label].kind {
                        ConstructKind::If => live.add_all(&otherwise.pop().unwrap_or_default()),
                        ConstructKind::Try(_) => drop(handlers.pop()),
                        _ => {}
                    }
                    has_grown |= self.leave(label, &live);
                }
                _ => {}
            }
            if sites.next_if_eq(&&index).is_some() {
                let locals = live.members();
                total += locals.len();
                if total > limits::MAX_LIVE_LOCALS {
                    return Err(Refusal::FunctionTooLarge {
                        function: self.function,
                        what: "live locals, summed over its calls and loops",
                        limit: limits::MAX_LIVE_LOCALS,
                    });
                }
                let catches = matches!(op.kind, Kind::Call(..)) && !handlers.is_empty();
                found.push(Live { locals, catches });
            }
        }
        found.reverse();
        Ok((found, has_grown))
    }

    /// At the opening of a construct. Tells whether it is a loop whose set has grown.
    fn leave(&mut self, label: Label, live: &Set) -> bool {
        let before = std::mem::take(&mut self.labels[label]);
        let is_loop = self.body.constructs[label].is_loop();
        if is_loop {
            self.labels[label] = live.clone();
        }
        is_loop && before != *live
    }
}
