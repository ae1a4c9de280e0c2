//! Sources that are made from other sources. Each asks for a position of theirs once for one of its own.

use std::ops::Range;

use super::source::{Contiguous, Parts, Source};

pub struct Map<S, F>(pub S, pub F);

impl<S: Source, T, F: Fn(S::Item) -> T + Sync> Source for Map<S, F> {
    type Item = T;
}

impl<S: Source, T, F: Fn(S::Item) -> T + Sync> Parts<T> for Map<S, F> {
    fn count(&self) -> u64 {
        self.0.count()
    }

    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = T> {
        // SAFETY: these are the caller's positions.
        unsafe { self.0.part(positions) }.map(&self.1)
    }
}

pub struct Zip<A, B>(A, B);

impl<A: Source, B: Source> Zip<A, B> {
    #[track_caller]
    pub fn new(first: A, second: B) -> Self {
        let (left, right) = (first.count(), second.count());
        assert!(left == right, "cannot zip {left} items with {right}");
        Zip(first, second)
    }
}

impl<A: Source, B: Source> Source for Zip<A, B> {
    type Item = (A::Item, B::Item);
}

impl<A: Source, B: Source> Parts<(A::Item, B::Item)> for Zip<A, B> {
    fn count(&self) -> u64 {
        self.0.count()
    }

    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = (A::Item, B::Item)> {
        // SAFETY: these are the caller's positions, and both sources are equally long.
        unsafe { self.0.part(positions.clone()).zip(self.1.part(positions)) }
    }
}

pub struct Chunks<S>(S, u64);

impl<S> Chunks<S> {
    #[track_caller]
    pub fn new(slice: S, length: usize) -> Self {
        assert!(length > 0, "a chunk must hold at least one element");
        Chunks(slice, length as u64)
    }
}

impl<S: Contiguous> Source for Chunks<S> {
    type Item = S::Run;
}

impl<S: Contiguous> Parts<S::Run> for Chunks<S> {
    fn count(&self) -> u64 {
        self.0.count().div_ceil(self.1)
    }

    unsafe fn part(&self, positions: Range<u64>) -> impl Iterator<Item = S::Run> {
        let &Chunks(ref slice, length) = self;
        positions.map(move |chunk| {
            let start = chunk * length;
            // SAFETY: chunks lie in the slice and apart, and each is asked for once.
            unsafe { slice.lend(start..start + length.min(slice.count() - start)) }
        })
    }
}
