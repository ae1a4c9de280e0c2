//! What several ranks print to one descriptor, as one run of pieces in the order of their writing.
//! An agent spools this, sends it and the server stores it, so its layout must not change:
//! a rank (u32), a length (u32) and an offset (u64), all little-endian, and then the bytes.

pub const HEADER_BYTES: usize = 16;
pub const MOST_PIECE_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    pub rank: u32,
    /// Within all that the rank has printed since the job's start.
    pub offset: u64,
    pub bytes: &'a [u8],
}

impl<'a> Piece<'a> {
    /// Takes the first piece off `input`, if it is there whole.
    pub fn take(input: &mut &'a [u8]) -> Option<Self> {
        let (rank, rest) = input.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (offset, rest) = rest.split_first_chunk()?;
        let (bytes, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        *input = rest;
        Some(Self {
            rank: u32::from_le_bytes(*rank),
            offset: u64::from_le_bytes(*offset),
            bytes,
        })
    }

    pub fn write_to(&self, output: &mut Vec<u8>) {
        output.extend(self.rank.to_le_bytes());
        output.extend((self.bytes.len() as u32).to_le_bytes());
        output.extend(self.offset.to_le_bytes());
        output.extend_from_slice(self.bytes);
    }

    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes.len() as u64)
    }

    /// What lies before `offset`, and the rest.
    pub fn split_at(self, offset: u64) -> (Self, Self) {
        let middle = offset.clamp(self.offset, self.end());
        let (before, after) = self.bytes.split_at((middle - self.offset) as usize);
        let part = |offset, bytes| Self {
            rank: self.rank,
            offset,
            bytes,
        };
        (part(self.offset, before), part(middle, after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_is_fixed_and_only_whole_pieces_are_taken() {
        let stored = b"\x02\0\0\0\x03\0\0\0\x05\0\0\0\0\0\0\0abc";
        let piece = Piece::take(&mut &stored[..]).unwrap();
        assert_eq!((piece.rank, piece.offset, piece.bytes), (2, 5, &b"abc"[..]));
        let mut written = Vec::new();
        piece.write_to(&mut written);
        assert_eq!(written, stored);
        assert!((0..stored.len()).all(|cut| Piece::take(&mut &stored[..cut]).is_none()));
    }
}
