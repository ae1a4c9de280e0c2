//! Types, and the constants that are made from them.

use crate::library::{Ref, array, call};
use crate::{Module, Value};

#[derive(Clone, Copy)]
pub struct Type<'m> {
    pub(crate) module: &'m Module,
    pub(crate) raw: Ref,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Integer {
        bits: u32,
    },
    Real,
    Pointer,
    Vector,
    Array,
    Struct,
    /// Such as a label or metadata, which have no size.
    Other,
}

/// The type of a function or of a call.
#[derive(Clone, PartialEq)]
pub struct Signature<'m> {
    pub result: Type<'m>,
    pub parameters: Vec<Type<'m>>,
    pub is_variadic: bool,
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Module {
    pub fn integer_type(&self, bits: u32) -> Type<'_> {
        Type::new(self, call!(LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn void_type(&self) -> Type<'_> {
        Type::new(self, call!(LLVMVoidTypeInContext(self.context)))
    }

    pub fn pointer_type(&self) -> Type<'_> {
        Type::new(self, call!(LLVMPointerTypeInContext(self.context, 0)))
    }

    pub fn integer(&self, bits: u32, value: u64) -> Value<'_> {
        Value::new(
            self,
            call!(LLVMConstInt(self.integer_type(bits).raw, value, 0)),
        )
    }
}

impl<'m> Type<'m> {
    pub(crate) fn new(module: &'m Module, raw: Ref) -> Self {
        Type { module, raw }
    }

    pub fn kind(self) -> Kind {
        // These are `LLVMTypeKind`'s numbers.
        match call!(LLVMGetTypeKind(self.raw)) {
            0 => Kind::Void,
            1..=6 | 18 => Kind::Real,
            8 => Kind::Integer {
                bits: call!(LLVMGetIntTypeWidth(self.raw)),
            },
            10 => Kind::Struct,
            11 => Kind::Array,
            12 => Kind::Pointer,
            13 => Kind::Vector,
            _ => Kind::Other,
        }
    }

    /// Panics for a type that no variable can have.
    pub(crate) fn sized(self) -> Ref {
        assert!(!matches!(self.kind(), Kind::Void | Kind::Other));
        self.raw
    }

    /// In bytes, with padding.
    pub fn size(self) -> u64 {
        call!(LLVMABISizeOfType(self.module.layout(), self.sized()))
    }

    pub fn alignment(self) -> u32 {
        call!(LLVMABIAlignmentOfType(self.module.layout(), self.sized()))
    }

    /// The types of a struct's fields or an array's elements, each with how often it stands in a row.
    pub fn parts(self) -> Vec<(Type<'m>, u64)> {
        let part = |raw| Type::new(self.module, raw);
        match self.kind() {
            Kind::Array => vec![(
                part(call!(LLVMGetElementType(self.raw))),
                call!(LLVMGetArrayLength2(self.raw)),
            )],
            Kind::Struct => {
                let count = call!(LLVMCountStructElementTypes(self.raw));
                let fields = array(count, |all| call!(LLVMGetStructElementTypes(self.raw, all)));
                Vec::from_iter(fields.into_iter().map(|raw| (part(raw), 1)))
            }
            _ => Vec::new(),
        }
    }

    /// Without padding.
    pub(crate) fn bits(self) -> u32 {
        call!(LLVMSizeOfTypeInBits(self.module.layout(), self.sized())) as u32
    }

    pub fn array(self, count: u64) -> Type<'m> {
        Type::new(self.module, call!(LLVMArrayType2(self.sized(), count)))
    }

    pub fn vector(self, count: u32) -> Type<'m> {
        assert!(count > 0 && matches!(self.kind(), Kind::Integer { .. } | Kind::Real));
        Type::new(self.module, call!(LLVMVectorType(self.raw, count)))
    }

    pub fn zero(self) -> Value<'m> {
        Value::new(self.module, call!(LLVMConstNull(self.sized())))
    }
}

impl<'m> Signature<'m> {
    pub fn fixed(result: Type<'m>, parameters: impl IntoIterator<Item = Type<'m>>) -> Self {
        Signature {
            result,
            parameters: parameters.into_iter().collect(),
            is_variadic: false,
        }
    }

    pub(crate) fn raw(&self) -> Ref {
        let parameters = Vec::from_iter(self.parameters.iter().map(|it| it.raw));
        let (count, is_variadic) = (parameters.len() as u32, self.is_variadic.into());
        call!(LLVMFunctionType(
            self.result.raw,
            parameters.as_ptr(),
            count,
            is_variadic
        ))
    }

    pub(crate) fn new(module: &'m Module, raw: Ref) -> Self {
        let count = call!(LLVMCountParamTypes(raw));
        let parameters = array(count, |all| call!(LLVMGetParamTypes(raw, all)));
        Signature {
            result: Type::new(module, call!(LLVMGetReturnType(raw))),
            parameters: Vec::from_iter(parameters.into_iter().map(|it| Type::new(module, it))),
            is_variadic: call!(LLVMIsFunctionVarArg(raw)) != 0,
        }
    }
}
