//! How C lays values out in a guest, at either pointer width.

use serde::{Deserialize, Serialize};
use std::marker::PhantomData;

/// The size of a guest's pointers, `size_t` and `long`. It is a property of the module, and is
/// apart from the index type of its memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Width {
    #[default]
    Bits32,
    Bits64,
}

impl Width {
    #[inline(always)]
    pub const fn pick<T: Copy>(self, narrow: T, wide: T) -> T {
        match self {
            Self::Bits32 => narrow,
            Self::Bits64 => wide,
        }
    }

    #[inline(always)]
    pub const fn bytes(self) -> usize {
        self.pick(4, 8)
    }

    /// `(void *)-1`
    #[inline(always)]
    pub const fn last_address(self) -> crate::Address {
        crate::Address(self.pick(u32::MAX as u64, u64::MAX))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Type {
    Void,
    /// The result of a function that does not return.
    Never,
    Integer {
        bytes: usize,
        is_signed: bool,
    },
    /// An integer as wide as a pointer.
    Long {
        is_signed: bool,
    },
    Pointer(&'static Type),
    /// `public` is its name in a public header, if it has one.
    Struct {
        name: &'static str,
        public: &'static str,
        fields: &'static [Declaration],
    },
}

/// A field or a parameter. The two texts for C are empty unless the description gives them.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub name: &'static str,
    pub ty: Type,
    pub c_name: &'static str,
    pub c_type: &'static str,
}

impl Declaration {
    pub fn name_in_c(&self) -> &'static str {
        if self.c_name.is_empty() {
            self.name
        } else {
            self.c_name
        }
    }
}

impl Type {
    pub const fn size(&self, width: Width) -> usize {
        match *self {
            Self::Void | Self::Never => 0,
            Self::Integer { bytes, .. } => bytes,
            Self::Long { .. } | Self::Pointer(_) => width.bytes(),
            Self::Struct { fields, .. } => {
                end(fields, width).next_multiple_of(self.alignment(width))
            }
        }
    }

    pub const fn alignment(&self, width: Width) -> usize {
        match *self {
            Self::Void | Self::Never => 1,
            Self::Struct { mut fields, .. } => {
                let mut most = 1;
                while let [field, rest @ ..] = fields {
                    let alignment = field.ty.alignment(width);
                    (most, fields) = (if alignment > most { alignment } else { most }, rest);
                }
                most
            }
            _ => self.size(width),
        }
    }
}

/// Where the last of a struct's first `fields` ends.
const fn end(fields: &[Declaration], width: Width) -> usize {
    match fields {
        [] => 0,
        [before @ .., last] => offset(fields, before.len(), width) + last.ty.size(width),
    }
}

/// Where one of a struct's fields begins.
pub const fn offset(fields: &[Declaration], index: usize, width: Width) -> usize {
    end(fields.split_at(index).0, width).next_multiple_of(fields[index].ty.alignment(width))
}

/// Where a `T` lies in the struct `S`. A struct has one such constant for each field, under its name.
pub struct Field<S, T>([usize; 2], PhantomData<fn(S) -> T>);

impl<S, T> Field<S, T> {
    pub(crate) const fn new(fields: &[Declaration], index: usize) -> Self {
        let narrow = offset(fields, index, Width::Bits32);
        Self([narrow, offset(fields, index, Width::Bits64)], PhantomData)
    }

    #[inline(always)]
    pub fn offset(self, width: Width) -> usize {
        width.pick(self.0[0], self.0[1])
    }
}
