//! The two forms of a 64-bit module's code.

use rove_abi::limits::{NARROW_MEMORY_BYTES, PAGE_BYTES};

/// The index type of the memory that the rewritten code imports. Both forms have the same sites and
/// frames, so a thread that has paused in one goes on in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// A 32-bit memory, which needs no bounds checks.
    Narrow,
    /// A 64-bit memory.
    Wide,
}

impl Addressing {
    /// The fastest form that can address a memory of this size.
    pub fn for_pages(pages: u64) -> Addressing {
        match pages <= Addressing::Narrow.most_pages() {
            true => Addressing::Narrow,
            false => Addressing::Wide,
        }
    }

    /// The maximum of the imported memory. The host may supply a smaller one.
    pub const fn most_pages(self) -> u64 {
        match self {
            Addressing::Narrow => NARROW_MEMORY_BYTES / PAGE_BYTES,
            // This is more than a process can map.
            Addressing::Wide => 1 << 32,
        }
    }
}
