//! Functions and global variables.

use crate::library::{call, list};
use crate::value::class;
use crate::{Block, Call, Instruction, Signature, Type, Value};

/// `LLVMAttributeFunctionIndex`.
const OF_FUNCTION: u32 = u32::MAX;

class!(
    /// What has a symbol.
    Global: Value
);
class!(Function: Global);
class!(Variable: Global);

/// With `LLVMLinkage`'s numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External = 0,
    AvailableExternally = 1,
    Weak = 5,
    Internal = 8,
    Private = 9,
    Common = 14,
}

impl Global<'_> {
    pub fn is_declaration(self) -> bool {
        call!(LLVMIsDeclaration(self.raw)) != 0
    }

    pub fn has_linkage(self, linkage: Linkage) -> bool {
        call!(LLVMGetLinkage(self.raw)) == linkage as i32
    }

    /// Whether other objects cannot refer to it.
    pub fn is_local(self) -> bool {
        self.has_linkage(Linkage::Internal) || self.has_linkage(Linkage::Private)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        call!(LLVMSetLinkage(self.raw, linkage as i32));
    }
}

impl<'m> Variable<'m> {
    /// The type of what it holds. The variable itself is a pointer.
    pub fn content_type(self) -> Type<'m> {
        Type::new(self.module, call!(LLVMGlobalGetValueType(self.raw)))
    }

    pub fn alignment(self) -> u32 {
        call!(LLVMPreferredAlignmentOfGlobal(
            self.module.layout(),
            self.raw
        ))
    }
}

impl<'m> Function<'m> {
    pub fn signature(self) -> Signature<'m> {
        Signature::new(self.module, call!(LLVMGlobalGetValueType(self.raw)))
    }

    /// The entry comes first.
    pub fn blocks(self) -> Vec<Block<'m>> {
        let (module, next) = (self.module, |raw| call!(LLVMGetNextBasicBlock(raw)));
        list(call!(LLVMGetFirstBasicBlock(self.raw)), next, |raw| Block {
            module,
            raw,
        })
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        Vec::from_iter(self.blocks().into_iter().flat_map(Block::instructions))
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Call<'m>> {
        let calls = self.users().into_iter().filter_map(Value::as_call);
        let mut seen = std::collections::HashSet::new();
        Vec::from_iter(calls.filter(|it| it.callee() == self.value() && seen.insert(it.raw)))
    }

    /// Whether it has an attribute of the kind that is written in quotes.
    pub fn has_setting(self, name: &str) -> bool {
        let (start, length) = (name.as_ptr().cast(), name.len() as u32);
        !call!(LLVMGetStringAttributeAtIndex(
            self.raw,
            OF_FUNCTION,
            start,
            length
        ))
        .is_null()
    }

    /// At the next sweep, `other` gets all its uses, and it is deleted.
    pub fn replace_with(self, other: Function<'m>) {
        self.module.replace_later(self, other);
    }
}
