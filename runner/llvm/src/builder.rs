//! Makes new instructions.

use std::ffi::c_char;

use crate::library::{Ref, call};
use crate::{Instruction, Kind, Module, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

/// LLVM folds constant operands at once and trusts their types, so the methods check those.
pub struct Builder<'m> {
    module: &'m Module,
    raw: Ref,
}

impl<'m> Builder<'m> {
    /// What it makes has the source location of `instruction`.
    pub fn before(instruction: Instruction<'m>) -> Self {
        let module = instruction.module;
        let raw = call!(LLVMCreateBuilderInContext(module.context));
        call!(LLVMPositionBuilderBefore(raw, instruction.raw));
        Builder { module, raw }
    }

    fn made(&self, raw: Ref) -> Value<'m> {
        Value::new(self.module, raw)
    }

    pub fn load(&self, kind: Type<'m>, address: Value<'m>) -> Value<'m> {
        self.made(call!(LLVMBuildLoad2(
            self.raw,
            kind.sized(),
            address.raw,
            UNNAMED
        )))
    }

    pub fn store(&self, value: Value<'m>, address: Value<'m>) {
        value.kind().sized();
        call!(LLVMBuildStore(self.raw, value.raw, address.raw));
    }

    pub fn is_null(&self, pointer: Value<'m>) -> Value<'m> {
        assert_eq!(pointer.kind().kind(), Kind::Pointer);
        self.made(call!(LLVMBuildIsNull(self.raw, pointer.raw, UNNAMED)))
    }

    pub fn select(&self, condition: Value<'m>, then: Value<'m>, otherwise: Value<'m>) -> Value<'m> {
        assert!(
            condition.kind().kind() == Kind::Integer { bits: 1 } && then.kind() == otherwise.kind()
        );
        self.made(call!(LLVMBuildSelect(
            self.raw,
            condition.raw,
            then.raw,
            otherwise.raw,
            UNNAMED
        )))
    }

    /// The bits of a number or of a vector, as an integer that is cut or zero-extended to `bits`.
    pub fn bits_of(&self, value: Value<'m>, bits: u32) -> Value<'m> {
        let integer = match value.kind().kind() {
            Kind::Integer { .. } => value.raw,
            Kind::Real | Kind::Vector => {
                let kind = self.module.integer_type(value.kind().bits());
                call!(LLVMBuildBitCast(self.raw, value.raw, kind.raw, UNNAMED))
            }
            other => panic!("{other:?} is not a number"),
        };
        let kind = self.module.integer_type(bits);
        self.made(call!(LLVMBuildIntCast2(
            self.raw, integer, kind.raw, 0, UNNAMED
        )))
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        call!(LLVMDisposeBuilder(self.raw));
    }
}
