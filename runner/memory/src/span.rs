//! Runs of bytes that other threads may write.

use rustix::mm::{Advice, madvise};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::atomic::{Ordering, compiler_fence};

/// Bytes of a guest's memory, or of a buffer of the host's. It has the layout of an `iovec`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Span<'a, const WRITABLE: bool = true> {
    pub(crate) start: *mut u8,
    length: usize,
    bytes: PhantomData<&'a [u8]>,
}

/// A span that can only be read.
pub type Source<'a> = Span<'a, false>;

// SAFETY: the bytes outlive the span, and the crate's contract allows for other threads.
unsafe impl<const WRITABLE: bool> Send for Span<'_, WRITABLE> {}
// SAFETY: as above.
unsafe impl<const WRITABLE: bool> Sync for Span<'_, WRITABLE> {}

impl<const WRITABLE: bool> Default for Span<'_, WRITABLE> {
    #[inline(always)]
    fn default() -> Self {
        Self::new(std::ptr::dangling_mut(), 0)
    }
}

impl<'a> From<&'a [UnsafeCell<u8>]> for Span<'a> {
    #[inline(always)]
    fn from(cells: &'a [UnsafeCell<u8>]) -> Self {
        Self::new(UnsafeCell::raw_get(cells.as_ptr()), cells.len())
    }
}

impl<'a> From<&'a mut [u8]> for Span<'a> {
    #[inline(always)]
    fn from(bytes: &'a mut [u8]) -> Self {
        Self::new(bytes.as_mut_ptr(), bytes.len())
    }
}

impl<'a> From<&'a [u8]> for Source<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self::new(bytes.as_ptr().cast_mut(), bytes.len())
    }
}

impl<'a> From<Span<'a>> for Source<'a> {
    #[inline(always)]
    fn from(span: Span<'a>) -> Self {
        Self::new(span.start, span.length)
    }
}

impl<const WRITABLE: bool> Span<'_, WRITABLE> {
    /// The bytes must be initialized and outlive the span, and allow writes if it is `WRITABLE`.
    #[inline(always)]
    pub(crate) fn new(start: *mut u8, length: usize) -> Self {
        Self {
            start,
            length,
            bytes: PhantomData,
        }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    #[inline(always)]
    pub fn slice(self, start: usize, length: usize) -> Option<Self> {
        let fits = start <= self.length && length <= self.length - start;
        fits.then(|| Self::new(self.start.wrapping_add(start), length))
    }

    /// The first `most` bytes, or all if it has fewer, and the rest.
    #[inline(always)]
    pub fn split_at(self, most: usize) -> (Self, Self) {
        let length = most.min(self.length);
        let rest = Self::new(self.start.wrapping_add(length), self.length - length);
        (Self::new(self.start, length), rest)
    }

    /// Pieces of `size` bytes, of which the last may be shorter.
    #[inline]
    pub fn chunks(self, size: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (0..self.length.div_ceil(size))
            .map(move |index| self.split_at(index * size).1.split_at(size).0)
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        static ZEROS: [u8; 4096] = [0; 4096];
        // SAFETY: both have so many bytes.
        self.chunks(ZEROS.len()).all(|piece| unsafe {
            libc::memcmp(piece.start.cast(), ZEROS.as_ptr().cast(), piece.length) == 0
        })
    }

    /// Copies as much as both have, and says how much that is.
    #[inline(always)]
    pub fn copy_to(self, target: &mut [u8]) -> usize {
        let count = Span::from(target).copy_from(Source::new(self.start, self.length));
        // Without this, the compiler could read the guest's bytes again in place of the copy.
        compiler_fence(Ordering::Acquire);
        count
    }

    #[inline]
    pub fn append_to(self, target: &mut Vec<u8>) {
        target.reserve(self.length);
        // SAFETY: the vector has room for these bytes, which nothing else can borrow.
        unsafe {
            let end = target.as_mut_ptr().add(target.len());
            end.copy_from_nonoverlapping(self.start, self.length);
            target.set_len(target.len() + self.length);
        }
        compiler_fence(Ordering::Acquire);
    }

    #[inline]
    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes);
        bytes
    }
}

impl Span<'_> {
    /// Copies as much as both have, and says how much that is. The two may overlap.
    #[inline(always)]
    pub fn copy_from<'b>(self, source: impl Into<Source<'b>>) -> usize {
        let source = source.into();
        let count = self.length.min(source.length);
        // SAFETY: both have so many bytes. The constant lengths spare strided numbers a call.
        unsafe {
            match count {
                4 => self.start.copy_from(source.start, 4),
                8 => self.start.copy_from(source.start, 8),
                _ => self.start.copy_from(source.start, count),
            }
        }
        count
    }

    /// Replaces each `N` bytes by `combine` of those of `source` and themselves.
    #[inline(always)]
    pub fn update<'b, const N: usize>(
        self,
        source: impl Into<Source<'b>>,
        combine: impl Fn([u8; N], [u8; N]) -> [u8; N],
    ) {
        let source = source.into();
        let (from, into) = (source.start.cast::<[u8; N]>(), self.start.cast::<[u8; N]>());
        for index in 0..self.length.min(source.length) / N {
            // SAFETY: both have more than `index` such arrays, which need no alignment.
            unsafe {
                let value = combine(from.add(index).read(), into.add(index).read());
                into.add(index).write(value);
            }
        }
    }

    #[inline]
    pub fn fill(self, byte: u8) {
        // SAFETY: these are its own bytes.
        unsafe { self.start.write_bytes(byte, self.length) }
    }

    /// Maps the pages that are about to be written in one call, rather than in a fault each.
    pub fn populate(self) {
        self.advise(Advice::LinuxPopulateWrite, 4);
    }

    /// Gives its whole pages back to the system. A guest's read as zeros afterwards.
    pub fn discard(self) {
        self.advise(Advice::LinuxDontNeed, 0);
    }

    /// A kernel may refuse advice, which only costs time or memory.
    fn advise(self, advice: Advice, unless_at_most_pages: usize) {
        let page = rustix::param::page_size();
        let rest = self.split_at(self.start.align_offset(page)).1;
        if rest.length / page > unless_at_most_pages {
            // SAFETY: these pages are its own bytes, which it may change.
            let _ = unsafe { madvise(rest.start.cast(), rest.length / page * page, advice) };
        }
    }
}
