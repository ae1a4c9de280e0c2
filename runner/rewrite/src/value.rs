//! The values that a frame or a global can hold.

use serde::{Deserialize, Serialize};
use wasm_encoder::ValType;
use wasmparser::{AbstractHeapType, HeapType};

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    I32,
    I64,
    F32,
    F64,
    V128,
    Exception,
}

/// A value, as bits. Wide ones are given as their low and high halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    I32(u32),
    I64(u64),
    F32(u32),
    F64(u64),
    V128([u64; 2]),
    /// An `exnref`: 32 bits for its tag's index plus one (0 for null), then the payload, packed.
    Exception([u64; 2]),
}

impl ValueType {
    /// `None` for references other than `exnref`.
    pub(crate) fn of(ty: wasmparser::ValType) -> Option<ValueType> {
        Some(match ty {
            wasmparser::ValType::I32 => ValueType::I32,
            wasmparser::ValType::I64 => ValueType::I64,
            wasmparser::ValType::F32 => ValueType::F32,
            wasmparser::ValType::F64 => ValueType::F64,
            wasmparser::ValType::V128 => ValueType::V128,
            wasmparser::ValType::Ref(reference) => match reference.heap_type() {
                HeapType::Abstract {
                    ty: AbstractHeapType::Exn | AbstractHeapType::NoExn,
                    ..
                } => ValueType::Exception,
                _ => return None,
            },
        })
    }

    /// The type that stands for this one in the rewritten module.
    pub(crate) fn lowered(self) -> ValType {
        match self {
            ValueType::I32 => ValType::I32,
            ValueType::I64 => ValType::I64,
            ValueType::F32 => ValType::F32,
            ValueType::F64 => ValType::F64,
            ValueType::V128 | ValueType::Exception => ValType::V128,
        }
    }

    pub(crate) fn bytes(self) -> u32 {
        match self {
            ValueType::I32 | ValueType::F32 => 4,
            ValueType::I64 | ValueType::F64 => 8,
            ValueType::V128 | ValueType::Exception => 16,
        }
    }
}

impl std::fmt::Display for ValueType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            ValueType::I32 => "i32",
            ValueType::I64 => "i64",
            ValueType::F32 => "f32",
            ValueType::F64 => "f64",
            ValueType::V128 => "v128",
            ValueType::Exception => "exnref",
        })
    }
}

impl Value {
    pub fn ty(self) -> ValueType {
        match self {
            Value::I32(_) => ValueType::I32,
            Value::I64(_) => ValueType::I64,
            Value::F32(_) => ValueType::F32,
            Value::F64(_) => ValueType::F64,
            Value::V128(_) => ValueType::V128,
            Value::Exception(_) => ValueType::Exception,
        }
    }

    pub(crate) fn to_bits(self) -> u128 {
        match self {
            Value::I32(bits) | Value::F32(bits) => bits.into(),
            Value::I64(bits) | Value::F64(bits) => bits.into(),
            Value::V128([low, high]) | Value::Exception([low, high]) => {
                u128::from(high) << 64 | u128::from(low)
            }
        }
    }

    /// Takes as many of the low bits as the type has.
    pub(crate) fn from_bits(ty: ValueType, bits: u128) -> Value {
        let halves = [bits as u64, (bits >> 64) as u64];
        match ty {
            ValueType::I32 => Value::I32(bits as u32),
            ValueType::I64 => Value::I64(bits as u64),
            ValueType::F32 => Value::F32(bits as u32),
            ValueType::F64 => Value::F64(bits as u64),
            ValueType::V128 => Value::V128(halves),
            ValueType::Exception => Value::Exception(halves),
        }
    }
}
