//! The linear memory that the instances of one rank share.

use crate::{Compiler, Error, host_error};
use std::cell::UnsafeCell;
use wasmtime::MemoryType;

/// It never moves or shrinks. Its sizes are in pages of 64 KiB.
pub struct SharedMemory(pub(crate) wasmtime::SharedMemory);

impl SharedMemory {
    pub fn new(compiler: &Compiler, pages: u32, most_pages: u32) -> Result<Self, Error> {
        let memory =
            wasmtime::SharedMemory::new(&compiler.0, MemoryType::shared(pages, most_pages));
        memory.map(Self).map_err(host_error)
    }

    #[inline]
    pub fn cells(&self) -> &[UnsafeCell<u8>] {
        self.0.data()
    }

    /// Returns the size before, or `None` past the maximum.
    pub fn grow(&self, pages: u64) -> Result<Option<u64>, Error> {
        let is_past = |most| self.0.size().saturating_add(pages) > most;
        match self.0.grow(pages) {
            Ok(before) => Ok(Some(before)),
            Err(_) if self.0.ty().maximum().is_some_and(is_past) => Ok(None),
            // Wasmtime keeps the system's own error to itself.
            Err(_) => Err(Error::Host("the system has refused".into())),
        }
    }
}
