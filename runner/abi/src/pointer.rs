//! Places in a guest's memory. They are only numbers: `rove-memory` checks them when they are used.

use crate::{Field, Scalar, Type, Unknown, Value, Width};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::marker::PhantomData;

/// A `void *`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Address(pub u64);

impl Address {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// Wraps around, as the guest's own arithmetic does.
    #[inline(always)]
    pub const fn offset(self, bytes: i64, width: Width) -> Self {
        Self(self.0.wrapping_add_signed(bytes) & width.last_address().0)
    }

    #[inline(always)]
    pub const fn cast<T>(self) -> Ptr<T> {
        Ptr(self, PhantomData)
    }
}

/// It saturates, so that a sum which overflows lies outside every memory.
impl std::ops::Add<u64> for Address {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: u64) -> Self {
        Self(self.0.saturating_add(bytes))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// A `T *`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Ptr<T>(Address, #[serde(skip)] PhantomData<fn() -> T>);

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Address::NULL.cast()
    }
}

impl<T: Value> Ptr<T> {
    pub const NULL: Self = Address::NULL.cast();

    #[inline(always)]
    pub const fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    pub const fn cast<U>(self) -> Ptr<U> {
        self.0.cast()
    }

    #[inline(always)]
    pub fn is_aligned(self, width: Width) -> bool {
        self.0.0.is_multiple_of(T::alignment(width) as u64)
    }

    /// An item of the array that starts here.
    #[inline(always)]
    pub fn at(self, index: usize, width: Width) -> Self {
        (self.0 + index.saturating_mul(T::size(width)) as u64).cast()
    }

    #[inline(always)]
    pub fn field<F>(self, field: Field<T, F>, width: Width) -> Ptr<F> {
        (self.0 + field.offset(width) as u64).cast()
    }
}

scalar!(Address: Type::Pointer(&Type::Void), |bits, _| Ok(Self(bits)), |address| address.0);
scalar!(<T: Value> Ptr<T>: Type::Pointer(&T::LAYOUT), |bits, _| Ok(Address(bits).cast()), |it| it.0.0);
