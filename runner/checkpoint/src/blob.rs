use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Result, check_size};
use crate::{Digest, Error, limits};

/// A run of bytes: a memory, a file, a module. Whatever no chunk covers is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub length: u64,
    /// In rising order, without overlap.
    pub chunks: Vec<Chunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub offset: u64,
    pub length: u32,
    /// Of the bytes themselves, however they are encoded.
    pub digest: Digest,
}

impl Chunk {
    pub(crate) fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.length.into())
    }
}

impl Blob {
    /// How many of the bytes lie in chunks.
    pub fn data_bytes(&self) -> u64 {
        self.chunks.iter().map(|c| u64::from(c.length)).sum()
    }

    pub(crate) fn validate(&self, what: &'static str, limit: u64) -> Result<()> {
        check_size(what, self.length, limit)?;
        let mut end = 0;
        for chunk in &self.chunks {
            let sized = (1..=limits::CHUNK_BYTES).contains(&(chunk.length as usize));
            if !sized || chunk.offset < end || chunk.range().end > self.length {
                return Err(Error::ManifestInvalid(format!(
                    "{what} has a misplaced chunk of {} bytes at offset {}",
                    chunk.length, chunk.offset
                )));
            }
            end = chunk.range().end;
        }
        Ok(())
    }
}
