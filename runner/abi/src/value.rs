//! Turns a guest's bits and bytes into the host's values, and back.

use crate::{Type, Width};
use std::fmt;

/// A number that stands for nothing in its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub kind: &'static str,
    pub number: u64,
}

impl fmt::Display for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, number } = self;
        write!(
            formatter,
            "this release knows no {kind} with the number {number}"
        )
    }
}

impl std::error::Error for Unknown {}

/// The result of an import that does not return.
#[derive(Clone, Copy, Debug)]
pub enum Never {}

/// What can be a parameter or a result.
pub trait Scalar: Copy {
    const TYPE: Type;

    /// `bits` is zero-extended.
    fn from_bits(bits: u64, width: Width) -> Result<Self, Unknown>;

    /// The guest gets as many of the low bits as the type has.
    fn to_bits(self) -> u64;
}

scalar!((): Type::Void, |_, _| Ok(()), |()| 0);
scalar!(Never: Type::Never, |number, _| Err(Unknown { kind: "Never", number }), |never| match never {});
scalar!(bool: i32::TYPE, |bits, _| Ok(bits != 0), |truth| truth.into());
scalar!(usize: Type::Long { is_signed: false }, |bits, _| Ok(bits as _), |number| number as _);
scalar!(isize: Type::Long { is_signed: true }, |bits, width| Ok(width.pick(bits as i32 as _, bits as _)), |number| number as _);

macro_rules! integers {
    ($($type:ident)*) => {$(
        scalar!(
            $type: Type::Integer { bytes: size_of::<Self>(), is_signed: Self::MIN != 0 },
            // A short integer is passed in 32 bits, and so may be out of its range.
            |number, _| match size_of::<Self>() < 4 && number > Self::MAX as u64 {
                true => Err(Unknown { kind: stringify!($type), number }),
                false => Ok(number as _),
            },
            |number| number as _
        );
    )*};
}
integers!(u8 u16 u32 i32 u64 i64);

/// What can lie in a guest's memory. The bytes are a copy, and at least as many as its size.
pub trait Value: Copy {
    const LAYOUT: Type;

    fn decode(bytes: &[u8], width: Width) -> Result<Self, Unknown>;

    fn encode(self, bytes: &mut [u8], width: Width);

    #[inline(always)]
    fn size(width: Width) -> usize {
        let narrow = const { Self::LAYOUT.size(Width::Bits32) };
        width.pick(narrow, const { Self::LAYOUT.size(Width::Bits64) })
    }

    #[inline(always)]
    fn alignment(width: Width) -> usize {
        let narrow = const { Self::LAYOUT.alignment(Width::Bits32) };
        width.pick(narrow, const { Self::LAYOUT.alignment(Width::Bits64) })
    }
}

impl<T: Scalar> Value for T {
    const LAYOUT: Type = T::TYPE;

    #[inline(always)]
    fn decode(bytes: &[u8], width: Width) -> Result<Self, Unknown> {
        let (mut bits, size) = ([0; 8], T::size(width));
        bits[..size].copy_from_slice(&bytes[..size]);
        T::from_bits(u64::from_le_bytes(bits), width)
    }

    #[inline(always)]
    fn encode(self, bytes: &mut [u8], width: Width) {
        let size = T::size(width);
        bytes[..size].copy_from_slice(&self.to_bits().to_le_bytes()[..size]);
    }
}
