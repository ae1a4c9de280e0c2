//! Finds the zeros in memories and files, where possible without reading them.

use std::fs::File;
use std::io;
use std::ops::Range;

use rove_memory::Source;
use rustix::fs::{SeekFrom, seek};
use rustix::io::Errno;

/// The grain at which zeros are left out. It is the same on every host, so that chunks are too.
pub(crate) const GRAIN: usize = 4096;

/// What is left of `bytes` without the zero pages at either end.
pub(crate) fn trim_zeros(bytes: Source) -> Option<Range<usize>> {
    let first = bytes.chunks(GRAIN).position(|page| !page.is_zero())?;
    let last = bytes.chunks(GRAIN).rposition(|page| !page.is_zero())?;
    Some(first * GRAIN..bytes.len().min((last + 1) * GRAIN))
}

/// The runs of pages that are not all zero.
pub(crate) fn data_runs(bytes: Source) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, page) in bytes.chunks(GRAIN).enumerate() {
        let start = index * GRAIN;
        match runs.last_mut() {
            _ if page.is_zero() => {}
            Some(run) if run.end == start => run.end += page.len(),
            _ => runs.push(start..start + page.len()),
        }
    }
    runs
}

/// The parts of a file that are not holes. The file's offset, which a guest may share, is put back.
pub(crate) fn data_extents(file: &File, length: u64) -> io::Result<Vec<Range<u64>>> {
    let position = seek(file, SeekFrom::Current(0))?;
    let mut extents = Vec::new();
    let mut next = 0;
    while next < length {
        let extent = match seek(file, SeekFrom::Data(next)) {
            Err(Errno::NXIO) => break,
            Ok(start) => match seek(file, SeekFrom::Hole(start)) {
                Ok(end) if end > start => start..end.min(length),
                _ => start..length,
            },
            // The file system cannot tell.
            Err(_) => next..length,
        };
        next = extent.end;
        extents.push(extent);
    }
    seek(file, SeekFrom::Start(position))?;
    Ok(extents)
}
