//! The predefined datatypes, as a guest of either pointer width lays them out.

use crate::saved::{Block, Bound, Datatype};
use rove_abi::Width;
use rove_abi::mpi::Kind;
use rove_abi::mpi::Predefined::{self, *};
use std::sync::OnceLock;

/// A predefined datatype, as an operation sees it.
#[derive(Clone, Copy)]
pub struct Element {
    /// Of the datatypes that mean the same, always the same one. `LongInt` has a 64-bit value.
    pub name: Predefined,
    /// Packed.
    pub size: usize,
}

fn element(name: Predefined, width: Width) -> Element {
    let (name, size) = match name {
        Char | SignedChar | Character | Integer1 | Int8 => (Int8, 1),
        Short | Integer2 | Int16 => (Int16, 2),
        Int | Integer | Integer4 | Int32 => (Int32, 4),
        LongLong | Offset | Count | Integer8 | Int64 => (Int64, 8),
        UnsignedChar | Uint8 => (Uint8, 1),
        UnsignedShort | Uint16 => (Uint16, 2),
        Unsigned | Uint32 => (Uint32, 4),
        UnsignedLongLong | Uint64 => (Uint64, 8),
        Long | Aint => width.pick((Int32, 4), (Int64, 8)),
        UnsignedLong => width.pick((Uint32, 4), (Uint64, 8)),
        LongInt => width.pick((IntInt, 8), (LongInt, 12)),
        CxxBool | Logical1 | Bool => (Bool, 1),
        Logical | Logical4 => (Logical4, 4),
        Real | Real4 | Float => (Float, 4),
        DoublePrecision | Real8 | Double => (Double, 8),
        Real16 | LongDouble => (LongDouble, 16),
        CxxFloatComplex | Complex | Complex8 | FloatComplex => (FloatComplex, 8),
        CxxDoubleComplex | DoublePrecisionComplex | Complex16 | DoubleComplex => {
            (DoubleComplex, 16)
        }
        CxxLongDoubleComplex | Complex32 | LongDoubleComplex => (LongDoubleComplex, 32),
        TwoIntegers | IntInt => (IntInt, 8),
        LowerBound | UpperBound => (name, 0),
        Byte | Packed => (name, 1),
        Logical2 => (name, 2),
        WideChar => (name, 4),
        ShortInt => (name, 6),
        Logical8 | FloatInt | TwoReals => (name, 8),
        DoubleInt => (name, 12),
        Integer16 | TwoDoublePrecisions => (name, 16),
        LongDoubleInt => (name, 20),
    };
    Element { name, size }
}

/// By the index in each one's handle.
pub fn all(width: Width) -> &'static [(Datatype, Element)] {
    static TABLES: [OnceLock<Vec<(Datatype, Element)>>; 2] = [const { OnceLock::new() }; 2];
    TABLES[width.pick(0, 1)].get_or_init(|| {
        let names = (0..).map_while(|index| Kind::Type.handle(index).0.try_into().ok());
        let elements = names.map(|name| (name, element(name, width)));
        elements.map(|(name, it)| (define(name, it), it)).collect()
    })
}

fn define(name: Predefined, element: Element) -> Datatype {
    let size = element.size;
    let mut plain = Datatype {
        size,
        elements: 1,
        bounds: 0..size as i64,
        true_bounds: 0..size as i64,
        alignment: size,
        is_dense: true,
        element: Some(name.index()),
        is_committed: true,
        ..Datatype::default()
    };
    let marker = |bound| Datatype {
        only_set: Some(bound),
        alignment: 1,
        is_dense: true,
        is_committed: true,
        ..Datatype::default()
    };
    // The pairs are structs of a value and an index.
    let (value, index, index_size) = match element.name {
        ShortInt => (Short, Int, 4),
        IntInt => (Int, Int, 4),
        LongInt => (LongLong, Int, 4),
        FloatInt => (Float, Int, 4),
        DoubleInt => (Double, Int, 4),
        LongDoubleInt => (LongDouble, Int, 4),
        TwoReals => (Float, Float, 4),
        TwoDoublePrecisions => (Double, Double, 8),
        LowerBound => return marker(Bound::Lower),
        UpperBound => return marker(Bound::Upper),
        FloatComplex | DoubleComplex | LongDoubleComplex => {
            plain.alignment /= 2;
            return plain;
        }
        _ => return plain,
    };
    let field = |datatype: Predefined, displacement, start| Block {
        datatype: datatype.index(),
        displacement,
        length: 1,
        repeats: 1,
        stride: 0,
        start,
    };
    let alignment = (size - index_size).max(index_size);
    let index_at = alignment as i64;
    Datatype {
        elements: 2,
        bounds: 0..2 * index_at,
        true_bounds: 0..index_at + index_size as i64,
        alignment,
        is_dense: alignment + index_size == size,
        depth: 1,
        blocks: vec![
            field(value, 0, 0),
            field(index, index_at, size - index_size),
        ],
        ..plain
    }
}
