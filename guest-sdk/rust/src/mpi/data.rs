//! What can be sent: values that are nothing but their bytes.

use std::slice;

use super::ffi;

/// A value that is nothing but its bytes: a number, an array of such values, or a struct of them that
/// is declared with [`plain!`](super::plain).
///
/// # Safety
/// The type has no padding, and every pattern of bits is a valid value of it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent, since it is more than its bytes",
    note = "use numbers, arrays of them, and structs declared with `mpi::plain!`"
)]
pub unsafe trait Plain: Copy + Send + Sync + 'static {}

// SAFETY: an array has no bytes but its elements'.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A buffer: one [`Plain`] value, or a slice, array or vector of them. Its length never changes.
pub trait Data {
    /// What it holds.
    type Item: Plain;
    /// Its content.
    fn items(&self) -> &[Self::Item];
    /// Its content, to be overwritten.
    fn items_mut(&mut self) -> &mut [Self::Item];
}

macro_rules! sequences {
    ($($type:ty $(where $length:ident)?),*) => {$(
        impl<T: Plain $(, const $length: usize)?> Data for $type {
            type Item = T;
            fn items(&self) -> &[T] {
                self
            }
            fn items_mut(&mut self) -> &mut [T] {
                self
            }
        }
    )*};
}

sequences!([T], Vec<T>, [T; N] where N);

macro_rules! numbers {
    ($($type:ty),*) => {$(
        // SAFETY: any bits are a number.
        unsafe impl Plain for $type {}

        impl Data for $type {
            type Item = Self;
            fn items(&self) -> &[Self] {
                slice::from_ref(self)
            }
            fn items_mut(&mut self) -> &mut [Self] {
                slice::from_mut(self)
            }
        }
    )*};
}

numbers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64
);

/// Declares structs that can be sent. They are `Clone` and `Copy`, and their fields are [`Plain`].
///
/// ```
/// rove_guest::mpi::plain! {
///     #[derive(Debug, Default)]
///     pub struct Particle {
///         pub position: [f64; 3],
///         pub charge: f32,
///         id: u32,
///     }
/// }
/// assert_eq!(size_of::<Particle>(), 32);
/// ```
///
/// Padding is refused: order the fields from wide to narrow, and fill the end with a spare one.
///
/// ```compile_fail,E0080
/// rove_guest::mpi::plain! { struct Padded { flag: u8, value: f64 } }
/// ```
///
/// So is a field that not all bits are valid for, such as a `bool`, an enum or a reference.
///
/// ```compile_fail,E0277
/// rove_guest::mpi::plain! { struct Switch { on: bool } }
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __plain {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $doc:expr])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    )*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[doc = $doc])* $field_visibility $field: $type),+
        }

        const _: () = ::core::assert!(
            ::core::mem::size_of::<$name>() == 0 $(+ ::core::mem::size_of::<$type>())+,
            "the struct has padding: order its fields from wide to narrow, or add a spare one",
        );

        // SAFETY: its bytes are all its fields', which are plain.
        unsafe impl $crate::mpi::Plain for $name where $($type: $crate::mpi::Plain),+ {}

        impl $crate::mpi::Data for $name {
            type Item = Self;
            fn items(&self) -> &[Self] {
                ::core::slice::from_ref(self)
            }
            fn items_mut(&mut self) -> &mut [Self] {
                ::core::slice::from_mut(self)
            }
        }
    )*};
}

pub(super) const fn item_bytes<T>() -> usize {
    const { assert!(size_of::<T>() > 0, "items of no size cannot be counted") };
    size_of::<T>()
}

/// A buffer as MPI sees it. A guest's slices are under 2 GiB, so their lengths fit.
#[inline]
pub(super) fn bytes<T: Plain>(items: &[T]) -> (ffi::In, i32) {
    (
        items.as_ptr().cast(),
        (items.len() * item_bytes::<T>()) as i32,
    )
}

#[inline]
pub(super) fn bytes_mut<T: Plain>(items: &mut [T]) -> (ffi::Out, i32) {
    let length = bytes(items).1;
    (items.as_mut_ptr().cast(), length)
}
