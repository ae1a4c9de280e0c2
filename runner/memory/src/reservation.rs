//! The addresses that a guest's memory may come to have, of which it uses ever more.

use crate::{Mapping, Span};
use rustix::mm::{self, MprotectFlags, ProtFlags};
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// A memory that grows in place. An access outside the part that is in use is a fault.
pub struct Reservation {
    /// It has a margin at either end.
    mapping: Mapping,
    margin: usize,
    null_guard: usize,
    length: AtomicUsize,
}

impl Reservation {
    /// It starts empty. Its first `null_guard` bytes count towards its length, but always fault, as
    /// do `margin` bytes before and after it. All three sizes are whole pages.
    pub fn new(capacity: usize, margin: usize, null_guard: usize) -> io::Result<Self> {
        Ok(Self {
            mapping: Mapping::with_access(margin + capacity + margin, ProtFlags::empty())?,
            margin,
            null_guard,
            length: AtomicUsize::new(0),
        })
    }

    pub fn capacity(&self) -> usize {
        self.mapping.span().len() - 2 * self.margin
    }

    #[inline(always)]
    pub fn start(&self) -> *mut u8 {
        self.mapping.span().start.wrapping_add(self.margin)
    }

    /// The part that is in use, with its null guard.
    #[inline(always)]
    pub fn span(&self) -> Span<'_> {
        Span::new(self.start(), self.length.load(Acquire))
    }

    /// Makes it at least `length` bytes long. The new ones are zeros, and cost nothing until touched.
    pub fn extend_to(&self, length: usize) -> io::Result<()> {
        if length > self.capacity() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let from = self.span().len().max(self.null_guard);
        if from < length {
            let access = MprotectFlags::READ | MprotectFlags::WRITE;
            // SAFETY: these pages are its own, and only become more accessible.
            unsafe { mm::mprotect(self.start().add(from).cast(), length - from, access) }?;
        }
        self.length.fetch_max(length, AcqRel);
        Ok(())
    }
}
