//! Strings, aggregates and the other constants that are made of parts.

use crate::library::{call, non_null, text};
use crate::{Global, Module, Value};

impl Module {
    /// An array of these bytes and a zero.
    pub fn text(&self, text: &str) -> Value<'_> {
        let (start, length) = (text.as_ptr().cast(), text.len());
        Value::new(
            self,
            call!(LLVMConstStringInContext2(self.context, start, length, 0)),
        )
    }

    pub fn structure<'m>(&'m self, fields: &[Value<'m>]) -> Value<'m> {
        assert!(fields.iter().all(|it| it.is_constant()));
        let fields = Vec::from_iter(fields.iter().map(|it| it.raw));
        let (start, count) = (fields.as_ptr(), fields.len() as u32);
        Value::new(
            self,
            call!(LLVMConstStructInContext(self.context, start, count, 0)),
        )
    }
}

impl<'m> Value<'m> {
    pub fn is_null(self) -> bool {
        call!(LLVMIsNull(self.raw)) != 0
    }

    /// An array of bytes, without the zero at its end.
    pub fn as_text(self) -> Option<String> {
        let array = non_null(call!(LLVMIsAConstantDataArray(self.raw)))?;
        let array = Some(array).filter(|it| call!(LLVMIsConstantString(*it)) != 0)?;
        let bytes = text(|length: &mut usize| call!(LLVMGetAsString(array, &raw mut *length)));
        Some(bytes.strip_suffix('\0')?.into())
    }

    /// The fields of a constant aggregate, or the operands of a constant expression.
    pub fn parts(self) -> Vec<Value<'m>> {
        if !self.is_constant() || self.as_global().is_some() {
            return Vec::new();
        }
        let part = |index| Value::new(self.module, call!(LLVMGetOperand(self.raw, index)));
        (0..call!(LLVMGetNumOperands(self.raw)) as u32)
            .map(part)
            .collect()
    }

    /// The global that it is, or those that a constant is made from.
    pub fn globals(self) -> Vec<Global<'m>> {
        let of_parts = self.parts().into_iter().flat_map(Value::globals);
        self.as_global().into_iter().chain(of_parts).collect()
    }
}
