//! What a loop can run over: anything whose items can be had in parts, by position.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};
use std::slice;

use super::Parallel;

/// The items of a [`Parallel`] loop. Name it to pass a loop around: `Parallel<impl Source<Item = T>>`.
pub trait Source: Parts<Self::Item> {
    /// What the loop's body is given.
    type Item;
}

/// Private, so that every source is one of ours and gives exactly the items that are asked for.
pub trait Parts<Item>: Sync {
    fn count(&self) -> u64;

    /// # Safety
    /// `positions` lie below [`Self::count`], and none of them is ever asked for twice.
    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = Item>;
}

/// Ranges of integers, and references to slices, arrays and vectors.
pub trait IntoParallel {
    /// What the loop's body is given.
    type Item;
    #[doc(hidden)]
    type Source: Source<Item = Self::Item>;
    #[doc(hidden)]
    fn into_parallel(self) -> Parallel<Self::Source>;
}

impl<S: Source> IntoParallel for Parallel<S> {
    type Item = S::Item;
    type Source = S;
    fn into_parallel(self) -> Self {
        self
    }
}

pub trait Integer: Copy + PartialOrd + Sync {
    /// Exact, if `self` is not above `end`.
    fn distance_to(self, end: Self) -> u64;
    /// The `steps` from `self`, which must all land in the type's range.
    fn counting(self, steps: Range<u64>) -> impl Iterator<Item = Self>;
}

/// Each type comes with one that can count its items. A narrow counter lets loops be vectorized.
macro_rules! integers {
    ($($type:ty: $counter:ty),*) => {$(
        impl Integer for $type {
            fn distance_to(self, end: Self) -> u64 {
                end.abs_diff(self) as u64
            }

            #[inline]
            fn counting(self, steps: Range<u64>) -> impl Iterator<Item = Self> {
                let first = self.wrapping_add(steps.start as Self);
                let count = <$counter>::try_from(steps.end - steps.start).expect(TOO_MANY);
                (0..count).map(move |step| first.wrapping_add(step as Self))
            }
        }
    )*};
}

integers!(u8: u32, u16: u32, u32: u32, u64: u64, usize: usize);
integers!(i8: u32, i16: u32, i32: u32, i64: u64, isize: usize);

const TOO_MANY: &str = "the loop has more items than can be counted";

pub struct Integers<T> {
    first: T,
    count: u64,
}

impl<T: Integer> Source for Integers<T> {
    type Item = T;
}

impl<T: Integer> Parts<T> for Integers<T> {
    fn count(&self) -> u64 {
        self.count
    }

    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = T> {
        self.first.counting(positions)
    }
}

impl<T: Integer> IntoParallel for Range<T> {
    type Item = T;
    type Source = Integers<T>;
    fn into_parallel(self) -> Parallel<Integers<T>> {
        let first = self.start;
        let count = match self.is_empty() {
            true => 0,
            false => first.distance_to(self.end),
        };
        Parallel::over(Integers { first, count })
    }
}

impl<T: Integer> IntoParallel for RangeInclusive<T> {
    type Item = T;
    type Source = Integers<T>;
    fn into_parallel(self) -> Parallel<Integers<T>> {
        let first = *self.start();
        let count = match self.is_empty() {
            true => 0,
            false => (first.distance_to(*self.end()).checked_add(1)).expect(TOO_MANY),
        };
        Parallel::over(Integers { first, count })
    }
}

/// Positions in a slice, which fit its length's type.
fn indices(positions: Range<u64>) -> Range<usize> {
    positions.start as usize..positions.end as usize
}

pub struct Slice<'a, T>(&'a [T]);

impl<'a, T: Sync> Source for Slice<'a, T> {
    type Item = &'a T;
}

impl<'a, T: Sync> Parts<&'a T> for Slice<'a, T> {
    fn count(&self) -> u64 {
        self.0.len() as u64
    }

    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = &'a T> {
        self.0[indices(positions)].iter()
    }
}

pub struct SliceMut<'a, T>(*mut [T], PhantomData<&'a mut [T]>);

// SAFETY: each element is lent to one thread only, which is as good as sending it there.
unsafe impl<T: Send> Sync for SliceMut<'_, T> {}

impl<'a, T: Send> Source for SliceMut<'a, T> {
    type Item = &'a mut T;
}

impl<'a, T: Send> Parts<&'a mut T> for SliceMut<'a, T> {
    fn count(&self) -> u64 {
        self.0.len() as u64
    }

    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = &'a mut T> {
        // SAFETY: the caller promises the same.
        unsafe { self.lend(positions) }.iter_mut()
    }
}

/// A source whose neighbouring items can be had as one slice.
pub trait Contiguous: Source {
    type Run;
    /// # Safety
    /// As for [`Parts::part`].
    unsafe fn lend(&self, positions: Range<u64>) -> Self::Run;
}

impl<'a, T: Sync> Contiguous for Slice<'a, T> {
    type Run = &'a [T];
    unsafe fn lend(&self, positions: Range<u64>) -> &'a [T] {
        &self.0[indices(positions)]
    }
}

impl<'a, T: Send> Contiguous for SliceMut<'a, T> {
    type Run = &'a mut [T];
    unsafe fn lend(&self, positions: Range<u64>) -> &'a mut [T] {
        let part = indices(positions);
        // SAFETY: the part lies in the slice, which is borrowed for 'a, and overlaps no other.
        unsafe { slice::from_raw_parts_mut(self.0.cast::<T>().add(part.start), part.len()) }
    }
}

macro_rules! slices {
    ($($container:ty $(where $length:ident)?),*) => {$(
        impl<'a, T: Sync $(, const $length: usize)?> IntoParallel for &'a $container {
            type Item = &'a T;
            type Source = Slice<'a, T>;
            fn into_parallel(self) -> Parallel<Slice<'a, T>> {
                Parallel::over(Slice(&self[..]))
            }
        }

        impl<'a, T: Send $(, const $length: usize)?> IntoParallel for &'a mut $container {
            type Item = &'a mut T;
            type Source = SliceMut<'a, T>;
            fn into_parallel(self) -> Parallel<SliceMut<'a, T>> {
                Parallel::over(SliceMut(&raw mut self[..], PhantomData))
            }
        }
    )*};
}

slices!([T], Vec<T>, [T; N] where N);
