//! The buffers of one read or write, in the guest's memory.

use std::fs::File;
use std::io;

use rove_memory::{Source, Span, read_vectored, write_vectored};

#[derive(Clone)]
pub(crate) struct Buffers<'a>(pub Vec<Span<'a>>);

impl Buffers<'_> {
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|buffer| buffer.len()).sum()
    }

    /// Up to `most` bytes, after the first `skip`.
    pub(crate) fn slice(mut self, mut skip: usize, mut most: usize) -> Self {
        self.0.retain_mut(|buffer| {
            let (skipped, rest) = buffer.split_at(skip);
            *buffer = rest.split_at(most).0;
            (skip, most) = (skip - skipped.len(), most - buffer.len());
            !buffer.is_empty()
        });
        self
    }

    pub(crate) fn gather(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len());
        self.0.iter().for_each(|it| it.append_to(&mut bytes));
        bytes
    }

    /// Fills the buffers with as much of `bytes` as fits, and says how much that is.
    pub(crate) fn scatter(&self, bytes: &[u8]) -> usize {
        (self.0.iter()).fold(0, |done, buffer| done + buffer.copy_from(&bytes[done..]))
    }

    pub(crate) fn read_from(&self, file: &File, offset: u64) -> io::Result<usize> {
        read_vectored(file, &self.0, Some(offset))
    }

    pub(crate) fn write_to(&self, file: &File, offset: Option<u64>) -> io::Result<usize> {
        let sources: Vec<Source> = self.0.iter().map(|&buffer| buffer.into()).collect();
        write_vectored(file, &sources, offset)
    }
}
