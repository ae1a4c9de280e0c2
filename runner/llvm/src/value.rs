//! What all values have in common, and the casts to their classes.

use std::hash::{Hash, Hasher};

use crate::library::{Ref, call, list, non_null, text};
use crate::{Call, Function, Global, Instruction, Kind, Module, Type, Variable};

#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(crate) module: &'m Module,
    pub(crate) raw: Ref,
}

/// Declares a handle for a subclass, which has all methods of its parent's too.
macro_rules! class {
    ($(#[$documentation:meta])* $name:ident: $parent:ident) => {
        $(#[$documentation])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>($parent<'m>);

        impl<'m> $name<'m> {
            pub(crate) fn new(module: &'m $crate::Module, raw: $crate::library::Ref) -> Self {
                Self($parent::new(module, raw))
            }
        }

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $parent<'m>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}
pub(crate) use class;

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl<'m> Value<'m> {
    pub(crate) fn new(module: &'m Module, raw: Ref) -> Self {
        Value { module, raw }
    }

    /// Turns the handle of any subclass into this one.
    pub fn value(self) -> Value<'m> {
        self
    }

    pub fn kind(self) -> Type<'m> {
        Type::new(self.module, call!(LLVMTypeOf(self.raw)))
    }

    pub fn name(self) -> String {
        text(|length: &mut usize| call!(LLVMGetValueName2(self.raw, &raw mut *length)))
    }

    /// A name that is taken gets a number.
    pub fn set_name(self, name: &str) {
        call!(LLVMSetValueName2(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
    }

    pub fn is_used(self) -> bool {
        !call!(LLVMGetFirstUse(self.raw)).is_null()
    }

    /// The instructions and constants that have it as an operand, once for each time.
    pub fn users(self) -> Vec<Value<'m>> {
        let user = |usage| Value::new(self.module, call!(LLVMGetUser(usage)));
        list(
            call!(LLVMGetFirstUse(self.raw)),
            |usage| call!(LLVMGetNextUse(usage)),
            user,
        )
    }

    /// Gives all its uses to `other`. It must be an instruction or a parameter, of the same type.
    pub fn pass_uses_to(self, other: Value<'m>) {
        assert!(!self.is_constant() && self != other && self.kind() == other.kind());
        call!(LLVMReplaceAllUsesWith(self.raw, other.raw));
    }

    /// Globals are constants too.
    pub(crate) fn is_constant(self) -> bool {
        !call!(LLVMIsAConstant(self.raw)).is_null()
    }

    pub fn is_alias(self) -> bool {
        !call!(LLVMIsAGlobalAlias(self.raw)).is_null()
    }

    /// What an alias stands for.
    pub fn aliased(self) -> Option<Value<'m>> {
        (self.is_alias()).then(|| Value::new(self.module, call!(LLVMAliasGetAliasee(self.raw))))
    }

    pub fn is_parameter(self) -> bool {
        !call!(LLVMIsAArgument(self.raw)).is_null()
    }

    pub fn as_global(self) -> Option<Global<'m>> {
        let raw = non_null(call!(LLVMIsAGlobalValue(self.raw)))?;
        Some(Global::new(self.module, raw))
    }

    pub fn as_variable(self) -> Option<Variable<'m>> {
        let raw = non_null(call!(LLVMIsAGlobalVariable(self.raw)))?;
        Some(Variable::new(self.module, raw))
    }

    pub fn as_integer(self) -> Option<u64> {
        let constant = non_null(call!(LLVMIsAConstantInt(self.raw)))?;
        matches!(self.kind().kind(), Kind::Integer { bits: ..=64 })
            .then(|| call!(LLVMConstIntGetZExtValue(constant)))
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        let raw = non_null(call!(LLVMIsAFunction(self.raw)))?;
        Some(Function::new(self.module, raw))
    }

    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        let raw = non_null(call!(LLVMIsAInstruction(self.raw)))?;
        Some(Instruction::new(self.module, raw))
    }

    pub fn as_call(self) -> Option<Call<'m>> {
        let is_call = self.as_instruction()?.is_call();
        is_call.then(|| Call::new(self.module, self.raw))
    }
}
