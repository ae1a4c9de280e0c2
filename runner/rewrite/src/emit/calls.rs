//! Calls, with the callee's [shortcuts](crate::shortcuts) in front of them.
//!
//! ```wat
//! call $fibonacci             block $done (result i32)
//!                               block $long
//!                                 br_if $long (i32.ge_s (local.get $n) (i32.const 2))
//!                                 br $done (local.get $n)
//!                               end
//!                               call $fibonacci (local.get $n)
//!                             end
//! ```

use rove_abi::closure;
use wasm_encoder::{BlockType, HeapType, RefType, ValType};

use super::Emitter;
use crate::body::{Body, Callee, Kind, Op};
use crate::code::{Extra, Hint, Target};
use crate::narrowing::Found;
use crate::shortcuts::{Callees, Shortcut};
use crate::{ValueType, control};

impl Emitter<'_> {
    pub(super) fn original_call(&mut self, op: &Op, callee: Callee) {
        let (module, symbols) = (self.module, self.symbols);
        if let (Callee::Indirect(_), Some(global)) = (callee, symbols.closure)
            && self.body.calls_first_table(op)
        {
            self.open_closure(global);
        }
        match callee {
            Callee::Function(function)
                if function == self.function
                    && let Some(shortcut) = Shortcut::of(module, function) =>
            {
                self.recursive_call(op, &shortcut);
            }
            Callee::Indirect(ty)
                if let Some(callees) = symbols.callees.get(&module.signatures[ty as usize])
                    && self.body.calls_first_table(op) =>
            {
                self.table_call(op, ty, callees);
            }
            _ => self.plain_call(op, callee, &[]),
        }
    }

    /// If the pointer on the stack is a closure, puts it into `global`, and leaves its function's slot.
    fn open_closure(&mut self, global: u32) {
        let slot = self.code.extra(Extra::Scratch(0), ValueType::I64);
        self.code.ops().local_tee(slot).i64_const(0).i64_lt_s();
        self.code.hint(Hint::Rarely).when();
        let mut ops = self.code.ops();
        ops.local_get(slot).global_set(global);
        ops.local_get(slot)
            .i64_const((1 << closure::SLOT_BITS) - 1)
            .i64_and()
            .local_set(slot);
        self.code.end();
        self.code.ops().local_get(slot);
    }

    fn recursive_call(&mut self, op: &Op, shortcut: &Shortcut) {
        let signature = self.module.signature(self.function);
        let arguments = self.code.set_aside(&signature.params);
        let done = (self.code).fresh_block(self.symbols.yielding(&signature.results));
        let long = self.code.fresh_block(BlockType::Empty);
        self.shortcut(self.function, shortcut, &arguments, long);
        self.code.br(done);
        self.code.close(long);
        self.plain_call(op, Callee::Function(self.function), &arguments);
        self.code.close(done);
    }

    fn table_call(&mut self, op: &Op, ty: u32, callees: &Callees) {
        let signature = &self.module.signatures[ty as usize];
        let slot_type = self.module.slot_type();
        let operands = (self.code).set_aside(&[&signature.params[..], &[slot_type]].concat());
        let (arguments, slot) = (
            &operands[..operands.len() - 1],
            operands[operands.len() - 1],
        );
        let done = (self.code).fresh_block(self.symbols.yielding(&signature.results));
        for leaf in &callees.leaves {
            let other = self.code.fresh_block(BlockType::Empty);
            let mut ops = self.code.integers(slot_type);
            ops.get(slot).constant(leaf.slot as i64).ne();
            self.code.br_if(other);
            self.shortcut(leaf.function, &leaf.shortcut, arguments, other);
            self.code.br(done);
            self.code.close(other);
        }
        if callees.has_others {
            self.plain_call(op, Callee::Indirect(ty), &operands);
        } else if self.adapter(op, ty).is_some() {
            self.code.cold();
            self.plain_call(op, Callee::Indirect(ty), &operands);
        } else {
            // The call can only trap, so no register has to be saved around it.
            self.code.cold();
            self.plain_call(op, Callee::Indirect(ty), &operands);
            self.code.ops().unreachable();
        }
        self.code.close(done);
    }

    fn plain_call(&mut self, op: &Op, callee: Callee, set_aside: &[u32]) {
        self.code.get_all(set_aside);
        match callee {
            Callee::Function(callee) => self.call(self.symbols.function(callee)),
            Callee::Indirect(ty) => match self.adapter(op, ty) {
                Some(adapter) => self.call_or_adapt(ty, adapter),
                None => self.code.raw(self.body.encoding(op)),
            },
        }
    }

    fn adapter(&self, op: &Op, ty: u32) -> Option<u32> {
        let position = self.module.mismatches.position(self.module, ty)?;
        (self.body.calls_first_table(op)).then(|| self.symbols.adapter(position))
    }

    /// Tests the callee's type as `call_indirect` does, but goes to the adapter in place of a trap.
    fn call_or_adapt(&mut self, ty: u32, adapter: u32) {
        let signature = &self.module.signatures[ty as usize];
        let types = [&signature.params[..], &[self.module.slot_type()]].concat();
        let operands = self.code.set_aside(&types);
        let done = (self.code).fresh_block(self.symbols.yielding(&signature.results));
        let differs = self.code.fresh_block(BlockType::Result(ValType::FUNCREF));
        let matching = RefType {
            nullable: false,
            heap_type: HeapType::Concrete(ty),
        };
        self.code.get_all(&operands);
        let mut ops = self.code.ops();
        ops.table_get(0)
            .br_on_cast_fail(0, RefType::FUNCREF, matching);
        ops.call_ref(ty);
        self.code.br(done);
        self.code.close(differs);
        self.code.ops().drop();
        self.code.cold();
        let (arguments, slot) = operands.split_at(signature.params.len());
        (self.code).store_local_at(self.module.slot_type(), slot[0], control::CALLEE_SLOT);
        self.code.get_all(arguments);
        self.call(adapter);
        self.code.close(done);
    }

    /// Leaves the callee's result, or branches to `long`.
    fn shortcut(&mut self, callee: u32, shortcut: &Shortcut, arguments: &[u32], long: Target) {
        let body = &self.module.bodies[callee as usize];
        for index in shortcut.ops() {
            if let Kind::LocalGet(local) = body.ops[index].kind {
                match arguments.get(local as usize) {
                    Some(&argument) => _ = self.code.ops().local_get(argument),
                    None => self.code.zero(body.locals[local as usize]),
                }
                let copy = self.borrowed(body, local);
                self.code.ops().local_set(copy);
            }
        }
        if let Some((test, condition)) = &shortcut.test {
            self.stretch(body, test);
            if *condition {
                self.code.ops().i32_eqz();
            }
            self.code.br_if(long);
        }
        self.stretch(body, &shortcut.rest);
    }

    fn stretch(&mut self, body: &Body, ops: &[usize]) {
        for op in ops.iter().map(|&index| &body.ops[index]) {
            let (Kind::LocalGet(local) | Kind::LocalSet(local)) = op.kind else {
                self.copy_with(body.encoding(op), Found::Whole, 0);
                continue;
            };
            let copy = self.borrowed(body, local);
            match op.kind {
                Kind::LocalGet(_) => self.code.ops().local_get(copy),
                _ if body.is_tee(op) => self.code.ops().local_tee(copy),
                _ => self.code.ops().local_set(copy),
            };
        }
    }

    fn borrowed(&mut self, callee: &Body, local: u32) -> u32 {
        (self.code).extra(Extra::Borrowed(local), callee.locals[local as usize])
    }
}
