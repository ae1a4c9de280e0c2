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

use wasm_encoder::BlockType;
use wasmparser::Operator;

use super::Emitter;
use crate::ValueType;
use crate::body::{Body, Callee, Kind, Op};
use crate::code::{Extra, Target};
use crate::shortcuts::Shortcut;

impl Emitter<'_> {
    pub(super) fn original_call(&mut self, op: &Op, callee: Callee) {
        let (module, symbols) = (self.module, self.symbols);
        let (params, ways): (_, Vec<(Option<u32>, u32, &Shortcut)>);
        let own;
        match callee {
            Callee::Function(function) => {
                own = (function == self.function).then(|| Shortcut::of(module, function));
                params = module.signature(function).params.clone();
                ways = own
                    .iter()
                    .flatten()
                    .map(|it| (None, function, it))
                    .collect();
            }
            Callee::Indirect(ty) => {
                let signature = &module.signatures[ty as usize];
                let is_first_table = matches!(
                    self.body.operator(op),
                    Some(Operator::CallIndirect { table_index: 0, .. })
                );
                let leaves = symbols
                    .leaves
                    .of_type(signature)
                    .iter()
                    .filter(|_| is_first_table);
                params = [&signature.params[..], &[ValueType::I32]].concat();
                ways = leaves
                    .map(|it| (Some(it.slot), it.function, &it.shortcut))
                    .collect();
            }
        }
        if ways.is_empty() {
            return self.plain_call(op, callee);
        }
        let operands = self.code.set_aside(&params);
        let done = self
            .code
            .fresh_block(symbols.yielding(module.results(callee)));
        for (slot, function, shortcut) in ways {
            let long = self.code.fresh_block(BlockType::Empty);
            if let Some(slot) = slot {
                let mut ops = self.code.ops();
                ops.local_get(operands[params.len() - 1])
                    .i32_const(slot as i32)
                    .i32_ne();
                self.code.br_if(long);
            }
            self.shortcut(function, shortcut, &operands, long);
            self.code.br(done);
            self.code.close(long);
        }
        for operand in operands {
            self.code.ops().local_get(operand);
        }
        self.plain_call(op, callee);
        self.code.close(done);
    }

    fn plain_call(&mut self, op: &Op, callee: Callee) {
        match callee {
            Callee::Function(callee) => self.call(self.symbols.function(callee)),
            Callee::Indirect(_) => self.code.raw(self.body.encoding(op)),
        }
    }

    /// Leaves the callee's result, or branches to `long`.
    fn shortcut(&mut self, callee: u32, shortcut: &Shortcut, arguments: &[u32], long: Target) {
        let body = &self.module.bodies[callee as usize];
        let arguments = &arguments[..self.module.signature(callee).params.len()];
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
                self.code.raw(body.encoding(op));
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
