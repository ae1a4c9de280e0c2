//! The predefined datatypes, as a 32-bit guest lays them out.

use super::{Block, Datatype, TypeId};
use std::sync::LazyLock;

/// What a predefined datatype is to an operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    F128,
    ComplexF32,
    ComplexF64,
    ComplexF128,
    Bool,
    Byte,
    /// Of this many bytes; no operation applies.
    Opaque(u32),
    /// A value of this datatype, and an `int`.
    Located(TypeId),
}

use Element::*;

pub const BYTE: TypeId = 3;
pub const SHORT: TypeId = 5;
pub const INT: TypeId = 7;
pub const LONG: TypeId = 9;
pub const FLOAT: TypeId = 13;
pub const DOUBLE: TypeId = 14;
pub const LONG_DOUBLE: TypeId = 15;

/// In the order of their handles in `mpi.h`.
#[rustfmt::skip]
pub const ELEMENTS: [Element; 42] = [
    I8, I8, U8, Byte, Opaque(4),                // char, signed, unsigned, byte, wchar_t
    I16, U16, I32, U32, I32, U32, I64, U64,     // short, int, long, long long
    F32, F64, F128, Bool,
    I8, I16, I32, I64, U8, U16, U32, U64,       // <stdint.h>
    ComplexF32, ComplexF64, ComplexF128,
    I32, I64, I64, Opaque(1),                   // MPI_Aint, MPI_Offset, MPI_Count, packed
    Located(FLOAT), Located(DOUBLE), Located(LONG), Located(INT), Located(SHORT), Located(LONG_DOUBLE),
    Bool, ComplexF32, ComplexF64, ComplexF128,  // C++
];

impl Element {
    /// Its packed size and its alignment.
    fn shape(self) -> (u32, u32) {
        match self {
            I8 | U8 | Bool | Byte => (1, 1),
            I16 | U16 => (2, 2),
            I32 | U32 | F32 => (4, 4),
            I64 | U64 | F64 => (8, 8),
            F128 => (16, 16),
            ComplexF32 => (8, 4),
            ComplexF64 => (16, 8),
            ComplexF128 => (32, 16),
            Opaque(size) => (size, size),
            Located(value) => (element_size(value) + 4, element_size(value).max(4)),
        }
    }
}

/// The packed size of a predefined datatype.
pub fn element_size(id: TypeId) -> u32 {
    ELEMENTS
        .get(id as usize)
        .map_or(1, |element| element.shape().0)
}

pub static PREDEFINED: LazyLock<[Datatype; ELEMENTS.len()]> =
    LazyLock::new(|| std::array::from_fn(|id| define(id as TypeId)));

fn define(id: TypeId) -> Datatype {
    let element = ELEMENTS[id as usize];
    let (size, alignment) = element.shape();
    let plain = Datatype {
        size,
        elements: 1,
        bounds: 0..size.into(),
        true_bounds: 0..size.into(),
        alignment,
        is_dense: true,
        element: Some(id),
        is_committed: true,
        ..Datatype::default()
    };
    let Located(value) = element else {
        return plain;
    };
    let field = |datatype, displacement, start| Block {
        datatype,
        displacement,
        length: 1,
        repeats: 1,
        stride: 0,
        start,
    };
    Datatype {
        elements: 2,
        bounds: 0..(2 * alignment).into(),
        true_bounds: 0..(alignment + 4).into(),
        is_dense: alignment + 4 == size,
        depth: 1,
        blocks: vec![field(value, 0, 0), field(INT, alignment as i32, size - 4)],
        ..plain
    }
}
