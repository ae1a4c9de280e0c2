//! Makes new instructions.

use std::ffi::c_char;

use crate::library::{Ref, call, non_null};
use crate::{Call, Function, Instruction, Kind, Module, Opcode, Place, Signature, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

/// On integers, with `LLVMOpcode`'s numbers.
#[derive(Clone, Copy)]
pub enum Operation {
    ShiftLeft = 20,
    ShiftRight = 21,
    And = 23,
    Or = 24,
}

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

    /// Gives a declaration a body of one block.
    pub fn body_of(function: Function<'m>) -> Self {
        assert!(function.is_declaration());
        let module = function.module;
        let raw = call!(LLVMCreateBuilderInContext(module.context));
        let block = call!(LLVMAppendBasicBlockInContext(
            module.context,
            function.raw,
            UNNAMED
        ));
        call!(LLVMPositionBuilderAtEnd(raw, block));
        Builder { module, raw }
    }

    /// Before all of a function's instructions.
    pub fn at_start_of(function: Function<'m>) -> Self {
        let entry = function.blocks()[0];
        Builder::before(Instruction::new(
            function.module,
            non_null(call!(LLVMGetFirstInstruction(entry.raw))).expect("the entry is not empty"),
        ))
    }

    /// A new variable in the function's frame.
    pub fn local(&self, kind: Type<'m>) -> Value<'m> {
        let function = call!(LLVMGetBasicBlockParent(call!(LLVMGetInsertBlock(self.raw))));
        let entry = call!(LLVMGetFirstBasicBlock(function));
        let is_empty = call!(LLVMGetFirstInstruction(entry)).is_null();
        let start = (!is_empty).then(|| Builder::at_start_of(Function::new(self.module, function)));
        self.made(call!(LLVMBuildAlloca(
            start.as_ref().unwrap_or(self).raw,
            kind.sized(),
            UNNAMED
        )))
    }

    /// `None` is for a function without a result.
    pub fn leave(&self, result: Option<Value<'m>>) {
        match result {
            Some(result) => call!(LLVMBuildRet(self.raw, result.raw)),
            None => call!(LLVMBuildRetVoid(self.raw)),
        };
    }

    pub fn call(&self, callee: Function<'m>, arguments: &[Value<'m>]) -> Call<'m> {
        self.call_as(&callee.signature(), callee.value(), arguments)
    }

    pub fn call_as(
        &self,
        signature: &Signature<'m>,
        callee: Value<'m>,
        arguments: &[Value<'m>],
    ) -> Call<'m> {
        self.call_with(signature, callee, arguments, &[], None)
    }

    /// A call that stands for `old`: it unwinds to the same place, and has the attributes of the whole.
    /// If `old` is an `invoke`, it ends the block too.
    pub fn call_like(
        &self,
        old: Call<'m>,
        signature: &Signature<'m>,
        callee: Value<'m>,
        arguments: &[Value<'m>],
    ) -> Call<'m> {
        let bundles = 0..call!(LLVMGetNumOperandBundles(old.raw));
        let bundles =
            Vec::from_iter(bundles.map(|index| call!(LLVMGetOperandBundleAtIndex(old.raw, index))));
        let targets = (old.is(Opcode::Invoke)).then(|| {
            (
                call!(LLVMGetNormalDest(old.raw)),
                call!(LLVMGetUnwindDest(old.raw)),
            )
        });
        let new = self.call_with(signature, callee, arguments, &bundles, targets);
        for bundle in bundles {
            call!(LLVMDisposeOperandBundle(bundle));
        }
        new.attributes(Place::Whole)
            .copy_from(old.attributes(Place::Whole));
        new
    }

    fn call_with(
        &self,
        signature: &Signature<'m>,
        callee: Value<'m>,
        arguments: &[Value<'m>],
        bundles: &[Ref],
        targets: Option<(Ref, Ref)>,
    ) -> Call<'m> {
        let arguments = Vec::from_iter(arguments.iter().map(|it| it.raw));
        let (builder, signature, callee) = (self.raw, signature.raw(), callee.raw);
        let (given, count) = (arguments.as_ptr(), arguments.len() as u32);
        let (bundles, bundle_count) = (bundles.as_ptr(), bundles.len() as u32);
        Call::new(
            self.module,
            match targets {
                None => call!(LLVMBuildCallWithOperandBundles(
                    builder,
                    signature,
                    callee,
                    given,
                    count,
                    bundles,
                    bundle_count,
                    UNNAMED
                )),
                Some((then, catch)) => call!(LLVMBuildInvokeWithOperandBundles(
                    builder,
                    signature,
                    callee,
                    given,
                    count,
                    then,
                    catch,
                    bundles,
                    bundle_count,
                    UNNAMED
                )),
            },
        )
    }

    pub fn compute(&self, left: Value<'m>, operation: Operation, right: Value<'m>) -> Value<'m> {
        assert!(matches!(left.kind().kind(), Kind::Integer { .. }) && left.kind() == right.kind());
        self.made(call!(LLVMBuildBinOp(
            self.raw,
            operation as i32,
            left.raw,
            right.raw,
            UNNAMED
        )))
    }

    /// A struct of these fields.
    pub fn assemble(&self, kind: Type<'m>, fields: &[Value<'m>]) -> Value<'m> {
        assert!(
            kind.kind() == Kind::Struct
                && kind
                    .parts()
                    .into_iter()
                    .eq(fields.iter().map(|it| (it.kind(), 1)))
        );
        (0..)
            .zip(fields)
            .fold(kind.zero(), |whole, (index, field)| {
                self.made(call!(LLVMBuildInsertValue(
                    self.raw, whole.raw, field.raw, index, UNNAMED
                )))
            })
    }

    /// Turns an integer or a pointer into another, which is cut or sign-extended. `None` for other types.
    pub fn convert(&self, value: Value<'m>, kind: Type<'m>) -> Option<Value<'m>> {
        let resize =
            |raw, kind: Type| call!(LLVMBuildIntCast2(self.raw, raw, kind.raw, 1, UNNAMED));
        Some(self.made(match (value.kind().kind(), kind.kind()) {
            _ if value.kind() == kind => value.raw,
            (Kind::Integer { .. }, Kind::Integer { .. }) => resize(value.raw, kind),
            (Kind::Pointer, Kind::Integer { .. }) => {
                call!(LLVMBuildPtrToInt(self.raw, value.raw, kind.raw, UNNAMED))
            }
            (Kind::Integer { .. }, Kind::Pointer) => {
                let whole = resize(value.raw, self.module.integer_type(kind.bits()));
                call!(LLVMBuildIntToPtr(self.raw, whole, kind.raw, UNNAMED))
            }
            _ => return None,
        }))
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

    /// The optimizer cannot know what it gives.
    pub fn load_volatile(&self, kind: Type<'m>, address: Value<'m>) -> Value<'m> {
        let load = self.load(kind, address);
        call!(LLVMSetVolatile(load.raw, 1));
        load
    }

    pub fn store(&self, value: Value<'m>, address: Value<'m>) -> Instruction<'m> {
        value.kind().sized();
        Instruction::new(
            self.module,
            call!(LLVMBuildStore(self.raw, value.raw, address.raw)),
        )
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
