//! What reductions combine with.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::data::item_bytes;
use super::error::check;
use super::{Communicator, Plain, Result, ffi};

/// A way to combine two values of the type `T`: one of the unit structs here, such as [`Sum`], or a
/// reference to a [`UserOperation`].
pub trait Operation<T>: Handles<T> {}

impl<T, O: Handles<T>> Operation<T> for O {}

/// Private, since MPI takes the size of a buffer from the datatype.
pub trait Handles<T> {
    /// A datatype with the size of `T`, and the operation.
    fn handles(&self) -> (ffi::Handle, ffi::Handle);
}

pub trait Number {
    const DATATYPE: ffi::Handle;
}

pub trait Integer: Number {}

impl Number for f32 {
    const DATATYPE: ffi::Handle = ffi::FLOAT;
}

impl Number for f64 {
    const DATATYPE: ffi::Handle = ffi::DOUBLE;
}

macro_rules! integers {
    ($narrowest:expr => $($type:ty),*) => {$(
        impl Number for $type {
            const DATATYPE: ffi::Handle = $narrowest + size_of::<Self>().ilog2() as ffi::Handle;
        }
        impl Integer for $type {}
    )*};
}

// In `mpi.h`, each of these two is followed by the types of 16, 32 and 64 bits.
integers!(ffi::INT8_T => i8, i16, i32, i64, isize);
integers!(ffi::UINT8_T => u8, u16, u32, u64, usize);

macro_rules! predefined {
    ($($name:ident($kind:ident) = $handle:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: $kind> Handles<T> for $name {
            fn handles(&self) -> (ffi::Handle, ffi::Handle) {
                (T::DATATYPE, ffi::$handle)
            }
        }
    )*};
}

predefined! {
    Sum(Number) = SUM, "Adds numbers of up to 64 bits. Integers wrap around.";
    Product(Number) = PROD, "Multiplies numbers of up to 64 bits. Integers wrap around.";
    Min(Number) = MIN, "Takes the least of numbers of up to 64 bits.";
    Max(Number) = MAX, "Takes the greatest of numbers of up to 64 bits.";
    BitAnd(Integer) = BAND, "`&` on integers of up to 64 bits.";
    BitOr(Integer) = BOR, "`|` on integers of up to 64 bits.";
    BitXor(Integer) = BXOR, "`^` on integers of up to 64 bits.";
}

/// The program's own way to combine values, from [`Communicator::operation`].
#[derive(Debug)]
pub struct UserOperation<'world, T> {
    datatype: ffi::Handle,
    operation: ffi::Handle,
    marker: PhantomData<(&'world (), T)>,
}

impl Communicator<'_> {
    /// Makes an operation of `combine`, for use with any communicator. It must be associative, and
    /// need not commute: its first argument stands for the lower ranks.
    ///
    #[doc = example_on_rove!()]
    /// # rove_guest::mpi::run(|world| {
    /// rove_guest::mpi::plain! {
    ///     struct Candidate { cost: f64, rank: u64 }
    /// }
    /// let cheaper = world.operation(|a: Candidate, b| if b.cost < a.cost { b } else { a })?;
    /// let mut best = Candidate { cost: -(world.rank() as f64), rank: world.rank() as u64 };
    /// world.all_reduce(&mut best, &cheaper)?;
    /// assert_eq!(best.rank as usize, world.size() - 1);
    /// # rove_guest::mpi::Result::<()>::Ok(()) }).unwrap();
    /// ```
    ///
    /// MPI has nowhere to keep a closure's state, so it may capture nothing:
    ///
    /// ```compile_fail,E0080
    /// # rove_guest::mpi::run(|world| {
    /// let limit = world.size();
    /// world.operation(move |a: usize, b| (a + b) % limit).map(drop)
    /// # }).unwrap();
    /// ```
    pub fn operation<T: Plain, F>(&self, combine: F) -> Result<UserOperation<'_, T>>
    where
        F: Fn(T, T) -> T + Copy + Sync + 'static,
    {
        const { assert!(size_of::<F>() == 0, "an operation may capture nothing") };
        let _ = combine;
        let mut new = UserOperation {
            datatype: ffi::NULL,
            operation: ffi::NULL,
            marker: PhantomData,
        };
        // SAFETY: the results have their places, and `apply` is only ever paired with this datatype.
        unsafe {
            let size = item_bytes::<T>() as i32;
            check(ffi::MPI_Type_contiguous(size, ffi::BYTE, &mut new.datatype))?;
            check(ffi::MPI_Type_commit(&mut new.datatype))?;
            check(ffi::MPI_Op_create(apply::<T, F>, 0, &mut new.operation))?;
        }
        Ok(new)
    }
}

/// # Safety
/// Both buffers hold `count` values, and a value of `F` has been seen.
unsafe extern "C" fn apply<T: Plain, F: Fn(T, T) -> T>(
    lower: ffi::Out,
    higher: ffi::Out,
    count: *mut i32,
    _datatype: *mut ffi::Handle,
) {
    // SAFETY: `F` has no bytes and may be copied, so any address holds one. The buffers may be MPI's
    // own, which knows nothing of `T`'s alignment.
    unsafe {
        let combine = NonNull::<F>::dangling().as_ref();
        for index in 0..*count as usize {
            let (lower, higher) = (lower.cast::<T>().add(index), higher.cast::<T>().add(index));
            higher.write_unaligned(combine(lower.read_unaligned(), higher.read_unaligned()));
        }
    }
}

impl<T> Handles<T> for &UserOperation<'_, T> {
    fn handles(&self) -> (ffi::Handle, ffi::Handle) {
        (self.datatype, self.operation)
    }
}

impl<T> Drop for UserOperation<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the handles are this value's alone, and every call that used them has ended.
        unsafe {
            ffi::MPI_Op_free(&mut self.operation);
            ffi::MPI_Type_free(&mut self.datatype);
        }
    }
}
