//! The attributes of functions and calls, of their results and of their parameters.

use crate::library::{Ref, array, call, non_null};
use crate::{Call, Function, Module, Type};

/// What the attributes describe.
#[derive(Clone, Copy)]
pub enum Place {
    Whole,
    Result,
    Parameter(usize),
}

/// Those of one place of a function or a call.
#[derive(Clone, Copy)]
pub struct Attributes<'m> {
    module: &'m Module,
    owner: Ref,
    is_call: bool,
    index: u32,
}

impl<'m> Function<'m> {
    pub fn attributes(self, place: Place) -> Attributes<'m> {
        Attributes::new(self.module, self.raw, false, place)
    }

    /// Whether it has an attribute of the kind that is written in quotes.
    pub fn has_setting(self, name: &str) -> bool {
        let (index, start) = (self.attributes(Place::Whole).index, name.as_ptr().cast());
        !call!(LLVMGetStringAttributeAtIndex(
            self.raw,
            index,
            start,
            name.len() as u32
        ))
        .is_null()
    }

    pub fn remove_setting(self, name: &str) {
        let (index, start) = (self.attributes(Place::Whole).index, name.as_ptr().cast());
        call!(LLVMRemoveStringAttributeAtIndex(
            self.raw,
            index,
            start,
            name.len() as u32
        ));
    }
}

impl<'m> Call<'m> {
    pub fn attributes(self, place: Place) -> Attributes<'m> {
        Attributes::new(self.module, self.raw, true, place)
    }
}

/// Panics if LLVM has no attribute of that name.
fn number(name: &str) -> u32 {
    let number = call!(LLVMGetEnumAttributeKindForName(
        name.as_ptr().cast(),
        name.len()
    ));
    assert_ne!(number, 0, "LLVM has no attribute {name}");
    number
}

impl<'m> Attributes<'m> {
    /// These have a type as their value.
    const WITH_TYPE: [&'static str; 2] = ["byval", "sret"];

    fn new(module: &'m Module, owner: Ref, is_call: bool, place: Place) -> Self {
        let index = match place {
            Place::Whole => u32::MAX,
            Place::Result => 0,
            Place::Parameter(index) => index as u32 + 1,
        };
        Attributes {
            module,
            owner,
            is_call,
            index,
        }
    }

    /// `value` is 0 for an attribute that has none.
    pub fn add(self, name: &str, value: u64) {
        assert!(!Self::WITH_TYPE.contains(&name));
        self.insert(call!(LLVMCreateEnumAttribute(
            self.module.context,
            number(name),
            value
        )));
    }

    pub fn add_with_type(self, name: &str, kind: Type<'m>) {
        assert!(Self::WITH_TYPE.contains(&name));
        self.insert(call!(LLVMCreateTypeAttribute(
            self.module.context,
            number(name),
            kind.sized()
        )));
    }

    pub fn has(self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub fn type_of(self, name: &str) -> Option<Type<'m>> {
        assert!(Self::WITH_TYPE.contains(&name));
        Some(Type::new(
            self.module,
            call!(LLVMGetTypeAttributeValue(self.find(name)?)),
        ))
    }

    fn find(self, name: &str) -> Option<Ref> {
        non_null(match self.is_call {
            true => call!(LLVMGetCallSiteEnumAttribute(
                self.owner,
                self.index,
                number(name)
            )),
            false => call!(LLVMGetEnumAttributeAtIndex(
                self.owner,
                self.index,
                number(name)
            )),
        })
    }

    pub fn remove(self, name: &str) {
        match self.is_call {
            true => call!(LLVMRemoveCallSiteEnumAttribute(
                self.owner,
                self.index,
                number(name)
            )),
            false => call!(LLVMRemoveEnumAttributeAtIndex(
                self.owner,
                self.index,
                number(name)
            )),
        }
    }

    pub fn copy_from(self, other: Attributes<'m>) {
        let Attributes { owner, index, .. } = other;
        let count = match other.is_call {
            true => call!(LLVMGetCallSiteAttributeCount(owner, index)),
            false => call!(LLVMGetAttributeCountAtIndex(owner, index)),
        };
        let all = array(count, |all| match other.is_call {
            true => call!(LLVMGetCallSiteAttributes(owner, index, all)),
            false => call!(LLVMGetAttributesAtIndex(owner, index, all)),
        });
        all.into_iter().for_each(|attribute| self.insert(attribute));
    }

    fn insert(self, attribute: Ref) {
        match self.is_call {
            true => call!(LLVMAddCallSiteAttribute(self.owner, self.index, attribute)),
            false => call!(LLVMAddAttributeAtIndex(self.owner, self.index, attribute)),
        }
    }
}
