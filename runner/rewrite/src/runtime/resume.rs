//! Starts a thread, holds its frames when it pauses, and runs them again.
//!
//! The stack is never rebuilt. Resuming calls only the innermost frame's function. When that
//! returns or throws, the next frame is entered just after its call, and takes the results or the
//! exception. So a pause and a resume cost only the frames that have run in between, and it does
//! not matter whether a call was direct, indirect or ended in a tail call.
//!
//! ```text
//! loop {
//!     if unwinding {
//!         move the new frames beneath the held ones
//!         if an adapter has prepared a call { make it, keeping what it throws; continue }
//!         return PAUSED
//!     }
//!     if frames are held { pop one; reenter its function, keeping what it throws }
//!     else if an entry is yet to be called { call it }
//!     else { return FINISHED }
//! }
//! ```

use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{AbstractHeapType, BlockType, Catch, HeapType, ValType};
use wasmparser::{DataKind, Operator};

use super::Runtime;
use crate::code::{Code, Extra, Target};
use crate::control::{self, Field, Header};
use crate::memory::Bulk;
use crate::symbols::{AddedGlobal, CONTROL_MEMORY, Helper};
use crate::{ValueType, abi};

/// One function reenters the functions whose indices differ only in this many low bits.
const PART_BITS: u32 = 7;

pub const EXCEPTION: HeapType = HeapType::Abstract {
    shared: false,
    ty: AbstractHeapType::Exn,
};

impl Runtime<'_> {
    pub(super) fn run_main(&self, code: &mut Code) {
        for (segment, data) in (0..).zip(&self.module.data) {
            if let DataKind::Active { offset_expr, .. } = &data.kind {
                let operators = offset_expr.get_operators_reader().into_iter().flatten();
                for operator in operators.filter(|it| !matches!(it, Operator::End)) {
                    let instruction = RoundtripReencoder.instruction(operator);
                    code.instruction(&instruction.expect("the module is valid"));
                }
                code.ops().i32_const(0).i32_const(data.data.len() as i32);
                self.symbols.memory.bulk(code, Bulk::Init(segment), None);
            }
        }
        self.start(code, control::NEXT_MAIN);
    }

    pub(super) fn run_thread(&self, code: &mut Code) {
        code.store_local_at(ValueType::I32, 0, control::THREAD_ID);
        code.store_local_at(self.module.pointer(), 1, control::THREAD_ARG);
        self.start(code, control::NEXT_THREAD);
    }

    fn start(&self, code: &mut Code, next: u32) {
        code.set_word(control::NEXT, next);
        if let Some(start) = self.module.entries.start {
            code.ops().call(self.symbols.function(start));
        }
        code.ops().call(self.symbols.helper(Helper::Resume));
    }

    pub(super) fn resume(&self, code: &mut Code) {
        let next = code.fresh_loop();
        (code.ops()).global_get(self.symbols.global(AddedGlobal::Cursor));
        code.when();
        self.hold_frames(code);
        if !self.module.mismatches.calls.is_empty() {
            code.word(control::CALLEE_KIND);
            code.when();
            self.keeping_exceptions(code, next, |code| {
                code.ops().call(self.symbols.helper(Helper::CallAdapted));
            });
            code.end();
        }
        code.ops().i32_const(abi::PAUSED).return_();
        code.end();

        code.word(control::HELD);
        code.when();
        self.run_frame(code, next);
        code.end();

        // An exception that no frame has caught goes to the host.
        code.ops().call(self.symbols.helper(Helper::Deliver));
        let entries = self.module.entries;
        let thread_arguments = [
            (ValueType::I32, control::THREAD_ID),
            (self.module.pointer(), control::THREAD_ARG),
        ];
        for (kind, entry, arguments) in [
            (control::NEXT_MAIN, Some(entries.main), &[][..]),
            (control::NEXT_THREAD, entries.thread, &thread_arguments),
        ] {
            let Some(entry) = entry else { continue };
            code.word(control::NEXT);
            code.ops().i32_const(kind as i32).i32_eq();
            code.when();
            code.set_word(control::NEXT, 0);
            arguments.iter().for_each(|&(ty, at)| code.load_at(ty, at));
            code.ops().call(self.symbols.function(entry));
            code.br(next);
            code.end();
        }
        code.close(next);
        code.ops().i32_const(abi::FINISHED);
    }

    fn hold_frames(&self, code: &mut Code) {
        let (bytes, held) = (code.scratch(0), code.scratch(1));
        let cursor = self.symbols.global(AddedGlobal::Cursor);
        let mut ops = code.ops();
        ops.global_get(cursor).i32_const(control::UNWOUND as i32);
        ops.i32_sub().local_tee(bytes);
        code.word(control::HELD);
        code.ops().i32_add().local_set(held);
        code.store_local_at(ValueType::I32, held, control::HELD);
        let mut ops = code.ops();
        ops.i32_const(control::END as i32).local_get(held).i32_sub();
        ops.i32_const(control::UNWOUND as i32).local_get(bytes);
        ops.memory_copy(CONTROL_MEMORY, CONTROL_MEMORY);
        ops.i32_const(0).global_set(cursor);
    }

    fn run_frame(&self, code: &mut Code, next: Target) {
        let header = code.extra(Extra::Scratch(0), ValueType::I64);
        let field = |code: &mut Code, field: Field| {
            let mut ops = code.ops();
            ops.local_get(header).i64_const(field.shift.into());
            ops.i64_shr_u().i32_wrap_i64();
            ops.i32_const(field.mask() as i32).i32_and();
        };
        let frame = self.symbols.global(AddedGlobal::Frame);
        code.ops().i32_const(control::END as i32);
        code.word(control::HELD);
        code.ops().i32_sub().global_set(frame).global_get(frame);
        code.load(ValueType::I64, 0);
        code.ops().local_set(header).i32_const(0);
        code.word(control::HELD);
        field(code, Header::FRAME_BYTES);
        code.ops().i32_sub();
        code.store(ValueType::I32, control::HELD);

        if !self.module.tags.is_empty() {
            // An exception passes the frames that cannot catch it.
            let thrown = self.symbols.global(AddedGlobal::Thrown);
            field(code, Header::CATCHES);
            (code.ops().global_get(thrown).ref_is_null().i32_or()).i32_eqz();
            code.br_if(next);
        }
        self.keeping_exceptions(code, next, |code| {
            code.ops().i32_const(0);
            field(code, Header::SITE_NUMBER);
            code.store(ValueType::I32, control::RESUMING);
            field(code, Header::FUNCTION);
            code.ops().call(self.symbols.helper(Helper::Reenter));
        });
    }

    /// Makes a call, keeps what it throws for the held frames, and goes on at `next`.
    fn keeping_exceptions(&self, code: &mut Code, next: Target, call: impl FnOnce(&mut Code)) {
        if self.module.tags.is_empty() {
            call(code);
        } else {
            let caught = code.fresh_block(BlockType::Result(ValType::EXNREF));
            (code.ops()).try_table(BlockType::Empty, [Catch::AllRef { label: 0 }]);
            call(code);
            code.ops().end();
            code.br(next);
            code.close(caught);
            (code.ops()).global_set(self.symbols.global(AddedGlobal::Thrown));
        }
        code.br(next);
    }

    /// Throws what the last resumed frame threw, if it did.
    pub(super) fn deliver(&self, code: &mut Code) {
        if !self.module.tags.is_empty() {
            let thrown = self.symbols.global(AddedGlobal::Thrown);
            let mut ops = code.ops();
            ops.global_get(thrown).ref_is_null().br_if(0);
            ops.global_get(thrown).ref_null(EXCEPTION);
            ops.global_set(thrown).throw_ref();
        }
    }

    pub(super) fn reenter_parts(&self) -> impl Iterator<Item = &[u32]> {
        (self.resumable).chunk_by(|a, b| a >> PART_BITS == b >> PART_BITS)
    }

    /// Takes an original function index. Branches in place of a table spare wasmtime a trampoline
    /// for each function.
    pub(super) fn reenter(&self, code: &mut Code) {
        let keys = self.reenter_parts().map(|part| part[0] >> PART_BITS);
        let key = |code: &mut Code| {
            (code.ops().local_get(0).i32_const(PART_BITS as i32)).i32_shr_u();
        };
        switch(code, &keys.collect::<Vec<_>>(), key, |code, part| {
            (code.ops().local_get(0)).call(self.symbols.reenter_part(part as u32));
        });
    }

    pub(super) fn reenter_among(&self, code: &mut Code, functions: &[u32]) {
        let key = |code: &mut Code| {
            code.ops().local_get(0);
        };
        switch(code, functions, key, |code, case| {
            let signature = self.module.signature(functions[case]);
            signature.params.iter().for_each(|&ty| code.zero(ty));
            code.ops().call(self.symbols.function(functions[case]));
            self.keep_results(code, &signature.results);
        });
    }

    /// Pops what a function has returned, for the frame that waits for it.
    pub(super) fn keep_results(&self, code: &mut Code, types: &[ValueType]) {
        let results = code.set_aside(types);
        if !self.module.mismatches.calls.is_empty() {
            // That frame may take a wider result, or one that is missing.
            code.ops().i32_const(0).v128_const(0);
            code.store(ValueType::V128, control::RESULTS);
        }
        for (index, (&ty, local)) in (0..).zip(types.iter().zip(results)) {
            code.store_local_at(ty, local, control::RESULTS + index * control::CELL);
        }
    }
}

/// Runs the case for the position of the key among the rising `keys`, and returns.
pub(super) fn switch(
    code: &mut Code,
    keys: &[u32],
    push_key: impl FnOnce(&mut Code),
    write_case: impl Fn(&mut Code, usize),
) {
    let Some(&first) = keys.first() else { return };
    let cases = keys.iter().map(|_| code.fresh_block(BlockType::Empty));
    let cases: Vec<Target> = cases.collect();
    let mut table = Vec::new();
    for (&key, &case) in keys.iter().zip(&cases) {
        table.resize((key - first) as usize + 1, case);
    }
    push_key(code);
    code.ops().i32_const(first as i32).i32_sub();
    code.br_table(table);
    for (position, &case) in cases.iter().enumerate().rev() {
        code.close(case);
        write_case(code, position);
        code.ops().return_();
    }
}
