//! Makes a call whose callee has a [harmlessly different type](crate::mismatch).
//!
//! The caller passes the arguments to an adapter, which stores them and starts to unwind, as a
//! callee does that pauses. [`Helper::Resume`] then calls the function by its own type, and goes on
//! with the caller's frame as after any pause. So an adapter never has a frame to save.
//!
//! Arguments and results pass through cells that begin as zeros. A value that is missing is
//! therefore 0, and an integer is cut off or extended with zeros, as it is on x86-64.

use wasm_encoder::HeapType;

use super::resume::switch;
use super::{Added, Runtime, added};
use crate::code::Code;
use crate::mismatch::is_harmless;
use crate::module::Signature;
use crate::symbols::{AddedGlobal, CONTROL_MEMORY, Helper};
use crate::{ValueType, control};

impl Runtime<'_> {
    /// It has the call's own type, which may have no room for another parameter. So the caller puts
    /// the index into [`control::CALLEE_SLOT`].
    pub(super) fn adapter(&self, ty: u32) -> Added {
        let own_type = self.symbols.types[ty as usize].clone();
        added(Helper::CallAdapted, own_type, |code| self.adapt(code, ty))
    }

    fn adapt(&self, code: &mut Code, ty: u32) {
        let (call, kind) = (&self.module.signatures[ty as usize], code.scratch(0));
        self.callee_slot(code);
        let mut ops = code.ops();
        ops.table_get(0).call(self.symbols.helper(Helper::KindOf));
        ops.local_set(kind);
        self.is_harmless(code, call, kind);
        code.ops().i32_eqz();
        code.when();
        // The original instruction traps, and so names the cause.
        code.get_all(&Vec::from_iter(0..call.params.len() as u32));
        self.callee_slot(code);
        code.ops().call_indirect(0, ty).unreachable();
        code.end();

        let most = self.callees().map(|it| it.params.len()).max().unwrap_or(0);
        let mut ops = code.ops();
        ops.i32_const(control::ARGUMENTS as i32).i32_const(0);
        ops.i32_const(most as i32 * control::CELL as i32);
        ops.memory_fill(CONTROL_MEMORY);
        for (index, &ty) in (0..).zip(&call.params) {
            code.store_local_at(ty, index, control::ARGUMENTS + index * control::CELL);
        }
        code.store_local_at(ValueType::I32, kind, control::CALLEE_KIND);
        let cursor = self.symbols.global(AddedGlobal::Cursor);
        (code.ops().i32_const(control::UNWOUND as i32)).global_set(cursor);
        call.results.iter().for_each(|&ty| code.zero(ty));
    }

    fn callee_slot(&self, code: &mut Code) {
        code.load_at(self.module.slot_type(), control::CALLEE_SLOT);
    }

    fn callees(&self) -> impl Iterator<Item = &Signature> {
        let types = self.module.mismatches.callees.iter();
        types.map(|&ty| &self.module.signatures[ty as usize])
    }

    /// Pushes whether the call can be adapted to a function of the kind in this local.
    fn is_harmless(&self, code: &mut Code, call: &Signature, kind: u32) {
        let harmless = self.callees().map(|callee| is_harmless(call, callee));
        let by_kind: Vec<bool> = [false].into_iter().chain(harmless).collect();
        let mut ops = code.ops();
        ops.i32_const(0);
        for (word, bits) in (0..).zip(by_kind.chunks(i32::BITS as usize)) {
            let mask = bits
                .iter()
                .rfold(0, |mask, &bit| mask << 1 | i32::from(bit));
            ops.i32_const(mask).local_get(kind).i32_shr_u();
            ops.local_get(kind).i32_const(i32::BITS as i32).i32_div_u();
            ops.i32_const(word).i32_eq().i32_and().i32_or();
        }
    }

    /// A function's kind is the position of its type among the callees', from 1. Null has 0.
    pub(super) fn kind_of(&self, code: &mut Code) {
        for (kind, &ty) in (1..).zip(&self.module.mismatches.callees) {
            let mut ops = code.ops();
            ops.i32_const(kind).local_get(0);
            ops.ref_test_non_null(HeapType::Concrete(ty))
                .br_if(0)
                .drop();
        }
        code.ops().i32_const(0);
    }

    /// Makes the call that an adapter has prepared.
    pub(super) fn call_adapted(&self, code: &mut Code) {
        let types = &self.module.mismatches.callees;
        let kinds: Vec<u32> = (1..=types.len() as u32).collect();
        let take_kind = |code: &mut Code| {
            code.word(control::CALLEE_KIND);
            code.set_word(control::CALLEE_KIND, 0);
        };
        switch(code, &kinds, take_kind, |code, case| {
            let callee = &self.module.signatures[types[case] as usize];
            for (index, &ty) in (0..).zip(&callee.params) {
                code.load_at(ty, control::ARGUMENTS + index * control::CELL);
            }
            self.callee_slot(code);
            code.ops().call_indirect(0, types[case]);
            self.keep_results(code, &callee.results);
        });
    }
}
