//! The predefined datatypes, as a guest of either pointer width lays them out.

use crate::saved::{Block, Datatype};
use rove_abi::Width;
use rove_abi::mpi::{Kind, Predefined};
use std::sync::OnceLock;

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
    /// A value of this datatype, which is as long at either width, and an `int`.
    Located(Predefined),
}

impl Element {
    fn of(datatype: Predefined, width: Width) -> Self {
        use Predefined::*;
        match datatype {
            Char | SignedChar | Int8 => Self::I8,
            Short | Int16 => Self::I16,
            Int | Int32 => Self::I32,
            Long | Aint => width.pick(Self::I32, Self::I64),
            LongLong | Int64 | Offset | Count => Self::I64,
            UnsignedChar | Uint8 => Self::U8,
            UnsignedShort | Uint16 => Self::U16,
            Unsigned | Uint32 => Self::U32,
            UnsignedLong => width.pick(Self::U32, Self::U64),
            UnsignedLongLong | Uint64 => Self::U64,
            Float => Self::F32,
            Double => Self::F64,
            LongDouble => Self::F128,
            FloatComplex | CxxFloatComplex => Self::ComplexF32,
            DoubleComplex | CxxDoubleComplex => Self::ComplexF64,
            LongDoubleComplex | CxxLongDoubleComplex => Self::ComplexF128,
            Bool | CxxBool => Self::Bool,
            Byte => Self::Byte,
            WideChar => Self::Opaque(4),
            Packed => Self::Opaque(1),
            ShortInt => Self::Located(Short),
            IntInt => Self::Located(Int),
            LongInt => Self::Located(width.pick(Int, LongLong)),
            FloatInt => Self::Located(Float),
            DoubleInt => Self::Located(Double),
            LongDoubleInt => Self::Located(LongDouble),
        }
    }

    /// Packed.
    pub fn size(self) -> usize {
        use Element::*;
        match self {
            I8 | U8 | Bool | Byte => 1,
            I16 | U16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | ComplexF32 => 8,
            F128 | ComplexF64 => 16,
            ComplexF128 => 32,
            Opaque(size) => size as usize,
            Located(value) => Self::of(value, Width::default()).size() + 4,
        }
    }

    fn alignment(self) -> usize {
        match self {
            Self::ComplexF32 | Self::ComplexF64 | Self::ComplexF128 => self.size() / 2,
            Self::Located(_) => (self.size() - 4).max(4),
            _ => self.size(),
        }
    }
}

/// By the index in each one's handle.
pub fn all(width: Width) -> &'static [(Datatype, Element)] {
    static TABLES: [OnceLock<Vec<(Datatype, Element)>>; 2] = [const { OnceLock::new() }; 2];
    TABLES[width.pick(0, 1)].get_or_init(|| {
        let names = (0..).map_while(|index| Kind::Type.handle(index).0.try_into().ok());
        let elements = names.map(|name| (name, Element::of(name, width)));
        elements.map(|(name, it)| (define(name, it), it)).collect()
    })
}

fn define(name: Predefined, element: Element) -> Datatype {
    let (size, alignment) = (element.size(), element.alignment());
    let plain = Datatype {
        size,
        elements: 1,
        bounds: 0..size as i64,
        true_bounds: 0..size as i64,
        alignment,
        is_dense: true,
        element: Some(name.index()),
        is_committed: true,
        ..Datatype::default()
    };
    let Element::Located(value) = element else {
        return plain;
    };
    let field = |datatype: Predefined, displacement, start| Block {
        datatype: datatype.index(),
        displacement,
        length: 1,
        repeats: 1,
        stride: 0,
        start,
    };
    let index_at = alignment as i64;
    Datatype {
        elements: 2,
        bounds: 0..2 * index_at,
        true_bounds: 0..index_at + 4,
        is_dense: alignment + 4 == size,
        depth: 1,
        blocks: vec![
            field(value, 0, 0),
            field(Predefined::Int, index_at, size - 4),
        ],
        ..plain
    }
}
