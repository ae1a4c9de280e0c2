//! Innermost loops, where most time is spent.
//!
//! Such a loop polls at its back edge, so resuming stays outside of it. A small one is cut into
//! strips of a few iterations, each written out, with one poll a strip. So a short loop never
//! polls, and a long one cannot put a pause off, whatever decides its trip count.
//!
//! ```wat
//! loop $l                   block $exit
//!   A                         loop $l
//!   br_if $l (C)                A  br_if $exit (i32.eqz C)
//! end                           A  br_if $exit (i32.eqz C)
//!                               br_if $l (i32.eqz (poll))
//!                               ;; save the frame
//!                             end
//!                           end
//! ```

use std::rc::Rc;

use wasm_encoder::BlockType;

use super::Emitter;
use super::streams::Strip;
use crate::body::{Kind, Label};
use crate::code::{Hint, Target};
use crate::induction::Induction;
use crate::{access, limits, spin};

impl Emitter<'_> {
    pub(super) fn innermost_loop(&mut self, site: usize, label: Label) {
        let construct = &self.body.constructs[label];
        self.spill(&construct.stack, self.floor());
        self.join();
        let exit = self.code.fresh_block(self.results_type(label));
        let top = self.code.fresh_loop();
        self.push(label);
        if spin::only_waits(self.body, label, |local| self.is_live_at_top(local)) {
            self.iteration(label, exit);
        } else {
            self.strip(label, exit);
            self.code.poll();
            self.code.ops().i32_eqz();
            self.code.hint(Hint::Mostly).br_if(top);
        }
        self.pop();
        self.pause(site);
        self.code.close(top);
        self.code.ops().unreachable();
        self.code.close(exit);
        self.unspill_beneath(&construct.stack, &construct.results(self.module));
    }

    fn strip(&mut self, label: Label, exit: Target) {
        let construct = &self.body.constructs[label];
        let fitting = limits::UNROLLED_INSTRUCTIONS / (construct.end - construct.open);
        let copies = fitting.clamp(1, limits::MAX_UNROLLED_ITERATIONS);
        let induction = Rc::new(Induction::of(self.body, label, self.symbols.memory.index));
        self.note_origins(&induction);
        for copy in 0..copies {
            self.strip = Some(Strip {
                label,
                induction: Rc::clone(&induction),
                copies,
                copy,
            });
            self.iteration(label, exit);
            self.set_counters(&induction, copy + 1);
        }
        self.strip = None;
        let counters = induction.counters.iter().map(|it| self.body.local(it.0));
        self.code.settle(&counters.collect::<Vec<_>>());
    }

    /// One copy of a loop's body, whose back edges lead to what follows it.
    fn iteration(&mut self, label: Label, exit: Target) {
        let construct = &self.body.constructs[label];
        let (first, last) = (construct.open + 1, construct.end - 1);
        let ends_in_test = matches!(self.body.ops[last].kind, Kind::BrIf(it) if it == label);
        self.code.block(Target::Original(label), BlockType::Empty);
        if ends_in_test && construct.results(self.module).is_empty() {
            self.instructions(first..last);
            self.code.ops().i32_eqz();
            self.code.br_aside_if(exit);
        } else {
            self.instructions(first..construct.end);
            self.code.br(exit);
        }
        self.code.close(Target::Original(label));
    }

    /// Cranelift looks up the memory's base at the first access on each path, and resuming bypasses
    /// the code before a loop. An access just outside the nest keeps the look-up out of it.
    pub(super) fn touch_memory_before(&mut self, label: Label) {
        let construct = &self.body.constructs[label];
        let is_nested = (self.open.iter()).any(|&outer| self.body.constructs[outer].is_loop());
        let mut ops = self.body.ops[construct.open..construct.end].iter();
        if !is_nested
            && self.module.memory.initial_pages > 0
            && ops.any(|op| access::of(self.body.encoding(op)).is_some())
        {
            self.symbols.memory.touch(&mut self.code);
        }
    }
}
