//! The code of the calls, waits and bulk memory instructions that are sites.

use wasm_encoder::BlockType;

use super::Emitter;
use crate::body::Repeatable;
use crate::code::{Extra, Hint};
use crate::memory::Bulk;
use crate::symbols::{AddedGlobal, AddedImport, Helper};
use crate::{ValueType, control, limits};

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

    pub(super) fn repeatable(&mut self, site: usize, kind: Repeatable, stack: &[ValueType]) {
        self.spill(stack, self.floor());
        self.join();
        match kind {
            Repeatable::Copy => self.bulk(site, stack, Bulk::Copy, Helper::Copy),
            Repeatable::Fill => self.bulk(site, stack, Bulk::Fill, Helper::Fill),
            Repeatable::Grow => {
                let (beneath, pages) = stack.split_at(stack.len() - 1);
                self.unspill(stack, beneath.len());
                self.call(self.symbols.import(AddedImport::Grow));
                self.pause_if_host_blocks(site);
                self.unspill_beneath(beneath, pages);
            }
            Repeatable::Wait32 { offset } => self.wait(site, stack, AddedImport::Wait32, offset),
            Repeatable::Wait64 { offset } => self.wait(site, stack, AddedImport::Wait64, offset),
            Repeatable::Host => {
                self.unspill(stack, 0);
                self.call(self.function);
                self.pause_if_host_blocks(site);
            }
        }
    }

    /// A long copy or fill is left to a helper, which returns the operands of what remains. So is
    /// one whose address has lost its meaning in the narrow form, since the helper checks bounds.
    fn bulk(&mut self, site: usize, stack: &[ValueType], bulk: Bulk, helper: Helper) {
        let (memory, beneath) = (self.symbols.memory, stack.len() - 3);
        let length = self.code.extra(Extra::Operand(beneath + 2), memory.pointer);
        let done = self.code.fresh_block(BlockType::Empty);
        let mut ops = self.code.integers(memory.pointer);
        ops.get(length)
            .constant(limits::BULK_STEP_BYTES.into())
            .gt_u();
        if memory.is_lowered() {
            for height in beneath..beneath + bulk.addresses() {
                let address = self.code.extra(Extra::Operand(height), memory.pointer);
                memory.is_too_high(&mut self.code, address);
                self.code.ops().i32_or();
            }
        }
        self.code.hint(Hint::Rarely).when();
        self.unspill(stack, beneath);
        self.call(self.symbols.helper(helper));
        self.spill(stack, beneath);
        self.code.integers(memory.pointer).get(length).eqz();
        self.code.hint(Hint::Mostly).br_if(done);
        self.pause(site);
        self.code.end();
        self.unspill(stack, beneath);
        memory.bulk(&mut self.code, bulk, None);
        self.code.close(done);
        self.unspill(&stack[..beneath], self.floor());
    }

    fn wait(&mut self, site: usize, stack: &[ValueType], import: AddedImport, offset: u64) {
        let beneath = stack.len() - 3;
        let address = self.code.extra(Extra::Operand(beneath), stack[beneath]);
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
