//! Asks Linux which pages of a memory were never touched.

use crate::Source;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

/// Knows which pages of a private anonymous mapping were never touched, and so are zero.
/// Reading them instead would take a page fault each: a million for a full 32-bit memory.
pub struct PageMap(File);

impl PageMap {
    /// Below this size, reading the pages is quicker than asking about them.
    const WORTHWHILE_BYTES: usize = 4 << 20;
    const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;

    /// `None` unless the kernel can answer for all of `bytes`.
    pub fn covering(bytes: Source, mappings: &Mappings) -> Option<PageMap> {
        if bytes.len() < Self::WORTHWHILE_BYTES || !mappings.are_private_and_anonymous(bytes) {
            return None;
        }
        let map = PageMap(File::open("/proc/self/pagemap").ok()?);
        // Some sandboxes answer with zeros for every page.
        let in_use = std::hint::black_box([1]);
        map.touched(in_use[..].into()).is_some().then_some(map)
    }

    /// The part of `bytes`, in whole pages, outside which no page was ever touched.
    pub fn touched(&self, bytes: Source) -> Option<Range<usize>> {
        let page_size = rustix::param::page_size();
        let address = bytes.start.addr();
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
        Some(start..end.min(bytes.len()))
    }
}

/// The process's private anonymous memory, as of the first question. An absent page of a file or of
/// shared memory may hold anything. The list is long if the ranks are many, so it is read only once.
#[derive(Default)]
pub struct Mappings(OnceLock<Vec<Range<usize>>>);

impl Mappings {
    pub fn are_private_and_anonymous(&self, bytes: Source) -> bool {
        let addresses = bytes.start.addr()..bytes.start.addr() + bytes.len();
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
