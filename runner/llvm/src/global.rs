//! Functions and global variables.

use crate::library::{array, c_string, call, list, non_null};
use crate::value::class;
use crate::{Block, Call, Instruction, Place, Signature, Type, Value};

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
    LinkOnceAny = 2,
    LinkOnce = 3,
    Weak = 5,
    Internal = 8,
    Private = 9,
    ExternalWeak = 12,
    Common = 14,
}

impl<'m> Global<'m> {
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

    /// Whether the linker may put a different definition in its place.
    pub fn is_replaceable(self) -> bool {
        self.has_linkage(Linkage::Weak) || self.has_linkage(Linkage::LinkOnceAny)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        call!(LLVMSetLinkage(self.raw, linkage as i32));
    }

    /// `other` gets its name and its linkage now, and its uses at the next sweep, which deletes it.
    /// A function must have no body.
    pub fn give_way_to(self, other: Global<'m>) {
        let name = self.name();
        self.set_name("");
        other.set_name(&name);
        call!(LLVMSetLinkage(other.raw, call!(LLVMGetLinkage(self.raw))));
        call!(LLVMSetVisibility(
            other.raw,
            call!(LLVMGetVisibility(self.raw))
        ));
        call!(LLVMSetComdat(other.raw, call!(LLVMGetComdat(self.raw))));
        self.replace_with(other);
    }

    /// The direct calls of it.
    pub fn calls(self) -> Vec<Call<'m>> {
        let calls = self.users().into_iter().filter_map(Value::as_call);
        let mut seen = std::collections::HashSet::new();
        Vec::from_iter(calls.filter(|it| it.callee() == self.value() && seen.insert(it.raw)))
    }

    /// At the next sweep, `other` stands for its address. Direct calls, aliases and `exempt` keep it.
    pub fn replace_address_with(self, other: Function<'m>, exempt: &[(Instruction<'m>, usize)]) {
        let callees = (self.calls().into_iter()).map(|call| (*call, call.operands().len() - 1));
        let operands = callees.chain(exempt.iter().copied()).map(|(user, index)| {
            assert!(user.operands()[index] == self.value());
            (user.raw, index as u32)
        });
        let aliases = self.users().into_iter().filter(|it| it.is_alias());
        let kept = operands.chain(aliases.map(|alias| (alias.raw, 0)));
        (self.module).replace_later(self, *other, Some(kept.collect()));
    }

    /// Like [`Self::give_way_to`], but `other` keeps its own symbol.
    pub fn replace_with(self, other: Global<'m>) {
        self.module.replace_later(self, other, None);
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

    pub fn set_alignment(self, bytes: u32) {
        assert!(bytes.is_power_of_two());
        call!(LLVMSetAlignment(self.raw, bytes));
    }

    pub fn set_section(self, name: &str) {
        let name = c_string(name);
        call!(LLVMSetSection(self.raw, name.as_ptr()));
    }

    pub fn initializer(self) -> Option<Value<'m>> {
        Some(Value::new(
            self.module,
            non_null(call!(LLVMGetInitializer(self.raw)))?,
        ))
    }

    pub fn is_thread_local(self) -> bool {
        call!(LLVMIsThreadLocal(self.raw)) != 0
    }

    pub fn make_thread_local(self) {
        call!(LLVMSetThreadLocal(self.raw, 1));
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

    pub fn is_intrinsic(self) -> bool {
        call!(LLVMGetIntrinsicID(self.raw)) != 0
    }

    pub fn parameters(self) -> Vec<Value<'m>> {
        let all = array(call!(LLVMCountParams(self.raw)), |all| {
            call!(LLVMGetParams(self.raw, all))
        });
        Vec::from_iter(all.into_iter().map(|raw| Value::new(self.module, raw)))
    }

    /// Moves its symbol, its body and the attributes of the whole to a function of another type, which
    /// gets its uses at the next sweep. The caller must pass on the uses of the old parameters.
    pub fn with_signature(self, signature: &Signature<'m>) -> Function<'m> {
        let new = self.module.add_function("", signature);
        new.attributes(Place::Whole)
            .copy_from(self.attributes(Place::Whole));
        if !self.is_declaration() {
            call!(LLVMSetSubprogram(
                new.raw,
                call!(LLVMGetSubprogram(self.raw))
            ));
        }
        for block in self.blocks() {
            call!(LLVMRemoveBasicBlockFromParent(block.raw));
            call!(LLVMAppendExistingBasicBlock(new.raw, block.raw));
        }
        self.give_way_to(*new);
        new
    }
}
