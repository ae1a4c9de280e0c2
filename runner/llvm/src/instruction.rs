//! Basic blocks and their instructions.

use std::hash::{Hash, Hasher};

use crate::library::{Ref, call, list, non_null, text};
use crate::value::class;
use crate::{Function, Module, Signature, Type, Value};

#[derive(Clone, Copy)]
pub struct Block<'m> {
    pub(crate) module: &'m Module,
    pub(crate) raw: Ref,
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Block<'_> {}

impl Hash for Block<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

class!(Instruction: Value);
class!(
    /// A `call` or an `invoke`.
    Call: Instruction
);

/// With `LLVMOpcode`'s numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Return = 1,
    Invoke = 5,
    RealRemainder = 19,
    Alloca = 26,
    Load = 27,
    Store = 28,
    GetElementPtr = 29,
    PointerToInteger = 39,
    Compare = 42,
    Phi = 44,
    Call = 45,
    CompareExchange = 56,
    AtomicUpdate = 57,
}

impl<'m> Block<'m> {
    pub fn name(self) -> String {
        Value::new(self.module, call!(LLVMBasicBlockAsValue(self.raw))).name()
    }

    pub fn function(self) -> Function<'m> {
        Function::new(self.module, call!(LLVMGetBasicBlockParent(self.raw)))
    }

    /// A branch's target for true comes first, and a switch's default.
    pub fn successors(self) -> Vec<Block<'m>> {
        let Some(last) = non_null(call!(LLVMGetBasicBlockTerminator(self.raw))) else {
            return Vec::new();
        };
        let successor = |index| Block {
            raw: call!(LLVMGetSuccessor(last, index)),
            ..self
        };
        (0..call!(LLVMGetNumSuccessors(last)))
            .map(successor)
            .collect()
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        let (first, next) = (call!(LLVMGetFirstInstruction(self.raw)), |raw| {
            call!(LLVMGetNextInstruction(raw))
        });
        list(first, next, |raw| Instruction::new(self.module, raw))
    }
}

impl<'m> Instruction<'m> {
    pub fn is(self, opcode: Opcode) -> bool {
        call!(LLVMGetInstructionOpcode(self.raw)) == opcode as i32
    }

    pub(crate) fn is_call(self) -> bool {
        self.is(Opcode::Call) || self.is(Opcode::Invoke)
    }

    pub fn block(self) -> Block<'m> {
        Block {
            module: self.module,
            raw: call!(LLVMGetInstructionParent(self.raw)),
        }
    }

    /// Its line in the source, if that is known.
    pub fn line(self) -> Option<u32> {
        Some(call!(LLVMGetDebugLocLine(self.raw))).filter(|line| *line > 0)
    }

    /// The name of its source file, which is empty if it is not known.
    pub fn file(self) -> String {
        text(|length: &mut u32| call!(LLVMGetDebugLocFilename(self.raw, &raw mut *length)))
    }

    /// What an `alloca` holds.
    pub fn allocated_type(self) -> Option<Type<'m>> {
        (self.is(Opcode::Alloca))
            .then(|| Type::new(self.module, call!(LLVMGetAllocatedType(self.raw))))
    }

    /// The one that follows it in its block.
    pub fn next(self) -> Option<Instruction<'m>> {
        let raw = non_null(call!(LLVMGetNextInstruction(self.raw)))?;
        Some(Instruction::new(self.module, raw))
    }

    pub fn operands(self) -> Vec<Value<'m>> {
        let operand = |index| Value::new(self.module, call!(LLVMGetOperand(self.raw, index)));
        (0..self.operand_count()).map(operand).collect()
    }

    /// `None` unless it is an `alloca` whose size is a constant.
    pub fn allocated_bytes(self) -> Option<u64> {
        let count = self.is(Opcode::Alloca).then(|| self.operands()[0])?;
        let kind = Type::new(self.module, call!(LLVMGetAllocatedType(self.raw)));
        count.as_integer()?.checked_mul(kind.size())
    }

    fn operand_count(self) -> u32 {
        call!(LLVMGetNumOperands(self.raw)) as u32
    }

    pub fn set_operand(self, index: usize, value: Value<'m>) {
        assert!(index < self.operand_count() as usize);
        call!(LLVMSetOperand(self.raw, index as u32, value.raw));
    }

    /// It stays in its block until the next sweep.
    pub fn erase(self) {
        self.module.erase_later(self);
    }
}

impl<'m> Call<'m> {
    pub fn callee(self) -> Value<'m> {
        Value::new(self.module, call!(LLVMGetCalledValue(self.raw)))
    }

    /// The type with which it calls, which may differ from the callee's own.
    pub fn signature(self) -> Signature<'m> {
        Signature::new(self.module, call!(LLVMGetCalledFunctionType(self.raw)))
    }

    /// This is cheaper than the whole signature.
    pub fn is_variadic(self) -> bool {
        call!(LLVMIsFunctionVarArg(call!(LLVMGetCalledFunctionType(
            self.raw
        )))) != 0
    }

    /// These are its first operands.
    pub fn arguments(self) -> Vec<Value<'m>> {
        let mut operands = self.operands();
        operands.truncate(call!(LLVMGetNumArgOperands(self.raw)) as usize);
        operands
    }
}
