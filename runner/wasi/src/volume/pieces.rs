//! Writes many small pieces of a file at once.
//!
//! Where they lie close together, it is quicker to read their span, patch it and write it back. Only
//! the home can do that safely, since it can keep all other writes out of the file meanwhile.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rove_abi::files::FilePiece;
use rove_abi::wasi::Errno;
use rove_memory::{Source, write_vectored};

use super::home::{Home, read_fully};
use crate::limits;
use crate::outcome::Result;

/// Copying a gap of this size twice takes about as long as a system call.
const WIDEST_GAP: u64 = 4 << 10;
/// So that a span stays in the processor's cache.
const SPAN_BYTES: u64 = 256 << 10;
/// Fewer are written one by one.
const LEAST_PATCHED: usize = 4;

fn end(piece: &FilePiece) -> u64 {
    u64::from(piece.offset) + u64::from(piece.length)
}

/// How many bytes the pieces have, and where the last of those ends.
pub(crate) fn measure_pieces(base: u64, pieces: &[FilePiece]) -> Result<(usize, u64), Errno> {
    let bytes = pieces.iter().map(|it| it.length as usize).sum();
    let end = base.saturating_add(pieces.iter().map(end).max().unwrap_or(0));
    let fits = pieces.len() <= limits::PIECES && bytes <= limits::FORWARDED_BYTES;
    (fits && end <= i64::MAX as u64)
        .then_some((bytes, end))
        .ok_or(Errno::Inval)
}

/// Writes each piece from the start of `packed`, and gives the bytes after them.
pub(crate) fn write_each<'a>(
    file: &File,
    base: u64,
    pieces: &[FilePiece],
    mut packed: Source<'a>,
) -> io::Result<Source<'a>> {
    for piece in pieces {
        let mut bytes;
        (bytes, packed) = packed.split_at(piece.length as usize);
        while !bytes.is_empty() {
            let at = base + end(piece) - bytes.len() as u64;
            bytes = match write_vectored(file, &[bytes], Some(at))? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => bytes.split_at(count).1,
            };
        }
    }
    Ok(packed)
}

/// The same, for pieces that ascend and are not empty.
fn patch<'a>(
    file: &File,
    base: u64,
    pieces: &[FilePiece],
    mut packed: Source<'a>,
    span: &mut Vec<u8>,
) -> io::Result<Source<'a>> {
    let first = pieces[0].offset;
    span.resize(
        (end(&pieces[pieces.len() - 1]) - u64::from(first)) as usize,
        0,
    );
    let present = read_fully(file, span, base + u64::from(first))?;
    span[present..].fill(0);
    for piece in pieces {
        let place = &mut span[(piece.offset - first) as usize..][..piece.length as usize];
        packed = packed.split_at(packed.copy_to(place)).1;
    }
    file.write_all_at(span, base + u64::from(first))?;
    Ok(packed)
}

/// How many of the pieces, which are not none, belong to the span of the first.
fn in_first_span(pieces: &[FilePiece]) -> usize {
    let limit = u64::from(pieces[0].offset) + SPAN_BYTES;
    let follows = |[last, next]: &&[FilePiece; 2]| {
        let gap = u64::from(next.offset).checked_sub(end(last));
        last.length > 0
            && next.length > 0
            && gap.is_some_and(|it| it <= WIDEST_GAP)
            && end(next) <= limit
    };
    1 + pieces.array_windows().take_while(follows).count()
}

impl Home {
    /// It has the effect of one write for each piece. If it fails, it may be repeated.
    pub(super) fn write_pieces(
        &self,
        inode: u64,
        base: u64,
        mut pieces: &[FilePiece],
        mut packed: Source,
    ) -> Result<()> {
        if measure_pieces(base, pieces)?.0 != packed.len() {
            return Err(Errno::Inval.into());
        }
        let (open, mut span) = (self.writable(inode)?, Vec::new());
        while !pieces.is_empty() {
            let close;
            (close, pieces) = pieces.split_at(in_first_span(pieces));
            let rest = if close.len() < LEAST_PATCHED {
                let _shared = open.changing.read();
                write_each(&open.file, base, close, packed)
            } else {
                let _alone = open.changing.write();
                patch(&open.file, base, close, packed, &mut span)
            };
            packed = rest.map_err(|error| self.late(error.into()))?;
        }
        Ok(())
    }
}
