//! Finds the zeros in memories and files, where possible without reading them.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use rustix::fs::{SeekFrom, seek};
use rustix::io::Errno;
use rustix::mm::{Advice, madvise};

/// The grain at which zeros are left out. It is the same on every host, so that chunks are too.
pub(crate) const GRAIN: usize = 4096;

fn is_zero(page: &[u8]) -> bool {
    static ZEROS: [u8; GRAIN] = [0; GRAIN];
    page == &ZEROS[..page.len()]
}

/// What is left of `bytes` without the zero pages at either end.
pub(crate) fn trim_zeros(bytes: &[u8]) -> Option<Range<usize>> {
    let first = bytes.chunks(GRAIN).position(|page| !is_zero(page))?;
    let last = bytes.chunks(GRAIN).rposition(|page| !is_zero(page))?;
    Some(first * GRAIN..bytes.len().min((last + 1) * GRAIN))
}

/// The runs of pages that are not all zero.
pub(crate) fn data_runs(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, page) in bytes.chunks(GRAIN).enumerate() {
        let start = index * GRAIN;
        match runs.last_mut() {
            _ if is_zero(page) => {}
            Some(run) if run.end == start => run.end += page.len(),
            _ => runs.push(start..start + page.len()),
        }
    }
    runs
}

/// Maps the pages that are about to be written in one call, rather than in a fault each.
pub(crate) fn populate(bytes: &mut [u8]) {
    let skipped = bytes.as_ptr().align_offset(rustix::param::page_size());
    if let Some(pages) = bytes.get_mut(skipped..).filter(|it| it.len() > 4 * GRAIN) {
        // SAFETY: the advice changes no content. An old kernel refuses it, which only costs time.
        let _ = unsafe {
            madvise(
                pages.as_mut_ptr().cast(),
                pages.len(),
                Advice::LinuxPopulateWrite,
            )
        };
    }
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

/// Knows which pages of a private anonymous mapping were never touched, and so are zero.
/// Reading them instead would take a page fault each: a million for a full 32-bit memory.
pub(crate) struct PageMap(File);

impl PageMap {
    /// Below this size, reading the pages is quicker than asking about them.
    const WORTHWHILE_BYTES: usize = 4 << 20;
    const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;

    /// `None` unless the kernel can answer for all of `bytes`.
    pub(crate) fn covering(bytes: &[u8], mappings: &Mappings) -> Option<PageMap> {
        let start = bytes.as_ptr().addr();
        if bytes.len() < Self::WORTHWHILE_BYTES
            || !mappings.are_private_and_anonymous(start..start + bytes.len())
        {
            return None;
        }
        let map = PageMap(File::open("/proc/self/pagemap").ok()?);
        // Some sandboxes answer with zeros for every page.
        let in_use = std::hint::black_box([1]);
        map.touched(&in_use).is_some().then_some(map)
    }

    /// The part of `bytes`, in whole grains, outside which no page was ever touched.
    pub(crate) fn touched(&self, bytes: &[u8]) -> Option<Range<usize>> {
        let page_size = rustix::param::page_size();
        let address = bytes.as_ptr().addr();
        let pages = address / page_size..(address + bytes.len()).div_ceil(page_size);
        let mut entries = vec![0; pages.len() * 8];
        let position = pages.start as u64 * 8;
        if self.0.read_exact_at(&mut entries, position).is_err() {
            return Some(0..bytes.len());
        }
        let (entries, _) = entries.as_chunks::<8>();
        let used = |entry: &[u8; 8]| u64::from_ne_bytes(*entry) & Self::PRESENT_OR_SWAPPED != 0;
        let first = pages.start + entries.iter().position(used)?;
        let last = pages.start + entries.iter().rposition(used)?;
        let start = (first * page_size).saturating_sub(address);
        let end = (last + 1) * page_size - address;
        Some(start / GRAIN * GRAIN..end.next_multiple_of(GRAIN).min(bytes.len()))
    }
}

/// The process's private anonymous memory, as of the first question. An absent page of a file or of
/// shared memory may hold anything. The list is long if the ranks are many, so it is read only once.
#[derive(Default)]
pub(crate) struct Mappings(OnceLock<Vec<Range<usize>>>);

impl Mappings {
    pub(crate) fn are_private_and_anonymous(&self, addresses: Range<usize>) -> bool {
        let ranges = self.0.get_or_init(|| Self::read().unwrap_or_default());
        let found = ranges.get(ranges.partition_point(|it| it.end <= addresses.start));
        found.is_some_and(|it| it.start <= addresses.start && addresses.end <= it.end)
    }

    /// In rising order, with neighbours joined.
    fn read() -> Option<Vec<Range<usize>>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        let maps = std::fs::read("/proc/self/maps").ok()?;
        for line in String::from_utf8_lossy(&maps).lines() {
            let mut fields = line.split_ascii_whitespace();
            let (start, end) = fields.next()?.split_once('-')?;
            let start = usize::from_str_radix(start, 16).ok()?;
            let end = usize::from_str_radix(end, 16).ok()?;
            let (permissions, inode) = (fields.next()?, fields.nth(2)?);
            match ranges.last_mut() {
                _ if !permissions.ends_with('p') || inode != "0" => {}
                Some(last) if last.end >= start => last.end = last.end.max(end),
                _ => ranges.push(start..end),
            }
        }
        Some(ranges)
    }
}
