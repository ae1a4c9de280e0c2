//! The code of calls, waits, bulk memory instructions and innermost loops that are sites.
//!
//! An innermost loop polls at its back edge, so resuming stays outside of it. A small one is
//! repeated a few times for each poll, which bounds the wait whatever its trip count:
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

use wasm_encoder::BlockType;

use super::Emitter;
use crate::body::{Kind, Label, Repeatable};
use crate::code::{Extra, Hint, Target};
use crate::symbols::{AddedGlobal, AddedImport, GUEST_MEMORY, Helper};
use crate::{ValueType, control, limits, spin};

impl Emitter<'_> {
    pub(super) fn after_call(&mut self, site: usize, beneath: &[ValueType], results: &[ValueType]) {
        let stack = [beneath, results].concat();
        self.spill(&stack, self.floor());
        (self.code.ops()).global_get(self.symbols.global(AddedGlobal::Cursor));
        self.code.hint(Hint::Rarely).when();
        self.save(site);
        self.code.end();
        self.join();
        self.unspill(&stack, self.floor());
    }

    pub(super) fn innermost_loop(&mut self, site: usize, label: Label) {
        let construct = &self.body.constructs[label];
        let results = construct.results(self.module);
        self.spill(&construct.stack, self.floor());
        self.join();
        let exit = self.code.fresh_block(self.results_type(label));
        let top = self.code.fresh_loop();
        self.open.push(label);
        let ops = construct.open + 1..construct.end;
        let last = &self.body.ops[construct.end - 1].kind;
        let ends_in_test = matches!(*last, Kind::BrIf(it) if it == label) && results.is_empty();
        let only_waits = self.only_waits(site, label);
        let copies = match only_waits {
            true => 1,
            false => limits::UNROLLED_INSTRUCTIONS / ops.len().max(1),
        };
        for _ in 0..copies.clamp(1, limits::MAX_UNROLLED_ITERATIONS) {
            self.code.block(Target::Original(label), BlockType::Empty);
            if ends_in_test {
                self.instructions(ops.start..ops.end - 1);
                self.code.ops().i32_eqz();
                self.code.br_if(exit);
            } else {
                self.instructions(ops.clone());
                self.code.br(exit);
            }
            self.code.close(Target::Original(label));
        }
        self.open.pop();
        if !only_waits {
            self.code.poll();
            self.code.ops().i32_eqz();
            self.code.hint(Hint::Mostly).br_if(top);
        }
        self.pause(site);
        self.code.close(top);
        self.code.ops().unreachable();
        self.code.close(exit);
        self.unspill_beneath(&construct.stack, &results);
    }

    fn only_waits(&self, site: usize, label: Label) -> bool {
        let layout = &self.frames.layout;
        let live = layout.live_locals(&layout.sites[site]);
        let is_live = |local| live.binary_search_by_key(&local, |it| it.index).is_ok();
        spin::only_waits(self.body, label, is_live)
    }

    pub(super) fn repeatable(&mut self, site: usize, kind: Repeatable, stack: &[ValueType]) {
        self.spill(stack, self.floor());
        self.join();
        match kind {
            Repeatable::Copy => self.bulk(site, stack, Helper::Copy),
            Repeatable::Fill => self.bulk(site, stack, Helper::Fill),
            Repeatable::Wait32 { offset } => self.wait(site, stack, AddedImport::Wait32, offset),
            Repeatable::Wait64 { offset } => self.wait(site, stack, AddedImport::Wait64, offset),
            Repeatable::Host => {
                self.unspill(stack, 0);
                self.call(self.function);
                self.pause_if_host_blocks(site);
            }
        }
    }

    /// A long copy or fill is left to a helper, which returns the operands of what remains.
    fn bulk(&mut self, site: usize, stack: &[ValueType], helper: Helper) {
        let beneath = stack.len() - 3;
        let length = self.code.extra(Extra::Operand(beneath + 2), ValueType::I32);
        let done = self.code.fresh_block(BlockType::Empty);
        let mut ops = self.code.ops();
        ops.local_get(length);
        ops.i32_const(limits::BULK_STEP_BYTES as i32).i32_gt_u();
        self.code.hint(Hint::Rarely).when();
        self.unspill(stack, beneath);
        self.call(self.symbols.helper(helper));
        self.spill(stack, beneath);
        self.code.ops().local_get(length).i32_eqz();
        self.code.hint(Hint::Mostly).br_if(done);
        self.pause(site);
        self.code.end();
        self.unspill(stack, beneath);
        match helper {
            Helper::Copy => self.code.ops().memory_copy(GUEST_MEMORY, GUEST_MEMORY),
            _ => self.code.ops().memory_fill(GUEST_MEMORY),
        };
        self.code.close(done);
        self.unspill(&stack[..beneath], self.floor());
    }

    fn wait(&mut self, site: usize, stack: &[ValueType], import: AddedImport, offset: u32) {
        let beneath = stack.len() - 3;
        let address = self.code.extra(Extra::Operand(beneath), ValueType::I32);
        self.effective_address(address, offset);
        self.unspill(stack, beneath + 1);
        self.call(self.symbols.import(import));
        self.pause_if_host_blocks(site);
        self.unspill_beneath(&stack[..beneath], &[ValueType::I32]);
    }

    fn pause_if_host_blocks(&mut self, site: usize) {
        self.code.word(control::UNWINDING);
        self.code.hint(Hint::Rarely).when();
        self.code.set_word(control::UNWINDING, 0);
        self.pause(site);
        self.code.end();
    }
}
