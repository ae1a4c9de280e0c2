//! A memory that belongs to no guest.

use crate::Span;
use rustix::mm::{self, MapFlags, ProtFlags};
use std::io;

/// Private pages that start as zeros and cost nothing until they are touched, as a guest's do.
pub struct Mapping(Span<'static>);

impl Mapping {
    pub fn new(length: usize) -> io::Result<Self> {
        Self::with_access(length, ProtFlags::READ | ProtFlags::WRITE)
    }

    pub(crate) fn with_access(length: usize, access: ProtFlags) -> io::Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the mapping is new.
        let start = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), length, access, flags) }?;
        Ok(Self(Span::new(start.cast(), length)))
    }

    #[inline(always)]
    pub fn span(&self) -> Span<'_> {
        self.0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no span of it outlives the borrow that made it.
        let _ = unsafe { mm::munmap(self.0.start.cast(), self.0.len()) };
    }
}
